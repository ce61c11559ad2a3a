// The gradient of the transport cost under fixed plans, which barycenters and losses share.
#pragma once

#include "engine/engine.hpp"

namespace sgot {

// The entries of the plans that carry mass.
struct Links {
  Index count;
  const Index* ends;  // for each link: item of x, its atom, item of y, its atom
  const double *masses, *scales;
};

// x's modes lie end to end. A complex gradient is d/d(real) + i d/d(imaginary).
struct Gradient {
  double* costs;  // each link's ground cost c
  Complex* eigenvalues;
  Complex* vectors;  // [side][mode][dim], by the unit vectors that x stores
};

// Sums mass (c / scale)^(p - 1) times the gradient of c by x. Where c has a kink, at a zero gap or
// angle or at a right angle, that term's gradient is taken as zero.
void differentiate(const Request& request, const Links& links, const Gradient& out);

}  // namespace sgot
