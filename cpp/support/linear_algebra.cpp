#include "support/linear_algebra.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/lapack_source.hpp"

namespace sgot {
namespace {

// LAPACK's blocked routines want work arrays of this many columns.
constexpr int kBlock = 64;

RoutineFinder find_routine = nullptr;

struct Routine {
  const char *name, *arguments;
  mutable std::atomic<void*> address = nullptr;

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
    if (!address) address = find_routine(name, arguments);
    int status = 0;
    using Function = void (*)(decltype(pointer(values))..., int*);
    reinterpret_cast<Function>(address.load())(pointer(values)..., &status);
    if (status) {
      throw std::runtime_error(std::string("LAPACK's ") + name + " failed with status " +
                               std::to_string(status));
    }
  }
};

Routine zgeev{"zgeev", "ccizizzizizidi"};
Routine dgesdd{"dgesdd", "ciididdididiii"}, zgesdd{"zgesdd", "ciizidzizizidii"};
Routine dgeqrf{"dgeqrf", "iididdii"}, zgeqrf{"zgeqrf", "iizizzii"};
Routine dormqr{"dormqr", "cciiididdidii"}, zunmqr{"zunmqr", "cciiizizzizii"};
Routine dpbsv{"dpbsv", "ciiididii"}, zpbsv{"zpbsv", "ciiizizii"};

int size(Eigen::Index count) { return static_cast<int>(count); }

}  // namespace

void set_lapack_source(RoutineFinder find) { find_routine = find; }

std::pair<Eigen::VectorXcd, Eigen::MatrixXcd> eigenpairs(Eigen::MatrixXcd matrix) {
  const int n = size(matrix.rows());
  Eigen::VectorXcd values(n), work(kBlock * n);
  Eigen::MatrixXcd vectors(n, n);
  zgeev('N', 'V', n, matrix.data(), n, values.data(), std::complex<double>(), 1, vectors.data(), n,
        work.data(), kBlock * n, Eigen::VectorXd(2 * n).data());
  return {std::move(values), std::move(vectors)};
}

template <class S>
void solve_banded(Matrix<S> bands, Vector<S>& values) {
  const int n = size(values.size()), width = size(bands.rows());
  (kIsReal<S> ? dpbsv : zpbsv)('L', n, width - 1, 1, bands.data(), width, values.data(), n);
}

template <class S>
Svd<S>::Svd(Matrix<S> matrix, bool with_vectors) {
  const int m = size(matrix.rows()), n = size(matrix.cols()), k = std::min(m, n);
  values.resize(k);
  if (with_vectors) u.resize(m, k), v_adjoint.resize(k, n);
  const Eigen::Index longer = std::max(m, n);
  Vector<S> work(Eigen::Index{4} * k * k + kBlock * (longer + 3 * k));
  Eigen::VectorXi integers(8 * k);
  const auto call = [&](const Routine& routine, auto... more_work) {
    routine(with_vectors ? 'S' : 'N', m, n, matrix.data(), m, values.data(), u.data(), m,
            v_adjoint.data(), k, work.data(), size(work.size()), more_work..., integers.data());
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

#define SGOT_INSTANTIATE(S)                          \
  template void solve_banded(Matrix<S>, Vector<S>&); \
  template struct Svd<S>;                            \
  template class Qr<S>;
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
