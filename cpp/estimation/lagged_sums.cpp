#include "estimation/lagged_sums.hpp"

#include <numeric>

#include "support/simd.hpp"

namespace sgot {
namespace {

constexpr int kTileVectors = 3, kTileRows = kTileVectors * kLanes, kTileColumns = 4;
constexpr Index kChunkValues = 2048;  // stay in the first-level cache

// sums(i, j) += the sum over t of x[t step + i] y[t step + j]
void add_tiles(const double* x, const double* y, Index step, Index count, Eigen::MatrixXd& sums) {
  for (Index j = 0; j < sums.cols(); j += kTileColumns) {
    for (Index i = 0; i < sums.rows(); i += kTileRows) {
      Lanes tile[kTileColumns][kTileVectors];
      for (int c = 0; c < kTileColumns; ++c) {
        for (int v = 0; v < kTileVectors; ++v) tile[c][v] = load(&sums(i + v * kLanes, j + c));
      }
      const double *later = x + i, *earlier = y + j;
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

// A few narrow samples are read as one wide one, so that they fill the tiles.
int samples_together(int width) {
  return width < 2 * kTileColumns ? kTileColumns / std::gcd(width, kTileColumns) : 1;
}

// The lagged products of real samples of `width` values.
Eigen::MatrixXd real_products(const double* values, int width, std::span<const Piece> pieces,
                              Lags lags, Job& job) {
  const int together = samples_together(width), stride = lags.stride;
  const int step = together * width, rows = (lags.to - lags.from) * width,
            first = lags.from * width;
  Eigen::MatrixXd tiles =
      Eigen::MatrixXd::Zero(round_up(rows + step - width, kTileRows), round_up(step, kTileColumns));
  const Index chunk = std::max<Index>(64, kChunkValues / step) * together;
  const Index reach = first + tiles.rows() + tiles.cols();
  Eigen::VectorXd padded(chunk * width + reach), cut_short;
  for (const auto [begin, stop, end] : pieces) {
    for (Index phase = begin; phase < std::min(stop, begin + stride); ++phase) {
      for (Index at = phase; at < stop; at += chunk * stride) {
        const Index left = divide_up(end - at, stride);
        const Index own = std::min(chunk, divide_up(stop - at, stride));
        const Index count = divide_up(own, together);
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
        const double* earlier = padded.data();
        if (own < std::min(left, count * together)) {
          cut_short.setZero(read);
          std::copy_n(earlier, own * width, cut_short.data());
          earlier = cut_short.data();
        }
        add_tiles(padded.data() + first, earlier, step, count, tiles);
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
Matrix<S> lagged_sums(const S* values, int channels, std::span<const Piece> pieces, Lags lags,
                      Job& job) {
  Eigen::MatrixXd parts = real_products(reinterpret_cast<const double*>(values),
                                        channels * kParts<S>, pieces, lags, job);
  if constexpr (kIsReal<S>) {
    return parts;
  } else {
    return Matrix<S>::NullaryExpr(parts.rows() / 2, channels, [&](Index i, Index j) {
      return S(parts(2 * i, 2 * j) + parts(2 * i + 1, 2 * j + 1),
               parts(2 * i + 1, 2 * j) - parts(2 * i, 2 * j + 1));
    });
  }
}

template <class S>
int lags_at_same_cost(int count, int channels) {
  const int width = channels * kParts<S>, spare = (samples_together(width) - 1) * width;
  return (round_up(count * width + spare, kTileRows) - spare) / width;
}

#define SGOT_INSTANTIATE(S)                                                          \
  template Matrix<S> lagged_sums(const S*, int, std::span<const Piece>, Lags, Job&); \
  template int lags_at_same_cost<S>(int, int);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
