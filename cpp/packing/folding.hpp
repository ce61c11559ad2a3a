// Finds the real vectors and conjugate pairs of a spectrum and stores each only once.
#pragma once

#include "packing/draft.hpp"
#include "spectrum/operator.hpp"

namespace sgot {

Operator fold(const Draft& draft, double dt);

}  // namespace sgot
