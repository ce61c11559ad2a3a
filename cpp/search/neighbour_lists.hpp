// Each query's nearest so far, as a sink that threads share.
#pragma once

#include <atomic>
#include <limits>
#include <mutex>
#include <vector>

#include "engine/sinks.hpp"

namespace sgot {

// Ties go to the lower index, so the order of arrival is immaterial.
struct Neighbour {
  double distance = std::numeric_limits<double>::max();
  Index index = std::numeric_limits<Index>::max();

  bool exists() const { return index != Neighbour().index; }
  bool operator<(const Neighbour& other) const {
    return distance < other.distance || (distance == other.distance && index < other.index);
  }
};

// As many places for each query, nearest first.
class Neighbours {
 public:
  Neighbours(Index queries, Index places) : places_(places), all_(queries * places) {}

  Index queries() const { return std::ssize(all_) / places_; }
  Index places() const { return places_; }
  std::span<Neighbour> operator[](Index query) {
    return std::span(all_).subspan(query * places_, places_);
  }

  // Writes the first k of each query, with `offset` taken from the indices that have reached it.
  // Empty places get infinity and -1.
  void write(Index k, Index offset, double* distances, Index* indices) const;

 private:
  Index places_;
  std::vector<Neighbour> all_;
};

// A distance is offered to its row and to its column, if their indices are those of queries. No
// member is its own neighbour.
class NeighbourSink final : public Sink {
 public:
  // With `repeats`, a pair may arrive more than once, and keeps its least distance.
  NeighbourSink(Index queries, Index places, bool repeats = false);
  void store(const Distances& distances) override;
  bool write_cutoffs(std::span<const Index> indices, double* out) const override;

  // The lists so far.
  Neighbours sorted() const& { return sort(heaps_); }
  Neighbours sorted() && { return sort(std::move(heaps_)); }
  Index queries() const { return heaps_.queries(); }

 private:
  static Neighbours sort(Neighbours heaps);
  // Minus infinity for what is no query.
  double cutoff(Index index) const;
  void offer(Index query, Neighbour candidate);

  const bool repeats_;
  Neighbours heaps_;
  std::vector<std::atomic<double>> cutoffs_;
  std::mutex locks_[256];
};

}  // namespace sgot
