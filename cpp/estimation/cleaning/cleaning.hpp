// From the samples as they were recorded to a series that can be identified.
#pragma once

#include <string>

#include "estimation/series.hpp"

namespace sgot {

// One system's trials, laid end to end. NaN marks a missing value.
template <class S>
struct Record {
  const S* samples;  // [sample][channel]
  int channels;
  std::span<const Index> bounds;
  double rounding;    // of the type that the values came in
  double resolution;  // variation below this share is an artefact of computing or resampling them

  // Of the kth value, for a message.
  std::string place(Index k) const {
    const Index sample = k / channels;
    const auto trial = std::ranges::upper_bound(bounds, sample) - bounds.begin() - 1;
    return "sample " + std::to_string(sample - bounds[trial]) +
           (bounds.size() > 2 ? " of trial " + std::to_string(trial) : "") + ", channel " +
           std::to_string(k % channels);
  }
};

// Thrown for a record that cannot be fitted.
struct BadRecord {
  std::string cause;
};

// Throws unless the series has a past, a future `gap` samples later, and a step.
template <class S>
void require_steps(const Series<S>& series, Index gap) {
  if (series.places(gap + 2) < 1) {
    throw BadRecord{"is too short: too few of its samples follow each other without a gap"};
  }
}

// Of a standardised channel whose values had this rounding error; 0 if it is constant.
inline double resolution_of(double error, double deviation) {
  return deviation > 0 ? std::min(error / deviation / 2, 1e-3) : 0;
}

template <class S>
struct Cleaned {
  Series<S> series;  // a recorded value is its channel's offset + deviation * this
  Vector<S> offsets;
  Eigen::VectorXd deviations;  // 0 for a channel that is constant or has no values
  Eigen::VectorXd steps;       // of the decimals that a channel was rounded to, in deviations, or 0
  Index missing = 0, spikes = 0;
};

// Standardises each channel, takes spikes out of the first `watched` ones, fills short gaps and
// splits trials at long ones.
template <class S>
Cleaned<S> clean(const Record<S>& record, int watched, Job& job);

}  // namespace sgot
