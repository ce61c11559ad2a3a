#include "support/dense.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace sgot {
namespace {

// Up to this size, Eigen's factorisation spends more on a norm and on setting up than on the work.
constexpr Eigen::Index kLargestUnblocked = 32;

}  // namespace

template <class S>
Matrix<S> multiply(MatrixView<S> a, MatrixView<S> b, Adjoint adjoint) {
  if (adjoint == Adjoint::kFirst) return a.adjoint() * b;
  if (adjoint == Adjoint::kSecond) return a * b.adjoint();
  return a * b;
}

template <class S>
void add_square(Matrix<S>& sum, MatrixView<S> columns) {
  sum.template selfadjointView<Eigen::Lower>().rankUpdate(columns);
}

template <class S>
bool factorise(Matrix<S>& matrix) {
  const Eigen::Index size = matrix.rows();
  if (size > kLargestUnblocked)
    return Eigen::LLT<Eigen::Ref<Matrix<S>>>(matrix).info() == Eigen::Success;
  for (Eigen::Index j = 0; j < size; ++j) {
    auto column = matrix.col(j).tail(size - j);
    for (Eigen::Index k = 0; k < j; ++k)
      column -= Eigen::numext::conj(matrix(j, k)) * matrix.col(k).tail(size - j);
    const double pivot = std::real(column[0]);
    if (!(pivot > 0)) return false;
    column *= 1 / std::sqrt(pivot);
    column[0] = std::sqrt(pivot);
  }
  return true;
}

template <class S>
Matrix<S> square_root(const Matrix<S>& covariance, double ridge) {
  // Rounding can leave the covariance of clean data slightly indefinite.
  for (double added = ridge; std::isfinite(added); added = std::max(100 * added, 1e-15)) {
    Matrix<S> root = covariance;
    root.diagonal().array() += added;
    if (factorise(root)) return root;
  }
  throw std::runtime_error("a covariance is not finite");
}

template <class S>
void divide_by_root(const Matrix<S>& root, Matrix<S>& values) {
  if (values.size() > 0) root.template triangularView<Eigen::Lower>().solveInPlace(values);
}

template <class S>
void divide_by_adjoint_root(const Matrix<S>& root, Matrix<S>& values) {
  if (values.size() > 0)
    root.template triangularView<Eigen::Lower>().adjoint().solveInPlace(values);
}

template <class S>
Vector<S> sum_of_columns(const S* values, Eigen::Index rows, Eigen::Index columns) {
  const Eigen::Index wide = rows * (1 + 63 / rows), size = rows * columns;
  Vector<S> sums = Vector<S>::Zero(wide);
  for (Eigen::Index at = 0; at < size; at += wide) {
    const Eigen::Index count = std::min(wide, size - at);
    sums.head(count) += Eigen::Map<const Vector<S>>(values + at, count);
  }
  for (Eigen::Index k = wide - 1; k >= rows; --k) sums[k - rows] += sums[k];
  return sums.head(rows);
}

#define SGOT_INSTANTIATE(S)                                           \
  template Matrix<S> multiply(MatrixView<S>, MatrixView<S>, Adjoint); \
  template void add_square(Matrix<S>&, MatrixView<S>);                \
  template bool factorise(Matrix<S>&);                                \
  template Matrix<S> square_root(const Matrix<S>&, double);           \
  template void divide_by_root(const Matrix<S>&, Matrix<S>&);         \
  template void divide_by_adjoint_root(const Matrix<S>&, Matrix<S>&); \
  template Vector<S> sum_of_columns(const S*, Eigen::Index, Eigen::Index);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
