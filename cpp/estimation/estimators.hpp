// One record to its modes, by either method.
#pragma once

#include "estimation/cleaning/cleaning.hpp"
#include "estimation/features/lifting.hpp"
#include "estimation/fit.hpp"
#include "estimation/modes.hpp"
#include "estimation/shared_blocks.hpp"
#include "estimation/subspace/plan.hpp"

namespace sgot {

struct Estimate {
  Eigen::VectorXcd exponents;  // the logarithms of the multipliers
  Eigen::MatrixXcd right, left;
  Eigen::VectorXd masses;        // empty if they are equal
  std::vector<double> findings;  // see Findings; empty if there are none
};

// What a window has from those that overlap it. A record on its own has neither.
template <class S>
struct Overlap {
  SharedBlocks<S>* blocks = nullptr;
  const Plan* guide = nullptr;
  Plan plan{};  // the record's own, once a search has been made
};

// All throw BadRecord or NoSpectrum. `bandwidth` is as in RegressionSettings. A record is
// identified at its own rate, which is `pace` times that of the result.
template <class S>
Estimate estimate_by_regression(const Record<S>& record, double bandwidth,
                                const FitSettings& settings, Job& job);
template <class S>
Estimate estimate_by_identification(const Record<S>& record, double pace,
                                    const FitSettings& settings, Overlap<S>& overlap, Job& job);
// By identification, for a record that the core has lifted itself.
Estimate estimate_in_features(const Record<double>& record, Lifted lifted,
                              const FitSettings& settings, Job& job);

}  // namespace sgot
