// From trajectories to packed spectra.
#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "estimation/features/fourier_map.hpp"
#include "spectrum/operator.hpp"
#include "support/job.hpp"

namespace sgot {

struct FitSettings {
  bool identifies = true;  // or else regresses each state on the one before
  int window = 1, stride = 1;
  std::optional<int> rank;
  std::optional<double> ridge;
  double dt = 1;

  // The rest is for identification. The channels are the outputs, the inputs and the carried ones.
  int inputs = 0, carried = 0;
  int feature_span = 0;               // the samples behind each row of features; 0 without features
  std::optional<FourierMap> fourier;  // with it, real samples hold the carried channels alone
  double slowest = 0, fastest = INFINITY;  // the band, in radians per sample
  std::vector<double> scales;  // divide the outputs where angles are measured; empty for none
  bool with_errors = false;
  bool may_regress = false;  // where a record shows no system
  bool is_short = false;     // the collection's records typically are
};

// Trials laid end to end. A series is a run of trials of one system.
template <class S>
struct Trajectories {
  const S* samples;  // [sample][channel]
  int channels;
  std::span<const Index> trial_bounds, series_bounds;  // in samples, and in trials
  const double *roundings, *resolutions;               // per series; see Record
  const double* paces;  // per series: its own samples for each step of dt
};

// Throws BadItem for the first series that has no spectrum.
template <class S>
Collection fit(const Trajectories<S>& trajectories, const FitSettings& settings, Job& job);

// The first series with its short gaps filled, and the bounds of the trials that its long gaps
// split it into. Throws BadItem.
template <class S>
std::pair<std::vector<S>, std::vector<Index>> mend(const Trajectories<S>& trajectories, Job& job);

}  // namespace sgot
