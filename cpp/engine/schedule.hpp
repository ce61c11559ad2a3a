// Cuts a job over many pairs into tasks. The cuts never depend on the number of threads, and so
// neither do the results.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "engine/members.hpp"
#include "geometry/precision.hpp"

namespace sgot {

enum class Layout {
  kCross,     // every row with every column
  kTriangle,  // every pair among the rows, once
  kPaired,    // row i with column i
};

// Rows against a strip of one shape. Row k needs only the lanes from first_lane(k) on.
struct Block {
  static constexpr Index kOffDiagonal = std::numeric_limits<int>::min();

  Range rows, strip;
  Index diagonal = kOffDiagonal;  // row 0's first lane; negative while rows need all lanes
  bool is_paired = false;         // row k meets only lane k, and the rows have one shape too
  const Block* next = nullptr;    // the tile that follows, if that is known

  int first_lane(int row) const { return static_cast<int>(std::max<Index>(0, diagonal + row)); }
};

// The tiles of a task, each small enough for its inner products to stay in the cache.
struct Tiles {
  std::vector<Block> blocks;
  Members rows, columns;  // what paired blocks point into
};

// Sorts by shape, within windows, and otherwise keeps the order.
void sort_by_shape(Members& members);

// Whether the first of two members comes before the second in a sorted collection.
bool precedes(const Operator& a, Index i, const Operator& b, Index j);

class Schedule {
 public:
  // Layout::kTriangle takes no columns.
  Schedule(Members rows, Members columns, Layout layout, Precision precision);

  Index tasks() const { return tasks_; }
  double flops() const { return flops_; }
  void tiles_of(Index task, Tiles& tiles) const;
  // Not for Layout::kPaired.
  std::vector<Range> strips() const;

 private:
  Index strip_capacity(const Operator& first) const;
  void cut_strips();
  void pair_up(Index task, Tiles& tiles) const;
  const Members& columns() const { return layout_ == Layout::kTriangle ? rows_ : columns_; }

  Layout layout_;
  int lanes_;
  Members rows_, columns_;
  std::vector<Index> strip_starts_;
  Index rows_per_task_ = 1, tasks_per_strip_ = 1, tasks_ = 0;
  double flops_ = 0;
};

}  // namespace sgot
