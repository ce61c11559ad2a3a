// The vectors native to the instruction set that this module is compiled for.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <limits>
#include <memory>
#include <type_traits>
#include <xsimd/xsimd.hpp>

namespace sgot {

template <class Real>
using LanesOf = xsimd::batch<Real>;
template <class Real>
inline constexpr int kLanesOf = static_cast<int>(LanesOf<Real>::size);
template <class Real>
inline constexpr bool kIsSingle = std::is_same_v<Real, float>;

using Lanes = LanesOf<double>;
using LaneMask = Lanes::batch_bool_type;
inline constexpr int kLanes = kLanesOf<double>;

inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class Real>
LanesOf<Real> load(const Real* from) {
  return LanesOf<Real>::load_unaligned(from);
}
// A template would lose to xsimd::store, which the arguments bring in and which assumes alignment.
inline void store(double* to, Lanes value) { value.store_unaligned(to); }
inline void store(float* to, LanesOf<float> value) { value.store_unaligned(to); }

// first, first + 1, ...
inline Lanes count_from(int first) {
  static constexpr double kOffsets[] = {0, 1, 2, 3, 4, 5, 6, 7};
  static_assert(kLanes <= std::ssize(kOffsets));
  return load(kOffsets) + static_cast<double>(first);
}

inline constexpr std::size_t kCacheLine = 64;

inline void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address);
#endif
}

// Into the second-level cache only.
inline void prefetch_for_later([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address, 0, 2);
#endif
}

// The start of some data, after which the processor reads ahead by itself.
inline void prefetch(const void* address, std::size_t bytes) {
  for (std::size_t at = 0; at < std::min<std::size_t>(bytes, 4096); at += kCacheLine) {
    prefetch(static_cast<const char*>(address) + at);
  }
}

constexpr int round_up(int count, int multiple = kLanes) {
  return (count + multiple - 1) / multiple * multiple;
}

// Working memory that is reused from tile to tile. It only grows, and is all zeros when it has, so
// that lanes past the end of the data hold harmless numbers.
template <class Real>
class ScratchOf {
 public:
  Real* reserve(std::size_t count) {
    count += kLanesOf<Real>;
    if (size_ < count) grow(std::max(count, size_ + size_ / 2));
    return values_;
  }
  Real* data() { return values_; }
  const Real* data() const { return values_; }

 private:
  // Aligned by hand, because aligned allocation would be a tenth of a small call's time.
  void grow(std::size_t size) {
    std::size_t bytes = size * sizeof(Real) + kCacheLine;
    memory_ = std::make_unique<Real[]>(bytes / sizeof(Real));
    void* start = memory_.get();
    values_ = static_cast<Real*>(std::align(kCacheLine, size * sizeof(Real), start, bytes));
    size_ = size;
  }

  std::unique_ptr<Real[]> memory_;
  Real* values_ = nullptr;
  std::size_t size_ = 0;
};

using Scratch = ScratchOf<double>;

}  // namespace sgot
