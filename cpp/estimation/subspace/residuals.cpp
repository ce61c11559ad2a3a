#include "estimation/subspace/residuals.hpp"

#include <cmath>
#include <numbers>

#include "estimation/lagged_products.hpp"

namespace sgot {
namespace {

// Whether a chi-square is within this many of its standard deviations.
bool is_chance(double chi_square, double freedom, double deviations) {
  return chi_square < freedom + deviations * std::sqrt(2 * freedom);
}

}  // namespace

template <class S>
bool is_white(const Series<S>& residuals, const Eigen::MatrixXcd& precision, int lags, Job& job) {
  const int channels = residuals.channels();
  lags = static_cast<int>(std::clamp<Index>(residuals.longest() / 4, 1, lags));
  LaggedProducts<S> products(residuals, job);
  const auto sums = products.sums(lags + 1);
  const Matrix<S> weights = precision.unaryExpr(&narrowed<S>);
  const Matrix<S> weighted = times(sums, weights);
  double total = 0;
  for (int lag = 1; lag <= lags; ++lag) {
    const auto sum = sums.middleRows(lag * channels, channels);
    const Matrix<S> before = times(weights, sum);
    const auto after = weighted.middleRows(lag * channels, channels);
    total += std::real(before.cwiseProduct(after.conjugate()).sum()) / residuals.places(lag + 1);
  }
  return is_chance(total / residuals.inflation(), lags * channels * channels, 4.5);
}

template <class S>
std::optional<Complex> find_transient(const Series<S>& residuals, const Eigen::MatrixXcd& precision,
                                      Index reach, double least_evidence) {
  constexpr double kLifetimes = 3;  // hold all but a quarter of a percent of a mode's energy
  const Eigen::MatrixXcd whitener =
      square_root(precision, 0).triangularView<Eigen::Lower>().adjoint();
  const Index length = std::min(residuals.longest(), reach);
  std::vector<Eigen::MatrixXcd> starts;
  Eigen::VectorXd energy = Eigen::VectorXd::Zero(length);
  for (int trial = 0; trial < residuals.trials(); ++trial) {
    const Index count = std::min(length, residuals.length(trial));
    const Eigen::MatrixXcd values =
        residuals.values.middleCols(residuals.bounds[trial], count).template cast<Complex>();
    energy.head(count) += starts.emplace_back(times(whitener, values)).colwise().squaredNorm();
  }

  std::optional<Complex> best;
  for (Index span = 4; span < 2 * length; span *= 2) {
    const Index count = std::min(span, length);
    const double values = 1.0 * count * residuals.channels() * residuals.trials();
    if (energy.head(count).sum() - values < least_evidence / 2) continue;
    // The frequencies lie about a decay rate apart.
    const Index steps = count;
    const Index first = kIsReal<S> ? 0 : 1 - steps;
    const Eigen::ArrayXcd exponents = Eigen::ArrayXcd::NullaryExpr(steps + 1 - first, [&](Index k) {
      return Complex(-kLifetimes / count,
                     std::numbers::pi * (static_cast<double>(k + first) / steps));
    });
    const Eigen::ArrayXcd factors = exponents.exp().conjugate();
    Eigen::ArrayXd evidence = Eigen::ArrayXd::Zero(factors.size());
    Eigen::ArrayXcd sums(factors.size());
    for (const Eigen::MatrixXcd& start : starts) {
      for (Index channel = 0; channel < start.rows(); ++channel) {
        sums.setZero();
        for (Index t = std::min(count, start.cols()) - 1; t >= 0; --t) {
          sums = sums * factors + start(channel, t);
        }
        evidence += sums.abs2();
      }
    }
    evidence *= -std::expm1(-2 * kLifetimes / count);
    // A pair has two halves, and so has a complex value.
    evidence.segment(kIsReal<S>, evidence.size() - 2 * kIsReal<S>) *= 2;
    if (Index at; evidence.maxCoeff(&at) > least_evidence) {
      least_evidence = evidence[at], best = exponents[at];
    }
  }
  return best;
}

#define SGOT_INSTANTIATE(S)                                                                        \
  template bool is_white(const Series<S>&, const Eigen::MatrixXcd&, int, Job&);                    \
  template std::optional<Complex> find_transient(const Series<S>&, const Eigen::MatrixXcd&, Index, \
                                                 double);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
