#include "estimation/lagged_products.hpp"

#include <numeric>

#include "support/simd.hpp"

namespace sgot {
namespace {

constexpr int kTileVectors = 3, kTileRows = kTileVectors * kLanes, kTileColumns = 4;
constexpr Index kChunkValues = 2048;  // stay in the first-level cache

// sums(i, j) += the sum over t of x[t step + first + i] x[t step + j]
void add_tiles(const double* x, Index step, Index count, Index first, Eigen::MatrixXd& sums) {
  for (Index j = 0; j < sums.cols(); j += kTileColumns) {
    for (Index i = 0; i < sums.rows(); i += kTileRows) {
      Lanes tile[kTileColumns][kTileVectors];
      for (int c = 0; c < kTileColumns; ++c) {
        for (int v = 0; v < kTileVectors; ++v) tile[c][v] = load(&sums(i + v * kLanes, j + c));
      }
      const double *later = x + first + i, *earlier = x + j;
      for (Index t = 0; t < count; ++t, later += step, earlier += step) {
        Lanes run[kTileVectors];
        for (int v = 0; v < kTileVectors; ++v) run[v] = load(later + v * kLanes);
        for (int c = 0; c < kTileColumns; ++c) {
          const Lanes factor(earlier[c]);
          for (int v = 0; v < kTileVectors; ++v)
            tile[c][v] = xsimd::fma(run[v], factor, tile[c][v]);
        }
      }
      for (int c = 0; c < kTileColumns; ++c) {
        for (int v = 0; v < kTileVectors; ++v) store(&sums(i + v * kLanes, j + c), tile[c][v]);
      }
    }
  }
}

// The lagged products of real samples of `width` values, for the lags from `from` to below `to`.
//
// A few narrow samples are read as one wide one, so that they fill the tiles.
Eigen::MatrixXd real_products(const double* values, int width, std::span<const Index> bounds,
                              int stride, int from, int to, Job& job) {
  const int together = width < 2 * kTileColumns ? kTileColumns / std::gcd(width, kTileColumns) : 1;
  const int step = together * width, rows = (to - from) * width, first = from * width;
  Eigen::MatrixXd tiles =
      Eigen::MatrixXd::Zero(round_up(rows + step - width, kTileRows), round_up(step, kTileColumns));
  const Index chunk = std::max<Index>(64, kChunkValues / step) * together;
  const Index reach = first + tiles.rows() + tiles.cols();
  Eigen::VectorXd padded(chunk * width + reach);
  for (std::size_t trial = 0; trial + 1 < bounds.size(); ++trial) {
    const Index end = bounds[trial + 1];
    for (Index phase = bounds[trial]; phase < std::min(end, bounds[trial] + stride); ++phase) {
      for (Index at = phase; at < end; at += chunk * stride) {
        const Index left = divide_up(end - at, stride);
        const Index count = divide_up(std::min(chunk, left), together);
        const Index read = count * step + reach, copied = std::min(left, read / width);
        if (stride == 1) {
          std::copy_n(values + at * width, copied * width, padded.data());
        } else {
          for (int k = 0; k < width; ++k) {
            const double* source = values + at * width + k;
            for (Index t = 0; t < copied; ++t) padded[t * width + k] = source[t * stride * width];
          }
        }
        padded.segment(copied * width, read - copied * width).setZero();
        add_tiles(padded.data(), step, count, first, tiles);
        if (left > chunk) job.checkpoint();
      }
    }
  }
  Eigen::MatrixXd sums = tiles.topLeftCorner(rows, width);
  for (int at = width; at < step; at += width) sums += tiles.block(at, at, rows, width);
  return sums;
}

}  // namespace

template <class S>
void LaggedProducts<S>::extend(int lags) {
  const int channels = series_.channels(), known = static_cast<int>(sums_.rows()) / channels;
  if (lags <= known) return;
  const Eigen::MatrixXd parts =
      real_products(reinterpret_cast<const double*>(series_.values.data()), channels * kParts<S>,
                    series_.bounds, stride_, known, lags, job_);
  sums_.conservativeResize(lags * channels, channels);
  auto added = sums_.bottomRows((lags - known) * channels);
  if constexpr (kIsReal<S>) {
    added = parts;
  } else {
    added = Matrix<S>::NullaryExpr(added.rows(), channels, [&](Index i, Index j) {
      return S(parts(2 * i, 2 * j) + parts(2 * i + 1, 2 * j + 1),
               parts(2 * i + 1, 2 * j) - parts(2 * i, 2 * j + 1));
    });
  }
}

// The matrix is nearly block Toeplitz: each block is its upper left neighbour, corrected for the
// two ends of each trial.
template <class S>
Matrix<S> LaggedProducts<S>::covariance(int span) {
  using Eigen::numext::conj;
  const int channels = series_.channels(), size = span * channels, rest = size - channels;
  if (total_.size() == 0)
    total_ = sum_of_columns(series_.values.data(), channels, series_.samples());
  Matrix<S> sum = Matrix<S>::Zero(size, size);
  Vector<S> mean = Vector<S>::Zero(size);
  sum.leftCols(channels) = sums(span);
  mean.head(channels) = total_;
  const auto flat = [&](Index sample, Index count) {
    return Eigen::Map<const Vector<S>>(series_.values.data() + sample * channels, count);
  };

  for (int trial = 0; trial < series_.trials(); ++trial) {
    const Index begin = series_.bounds[trial], end = series_.bounds[trial + 1];
    const Index past_last = std::max(begin, end - span + 1);
    for (Index t = past_last; t < end; ++t) {
      const auto after = flat(t, (end - t) * channels);
      for (int j = 0; j < channels; ++j) sum.col(j).head(after.size()) -= conj(after[j]) * after;
      mean.head(channels) -= after.head(channels);
    }
    if (past_last == begin) continue;
    const auto head = flat(begin, rest), tail = flat(past_last, rest);
    mean.tail(rest) += tail - head;
    for (int j = 0; j < rest; ++j) {
      sum.col(channels + j).tail(rest - j) +=
          conj(tail[j]) * tail.tail(rest - j) - conj(head[j]) * head.tail(rest - j);
    }
  }
  for (int j = channels; j < size; ++j) {
    sum.col(j).tail(size - j) += sum.col(j - channels).segment(j - channels, size - j);
    mean[j] += mean[j - channels];
  }
  const double share = 1.0 / series_.places(span);
  mean *= share;
  for (int j = 0; j < size; ++j) {
    auto column = sum.col(j).tail(size - j);
    column = share * column - conj(mean[j]) * mean.tail(size - j);
  }
  sum.template triangularView<Eigen::StrictlyUpper>() = sum.adjoint();
  return sum;
}

template class LaggedProducts<double>;
template class LaggedProducts<std::complex<double>>;

}  // namespace sgot
