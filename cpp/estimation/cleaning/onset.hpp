// The quiet samples before a hammer strikes.
#pragma once

#include "estimation/series.hpp"

namespace sgot {

// Starts each trial just after its onset, if it lies still until then. No sum of modes is silent
// and then rings, so a fit of the whole would invent modes that cancel.
template <class S>
void trim_quiet_starts(Series<S>& series);

}  // namespace sgot
