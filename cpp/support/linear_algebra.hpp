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
