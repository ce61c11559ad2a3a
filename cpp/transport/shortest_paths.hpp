// Exact transport for one small problem with any masses, by successive shortest paths.
#pragma once

#include <cstddef>

#include "support/simd.hpp"

namespace sgot {

// The most rows or columns that the solver takes.
inline constexpr int kLargestShortcut = 256;

struct TransportProblem {
  int rows, columns;
  const double* costs;  // finite, in rows of round_up(columns)
  double* supplies;     // these two have equal sums, and are used up
  double* demands;
  double total_mass;
};

// The mean cost of an optimal plan.
double solve_by_shortest_paths(const TransportProblem& problem, Scratch& work);

}  // namespace sgot
