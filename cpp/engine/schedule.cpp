#include "engine/schedule.hpp"

#include <map>
#include <tuple>
#include <utility>

#include "geometry/products.hpp"

namespace sgot {
namespace {

// Operators are sorted by shape only within windows, and the job goes window by window, so that
// writes to a large output stay close together.
constexpr Index kWindow = 4096;
constexpr int kStripPanels = 384 / Panels<double>::kWidth;
constexpr int kTileColumns = 64;
// A strip of two operators would go to the solver for lone pairs.
constexpr Index kFewestVectors = kLanes > 2 ? 1 : 2;
constexpr double kStripBytes = 16 << 20;
constexpr double kTaskFlops = 5e7;
// The numbers in one lane's vectors. Up to the first, a paired tile takes several vectors of pairs.
// Past the second, it would not stay in the cache, and pairs go one at a time.
constexpr Index kSmallPairedTile = 512, kLargestPairedTile = 3000;

// From a sample, since reading every operator would be much of a paired job.
double mean_columns(const Members& members) {
  constexpr Index kSample = 256;
  double total = 0, count = 0;
  for (Index k = 0; k < members.size(); k += divide_up(members.size(), kSample), ++count) {
    total += members.operators[k]->shape.columns();
  }
  return total / count;
}

// The numbers from `begin` to `end`, sorted by key. It counts, since keys are few.
template <class Key>
std::vector<Index> order_by(Index begin, Index end, Key key) {
  std::vector<decltype(key(0))> keys(end - begin);
  for (Index k = begin; k < end; ++k) keys[k - begin] = key(k);
  std::map<decltype(key(0)), Index> places;
  std::vector<Index*> counters(keys.size());
  for (std::size_t k = 0; k < keys.size(); ++k) ++*(counters[k] = &places[keys[k]]);
  Index taken = 0;
  for (auto& [_, place] : places) taken += std::exchange(place, taken);
  std::vector<Index> order(keys.size());
  for (Index k = begin; k < end; ++k) order[(*counters[k - begin])++] = k;
  return order;
}

}  // namespace

void sort_by_shape(Members& members) {
  if (members.size() < 2) return;
  Members sorted;
  sorted.reserve(members.size());
  const auto key = [&](Index k) { return members.operators[k]->shape.key(); };
  for (Index start = 0; start < members.size(); start += kWindow) {
    for (const Index k : order_by(start, std::min(members.size(), start + kWindow), key)) {
      sorted.add(*members.operators[k], members.indices[k]);
    }
  }
  members = std::move(sorted);
}

bool precedes(const Operator& a, Index i, const Operator& b, Index j) {
  return std::tuple(i / kWindow, a.shape.key(), i) < std::tuple(j / kWindow, b.shape.key(), j);
}

Schedule::Schedule(Members rows, Members columns, Layout layout, Precision precision)
    : layout_(layout),
      lanes_(precision == Precision::kDouble ? kLanesOf<double> : kLanesOf<float>),
      rows_(std::move(rows)),
      columns_(std::move(columns)) {
  const Index row_count = rows_.size(), column_count = this->columns().size();
  if (row_count == 0 || column_count == 0) return;
  // Costs and transport take about as long as 32 more dimensions.
  const double pair_flops =
      4.0 * (rows_.operators[0]->dim + 32) * mean_columns(rows_) * mean_columns(this->columns());
  if (layout == Layout::kPaired) {
    // Reading and packing both operators for one pair takes longer than its products.
    const double lone_pair_flops = 4 * pair_flops + 1e4;
    flops_ = lone_pair_flops * row_count;
    rows_per_task_ = std::max<Index>(1, static_cast<Index>(kTaskFlops / lone_pair_flops));
    tasks_ = divide_up(row_count, rows_per_task_);
    return;
  }
  sort_by_shape(rows_);
  sort_by_shape(columns_);
  cut_strips();
  const Index strips = std::ssize(strip_starts_) - 1;
  flops_ = pair_flops * row_count * column_count / (layout == Layout::kTriangle ? 2 : 1);
  const double row_flops = pair_flops * column_count / strips;
  rows_per_task_ = round_up(static_cast<int>(std::clamp(kTaskFlops / row_flops, 1.0, 1e4)), 4);
  tasks_per_strip_ = divide_up(std::min(kWindow, row_count), rows_per_task_);
  tasks_ = divide_up(row_count, kWindow) * strips * tasks_per_strip_;
}

Index Schedule::strip_capacity(const Operator& first) const {
  const int columns = first.shape.columns();
  const Index panels = std::max(1, kStripPanels / columns);
  const auto affordable = static_cast<Index>(kStripBytes / (16.0 * columns * first.dim));
  return std::clamp<Index>(
      affordable, 1, lanes_ * (columns > 32 ? kFewestVectors : panels * Panels<double>::kVectors));
}

void Schedule::cut_strips() {
  const auto& operators = columns().operators;
  const Index count = std::ssize(operators);
  // On the diagonal, half of a strip's products are wasted. Single precision converts every row for
  // each strip, and so has fewer.
  const int strips = lanes_ == kLanes ? 32 : 18;
  const Index narrow =
      count < 4 * lanes_ ? 1 + count / 4 : divide_up(count, strips * lanes_) * lanes_;
  const Index widest = layout_ == Layout::kTriangle ? narrow : count;
  for (Index start = 0, end = 0; start < count; start = end) {
    const Index limit =
        std::min({count, start + widest, start + strip_capacity(*operators[start])});
    while (end < limit && are_alike(*operators[end], *operators[start])) ++end;
    strip_starts_.push_back(start);
  }
  strip_starts_.push_back(count);
}

std::vector<Range> Schedule::strips() const {
  std::vector<Range> ranges;
  for (std::size_t k = 1; k < strip_starts_.size(); ++k) {
    ranges.push_back(
        columns().all().slice(strip_starts_[k - 1], strip_starts_[k] - strip_starts_[k - 1]));
  }
  return ranges;
}

void Schedule::pair_up(Index task, Tiles& tiles) const {
  const Index begin = task * rows_per_task_, end = std::min(rows_.size(), begin + rows_per_task_);
  if (end - begin == 1) {
    tiles.blocks.push_back({rows_.all().slice(begin, 1), columns_.all().slice(begin, 1)});
    return;
  }
  const auto key = [&](Index k) {
    return std::pair(rows_.operators[k]->shape.key(), columns_.operators[k]->shape.key());
  };
  for (Index k = begin; k < end; ++k) {
    for (const Operator* item : {rows_.operators[k], columns_.operators[k]})
      prefetch(item, sizeof(Operator));
  }
  tiles.rows.clear();
  tiles.columns.clear();
  for (const Index k : order_by(begin, end, key)) {
    tiles.rows.add(*rows_.operators[k], rows_.indices[k]);
    tiles.columns.add(*columns_.operators[k], columns_.indices[k]);
  }
  for (Index start = 0, stop = 0; start < tiles.rows.size(); start = stop) {
    const Operator &a = *tiles.rows.operators[start], &b = *tiles.columns.operators[start];
    const Index numbers = Index{a.stride} * (a.shape.columns() + b.shape.columns());
    const Index capacity = numbers > kLargestPairedTile
                               ? 1
                               : lanes_ * std::max(kFewestVectors, kSmallPairedTile / numbers);
    while (stop < std::min(tiles.rows.size(), start + capacity) &&
           are_alike(*tiles.rows.operators[stop], a) &&
           are_alike(*tiles.columns.operators[stop], b))
      ++stop;
    // A vector takes as long as a third as many lone pairs.
    if (stop - start < divide_up(lanes_, 3)) stop = start + 1;
    tiles.blocks.push_back({tiles.rows.all().slice(start, stop - start),
                            tiles.columns.all().slice(start, stop - start), Block::kOffDiagonal,
                            stop - start > 1});
  }
}

void Schedule::tiles_of(Index task, Tiles& tiles) const {
  tiles.blocks.clear();
  if (layout_ == Layout::kPaired) return pair_up(task, tiles);
  const Index strips = std::ssize(strip_starts_) - 1;
  const Index window_start = task / tasks_per_strip_ / strips * kWindow;
  const Index strip = task / tasks_per_strip_ % strips;
  const Index strip_start = strip_starts_[strip], strip_end = strip_starts_[strip + 1];
  const bool triangle = layout_ == Layout::kTriangle;
  Index begin = window_start + task % tasks_per_strip_ * rows_per_task_;
  const Index end = std::min(
      {begin + rows_per_task_, window_start + kWindow, triangle ? strip_end - 1 : rows_.size()});
  while (begin < end) {
    Index stop = begin;
    for (int width = 0; stop < end && width < kTileColumns; ++stop) {
      width += rows_.operators[stop]->shape.columns();
    }
    tiles.blocks.push_back({rows_.all().slice(begin, stop - begin),
                            columns().all().slice(strip_start, strip_end - strip_start),
                            triangle ? begin + 1 - strip_start : Block::kOffDiagonal});
    begin = stop;
  }
}

}  // namespace sgot
