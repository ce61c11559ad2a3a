// Dense factorisations by LAPACK, for real and complex matrices.
#pragma once

#include <Eigen/Core>
#include <complex>
#include <type_traits>
#include <utility>

namespace sgot {

template <class S>
using Matrix = Eigen::Matrix<S, Eigen::Dynamic, Eigen::Dynamic>;
template <class S>
using Vector = Eigen::Matrix<S, Eigen::Dynamic, 1>;

template <class S>
constexpr bool kIsReal = std::is_same_v<S, double>;
template <class S>
constexpr int kParts = kIsReal<S> ? 1 : 2;

// For a value that is real wherever S is.
template <class S>
S narrowed(const std::complex<double>& value) {
  if constexpr (kIsReal<S>) {
    return value.real();
  } else {
    return value;
  }
}

// Applies the macro SGOT_INSTANTIATE, which a source file defines for its templates.
#define SGOT_FOR_REAL_AND_COMPLEX SGOT_INSTANTIATE(double) SGOT_INSTANTIATE(std::complex<double>)

// Overwrites `values` with the solution, for a positive definite matrix whose columns are given
// from the diagonal down.
template <class S>
void solve_banded(Matrix<S> bands, Vector<S>& values);

// The eigenvalues and right eigenvectors. Eigen's complex solver reports success with errors of
// 1e-5 on a cyclic shift.
std::pair<Eigen::VectorXcd, Eigen::MatrixXcd> eigenpairs(Eigen::MatrixXcd matrix);

template <class S>
struct Svd {
  explicit Svd(Matrix<S> matrix, bool with_vectors = true);  // the thin one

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

}  // namespace sgot
