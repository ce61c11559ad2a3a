// Finds a series' modes: chooses the horizon and the time scales, and the route that suits it.
#pragma once

#include "estimation/lagged_products.hpp"
#include "estimation/subspace/plan.hpp"

namespace sgot {

struct Inquiry {
  // For features, the samples that each was made from; a future begins this long after its past.
  // 0 for plain channels.
  int feature_span;
  double fastest;  // in radians per sample, of the modes that are wanted
  bool with_errors;
};

// The series must have a few places for a past, a future and a step. `plan` is filled in.
template <class S>
ModalSystem identify(LaggedProducts<S>& products, const Inquiry& inquiry, Plan& plan, Job& job);

}  // namespace sgot
