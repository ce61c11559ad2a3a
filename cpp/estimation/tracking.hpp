// Follows the states of a fitted system along a record, by a Kalman filter.
#pragma once

#include "spectrum/operator.hpp"
#include "support/job.hpp"

namespace sgot {

// Each state is multiplied by its multiplier and shaken. The last `slopes` states are also added to
// the `slopes` before them, which makes those drifts. Matrices are stored by rows.
struct StateModel {
  int states, channels, slopes;
  const Complex* multipliers;  // [state]
  const Complex* shapes;       // [channel][state]
  const Complex* drive;        // [state][state]: the covariance of the shaking
  const double* priors;        // [state]: variances before the first sample
  const double* noise;         // [channel]: variances
};

// Writes for each sample, [sample][channel], the states that it and those before it predict for the
// next. NaN marks a missing value.
void track(const StateModel& model, const Complex* samples, Index count, Complex* predicted,
           Job& job);

}  // namespace sgot
