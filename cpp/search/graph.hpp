// The steps of the approximate search: first neighbours from small groups, a graph that links them,
// and walks over that graph.
#pragma once

#include "engine/engine.hpp"
#include "search/neighbour_lists.hpp"

namespace sgot {

// A C-ordered table of indices, in which a negative one is an empty place.
struct IndexTable {
  const Index* data;
  Index rows, width;

  std::span<const Index> operator[](Index row) const {
    return {data + row * width, std::size_t(width)};
  }
};

// Offers `sink` the screen's bounds between the members of x that share a group. Group g is
// members[starts[g]] to members[starts[g + 1]]. Progress is counted in pairs.
void join_groups(const Request& request, const Solvers& solvers, std::span<const Index> members,
                 std::span<const Index> starts, NeighbourSink& sink);

// Writes `width` links for each member: its own neighbours, then the members that have it as
// theirs, those to which it is nearest first.
void link(IndexTable neighbours, Index width, Index* links);

struct Walks {
  IndexTable links;     // between the members of y
  IndexTable seeds;     // for each of x, the members at which it starts
  const Index* selves;  // for each of x, a member to pass over; or null
  Index beam;
};

// Each of x keeps its `beam` nearest so far, and measures the links of each of them until none is
// left. Distances are exact, and progress is counted in queries. Returns the first k of each, and
// adds the number of distances to `measured`.
Neighbours walk(const Request& request, const Solvers& solvers, const Walks& walks, Index k,
                std::atomic<Index>& measured);

}  // namespace sgot
