// What the search of an identification settled on, so that a like record can do without it.
#pragma once

#include <optional>
#include <vector>

#include "estimation/lagged_products.hpp"
#include "estimation/subspace/modal_system.hpp"

namespace sgot {

// The canonical analysis of one time scale.
struct Scale {
  int horizon = 0, order = 0;
  double burstiness = 1;
  bool is_crowded = false;
  int block = 1;                        // of the finer scale's samples, whose means this one has
  bool is_preferred = false;            // see merge_time_scales
  int least_order = 0, most_order = 0;  // that a record which follows the plan may have
};

// With neither scales nor a start, it cannot be followed.
struct Plan {
  int outputs = 0;
  std::vector<Scale> scales;         // of a driven system, finest first
  std::optional<ModalSystem> start;  // the modes of a free decay
};

// The plan for a record that lies within two others, if theirs found the same kind of system.
std::optional<Plan> plan_between(const Plan& nearer, const Plan& farther);

// Gives nothing unless the series has an order that the plan expects.
template <class S>
std::optional<ModalSystem> follow_plan(LaggedProducts<S>& products, const Plan& plan,
                                       bool with_errors, Job& job);

}  // namespace sgot
