#include "estimation/modes.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <type_traits>
#include <vector>

namespace sgot {
namespace {

// Forecasts lose the square of this to rounding.
constexpr double kLargestCondition = 1e5;

// A real matrix's conjugate pairs are exact and adjacent, with the upper half first.
struct Eigenpairs {
  Eigen::VectorXcd values;
  Eigen::MatrixXcd vectors;
};

template <class S>
using Eigensolver = std::conditional_t<std::is_same_v<S, double>, Eigen::EigenSolver<Matrix<S>>,
                                       Eigen::ComplexEigenSolver<Matrix<S>>>;

// The eigenpairs of a small matrix and the dual basis of their vectors.
//
// A trend makes the matrix defective, and so leaves it without a spectrum. The least nudge that
// splits the eigenvalue gives that of a system which follows the data just as well.
template <class S>
std::pair<Eigenpairs, Eigen::MatrixXcd> diagonalise(Matrix<S> matrix, double resolution) {
  for (double nudge = 1e-14; nudge < 1; nudge *= 10) {
    if (const Eigensolver<S> solver(matrix); solver.info() == Eigen::Success) {
      Eigenpairs pairs{solver.eigenvalues(), solver.eigenvectors()};
      Eigen::MatrixXcd duals = pairs.vectors.partialPivLu().inverse().adjoint();
      // Zero multipliers are dropped, so their condition is of no concern.
      const auto is_kernel = pairs.values.array().abs2() <= resolution * resolution;
      const auto conditions = duals.colwise().norm().transpose().array();
      if ((is_kernel || conditions < kLargestCondition).all()) {
        return {std::move(pairs), std::move(duals)};
      }
    }
    // Any fixed pattern without structure will do.
    for (Eigen::Index k = 0; k < matrix.size(); ++k) matrix(k) += nudge * std::sin(1.0 + k * k);
  }
  throw std::runtime_error("the fitted operator could not be diagonalised");
}

// Makes the multipliers of one repeated eigenvalue equal, which is how packing knows them.
void equalise_repeated(Eigenpairs& pairs, double resolution) {
  for (Eigen::Index k = 0; k < pairs.values.size(); ++k) {
    Complex& value = pairs.values[k];
    for (Eigen::Index j = 0; j < k; ++j) {
      if (std::norm(value - pairs.values[j]) > resolution * resolution ||
          std::norm(pairs.vectors.col(j).dot(pairs.vectors.col(k))) > 1 - 1e-6) {
        continue;
      }
      if (value == std::conj(pairs.values[j])) pairs.values[j].imag(0);
      value = pairs.values[j];
      break;
    }
    if (value.real() < 0 && std::abs(value.imag()) <= resolution / 2) value.imag(0);
  }
}

}  // namespace

template <class S>
Modes find_modes(const LowRankOperator<S>& fitted, double resolution) {
  const int rank = static_cast<int>(fitted.image.cols());
  if (rank == 0) return {};
  auto [pairs, duals] = diagonalise<S>(fitted.weights.adjoint() * fitted.image, resolution);
  if constexpr (std::is_same_v<S, double>) {
    // Inversion blurs the symmetry that folding looks for.
    for (int k = 0; k < rank; ++k) {
      if (pairs.values[k].imag() == 0) duals.col(k).imag().setZero();
      if (pairs.values[k].imag() < 0) duals.col(k) = duals.col(k - 1).conjugate();
    }
  }
  const Eigen::MatrixXcd right = fitted.image.lazyProduct(pairs.vectors);
  const Eigen::MatrixXcd left = fitted.weights.lazyProduct(duals);

  // Regressing an eigenfunction on its own past, with no ridge, undoes exactly this shrinkage.
  for (int k = 0; k < rank; ++k) {
    const double kept = 1 - fitted.ridge * left.col(k).squaredNorm() / duals.col(k).squaredNorm();
    pairs.values[k] = kept > 1e-14 ? pairs.values[k] / kept : 0.0;
  }
  equalise_repeated(pairs, resolution);

  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  const Eigen::VectorXd sizes = pairs.values.cwiseAbs2();
  std::erase_if(order, [&](int k) { return sizes[k] <= resolution * resolution; });
  std::ranges::stable_sort(order, [&](int a, int b) { return sizes[a] > sizes[b]; });
  const auto rows = Eigen::seqN(0, right.rows());
  return {pairs.values(order), right(rows, order), left(rows, order)};
}

template Modes find_modes(const LowRankOperator<double>&, double);
template Modes find_modes(const LowRankOperator<Complex>&, double);

}  // namespace sgot
