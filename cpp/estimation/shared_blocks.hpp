// The lagged products of blocks of a long record, which its overlapping windows have in common.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "estimation/cleaning/cleaning.hpp"
#include "estimation/lagged_sums.hpp"

namespace sgot {

template <class S>
class SharedBlocks;

// Where a series lies in such a record. Its samples are gain y - shift, for those y of the blocks.
template <class S>
struct Placement {
  SharedBlocks<S>* blocks;
  Index first;
  Matrix<S> gain;
  Vector<S> shift;
};

template <class S>
class SharedBlocks {
 public:
  // `samples` is [sample][channel].
  SharedBlocks(const S* samples, Index block_length, Job& job)
      : samples_(samples), block_length_(block_length), job_(job) {}

  Index block_length() const { return block_length_; }

  // Of a window of the samples. Nothing if cleaning has done more than standardise it.
  std::optional<Placement<S>> place(const Record<S>& window, const Cleaned<S>& cleaned);

  // Over the blocks from `begin` to below `end`, whose partners must all lie in a placed window.
  Matrix<S> sums(Index begin, Index end, Lags lags);

 private:
  void extend(Matrix<S>& known, Index block, Lags lags) const;

  const S* samples_;
  Index block_length_;
  Job& job_;
  Vector<S> offsets_;  // with the deviations, these turn the samples into y
  Eigen::VectorXd deviations_;
  std::map<int, std::vector<Matrix<S>>> sums_;  // by stride and block, from lag 0 on
};

}  // namespace sgot
