// The interface through which the core hands transport problems to POT.
#pragma once

#include <functional>
#include <vector>

#include "support/job.hpp"

namespace sgot {

// Problems laid end to end. Costs are ground costs, not yet raised to the power p, and the masses
// of each side of each problem sum to 1.
struct TransportBatch {
  std::vector<Index> rows, columns;
  std::vector<double> costs, supplies, demands;
};

// Gives each problem's distance. It is called from any thread.
using GeneralSolver = std::function<std::vector<double>(const TransportBatch&, double p)>;

struct Solvers {
  GeneralSolver general;
  bool use_shortcuts;
  // A vector takes as long as about this many pairs do alone.
  int fewest_for_lanes = 3;
};

}  // namespace sgot
