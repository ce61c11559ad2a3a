#include "estimation/subspace/vectors.hpp"

#include <cmath>

#include "estimation/subspace/toeplitz.hpp"
#include "spectrum/bases.hpp"

namespace sgot {
namespace {

using Eigen::MatrixXcd;

// A driven mode's filter reads at most this many of the newest values; its cost is their square.
constexpr int kLongestFilter = 4096;
// Levinson's recursion loses about the reciprocal of this to rounding.
constexpr double kLeastRidge = 1e-9;

// [tap][channel] by mode: `first` times the powers of `factors`, from the oldest or newest tap on.
MatrixXcd geometric(const MatrixXcd& first, const Eigen::VectorXcd& factors, int taps,
                    const std::vector<bool>& from_newest) {
  const Index channels = first.rows();
  MatrixXcd columns = MatrixXcd::Zero(taps * channels, first.cols());
  for (Index k = 0; k < first.cols(); ++k) {
    Complex power = 1;
    for (int step = 0; step < taps && std::norm(power) > 1e-60; ++step, power *= factors[k]) {
      Complex* const out = &columns((from_newest[k] ? taps - 1 - step : step) * channels, k);
      for (Index channel = 0; channel < channels; ++channel)
        out[channel] = power * first(channel, k);
    }
  }
  return columns;
}

// The covariances at the first `taps` lags, one below the other, after `metric` is applied.
template <class S>
Matrix<S> lagged_covariances(LaggedProducts<S>& products, const Matrix<S>& metric, int taps) {
  const Index outputs = metric.rows();
  const Matrix<S> after = times_adjoint(products.sums(taps), metric) / products.series().samples();
  const Matrix<S> both =
      times(metric, Eigen::Map<const Matrix<S>>(after.data(), outputs, taps * outputs));
  return Eigen::Map<const Matrix<S>>(both.data(), taps * outputs, outputs);
}

template <class S>
MatrixXcd filters(const ModalSystem& system, LaggedProducts<S>& products, const Matrix<S>& metric,
                  const Window& window, double ridge, Job& job) {
  const int outputs = static_cast<int>(metric.rows()), order = system.order();
  const int taps = std::min(window.taps, std::max(1, kLongestFilter / outputs));
  LaggedProducts<S> strided(products.series(), job, window.stride);
  Matrix<S> lags = lagged_covariances(window.stride == 1 ? products : strided, metric, taps);
  lags.diagonal().array() += std::max(ridge, kLeastRidge) * taps * std::real(lags.trace());

  // A state's covariance with earlier samples falls off by its multiplier. Growth has no such law.
  const Eigen::VectorXcd factors = system.exponents.unaryExpr([&](Complex exponent) {
    return std::exp(Complex(-std::abs(exponent.real()), -exponent.imag()) * (1.0 * window.stride));
  });
  const MatrixXcd wanted = geometric(times(as_complex(metric), system.covariances), factors, taps,
                                     std::vector<bool>(order, true));
  MatrixXcd left = MatrixXcd::Zero(window.taps * outputs, order);
  auto newest = left.bottomRows(wanted.rows());
  if constexpr (kIsReal<S>) {
    // A pair's two columns hold the real and the imaginary part of its upper half.
    Eigen::MatrixXd parts = wanted.real();
    for (int k = 0; k < order; ++k) {
      if (half_of_pair<S>(system.exponents[k]) < 0) parts.col(k) = wanted.col(k - 1).imag();
    }
    parts = solve_toeplitz(lags, parts);
    for (int k = 0; k < order; ++k) {
      const int half = half_of_pair<S>(system.exponents[k]);
      newest.col(k).real() = parts.col(k - (half < 0));
      newest.col(k).imag() = half * parts.col(k + (half > 0));
    }
  } else {
    newest = solve_toeplitz(lags, wanted);
  }
  return left;
}

// The filters of a record that held only the modes' free motion, whatever force has set it off.
// They are the duals of the strong modes, which the faint ones leave undisturbed.
MatrixXcd soft_duals(const MatrixXcd& right, const MatrixXcd& shapes, double ridge) {
  MatrixXcd overlaps = adjoint_times(right, right);
  const double added = std::max(ridge, 1e-12) * shapes.squaredNorm();
  for (Index k = 0; k < right.cols(); ++k) {
    overlaps(k, k) += added / std::max(shapes.col(k).squaredNorm(), 1e-30 * added);
  }
  return solve_with_root<Complex>(square_root(overlaps, 0), right.adjoint()).adjoint();
}

// Rounding must not make a real system complex.
void mirror(const Eigen::VectorXcd& exponents, MatrixXcd& vectors) {
  for (Index k = 0; k < vectors.cols(); ++k) {
    const int half = half_of_pair<double>(exponents[k]);
    if (half < 0) vectors.col(k) = vectors.col(k - 1).conjugate();
    const bool is_simple = (exponents.array() == exponents[k]).count() == 1;
    if (half == 0 && is_simple) vectors.col(k).imag().setZero();
  }
}

}  // namespace

MatrixXcd right_vectors(const Eigen::VectorXcd& exponents, const MatrixXcd& shapes,
                        const Window& window) {
  std::vector<bool> grows;
  Eigen::VectorXcd factors(exponents.size());
  for (Index k = 0; k < exponents.size(); ++k) {
    grows.push_back(exponents[k].real() > 0);
    factors[k] = std::exp(exponents[k] * (grows[k] ? -1.0 : 1.0) * (1.0 * window.stride));
  }
  MatrixXcd right = geometric(shapes, factors, window.taps, grows);
  for (Index k = 0; k < right.cols(); ++k) right.col(k).normalize();
  return right;
}

template <class S>
Modes eigenvectors(const ModalSystem& system, LaggedProducts<S>& products,
                   const Matrix<S>& loadings, const Eigen::VectorXd& units, const Window& window,
                   double ridge, Job& job) {
  // Components are taken to an orthonormal frame in the channels, where angles are the same.
  Matrix<S> metric, frame;
  if (loadings.size() == 0) {
    metric = units.cast<S>().asDiagonal();
  } else {
    const Qr<S> qr(units.cast<S>().asDiagonal() * loadings.topRows(units.size()));
    metric = qr.r();
    frame = qr.q_times(Matrix<S>::Identity(metric.rows(), metric.rows()));
  }

  Modes modes;
  const MatrixXcd shapes = times(as_complex(metric), system.shapes);
  modes.right = right_vectors(system.exponents, shapes, window);
  if (system.route == Route::kDriven && products.series().inputs() > 0) {
    modes.left = soft_duals(modes.right, shapes, ridge);
  } else if (system.route == Route::kDriven) {
    modes.left = filters(system, products, metric, window, ridge, job);
  } else {
    // Modes that the window cannot tell apart have no dual basis.
    modes.left = dual_basis(modes.right).value_or(modes.right);
  }
  for (MatrixXcd* side : {&modes.right, &modes.left}) {
    if (frame.size() > 0) {
      const MatrixXcd taps = side->reshaped(frame.cols(), window.taps * system.order());
      const MatrixXcd lifted = times(as_complex(frame), taps);
      *side = lifted.reshaped(frame.rows() * window.taps, system.order());
    }
    if constexpr (kIsReal<S>) mirror(system.exponents, *side);
  }
  return modes;
}

template <class S>
void remove_trends(Series<S>& series) {
  for (int trial = 0; trial < series.trials(); ++trial) {
    const Index length = series.length(trial);
    const Eigen::VectorXd line = Eigen::VectorXd::LinSpaced(length, -1, 1);
    for (int channel = 0; channel < series.channels(); ++channel) {
      auto values = series.values.row(channel).segment(series.bounds[trial], length).transpose();
      values.array() -= values.mean();
      values -= line.dot(values) / line.squaredNorm() * line;
    }
  }
}

#define SGOT_INSTANTIATE(S)                                                             \
  template Modes eigenvectors(const ModalSystem&, LaggedProducts<S>&, const Matrix<S>&, \
                              const Eigen::VectorXd&, const Window&, double, Job&);     \
  template void remove_trends(Series<S>&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
