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
// Of a column's squared length, outside the span of those before it.
constexpr double kLeastOwnPart = 1e-3;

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

// Writes `columns` as frame times metric, where the frame is orthonormal. Cholesky's way is several
// times faster, and is as good for columns that are far from dependent.
template <class S>
void orthonormalise(const Matrix<S>& columns, Matrix<S>& frame, Matrix<S>& metric) {
  const Index count = columns.cols();
  Matrix<S> root = Matrix<S>::Zero(count, count);
  frame = columns.adjoint();
  add_square<S>(root, frame);
  const Eigen::ArrayXd squares = root.diagonal().real();
  if (factorise(root) && (root.diagonal().array().abs2() > kLeastOwnPart * squares).all()) {
    metric = root.template triangularView<Eigen::Lower>().adjoint();
    divide_by_root(root, frame);
    frame.adjointInPlace();
    return;
  }
  const Qr<S> qr(columns);
  metric = qr.r();
  frame = qr.q_times(Matrix<S>::Identity(metric.rows(), metric.rows()));
}

template <class S>
MatrixXcd filters(const ModalSystem& system, LaggedProducts<S>& products, const Matrix<S>& metric,
                  const Window& window, double ridge) {
  const int outputs = static_cast<int>(metric.rows()), order = system.order();
  const int taps = std::min(window.taps, std::max(1, kLongestFilter / outputs));
  LaggedProducts<S> strided = products.strided(window.stride);
  Matrix<S> lags =
      transformed_lags<S>((window.stride == 1 ? products : strided).sums(taps), metric) /
      products.series().samples();
  lags.diagonal().array() += std::max(ridge, kLeastRidge) * taps * std::real(lags.trace());

  // A state's covariance with earlier samples falls off by its multiplier. Growth has no such law.
  const Eigen::VectorXcd factors = system.exponents.unaryExpr([&](Complex exponent) {
    return std::exp(Complex(-std::abs(exponent.real()), -exponent.imag()) * (1.0 * window.stride));
  });
  // The lower half of a pair is left to `mirror`.
  const std::vector<int> solved =
      system.modes_where([&](int k) { return half_of_pair<S>(system.exponents[k]) >= 0; });
  const Eigen::VectorXcd own_factors = factors(solved);
  const MatrixXcd wanted = geometric(times_complex(metric, system.covariances(Eigen::all, solved)),
                                     own_factors, taps, std::vector<bool>(solved.size(), true));
  const MatrixXcd newest = solve_toeplitz(lags, wanted, own_factors);
  MatrixXcd left = MatrixXcd::Zero(window.taps * outputs, order);
  for (Index k = 0; k < newest.cols(); ++k) left.col(solved[k]).tail(newest.rows()) = newest.col(k);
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
                   double ridge) {
  // Components are taken to an orthonormal frame in the channels, where angles are the same.
  Matrix<S> metric, frame;
  if (loadings.size() == 0) {
    metric = units.cast<S>().asDiagonal();
  } else {
    orthonormalise<S>(units.cast<S>().asDiagonal() * loadings.topRows(units.size()), frame, metric);
  }

  Modes modes;
  const MatrixXcd shapes = times(as_complex(metric), system.shapes);
  modes.right = right_vectors(system.exponents, shapes, window);
  if (system.route == Route::kDriven && products.series().inputs() > 0) {
    modes.left = soft_duals(modes.right, shapes, ridge);
  } else if (system.route == Route::kDriven) {
    modes.left = filters(system, products, metric, window, ridge);
  } else {
    // Modes that the window cannot tell apart have no dual basis.
    modes.left = dual_basis(modes.right).value_or(modes.right);
  }
  for (MatrixXcd* side : {&modes.right, &modes.left}) {
    if (frame.size() > 0) {
      // A new shape of the same size keeps the values in place.
      side->resize(frame.cols(), window.taps * system.order());
      *side = times_complex(frame, *side);
      side->resize(frame.rows() * window.taps, system.order());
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
                              const Eigen::VectorXd&, const Window&, double);           \
  template void remove_trends(Series<S>&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
