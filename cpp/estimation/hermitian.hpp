// A few chosen eigenvalues of a Hermitian matrix, and its leading eigenvectors.
#pragma once

#include <Eigen/Eigenvalues>

#include "support/linear_algebra.hpp"

namespace sgot {

template <class S>
class HermitianEigen {
 public:
  // Reads the lower triangle of a positive semidefinite matrix.
  explicit HermitianEigen(const Matrix<S>& matrix);

  // The eigenvalues at these places, counted from the largest.
  Eigen::VectorXd values(const Eigen::VectorXi& places) const;
  Matrix<S> leading_vectors(int count) const;

 private:
  double scale_;
  Eigen::Tridiagonalization<Matrix<S>> reduction_;
  Eigen::VectorXd diagonal_, off_diagonal_;
};

}  // namespace sgot
