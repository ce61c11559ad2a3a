#include "estimation/subspace/toeplitz.hpp"

#include "support/job.hpp"
#include "support/runs.hpp"

namespace sgot {
namespace {

// The matrices here are tall and have few columns, where Eigen's products would mostly pack them.
// Columns are read in whole runs, so each is followed by at least a run of zeros.
template <class S>
struct Columns {
  S* first;
  Index step, count;

  S* operator[](Index k) const { return first + k * step; }
};

template <class S>
Columns<S> from_row(Matrix<S>& matrix, Index row) {
  return {matrix.data() + row, matrix.rows(), matrix.cols()};
}

// out = a^H b, over `rows` rows.
template <class S>
void inner_products(Columns<S> a, Columns<S> b, Index rows, Matrix<S>& out) {
  for (Index j = 0; j < b.count; j += 2) {
    const Index other = std::min(j + 1, b.count - 1);
    for (Index i = 0; i < a.count; i += 2) {
      const Index next = std::min(i + 1, a.count - 1);
      Run<S> sums[4] = {Run<S>::Zero(), Run<S>::Zero(), Run<S>::Zero(), Run<S>::Zero()};
      for (Index at = 0; at < rows; at += kLanes) {
        const Run<S> u = run_at(a[i] + at).conjugate(), v = run_at(a[next] + at).conjugate();
        const Run<S> x = run_at(b[j] + at), y = run_at(b[other] + at);
        sums[0] += u * x, sums[1] += v * x, sums[2] += u * y, sums[3] += v * y;
      }
      out(i, j) = sums[0].sum(), out(next, j) = sums[1].sum();
      out(i, other) = sums[2].sum(), out(next, other) = sums[3].sum();
    }
  }
}

// out = base - a factors, over `rows` rows. `out` may be `base`.
template <class S>
void subtract_product(Columns<S> base, Columns<S> a, const Matrix<S>& factors, Index rows,
                      Columns<S> out) {
  for (Index j = 0; j < out.count; ++j) {
    const S* const weights = &factors(0, j);
    for (Index at = 0; at < rows; at += 2 * kLanes) {
      Run<S> low = run_at(base[j] + at), high = run_at(base[j] + at + kLanes);
      for (Index k = 0; k < a.count; ++k) {
        low -= weights[k] * run_at(a[k] + at), high -= weights[k] * run_at(a[k] + at + kLanes);
      }
      run_at(out[j] + at) = low, run_at(out[j] + at + kLanes) = high;
    }
  }
}

// Overwrites `values` with matrix^-1 values. A positive definite matrix needs no pivoting.
template <class S>
void divide(Matrix<S>& spare, const Matrix<S>& matrix, Matrix<S>& values) {
  spare = matrix;
  const Index size = matrix.rows();
  for (Index k = 0; k < size; ++k) {
    const double reciprocal = 1 / std::real(spare(k, k));
    const auto eliminate = [&](S* column) {
      const S pivot = column[k] * reciprocal;
      for (Index i = 0; i < size; ++i) column[i] -= spare(i, k) * pivot;
      column[k] = pivot;
    };
    for (Index j = k + 1; j < size; ++j) eliminate(&spare(0, j));
    for (Index j = 0; j < values.cols(); ++j) eliminate(&values(0, j));
  }
}

}  // namespace

template <class S>
Matrix<S> solve_toeplitz(const Matrix<S>& lags, const Matrix<S>& wanted) {
  const Index block = lags.cols(), size = lags.rows(), padded = size + 2 * kLanes;
  // The adjoint of the last block row. The backward predictor ends where that does, so that it
  // grows at its start without being moved.
  Matrix<S> last_row = Matrix<S>::Zero(padded, block), forward = last_row, backward = last_row,
            updated = last_row;
  for (Index at = 0; at < size; at += block) {
    last_row.middleRows(size - block - at, block) = lags.middleRows(at, block).adjoint();
  }
  forward.topRows(block).setIdentity();
  backward.middleRows(size - block, block).setIdentity();
  Matrix<S> solution = Matrix<S>::Zero(padded, wanted.cols()), excess(block, wanted.cols());
  Matrix<S> forward_error = lags.topRows(block), backward_error = forward_error;
  Matrix<S> overlap(block, block), to_forward = overlap, to_backward = overlap, spare = overlap;

  for (Index done = 0; done < size; done += block) {
    const Index rows = done + block;
    const Columns<S> row = from_row(last_row, size - rows), back = from_row(backward, size - rows);
    if (done > 0) {
      inner_products(row, from_row(forward, 0), done, overlap);
      to_forward = overlap, to_backward = overlap.adjoint();
      divide(spare, backward_error, to_forward);
      divide(spare, forward_error, to_backward);
      forward_error -= overlap.adjoint().lazyProduct(to_forward);
      backward_error -= overlap.lazyProduct(to_backward);
      subtract_product(from_row(forward, 0), back, to_forward, rows, from_row(updated, 0));
      subtract_product(back, from_row(forward, 0), to_backward, rows, back);
      forward.swap(updated);
    }
    inner_products(row, from_row(solution, 0), done, excess);
    excess -= wanted.middleRows(done, block);
    divide(spare, backward_error, excess);
    subtract_product(from_row(solution, 0), back, excess, rows, from_row(solution, 0));
  }
  return solution.topRows(size);
}

#define SGOT_INSTANTIATE(S) template Matrix<S> solve_toeplitz(const Matrix<S>&, const Matrix<S>&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
