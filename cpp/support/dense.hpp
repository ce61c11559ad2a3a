// Products and Cholesky factors of matrices.
//
// Eigen compiles its kernels anew for each kind of expression, which takes seconds every time.
// These are compiled once.
#pragma once

#include "support/linear_algebra.hpp"

namespace sgot {

template <class S>
using MatrixView = Eigen::Ref<const Matrix<S>>;

enum class Adjoint { kNeither, kFirst, kSecond };

template <class S>
Matrix<S> multiply(MatrixView<S> a, MatrixView<S> b, Adjoint adjoint);

// a b, a^H b and a b^H.
template <class A, class B>
auto times(const A& a, const B& b) {
  return multiply<typename A::Scalar>(a, b, Adjoint::kNeither);
}
template <class A, class B>
auto adjoint_times(const A& a, const B& b) {
  return multiply<typename A::Scalar>(a, b, Adjoint::kFirst);
}
template <class A, class B>
auto times_adjoint(const A& a, const B& b) {
  return multiply<typename A::Scalar>(a, b, Adjoint::kSecond);
}

// Adds columns columns^H to the lower triangle of `sum`.
template <class S>
void add_square(Matrix<S>& sum, MatrixView<S> columns);

// Overwrites the lower triangle with its Cholesky factor. Fails unless it is positive definite.
template <class S>
bool factorise(Matrix<S>& matrix);

// The Cholesky factor, in the lower triangle, of a covariance plus at least `ridge` I.
template <class S>
Matrix<S> square_root(const Matrix<S>& covariance, double ridge);

// Multiply `values` in place by the inverse of a lower triangular root, or of its adjoint.
template <class S>
void divide_by_root(const Matrix<S>& root, Matrix<S>& values);
template <class S>
void divide_by_adjoint_root(const Matrix<S>& root, Matrix<S>& values);

// The solution for the matrix with this Cholesky factor.
template <class S>
Matrix<S> solve_with_root(const Matrix<S>& root, Matrix<S> values) {
  divide_by_root(root, values);
  divide_by_adjoint_root(root, values);
  return values;
}

// Of the matrix with this Cholesky factor.
template <class S>
double log_determinant(const Matrix<S>& root) {
  double sum = 0;
  for (Eigen::Index k = 0; k < root.rows(); ++k) sum += 2 * std::log(std::real(root(k, k)));
  return sum;
}

// The sum of a matrix's columns. Eigen's is slow where they are short.
template <class S>
Vector<S> sum_of_columns(const S* values, Eigen::Index rows, Eigen::Index columns);

template <class Values>
Eigen::MatrixXcd as_complex(const Values& values) {
  return values.template cast<std::complex<double>>();
}

}  // namespace sgot
