// Spikes: a few samples that leave their neighbours by far, and leave no trace after them.
#pragma once

#include <span>
#include <vector>

#include "support/job.hpp"

namespace sgot {

// From the sizes of the steps between a channel's samples.
bool may_hold_spikes(double mean_step, double greatest_step);

// Their sample numbers, in a channel whose values lie `spacing` apart.
std::vector<Index> find_spikes(const double* values, Index spacing, std::span<const Index> bounds,
                               double mean_step);

}  // namespace sgot
