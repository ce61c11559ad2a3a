#include "estimation/features/single_products.hpp"

namespace sgot {
namespace {

// A tile's sums fill three quarters of the registers.
constexpr int kSingleLanes = static_cast<int>(Singles::size);
constexpr int kBandVectors = 3, kBandRows = kSingleLanes == 16 ? 8 : 4;

template <int Vectors>
void multiply_band(const SingleView& a, const float* b, Index width, float* out) {
  for (Index i = 0; i < a.rows; i += kBandRows) {
    Singles sums[kBandRows][Vectors];
    for (int r = 0; r < kBandRows; ++r) {
      for (int v = 0; v < Vectors; ++v) sums[r][v] = 0.0f;
    }
    const float *factors = a.values + i * a.row_step, *row = b;
    for (Index k = 0; k < a.columns; ++k, factors += a.column_step, row += width) {
      Singles run[Vectors];
      for (int v = 0; v < Vectors; ++v) run[v] = Singles::load_unaligned(row + v * kSingleLanes);
      for (int r = 0; r < kBandRows; ++r) {
        const Singles factor(factors[r * a.row_step]);
        for (int v = 0; v < Vectors; ++v) sums[r][v] = xsimd::fma(run[v], factor, sums[r][v]);
      }
    }
    for (int r = 0; r < kBandRows; ++r) {
      for (int v = 0; v < Vectors; ++v)
        sums[r][v].store_unaligned(out + (i + r) * width + v * kSingleLanes);
    }
  }
}

}  // namespace

void multiply_singles(const SingleView& a, const float* b, Index width, float* out) {
  Index j = 0;
  for (; j + kBandVectors * kSingleLanes <= width; j += kBandVectors * kSingleLanes) {
    multiply_band<kBandVectors>(a, b + j, width, out + j);
  }
  if (width - j == 2 * kSingleLanes) multiply_band<2>(a, b + j, width, out + j);
  if (width - j == kSingleLanes) multiply_band<1>(a, b + j, width, out + j);
}

}  // namespace sgot
