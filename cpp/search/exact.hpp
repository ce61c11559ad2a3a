// Exact nearest neighbours.
//
// A screen in single precision gives every pair a lower bound, and keeps a few more than k for each
// query. Those are measured in double. If the k-th is then nearer than the last bound kept, nothing
// that was dropped can be nearer. The rare query that fails this test is searched again in double.
#pragma once

#include "engine/engine.hpp"
#include "search/neighbour_lists.hpp"

namespace sgot {

enum class Search {
  kExact,   // for each of x, its nearest in y, or among the rest of x
  kMutual,  // the same, and then for each of y its nearest in x
  kRough,   // as kExact, but by the screen's bounds alone
};

// The members of y are numbered after those of x. The first k places of each query are its answer.
Neighbours nearest(const Request& request, const Solvers& solvers, Index k, Search search);

}  // namespace sgot
