// As many consecutive values as there are lanes, for kernels that serve real and complex data
// alike.
#pragma once

#include <Eigen/Core>

#include "support/simd.hpp"

namespace sgot {

template <class S>
using Run = Eigen::Array<S, kLanes, 1>;

template <class S>
Eigen::Map<Run<S>> run_at(S* values) {
  return Eigen::Map<Run<S>>(values);
}

template <class S>
Eigen::Map<const Run<S>> run_at(const S* values) {
  return Eigen::Map<const Run<S>>(values);
}

}  // namespace sgot
