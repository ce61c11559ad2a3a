#include "estimation/modes.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "support/dense.hpp"

namespace sgot {
namespace {

// Forecasts lose the square of this to rounding.
constexpr double kLargestCondition = 1e5, kModestCondition = 1e3;
// A resampled series has a coarse resolution, but its multipliers are still known this well.
constexpr double kCoarsestMultiplier = 1e-6;

// The eigenvectors of a small matrix and their dual basis, unscaled. A real matrix holds those of a
// conjugate pair as real and imaginary parts in adjacent columns, so its symmetry stays exact.
template <class S>
struct Eigenbasis {
  Eigen::VectorXcd values;  // a pair has its upper half first; empty if the solver failed
  Matrix<S> vectors, duals;

  explicit Eigenbasis(const Matrix<S>& matrix) {
    if constexpr (kIsReal<S>) {
      const Eigen::EigenSolver<Matrix<S>> solver(matrix);
      if (solver.info() != Eigen::Success) return;
      values = solver.eigenvalues();
      vectors = solver.pseudoEigenvectors();
    } else {
      std::tie(values, vectors) = eigenpairs(matrix);
    }
    duals = Matrix<S>(vectors.adjoint()).inverse();
  }

  // 1 or -1 for the upper or lower half of a pair, and otherwise 0.
  int half(int k) const { return kIsReal<S> ? (values[k].imag() > 0) - (values[k].imag() < 0) : 0; }

  // Mode k of `vectors` or `duals`, or of a product that ends in one of them.
  auto mode(const Matrix<S>& columns, int k) const {
    const int sign = half(k);
    const S* const first = &columns(0, k - (sign < 0));
    const S* const second = first + columns.rows();
    return Eigen::VectorXcd::NullaryExpr(columns.rows(), [=](Eigen::Index i) {
      return sign ? Complex(std::real(first[i]), sign * std::real(second[i])) : Complex(first[i]);
    });
  }

  double squared_length(const Matrix<S>& columns, int k) const {
    return columns.middleCols(k - (half(k) < 0), half(k) ? 2 : 1).squaredNorm();
  }

  // Zero multipliers are dropped, so their condition is of no concern.
  bool is_well_conditioned(double resolution) const {
    for (int k = 0; k < values.size(); ++k) {
      const double limit = kLargestCondition * (half(k) ? 2 : 1);
      if (!(std::norm(values[k]) <= resolution * resolution ||
            squared_length(vectors, k) * squared_length(duals, k) < limit * limit)) {
        return false;
      }
    }
    return values.size() > 0;
  }

  bool are_parallel(int j, int k) const {
    return std::norm(mode(vectors, j).dot(mode(vectors, k))) >
           (1 - 1e-6) * squared_length(vectors, j) * squared_length(vectors, k);
  }
};

template <class S>
bool is_nilpotent(Matrix<S> power) {
  for (Eigen::Index exponent = 1; exponent < power.rows(); exponent *= 2) power *= power;
  return power.isZero(0);
}

// A trend makes the matrix defective, and so leaves it without a spectrum. The least nudge that
// splits the eigenvalue gives that of a system which follows the data just as well. An impulse
// makes it nilpotent, which a nudge would turn into modes that the data lacks; it gets none.
template <class S>
std::optional<Eigenbasis<S>> diagonalise(Matrix<S> matrix, double resolution) {
  for (double nudge = 1e-14; nudge < 1; nudge *= 10) {
    if (Eigenbasis<S> basis(matrix); basis.is_well_conditioned(resolution)) return basis;
    if (is_nilpotent(matrix)) return std::nullopt;
    // Any fixed pattern without structure will do.
    for (Eigen::Index k = 0; k < matrix.size(); ++k) matrix(k) += nudge * std::sin(1.0 + k * k);
  }
  throw NoSpectrum{};
}

// Makes the multipliers of one repeated eigenvalue equal, which is how packing knows them.
template <class S>
void equalise_repeated(Eigen::VectorXcd& values, const Eigenbasis<S>& basis, double resolution) {
  for (int k = 0; k < values.size(); ++k) {
    Complex& value = values[k];
    for (int j = 0; j < k; ++j) {
      if (std::norm(value - values[j]) > resolution * resolution || basis.are_parallel(j, k)) {
        continue;
      }
      if (value == std::conj(values[j])) values[j].imag(0);
      value = values[j];
      break;
    }
    if (value.real() < 0 && std::abs(value.imag()) <= resolution / 2) value.imag(0);
  }
}

}  // namespace

template <class S>
Modes find_modes(const LowRankOperator<S>& fitted, double resolution) {
  resolution = std::min(resolution, kCoarsestMultiplier);
  const int rank = static_cast<int>(fitted.image.cols());
  if (rank == 0) return {};
  const auto found = diagonalise<S>(fitted.weights.adjoint() * fitted.image, resolution);
  if (!found) return {};
  const Eigenbasis<S>& basis = *found;
  const Matrix<S> right = fitted.image.lazyProduct(basis.vectors);
  const Matrix<S> left = fitted.weights.lazyProduct(basis.duals);

  // Regressing an eigenfunction on its own past, with no ridge, undoes exactly this shrinkage.
  Eigen::VectorXcd values(rank);
  for (int k = 0; k < rank; ++k) {
    const double kept =
        1 - fitted.ridge * basis.squared_length(left, k) / basis.squared_length(basis.duals, k);
    values[k] = kept > 1e-14 ? basis.values[k] / kept : 0.0;
  }
  equalise_repeated(values, basis, resolution);

  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int k) { return std::norm(values[k]) <= resolution * resolution; });
  std::ranges::sort(order, {}, [&](int k) { return std::pair(-std::norm(values[k]), k); });
  const Eigen::Index count = std::ssize(order);
  Modes modes{Eigen::VectorXcd(count), Eigen::MatrixXcd(right.rows(), count),
              Eigen::MatrixXcd(right.rows(), count)};
  for (int k = 0; k < count; ++k) {
    modes.multipliers[k] = values[order[k]];
    modes.right.col(k) = basis.mode(right, order[k]);
    modes.left.col(k) = basis.mode(left, order[k]);
  }
  return modes;
}

template <class S>
Modes modes_of_matrix(const Matrix<S>& matrix, double resolution) {
  Modes modes =
      find_modes<S>({matrix, Matrix<S>::Identity(matrix.rows(), matrix.cols()), 0}, resolution);
  for (Eigen::Index k = 0; k < modes.multipliers.size(); ++k) {
    modes.right.col(k) *= 1.0 / modes.left.col(k).dot(modes.right.col(k));
  }
  // Nearly parallel modes have huge states that cancel, which they do only if the sides are exactly
  // dual. Newton's step for an inverse squares what rounding and the nudge have left.
  for (int step = 0; step < 2 && modes.left.norm() * modes.right.norm() > kModestCondition;
       ++step) {
    modes.left = 2 * modes.left - times(modes.left, adjoint_times(modes.right, modes.left));
  }
  return modes;
}

Eigen::VectorXcd exponents_of(const Eigen::VectorXcd& multipliers) {
  // std::log takes great pains near the unit circle, for digits that no multiplier has.
  return multipliers.unaryExpr(
      [](Complex value) { return Complex(std::log(std::norm(value)) / 2, std::arg(value)); });
}

#define SGOT_INSTANTIATE(S)                                     \
  template Modes find_modes(const LowRankOperator<S>&, double); \
  template Modes modes_of_matrix(const Matrix<S>&, double);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
