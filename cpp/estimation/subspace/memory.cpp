#include "estimation/subspace/memory.hpp"

#include <cmath>

namespace sgot {
namespace {

// A prediction amplifies the rounding of the samples that it is made from.
constexpr double kRoundingGain = 100;
// Of the chi-square that lags without any effect would gain.
constexpr double kTailDeviations = 4;
// Bursts are measured on pairs of adjacent blocks: first on a few, and then unless those look
// steady on all.
constexpr Index kBlock = 8, kFewPairs = 128;
constexpr double kSteady = 1.15;
// One impact must not make a memory look shorter than it is.
constexpr double kMostPenalty = 10;

// The places of the lags' values, and then of the next sample's.
std::vector<int> newest_first(int lags, int channels) {
  std::vector<int> order;
  for (int k = lags * channels - 1; k >= 0; --k) order.push_back(k);
  for (int k = channels - 1; k >= 0; --k) order.push_back(lags * channels + k);
  return order;
}

}  // namespace

template <class S>
Memory<S> find_memory(LaggedProducts<S>& products, int most, double burstiness) {
  const Series<S>& series = products.series();
  const int channels = series.channels(), outputs = series.outputs;
  // With the newest of the earlier samples first, one factorisation holds every order.
  const std::vector<int> order = newest_first(most, channels);
  Matrix<S> root =
      square_root<S>(products.covariance(most + 1)(order, order), series.least_variance());
  const auto predicted = root.bottomRows(outputs);

  Matrix<S> residual = predicted.rightCols(outputs).template triangularView<Eigen::Lower>();
  residual = times_adjoint(residual, residual);
  Memory<S> best{most, residual.diagonal().real().minCoeff(), 0, false};
  best.misfits.resize(most + 1);
  for (int lags = most; lags >= 0; --lags) {
    if (residual.diagonal().real().maxCoeff() < kRoundingGain * series.least_variance()) {
      best.exact_lags = std::max(lags, 1);
    }
    best.misfits[lags] =
        outputs == 1 ? std::log(std::real(residual(0))) : log_determinant(square_root(residual, 0));
    if (lags == 0) break;
    const auto oldest = predicted.middleCols((lags - 1) * channels, channels);
    for (int k = 0; k < channels; ++k) {
      for (int j = 0; j < outputs; ++j)
        residual.col(j) += Eigen::numext::conj(oldest(j, k)) * oldest.col(k);
    }
  }
  best.choose_lags(series, burstiness);
  best.root = std::move(root);
  return best;
}

template <class S>
Matrix<S> Memory<S>::whitener(const Series<S>& series) const {
  Matrix<S> reordered = Matrix<S>::Zero(root.rows(), series.outputs), ordered = reordered;
  reordered.bottomRows(series.outputs).setIdentity();
  divide_by_adjoint_root(root, reordered);
  ordered(newest_first(static_cast<int>(misfits.size()) - 1, series.channels()), Eigen::all) =
      reordered;
  return ordered;
}

template <class S>
void Memory<S>::choose_lags(const Series<S>& series, double burstiness) {
  const int most = static_cast<int>(misfits.size()) - 1;
  const int channels = series.channels(), outputs = series.outputs;
  const double places = static_cast<double>(series.places(most + 1));
  const double penalty = std::min(burstiness, kMostPenalty) * std::log(places);
  double least = INFINITY;
  for (int tried = most; tried >= 0; --tried) {
    const double regressors = tried * channels,
                 freedom = std::max(1.0, places - regressors - outputs);
    const double criterion = misfits[tried] + penalty * regressors * outputs / freedom;
    if (criterion < least) least = criterion, lags = tried;
  }
  const double spare = (most - lags) * channels * outputs * series.inflation() * burstiness;
  has_tail = (misfits[lags] - misfits[most]) * (places - most * channels) >
             spare + kTailDeviations * std::sqrt(2 * spare);
}

// The variance of a lagged product is the mean product of the innovations' powers at nearby times.
template <class S>
static double burstiness_at(const Series<S>& series, const Matrix<S>& whitener, Index step) {
  const Index size = whitener.rows(), span = size / series.channels();

  double products = 0, powers = 0, pairs = 0;
  for (int trial = 0; trial < series.trials(); ++trial) {
    for (Index at = series.bounds[trial]; at + span + 2 * kBlock <= series.bounds[trial + 1];
         at += step) {
      double power[2] = {};
      for (Index t = 0; t < 2 * kBlock; ++t) {
        const Eigen::Map<const Vector<S>> values(&series.values(0, at + t), size);
        for (Index k = 0; k < whitener.cols(); ++k)
          power[t / kBlock] += std::norm(whitener.col(k).dot(values));
      }
      products += power[0] * power[1], powers += (power[0] + power[1]) / 2, ++pairs;
    }
  }
  if (!(products > 0)) return 1;
  return std::max(1.0, products * pairs / (powers * powers) - 0.5 / std::sqrt(pairs));
}

template <class S>
double measure_burstiness(const Series<S>& series, const Matrix<S>& whitener) {
  const Index step = std::max(2 * kBlock, series.samples() / kFewPairs);
  const double rough = burstiness_at(series, whitener, step);
  // The rare, strong bursts matter most, and a sample misses them.
  return rough > kSteady && step > 2 * kBlock ? burstiness_at(series, whitener, 2 * kBlock) : rough;
}

#define SGOT_INSTANTIATE(S)                                        \
  template struct Memory<S>;                                       \
  template Memory<S> find_memory(LaggedProducts<S>&, int, double); \
  template double measure_burstiness(const Series<S>&, const Matrix<S>&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
