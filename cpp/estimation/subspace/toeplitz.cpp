#include "estimation/subspace/toeplitz.hpp"

#include <array>

#include "estimation/subspace/modal_system.hpp"
#include "support/dense.hpp"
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

// The last of the tiles repeats the last column where it would reach past it.
template <int Tile>
std::array<Index, Tile> tile_from(Index first, Index count) {
  std::array<Index, Tile> columns;
  for (int k = 0; k < Tile; ++k) columns[k] = std::min(first + k, count - 1);
  return columns;
}

// out = a^H b, over `rows` rows.
template <int Tile, class S>
void inner_products(Columns<S> a, Columns<S> b, Index rows, Matrix<S>& out) {
  for (Index j = 0; j < b.count; j += Tile) {
    for (Index i = 0; i < a.count; i += Tile) {
      const auto of_a = tile_from<Tile>(i, a.count), of_b = tile_from<Tile>(j, b.count);
      Run<S> sums[Tile][Tile];
      for (int u = 0; u < Tile; ++u) {
        for (int v = 0; v < Tile; ++v) sums[u][v].setZero();
      }
      for (Index at = 0; at < rows; at += kLanes) {
        Run<S> runs[Tile];
        for (int u = 0; u < Tile; ++u) runs[u] = run_at(a[of_a[u]] + at).conjugate();
        for (int v = 0; v < Tile; ++v) {
          const Run<S> other = run_at(b[of_b[v]] + at);
          for (int u = 0; u < Tile; ++u) sums[u][v] += runs[u] * other;
        }
      }
      for (int u = 0; u < Tile; ++u) {
        for (int v = 0; v < Tile; ++v) out(of_a[u], of_b[v]) = sums[u][v].sum();
      }
    }
  }
}

// out = base - a factors, over `rows` rows. `out` may be `base`.
template <int Tile, class S>
void subtract_product(Columns<S> base, Columns<S> a, const Matrix<S>& factors, Index rows,
                      Columns<S> out) {
  const S* const weights = factors.data();
  for (Index j = 0; j < out.count; j += Tile) {
    const auto columns = tile_from<Tile>(j, out.count);
    for (Index at = 0; at < rows; at += 2 * kLanes) {
      Run<S> low[Tile], high[Tile];
      for (int v = 0; v < Tile; ++v) {
        low[v] = run_at(base[columns[v]] + at), high[v] = run_at(base[columns[v]] + at + kLanes);
      }
      for (Index k = 0; k < a.count; ++k) {
        const Run<S> first = run_at(a[k] + at), second = run_at(a[k] + at + kLanes);
        for (int v = 0; v < Tile; ++v) {
          const S weight = weights[columns[v] * a.count + k];
          low[v] -= weight * first, high[v] -= weight * second;
        }
      }
      for (int v = 0; v < Tile; ++v) {
        run_at(out[columns[v]] + at) = low[v], run_at(out[columns[v]] + at + kLanes) = high[v];
      }
    }
  }
}

// Of a step of the recursion: factors = error^-1 overlap, and other_error -= overlap^H factors.
// A positive definite matrix needs no pivoting.
template <class S>
void reflect(const Matrix<S>& error, const Matrix<S>& overlap, Matrix<S>& spare, Matrix<S>& factors,
             Matrix<S>& other_error) {
  const Index size = error.rows();
  std::copy_n(error.data(), error.size(), spare.data());
  std::copy_n(overlap.data(), overlap.size(), factors.data());
  for (Index k = 0; k < size; ++k) {
    const double reciprocal = 1 / std::real(spare(k, k));
    const auto eliminate = [&](S* column) {
      const S pivot = column[k] * reciprocal;
      for (Index i = 0; i < size; ++i) column[i] -= spare(i, k) * pivot;
      column[k] = pivot;
    };
    for (Index j = k + 1; j < size; ++j) eliminate(&spare(0, j));
    for (Index j = 0; j < size; ++j) eliminate(&factors(0, j));
  }
  other_error -= overlap.adjoint().lazyProduct(factors);
}

