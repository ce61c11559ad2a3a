// The vector of doubles native to the instruction set that this module is compiled for.
#pragma once

#include <cstddef>
#include <limits>
#include <vector>
#include <xsimd/xsimd.hpp>

namespace sgot {

using Lanes = xsimd::batch<double>;
using LaneMask = Lanes::batch_bool_type;
inline constexpr int kLanes = static_cast<int>(Lanes::size);

inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline Lanes load(const double* from) { return Lanes::load_unaligned(from); }
inline void store(double* to, Lanes value) { value.store_unaligned(to); }

inline void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address);
#endif
}

constexpr int round_up(int count, int multiple = kLanes) {
  return (count + multiple - 1) / multiple * multiple;
}

// Aligned working memory that is reused from tile to tile. It only grows, and starts as zeros, so
// that lanes past the end of the data hold harmless numbers.
class Scratch {
 public:
  double* reserve(std::size_t count) {
    if (values_.size() < count + kLanes) values_.resize(count + kLanes);
    return values_.data();
  }
  double* data() { return values_.data(); }
  const double* data() const { return values_.data(); }

 private:
  std::vector<double, xsimd::aligned_allocator<double, 64>> values_;
};

}  // namespace sgot
