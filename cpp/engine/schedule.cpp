#include "engine/schedule.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

#include "geometry/products.hpp"

namespace sgot {
namespace {

// Operators are sorted by shape only within windows, and the job goes window by window, so that
// writes to a large output stay close together.
constexpr Index kWindow = 4096;
constexpr int kStripColumns = 384;
constexpr int kTileColumns = 64;
constexpr double kStripBytes = 16 << 20;
constexpr double kTaskFlops = 5e7;
constexpr Index kOffDiagonal = std::numeric_limits<int>::min();

double mean_columns(std::span<const Operator* const> operators) {
  double total = 0;
  for (const Operator* item : operators) total += item->shape.columns();
  return total / static_cast<double>(operators.size());
}

Index strip_capacity(const Operator& first) {
  const int columns = first.shape.columns();
  const Index panels = std::max(1, kStripColumns / Panels::kWidth / columns);
  const auto affordable = static_cast<Index>(kStripBytes / (16.0 * columns * first.dim));
  return std::clamp<Index>(affordable, 1, columns > 32 ? kLanes : panels * Panels::kWidth);
}

// By counting, since shapes are few.
void sort_by_shape(const Collection& source, Index begin, Index end, Index* out) {
  std::map<Shape, Index> places;
  for (Index k = begin; k < end; ++k) ++places[source[k].shape];
  Index taken = 0;
  for (auto& [shape, place] : places) taken += std::exchange(place, taken);
  for (Index k = begin; k < end; ++k) out[places[source[k].shape]++] = k;
}

}  // namespace

Schedule::Ordering::Ordering(const Collection& source, bool by_shape) : indices(source.size()) {
  std::iota(indices.begin(), indices.end(), 0);
  for (Index start = 0; by_shape && start + 1 < source.size(); start += kWindow) {
    sort_by_shape(source, start, std::min<Index>(source.size(), start + kWindow), &indices[start]);
  }
  operators.reserve(indices.size());
  for (const Index index : indices) operators.push_back(&source[index]);
}

Schedule::Schedule(const Collection& rows, const Collection& columns, Layout layout)
    : layout_(layout),
      rows_(rows, layout != Layout::kPaired),
      columns_(layout == Layout::kTriangle ? Ordering({}, false)
                                           : Ordering(columns, layout != Layout::kPaired)) {
  if (rows.size() == 0 || columns.size() == 0) return;
  // Costs and transport take about as long as 32 more dimensions.
  const double pair_flops = 4.0 * (rows[0].dim + 32) * mean_columns(rows_.operators) *
                            mean_columns(this->columns().operators);
  if (layout == Layout::kPaired) {
    const double lone_pair_flops = kLanes * pair_flops + 1e4;
    flops_ = lone_pair_flops * rows.size();
    rows_per_task_ = std::max<Index>(1, static_cast<Index>(kTaskFlops / 8 / lone_pair_flops));
    tasks_ = divide_up(rows.size(), rows_per_task_);
    return;
  }
  cut_strips();
  const Index strips = std::ssize(strip_starts_) - 1;
  const Index window = std::min<Index>(kWindow, rows.size());
  flops_ = pair_flops * rows.size() * columns.size() / (layout == Layout::kTriangle ? 2 : 1);
  const double row_flops = pair_flops * columns.size() / strips;
  rows_per_task_ = round_up(static_cast<int>(std::clamp(kTaskFlops / row_flops, 1.0, 1e4)), 4);
  tasks_per_strip_ = divide_up(window, rows_per_task_);
  tasks_ = divide_up(rows.size(), kWindow) * strips * tasks_per_strip_;
}

void Schedule::cut_strips() {
  const auto& operators = columns().operators;
  const Index count = std::ssize(operators);
  // On the diagonal, half of a strip's products are wasted.
  const Index narrow = count < 4 * kLanes ? 1 + count / 4 : divide_up(count, 32 * kLanes) * kLanes;
  const Index widest = layout_ == Layout::kTriangle ? narrow : count;
  for (Index start = 0, end = 0; start < count; start = end) {
    const Index limit =
        std::min({count, start + widest, start + strip_capacity(*operators[start])});
    while (end < limit && operators[end]->shape == operators[start]->shape) ++end;
    strip_starts_.push_back(start);
  }
  strip_starts_.push_back(count);
}

void Schedule::tiles_of(Index task, std::vector<Block>& tiles) const {
  tiles.clear();
  const Index row_count = std::ssize(rows_.indices);
  if (layout_ == Layout::kPaired) {
    const Index end = std::min(row_count, (task + 1) * rows_per_task_);
    for (Index i = task * rows_per_task_; i < end; ++i) {
      tiles.push_back({rows_.all().slice(i, 1), columns_.all().slice(i, 1), kOffDiagonal});
    }
    return;
  }
  const Index strips = std::ssize(strip_starts_) - 1;
  const Index window_start = task / tasks_per_strip_ / strips * kWindow;
  const Index strip = task / tasks_per_strip_ % strips;
  const Index strip_start = strip_starts_[strip], strip_end = strip_starts_[strip + 1];
  const bool triangle = layout_ == Layout::kTriangle;
  Index begin = window_start + task % tasks_per_strip_ * rows_per_task_;
  const Index end = std::min(
      {begin + rows_per_task_, window_start + kWindow, triangle ? strip_end - 1 : row_count});
  while (begin < end) {
    Index stop = begin;
    for (int width = 0; stop < end && width < kTileColumns; ++stop) {
      width += rows_.operators[stop]->shape.columns();
    }
    tiles.push_back({rows_.all().slice(begin, stop - begin),
                     columns().all().slice(strip_start, strip_end - strip_start),
                     triangle ? begin + 1 - strip_start : kOffDiagonal});
    begin = stop;
  }
}

}  // namespace sgot
