// Transposes a square of lanes in registers. With AVX-512, xsimd's own goes through memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "support/simd.hpp"

namespace sgot {

using Square = std::array<Lanes, kLanes>;

// Where a row's lanes come from when the blocks of this size beside the diagonal change places.
template <std::size_t Size, bool IsLower>
struct BlockSwap {
  static constexpr std::uint64_t get(std::size_t lane, std::size_t lanes) {
    return (lane & Size ? lanes : 0) + (IsLower ? lane | Size : lane & ~Size);
  }
};

template <std::size_t Size = 1>
inline void transpose(Square& rows) {
  if constexpr (Size < kLanes) {
    for (std::size_t i = 0; i < kLanes; ++i) {
      if (i & Size) continue;
      const Lanes upper = rows[i], lower = rows[i + Size];
      rows[i] = xsimd::shuffle(upper, lower,
                               xsimd::make_batch_constant<std::uint64_t, BlockSwap<Size, false>>());
      rows[i + Size] = xsimd::shuffle(
          upper, lower, xsimd::make_batch_constant<std::uint64_t, BlockSwap<Size, true>>());
    }
    transpose<2 * Size>(rows);
  }
}

}  // namespace sgot
