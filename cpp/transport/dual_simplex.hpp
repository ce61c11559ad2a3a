// Exact transport between small measures with any masses, for a vector of pairs at once.
//
// This is the dual network simplex method. A basis is a spanning tree over the rows and columns,
// and each of its arcs is kept as a cut: the set, in bits, of the nodes on its row's side. A pivot
// then walks no path, so every lane runs the same instructions on a tree of its own.
#pragma once

#include "support/simd.hpp"

namespace sgot {

// Rows and columns together. A cut has bits for 31 or 63, but past 48 shortest paths are quicker.
template <class Real>
inline constexpr int kMostSimplexNodes = kIsSingle<Real> ? 31 : 48;

template <class Real>
struct LaneProblems {
  int rows, columns;
  // Vectors with one problem to a lane. The masses of the rows and of the columns each sum to 1.
  // The costs follow as [row][column]; they are finite, and not negative.
  const Real* values;

  static std::size_t size(int rows, int columns) {
    return std::size_t{1} * (rows + columns + rows * columns) * kLanesOf<Real>;
  }
  const Real* costs() const { return values + (rows + columns) * kLanesOf<Real>; }
};

// Writes the mean cost of an optimal plan for the lanes in the mask `wanted`. Returns those that it
// gave up on, because ties made it cycle or the optimum is lost in the rounding of larger costs.
template <class Real>
unsigned solve_by_dual_simplex(const LaneProblems<Real>& problems, unsigned wanted,
                               LanesOf<Real>& means);

// Bounds that no rounding lifts above the optimum, and that lie within rounding of it. A lane stops
// early once it is past its limit.
LanesOf<float> bound_by_dual_simplex(const LaneProblems<float>& problems, unsigned wanted,
                                     LanesOf<float> limits);

}  // namespace sgot
