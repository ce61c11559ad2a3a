// From trajectories to packed spectra.
#pragma once

#include <optional>
#include <span>

#include "spectrum/operator.hpp"
#include "support/job.hpp"

namespace sgot {

struct FitSettings {
  int window, stride;
  std::optional<int> rank;
  std::optional<double> ridge;
  double dt;
};

// Trials laid end to end, each longer than a state. A series is a run of trials of one system.
template <class S>
struct Trajectories {
  const S* samples;  // [sample][channel]
  int channels;
  std::span<const Index> trial_bounds, series_bounds;  // in samples, and in trials
  const double *resolutions, *bandwidths;              // per series; see RegressionSettings
};

// Throws BadItem for the first series that has no spectrum.
template <class S>
Collection fit(const Trajectories<S>& trajectories, const FitSettings& settings, Job& job);

}  // namespace sgot
