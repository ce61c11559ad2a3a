// Cuts a job over many pairs into tasks. The cuts never depend on the number of threads, and so
// neither do the results.
#pragma once

#include <span>
#include <vector>

#include "spectrum/operator.hpp"
#include "support/job.hpp"

namespace sgot {

// Consecutive operators of a schedule, with their indices in the caller's collection.
struct Range {
  std::span<const Operator* const> operators;
  std::span<const Index> indices;

  int size() const { return static_cast<int>(indices.size()); }
  Range slice(Index begin, Index count) const {
    return {operators.subspan(begin, count), indices.subspan(begin, count)};
  }
};

// Rows against a strip of one shape. Row k needs only the lanes from first_lane(k) on.
struct Block {
  Range rows, strip;
  Index diagonal;  // row 0's first lane; negative when all lanes are needed for some rows yet

  int first_lane(int row) const { return static_cast<int>(std::max<Index>(0, diagonal + row)); }
};

enum class Layout {
  kCross,     // every row with every column
  kTriangle,  // every pair within one collection, once
  kPaired,    // row i with column i
};

class Schedule {
 public:
  Schedule(const Collection& rows, const Collection& columns, Layout layout);

  Index tasks() const { return tasks_; }
  double flops() const { return flops_; }
  // The tiles of a task, each small enough for its inner products to stay in the cache.
  void tiles_of(Index task, std::vector<Block>& tiles) const;

 private:
  struct Ordering {
    Ordering(const Collection& source, bool by_shape);
    Range all() const { return {operators, indices}; }

    std::vector<const Operator*> operators;
    std::vector<Index> indices;
  };

  void cut_strips();
  const Ordering& columns() const { return layout_ == Layout::kTriangle ? rows_ : columns_; }

  Layout layout_;
  Ordering rows_, columns_;
  std::vector<Index> strip_starts_;
  Index rows_per_task_ = 1, tasks_per_strip_ = 1, tasks_ = 0;
  double flops_ = 0;
};

}  // namespace sgot
