// Records without noise. Covariances would lose half their digits, and with them the faint modes.
#pragma once

#include <optional>

#include "estimation/series.hpp"
#include "estimation/subspace/modal_system.hpp"

namespace sgot {

// From the shift invariance of the span of `lags` + 1 consecutive samples (Roy and Kailath 1989).
// Gives nothing unless that span stands clear of all the rest.
template <class S>
std::optional<ModalSystem> identify_exactly(const Series<S>& series, int lags);

}  // namespace sgot
