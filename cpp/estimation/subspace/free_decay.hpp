// Free decays and steady tones in white noise, for which least squares is maximum likelihood.
#pragma once

#include <optional>

#include "estimation/series.hpp"
#include "estimation/subspace/modal_system.hpp"

namespace sgot {

// Refines the modes of `start`, dropping those without evidence and adding fast ones that it
// lacks. Gives nothing unless they leave only white noise, which those of a driven system do not.
template <class S>
std::optional<ModalSystem> fit_free_decay(const Series<S>& series, const ModalSystem& start,
                                          Job& job);

// Likewise, from a start that is already a least-squares fit of much the same samples.
template <class S>
std::optional<ModalSystem> polish_free_decay(const Series<S>& series, const ModalSystem& start,
                                             Job& job);

// Whether free decays with the exponents of `system` follow the whole record to within rounding.
// Also true where that cannot be told, as with repeated ones.
template <class S>
bool follows_exactly(const Series<S>& series, const ModalSystem& system, Job& job);

}  // namespace sgot