// The matrix times `forward` is `forward_error` above zeros, and times `backward` it is
// `backward_error` below zeros. Those blocks of the two are the identity.
template <class S>
struct Predictors {
  Matrix<S> forward, backward, forward_error, backward_error;
};

// By Whittle's form of Levinson's recursion.
template <int Tile, class S>
Predictors<S> find_predictors(const Matrix<S>& lags) {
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
  Matrix<S> forward_error = lags.topRows(block), backward_error = forward_error;
  Matrix<S> overlap = forward_error, mirrored = overlap, earlier_error = overlap;
  Matrix<S> to_forward = overlap, to_backward = overlap, spare = overlap;

  for (Index done = block; done < size; done += block) {
    const Index rows = done + block;
    const Columns<S> back = from_row(backward, size - rows);
    inner_products<Tile>(from_row(last_row, size - rows), from_row(forward, 0), done, overlap);
    mirrored = overlap.adjoint(), earlier_error = forward_error;
    reflect(backward_error, overlap, spare, to_forward, forward_error);
    reflect(earlier_error, mirrored, spare, to_backward, backward_error);
    subtract_product<Tile>(from_row(forward, 0), back, to_forward, rows, from_row(updated, 0));
    subtract_product<Tile>(back, from_row(forward, 0), to_backward, rows, back);
    forward.swap(updated);
  }
  return {forward.topRows(size), backward.topRows(size), forward_error, backward_error};
}

// With the tile that wastes least. The largest needs the registers of AVX-512.
template <class S>
Predictors<S> predictors_of(const Matrix<S>& lags) {
  if constexpr (kIsReal<S>) {
    const Index block = lags.cols();
    if (block == 1) return find_predictors<1>(lags);
    if constexpr (kLanes == 8) {
      if (block == 4 || block > 6) return find_predictors<4>(lags);
    }
    if (block != 2 && block != 4) return find_predictors<3>(lags);
  }
  return find_predictors<2>(lags);
}

}  // namespace

// The inverse differs from its own shift along the diagonal only by the products of the two
// predictors (Gohberg and Semencul 1972). A shift multiplies a wanted column by its factor, so each
// block of the solution is the factor times the next, plus a combination of the predictors.
template <class S>
Eigen::MatrixXcd solve_toeplitz(const Matrix<S>& lags, const Eigen::MatrixXcd& wanted,
                                const Eigen::VectorXcd& factors) {
  const Index block = lags.cols(), size = lags.rows();
  if (size == block) return solve_with_root(as_complex(square_root(lags, 0)), wanted);
  const Predictors<S> found = predictors_of(lags);
  Matrix<S> both = Matrix<S>::Zero(size, 2 * block),
            weights = Matrix<S>::Zero(2 * block, 2 * block);
  both.leftCols(block) = found.backward;
  both.topRightCorner(size - block, block) = found.forward.bottomRows(size - block);
  const auto inverse = [&](const Matrix<S>& error) {
    return solve_with_root<S>(square_root(error, 0), Matrix<S>::Identity(block, block));
  };
  weights.topLeftCorner(block, block) = inverse(found.backward_error);
  weights.bottomRightCorner(block, block) = -inverse(found.forward_error);

  Eigen::MatrixXcd parts = times_complex(Matrix<S>(both.adjoint()), wanted);
  for (Index k = 0; k < wanted.cols(); ++k)
    parts.col(k).tail(block) += factors[k] * wanted.col(k).head(block);
  Eigen::MatrixXcd solution = times_complex(both, times_complex(weights, parts));
  for (Index k = 0; k < wanted.cols(); ++k) {
    for (Index i = size - block - 1; i >= 0; --i)
      solution(i, k) += factors[k] * solution(i + block, k);
  }
  return solution;
}

#define SGOT_INSTANTIATE(S)                                                           \
  template Eigen::MatrixXcd solve_toeplitz(const Matrix<S>&, const Eigen::MatrixXcd&, \
                                           const Eigen::VectorXcd&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
