// From the windows of one long trial to packed spectra.
#pragma once

#include <string>

#include "estimation/fit.hpp"

namespace sgot {

struct WindowFits {
  Collection fitted;          // in order, without those that failed
  std::vector<Index> failed;  // their numbers, in order
  std::string cause;          // of the first
};

// `trial` is one series of one trial. A window starts every `hop` samples, as long as it fits.
template <class S>
WindowFits fit_windows(const Trajectories<S>& trial, Index length, Index hop,
                       const FitSettings& settings, Job& job);

}  // namespace sgot
