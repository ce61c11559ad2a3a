#include "estimation/linear_algebra.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "estimation/routines.hpp"

namespace sgot {
namespace {

// Up to this size LAPACK's overhead outweighs its work, and Eigen is faster.
constexpr int kLargestForEigen = 24;
// LAPACK's blocked routines want work arrays of this many columns.
constexpr int kBlock = 64;

struct Routine {
  const char *name, *arguments;
  void* address = nullptr;

  // Passes values by address, as Fortran does, and checks the status that ends every call.
  template <class... Arguments>
  void operator()(Arguments... values) const {
    const auto pointer = [](auto& value) -> const void* {
      if constexpr (std::is_pointer_v<std::remove_reference_t<decltype(value)>>) {
        return value;
      } else {
        return &value;
      }
    };
    int status = 0;
    using Function = void (*)(decltype(pointer(values))..., int*);
    reinterpret_cast<Function>(address)(pointer(values)..., &status);
    if (status != 0) {
      throw std::runtime_error(std::string("LAPACK's ") + name + " failed with status " +
                               std::to_string(status));
    }
  }
};

Routine dsyevr{"dsyevr", "cccididdiididdiidiiii"}, zheevr{"zheevr", "ccciziddiididziizidiiii"};
Routine dgesdd{"dgesdd", "ciididdididiii"}, zgesdd{"zgesdd", "ciizidzizizidii"};
Routine dgeqrf{"dgeqrf", "iididdii"}, zgeqrf{"zgeqrf", "iizizzii"};
Routine dormqr{"dormqr", "cciiididdidii"}, zunmqr{"zunmqr", "cciiizizzizii"};
Routine dgeev{"dgeev", "ccididddididii"}, zgeev{"zgeev", "ccizizzizizidi"};

template <class S>
constexpr bool kIsReal = std::is_same_v<S, double>;

int size(Eigen::Index count) { return static_cast<int>(count); }

// All eigenvalues if `count` is 0, else the vectors of the largest `count`; in ascending order.
template <class S>
std::pair<Eigen::VectorXd, Matrix<S>> solve_hermitian(Matrix<S>& matrix, int count) {
  const int n = size(matrix.rows());
  if constexpr (kIsReal<S>) {
    if (n <= kLargestForEigen) {
      const Eigen::SelfAdjointEigenSolver<Matrix<S>> solver(
          matrix, count ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
      if (solver.info() == Eigen::Success) {
        return {solver.eigenvalues(),
                count ? Matrix<S>(solver.eigenvectors().rightCols(count)) : Matrix<S>()};
      }
    }
  }
  Eigen::VectorXd values(n);
  Matrix<S> vectors(n, std::max(count, 1));
  Vector<S> work(kBlock * n);
  Eigen::VectorXi support(2 * n), integers(10 * n);
  int found = 0;
  const auto call = [&](const Routine& routine, auto... more_work) {
    routine(count ? 'V' : 'N', count ? 'I' : 'A', 'L', n, matrix.data(), n, 0.0, 0.0, n - count + 1,
            n, 0.0, &found, values.data(), vectors.data(), n, support.data(), work.data(),
            size(work.size()), more_work..., integers.data(), 10 * n);
  };
  if constexpr (kIsReal<S>) {
    call(dsyevr);
  } else {
    call(zheevr, Eigen::VectorXd(24 * n).data(), 24 * n);
  }
  return {values, vectors};
}

}  // namespace

void load_lapack(const RoutineFinder& find) {
  for (Routine* routine :
       {&dsyevr, &zheevr, &dgesdd, &zgesdd, &dgeqrf, &zgeqrf, &dormqr, &zunmqr, &dgeev, &zgeev}) {
    if (!routine->address) routine->address = find(routine->name, routine->arguments);
  }
}

template <class S>
Eigen::VectorXd hermitian_eigenvalues(Matrix<S> matrix) {
  return solve_hermitian(matrix, 0).first.reverse();
}

template <class S>
Matrix<S> leading_eigenvectors(Matrix<S> matrix, int count) {
  return solve_hermitian(matrix, count).second.rowwise().reverse();
}

template <class S>
Svd<S>::Svd(Matrix<S> matrix) {
  const int m = size(matrix.rows()), n = size(matrix.cols()), k = std::min(m, n);
  u.resize(m, k), v_adjoint.resize(k, n), values.resize(k);
  const Eigen::Index longer = std::max(m, n);
  Vector<S> work(Eigen::Index{4} * k * k + kBlock * (longer + 3 * k));
  Eigen::VectorXi integers(8 * k);
  const auto call = [&](const Routine& routine, auto... more_work) {
    routine('S', m, n, matrix.data(), m, values.data(), u.data(), m, v_adjoint.data(), k,
            work.data(), size(work.size()), more_work..., integers.data());
  };
  if constexpr (kIsReal<S>) {
    call(dgesdd);
  } else {
    call(zgesdd, Eigen::VectorXd(k * (2 * longer + 5 * k + 7)).data());
  }
}

template <class S>
Qr<S>::Qr(Matrix<S> matrix)
    : factors_(std::move(matrix)), scales_(std::min(factors_.rows(), factors_.cols())) {
  const int m = size(rows()), n = size(factors_.cols());
  Vector<S> work(kBlock * n);
  (kIsReal<S> ? dgeqrf : zgeqrf)(m, n, factors_.data(), m, scales_.data(), work.data(), kBlock * n);
}

template <class S>
Matrix<S> Qr<S>::r() const {
  return factors_.topRows(scales_.size()).template triangularView<Eigen::Upper>();
}

template <class S>
Matrix<S> Qr<S>::q_times(const Matrix<S>& coordinates) const {
  const int m = size(rows()), n = size(coordinates.cols());
  Matrix<S> result = Matrix<S>::Zero(m, n);
  result.topRows(coordinates.rows()) = coordinates;
  // This little work space selects the unblocked code, which is the faster for a few columns.
  Vector<S> work(n);
  (kIsReal<S> ? dormqr : zunmqr)('L', 'N', m, n, size(scales_.size()), factors_.data(), m,
                                 scales_.data(), result.data(), m, work.data(), n);
  return result;
}

Eigenpairs eigenpairs(Matrix<double> matrix) {
  const int n = size(matrix.rows());
  Eigen::VectorXd re(n), im(n), work(kBlock * n);
  Eigen::MatrixXd parts(n, n);
  dgeev('N', 'V', n, matrix.data(), n, re.data(), im.data(), parts.data(), n, parts.data(), n,
        work.data(), kBlock * n);
  Eigenpairs pairs{re.cast<Complex>(), parts.cast<Complex>()};
  pairs.values.imag() = im;
  for (int k = 0; k < n; ++k) {
    if (im[k] > 0) pairs.vectors.col(k).imag() = parts.col(k + 1);
    if (im[k] < 0) pairs.vectors.col(k) = pairs.vectors.col(k - 1).conjugate();
  }
  return pairs;
}

Eigenpairs eigenpairs(Matrix<Complex> matrix) {
  const int n = size(matrix.rows());
  Eigenpairs pairs{Eigen::VectorXcd(n), Eigen::MatrixXcd(n, n)};
  Eigen::VectorXcd work(kBlock * n);
  zgeev('N', 'V', n, matrix.data(), n, pairs.values.data(), pairs.vectors.data(), n,
        pairs.vectors.data(), n, work.data(), kBlock * n, Eigen::VectorXd(2 * n).data());
  return pairs;
}

template Eigen::VectorXd hermitian_eigenvalues(Matrix<double>);
template Eigen::VectorXd hermitian_eigenvalues(Matrix<Complex>);
template Matrix<double> leading_eigenvectors(Matrix<double>, int);
template Matrix<Complex> leading_eigenvectors(Matrix<Complex>, int);
template struct Svd<double>;
template struct Svd<Complex>;
template class Qr<double>;
template class Qr<Complex>;

}  // namespace sgot
