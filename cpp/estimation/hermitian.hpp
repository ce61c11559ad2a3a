// A few chosen eigenvalues of a Hermitian matrix, and its leading eigenvectors.
#pragma once

#include "estimation/tridiagonal.hpp"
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
  Tridiagonal reduced_;
  // Reflection k is I - factor u u^H, with u in column k; the columns are padded to whole lanes.
  Matrix<S> reflections_;
  Vector<S> factors_;
};

}  // namespace sgot
