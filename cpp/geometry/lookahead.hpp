// Brings the operators of the next tile into the cache, a little at a time, while this one is
// multiplied. Converting or transposing them would otherwise wait for memory.
#pragma once

#include <algorithm>
#include <vector>

#include "spectrum/operator.hpp"
#include "support/simd.hpp"

namespace sgot {

class Lookahead {
 public:
  void clear() { operators_.clear(), next_ = 0, at_ = end_ = nullptr; }
  void add(Operators operators) {
    operators_.insert(operators_.end(), operators.begin(), operators.end());
  }

  void fetch(std::ptrdiff_t lines) {
    while (lines > 0) {
      if (at_ == end_) {
        if (next_ == operators_.size()) return;
        const Operator& item = *operators_[next_++];
        at_ = item.memory.get(), end_ = at_ + item.bytes();
      }
      const std::ptrdiff_t bytes = std::min<std::ptrdiff_t>(end_ - at_, lines * kCacheLine);
      for (std::ptrdiff_t k = 0; k < bytes; k += kCacheLine, --lines) prefetch_for_later(at_ + k);
      at_ += bytes;
    }
  }

 private:
  std::vector<const Operator*> operators_;
  std::size_t next_ = 0;
  const std::byte *at_ = nullptr, *end_ = nullptr;
};

}  // namespace sgot
