#include "transport/bound_queue.hpp"

#include "geometry/formulas.hpp"

namespace sgot {

void BoundQueue::push(const LanePoser<float>& poser, const float* powers, int lane, Pair pair,
                      float limit) {
  if (poser.rows() != rows_ || poser.columns() != columns_) {
    flush();
    rows_ = poser.rows(), columns_ = poser.columns();
    values_.reserve(LaneProblems<float>::size(rows_, columns_));
  }
  poser.copy_lane(powers, lane, values_.data() + count_);
  pairs_[count_] = pair;
  limits_[count_] = limit;
  if (++count_ == kCapacity) flush();
}

void BoundQueue::flush() {
  if (count_ == 0) return;
  const auto means =
      bound_by_dual_simplex({rows_, columns_, values_.data()}, (1u << count_) - 1, load(limits_));
  float bounds[kCapacity];
  store(bounds, power(means, 1 / p_));
  for (int lane = 0; lane < count_; ++lane) results_.push_back({pairs_[lane], bounds[lane]});
  count_ = 0;
}

}  // namespace sgot
