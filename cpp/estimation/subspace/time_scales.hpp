// Modes that barely move within a horizon are found again in the means of blocks of samples.
//
// Such means keep every eigenvalue, and keep white noise white. A sharper filter would add modes of
// its own.
#pragma once

#include "estimation/series.hpp"
#include "estimation/subspace/modal_system.hpp"

namespace sgot {

template <class S>
Series<S> block_means(const Series<S>& series, int block);

// The series at every `step` samples, by cubic interpolation. It is good enough for covariances.
template <class S>
Series<S> interpolated(const Series<S>& series, double step);

// Replaces the slow modes of `fine` by those of `coarse`, which was found in the block means. If
// the coarse ones are no more, the fine ones stay unless `prefers_coarse`. Tells whether it
// replaced any.
bool merge_time_scales(ModalSystem& fine, ModalSystem coarse, int block, bool prefers_coarse);

}  // namespace sgot
