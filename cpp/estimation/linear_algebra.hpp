// The dense factorisations of the estimator, for real and complex matrices.
#pragma once

#include <Eigen/Core>

#include "spectrum/operator.hpp"

namespace sgot {

template <class S>
using Matrix = Eigen::Matrix<S, Eigen::Dynamic, Eigen::Dynamic>;
template <class S>
using Vector = Eigen::Matrix<S, Eigen::Dynamic, 1>;

// These two read the lower triangle of a Hermitian matrix, and list the largest first.
template <class S>
Eigen::VectorXd hermitian_eigenvalues(Matrix<S> matrix);
template <class S>
Matrix<S> leading_eigenvectors(Matrix<S> matrix, int count);

template <class S>
struct Svd {
  explicit Svd(Matrix<S> matrix);  // the thin one

  Matrix<S> u, v_adjoint;
  Eigen::VectorXd values;
};

template <class S>
class Qr {
 public:
  explicit Qr(Matrix<S> matrix);

  Eigen::Index rows() const { return factors_.rows(); }
  Matrix<S> r() const;
  Matrix<S> q_times(const Matrix<S>& coordinates) const;  // for the thin Q

 private:
  Matrix<S> factors_;
  Vector<S> scales_;
};

// A real matrix's conjugate pairs are exact and adjacent, with the upper half first.
struct Eigenpairs {
  Eigen::VectorXcd values;
  Eigen::MatrixXcd vectors;
};
Eigenpairs eigenpairs(Matrix<double> matrix);
Eigenpairs eigenpairs(Matrix<Complex> matrix);

}  // namespace sgot
