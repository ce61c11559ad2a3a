// Missing samples.
#pragma once

#include "estimation/series.hpp"

namespace sgot {

// Leaves no NaN: splits trials at long gaps, and fills the others. Channels whose deviation is 0
// are all zeros, and count neither as seen nor as missing. A channel that is mostly missing beside
// one that is not becomes such a channel. Throws BadRecord if too little is left.
template <class S>
void close_gaps(Series<S>& series, Eigen::VectorXd& deviations, Job& job);

}  // namespace sgot
