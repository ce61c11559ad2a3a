#include "search/neighbour_lists.hpp"

#include <algorithm>
#include <bit>

#include "support/simd.hpp"

namespace sgot {

void Neighbours::write(Index k, Index offset, double* distances, Index* indices) const {
  for (auto list = all_.begin(); list != all_.end(); list += places_) {
    for (const Neighbour& found : std::span(list, k)) {
      *distances++ = found.exists() ? found.distance : kInfinity;
      *indices++ = found.exists() ? found.index - (found.index >= offset ? offset : 0) : -1;
    }
  }
}

NeighbourSink::NeighbourSink(Index queries, Index places, bool repeats)
    : repeats_(repeats), heaps_(queries, places), cutoffs_(queries) {
  for (auto& value : cutoffs_) value.store(Neighbour().distance, std::memory_order_relaxed);
}

double NeighbourSink::cutoff(Index index) const {
  return index < std::ssize(cutoffs_) ? cutoffs_[index].load(std::memory_order_relaxed)
                                      : -kInfinity;
}

void NeighbourSink::offer(Index query, Neighbour candidate) {
  if (candidate.index == query) return;
  const std::lock_guard lock(locks_[query % std::ssize(locks_)]);
  const auto heap = heaps_[query];
  if (!(candidate < heap[0])) return;
  const auto known =
      repeats_ ? std::ranges::find(heap, candidate.index, &Neighbour::index) : heap.end();
  if (known == heap.end()) {
    std::pop_heap(heap.begin(), heap.end());
    heap.back() = candidate;
    std::push_heap(heap.begin(), heap.end());
  } else if (candidate < *known) {
    *known = candidate;
    std::make_heap(heap.begin(), heap.end());
  }
  cutoffs_[query].store(heap[0].distance, std::memory_order_relaxed);
}

void NeighbourSink::store(const Distances& tile) {
  const auto consider = [&](Index row, Index column, double distance) {
    if (distance <= cutoff(row)) offer(row, {distance, column});
    if (distance <= cutoff(column)) offer(column, {distance, row});
  };
  const int size = static_cast<int>(tile.columns.size()), whole = size / kLanes * kLanes;
  thread_local Scratch memory;
  double* for_columns = memory.reserve(size);
  write_cutoffs(tile.columns.first(whole), for_columns);
  const double* values = tile.values;
  for (const Index row : tile.rows) {
    const Lanes for_row(cutoff(row));
    for (int first = 0; first < whole; first += kLanes) {
      const auto is_near = load(values + first) <= xsimd::max(for_row, load(for_columns + first));
      for (auto near = is_near.mask(); near; near &= near - 1) {
        const int j = first + std::countr_zero(near);
        consider(row, tile.columns[j], values[j]);
      }
    }
    for (int j = whole; j < size; ++j) consider(row, tile.columns[j], values[j]);
    values += tile.row_step;
  }
}

bool NeighbourSink::write_cutoffs(std::span<const Index> indices, double* out) const {
  for (const Index index : indices) *out++ = std::max(0.0, cutoff(index));
  return true;
}

Neighbours NeighbourSink::sort(Neighbours heaps) {
  for (Index query = 0; query < heaps.queries(); ++query) {
    std::sort_heap(heaps[query].begin(), heaps[query].end());
  }
  return heaps;
}

}  // namespace sgot
