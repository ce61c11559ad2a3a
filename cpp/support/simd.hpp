// The vector of doubles native to the instruction set that this module is compiled for.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <limits>
#include <memory>
#include <xsimd/xsimd.hpp>

namespace sgot {

using Lanes = xsimd::batch<double>;
using LaneMask = Lanes::batch_bool_type;
inline constexpr int kLanes = static_cast<int>(Lanes::size);

inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline Lanes load(const double* from) { return Lanes::load_unaligned(from); }
inline void store(double* to, Lanes value) { value.store_unaligned(to); }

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
class Scratch {
 public:
  double* reserve(std::size_t count) {
    if (size_ < count + kLanes) grow(std::max(count + kLanes, size_ + size_ / 2));
    return values_;
  }
  double* data() { return values_; }
  const double* data() const { return values_; }

 private:
  // Aligned by hand, because aligned allocation would be a tenth of a small call's time.
  void grow(std::size_t size) {
    std::size_t bytes = size * sizeof(double) + kCacheLine;
    memory_ = std::make_unique<double[]>(bytes / sizeof(double));
    void* start = memory_.get();
    values_ = static_cast<double*>(std::align(kCacheLine, size * sizeof(double), start, bytes));
    size_ = size;
  }

  std::unique_ptr<double[]> memory_;
  double* values_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace sgot
