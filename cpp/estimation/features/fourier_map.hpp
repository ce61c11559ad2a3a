// Gaussian features of a record's windows, as the bindings hand them over.
#pragma once

#include <vector>

namespace sgot {

// cos((z - centre) frequencies + phases), where z is a window whose channels are divided by scales.
struct FourierMap {
  int window, stride;
  std::vector<double> scales, centre, phases;
  std::vector<double> frequencies;  // [place in z][feature]

  int count() const { return static_cast<int>(phases.size()); }
  int dim() const { return static_cast<int>(centre.size()); }
};

}  // namespace sgot
