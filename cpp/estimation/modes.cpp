#include "estimation/modes.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <type_traits>
#include <vector>

namespace sgot {
namespace {

constexpr double kLargestCondition = 1e6;

// The eigenpairs of a small matrix and the dual basis of their vectors.
//
// A trend makes the matrix defective, and so leaves it without a spectrum. The least nudge that
// splits the eigenvalue gives that of a system which follows the data just as well.
template <class S>
std::pair<Eigenpairs, Eigen::MatrixXcd> diagonalise(Matrix<S> matrix, double resolution) {
  for (double nudge = 1e-14;; nudge *= 10) {
    Eigenpairs pairs = eigenpairs(matrix);
    Eigen::MatrixXcd duals = pairs.vectors.partialPivLu().inverse().adjoint();
    // Zero multipliers are dropped, so their condition is of no concern.
    const auto is_settled = [&](Eigen::Index k) {
      return std::norm(pairs.values[k]) <= resolution * resolution ||
             duals.col(k).norm() < kLargestCondition;
    };
    bool settled = true;
    for (Eigen::Index k = 0; k < matrix.rows(); ++k) settled &= is_settled(k);
    if (settled || nudge > 1) return {std::move(pairs), std::move(duals)};
    // Any fixed pattern without structure will do.
    for (Eigen::Index k = 0; k < matrix.size(); ++k) matrix(k) += nudge * std::sin(1.0 + k * k);
  }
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

// Real times complex as two real products.
Eigen::MatrixXcd times(const Matrix<double>& a, const Eigen::MatrixXcd& b) {
  Eigen::MatrixXcd result(a.rows(), b.cols());
  result.real() = a * b.real().eval();
  result.imag() = a * b.imag().eval();
  return result;
}
Eigen::MatrixXcd times(const Matrix<Complex>& a, const Eigen::MatrixXcd& b) { return a * b; }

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
  const Eigen::MatrixXcd right = times(fitted.image, pairs.vectors);
  const Eigen::MatrixXcd left = times(fitted.weights, duals);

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
