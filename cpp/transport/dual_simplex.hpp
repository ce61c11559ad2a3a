// Exact transport between small measures with any masses, for a vector of pairs at once.
//
// This is the dual network simplex method. A basis is a spanning tree over the rows and columns,
// and each of its arcs is kept as a cut: the set, in bits, of the nodes on its row's side. A pivot
// then walks no path, so every lane runs the same instructions on a tree of its own.
#pragma once

#include "support/simd.hpp"

namespace sgot {

// Rows and columns together. A cut has bits for 63, but past this shortest paths are quicker.
inline constexpr int kMostSimplexNodes = 48;

// Each entry is a vector with one problem to a lane.
struct LaneProblems {
  int rows, columns;
  const double* costs;   // [row][column]; finite, and not negative
  const double* masses;  // the rows', then the columns'; each side sums to 1
};

// Writes the mean cost of an optimal plan for the lanes in the mask `wanted`. Returns those that it
// gave up on, because ties made it cycle or the optimum is lost in the rounding of larger costs.
unsigned solve_by_dual_simplex(const LaneProblems& problems, unsigned wanted, double* means);

}  // namespace sgot
