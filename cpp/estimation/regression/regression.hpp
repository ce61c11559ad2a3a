// Reduced-rank regression of each state on the one before (Kostic et al. 2022).
#pragma once

#include <optional>

#include "estimation/regression/embedding.hpp"

namespace sgot {

struct RegressionSettings {
  std::optional<int> rank;
  std::optional<double> ridge;  // as a share of the states' energy
  double resolution;            // singular values below this share of the largest are rounding
  double bandwidth;             // the share of the spectrum that holds noise, after upsampling
  int stride;  // the more samples between taps, the less a state changes in one step
};

// The operator is image * weights^H. The weights are orthonormal under the states' covariance
// plus `ridge`.
template <class S>
struct LowRankOperator {
  Matrix<S> image, weights;
  double ridge;
};

// Has no columns if the states are all zero.
template <class S>
LowRankOperator<S> regress(const Embedding<S>& embedding, const RegressionSettings& settings,
                           Job& job);

}  // namespace sgot
