#include "estimation/hermitian.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/runs.hpp"

namespace sgot {
namespace {

using Eigen::numext::conj;

int run_start(int row) { return row / kLanes * kLanes; }

// Far below the rounding of a matrix of unit trace, and far above underflow.
constexpr double kNegligibleSquare = 1e-60;
// These columns share each read of the vectors, and lie in one square on the diagonal.
constexpr int kColumns = std::min(kLanes, 4);

// Householder's reduction to a real tridiagonal matrix. It is not Eigen's or LAPACK's, because one
// pass here both applies a reflection and multiplies by the next.
//
// Of the matrix it keeps the lower triangle, and all of each square of lanes on the diagonal.
template <class S>
class Reduction {
 public:
  explicit Reduction(Matrix<S>& matrix)
      : matrix_(matrix),
        rows_(static_cast<int>(matrix.rows())),
        work_(Matrix<S>::Zero(rows_, 3)),
        u_(work_.data()),
        w_(u_ + rows_),
        product_(w_ + rows_) {}

  // Settles column k, and leaves its reflection there. Returns that reflection's factor.
  S eliminate(int k, Tridiagonal& out) {
    S* column = &matrix_(0, k);
    for (int i = run_start(k); i < rows_; i += kLanes) run_at(column + i) = updated(i, k);
    out.diagonal[k] = std::real(column[k]);
    if (k + 1 == out.diagonal.size()) return 0;

    const S head = column[k + 1];
    std::fill(column + run_start(k), column + k + 2, S(0));
    const int first = run_start(k + 1);
    const double rest = std::real(dot(column, column, first));
    const bool is_reduced = rest + Eigen::numext::abs2(std::imag(head)) < kNegligibleSquare;
    const double coupling =
        is_reduced ? std::real(head)
                   : -std::copysign(std::sqrt(rest + Eigen::numext::abs2(head)), std::real(head));
    out.couplings[k + 1] = coupling;
    column[k + 1] = head - coupling;
    const S factor = is_reduced ? S(0) : S(-1) / (coupling * column[k + 1]);

    update_and_multiply(k + 1, column);
    const double along = Eigen::numext::abs2(factor) / 2 * std::real(dot(column, product_, first));
    for (int i = first; i < rows_; i += kLanes) {
      run_at(w_ + i) = conj(factor) * run_at(product_ + i) - along * run_at(column + i);
    }
    u_ = column;
    return factor;
  }

 private:
  S dot(const S* a, const S* b, int first) const {
    Run<S> sum = Run<S>::Zero();
    for (int i = first; i < rows_; i += kLanes) sum += run_at(a + i).conjugate() * run_at(b + i);
    return sum.sum();
  }

  // Part of column j of A - u w^H - w u^H, which is the matrix after the previous reflection.
  Run<S> updated(int i, int j) const {
    return run_at(&matrix_(i, j)) - run_at(u_ + i) * conj(w_[j]) - run_at(w_ + i) * conj(u_[j]);
  }

  // Rows before `from` are settled, and what lands in them is never read.
  void update_and_multiply(int from, const S* next) {
    for (int i = run_start(from); i < rows_; i += kLanes) run_at(product_ + i).setZero();
    int j = from;
    for (; j % kColumns; ++j) pass<1>(j, next);
    for (; j < rows_; j += kColumns) pass<kColumns>(j, next);
  }

  template <int Columns>
  void pass(int first, const S* next) {
    S u[Columns], w[Columns], x[Columns];
    Run<S> sums[Columns];
    for (int c = 0; c < Columns; ++c) {
      u[c] = conj(u_[first + c]), w[c] = conj(w_[first + c]), x[c] = next[first + c];
      sums[c].setZero();
    }
    S* const columns = &matrix_(0, first);
    const int rows = rows_, square = run_start(first);
    const S *const us = u_, *const ws = w_;
    S* const products = product_;
    for (int i = square; i < rows; i += kLanes) {
      const Run<S> u_run = run_at(us + i), w_run = run_at(ws + i), x_run = run_at(next + i);
      Run<S> product = run_at(products + i);
      for (int c = 0; c < Columns; ++c) {
        auto place = run_at(columns + std::ptrdiff_t{c} * rows + i);
        const Run<S> entries = place - u_run * w[c] - w_run * u[c];
        place = entries;
        product += entries * x[c];
        if (i > square) sums[c] += entries.conjugate() * x_run;
      }
      run_at(products + i) = product;
    }
    for (int c = 0; square + kLanes < rows && c < Columns; ++c)
      products[first + c] += sums[c].sum();
  }

  Matrix<S>& matrix_;
  const int rows_;
  Matrix<S> work_;
  S *u_, *w_, *product_;
};

}  // namespace

template <class S>
HermitianEigen<S>::HermitianEigen(const Matrix<S>& matrix)
    : scale_(std::max(std::real(matrix.trace()), std::numeric_limits<double>::min())),
      reduced_{Eigen::VectorXd(matrix.rows()), Eigen::VectorXd::Zero(matrix.rows())},
      factors_(matrix.rows()) {
  const int size = static_cast<int>(matrix.rows());
  const double per_scale = 1 / scale_;
  reflections_.setZero(round_up(size), round_up(size));
  for (int j = 0; j < size; ++j) {
    for (int i = run_start(j); i < j; ++i) reflections_(i, j) = conj(reflections_(j, i));
    reflections_.col(j).segment(j, size - j) = per_scale * matrix.col(j).tail(size - j);
  }
  Reduction<S> reduction(reflections_);
  for (int k = 0; k < size; ++k) factors_[k] = reduction.eliminate(k, reduced_);
}

template <class S>
Eigen::VectorXd HermitianEigen<S>::values(const Eigen::VectorXi& places) const {
  Eigen::VectorXd found = reduced_.values(places);
  found *= scale_;
  return found;
}

template <class S>
Matrix<S> HermitianEigen<S>::leading_vectors(int count) const {
  const Eigen::Index size = factors_.size();
  Matrix<S> rows = reduced_.leading_vectors(count).template cast<S>();
  for (int lane = 0; lane < count; lane += kLanes) {
    for (Eigen::Index k = size - 2; k >= 0; --k) {
      const S* u = &reflections_(0, k);
      Run<S> along = Run<S>::Zero();
      for (Eigen::Index i = k + 1; i < size; ++i) along += conj(u[i]) * run_at(&rows(lane, i));
      along *= conj(factors_[k]);
      for (Eigen::Index i = k + 1; i < size; ++i) run_at(&rows(lane, i)) -= u[i] * along;
    }
  }
  return rows.topRows(count).transpose();
}

template class HermitianEigen<double>;
template class HermitianEigen<std::complex<double>>;

}  // namespace sgot
