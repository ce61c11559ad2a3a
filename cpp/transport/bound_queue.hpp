// Gathers the few problems that survive the screen's first bound into full vectors for its second.
#pragma once

#include <vector>

#include "transport/strip_problems.hpp"

namespace sgot {

// A distance that was found after its tile was delivered.
struct LateDistance {
  Pair pair;
  double distance;
};

class BoundQueue {
 public:
  // The bounds are appended to `results`, in the end by flush().
  BoundQueue(double p, std::vector<LateDistance>& results) : p_(p), results_(results) {}

  void push(const LanePoser<float>& poser, const float* powers, int lane, Pair pair, float limit);
  void flush();

 private:
  static constexpr int kCapacity = kLanesOf<float>;

  const double p_;
  std::vector<LateDistance>& results_;
  int rows_ = 0, columns_ = 0, count_ = 0;
  ScratchOf<float> values_;
  Pair pairs_[kCapacity];
  float limits_[kCapacity] = {};  // on the mean cost, past which a problem is of no interest
};

}  // namespace sgot
