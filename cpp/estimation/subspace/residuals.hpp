// What a fit of exponentials leaves behind.
#pragma once

#include <optional>

#include "estimation/series.hpp"
#include "spectrum/operator.hpp"

namespace sgot {

// Whether the correlations up to this lag are those of white noise (Ljung and Box 1978).
// `precision` is the inverse of the residuals' covariance.
template <class S>
bool is_white(const Series<S>& residuals, const Eigen::MatrixXcd& precision, int lags, Job& job);

// The exponent of a mode that dies out within about `reach` samples of the trials' starts, if
// more than `least_evidence` in chi-square speaks for one. A past of that length hides such a mode.
template <class S>
std::optional<Complex> find_transient(const Series<S>& residuals, const Eigen::MatrixXcd& precision,
                                      Index reach, double least_evidence);

}  // namespace sgot
