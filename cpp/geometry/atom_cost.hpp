// The ground cost of a single pair of atoms, with its two terms.
#pragma once

#include <cmath>
#include <span>

#include "geometry/formulas.hpp"
#include "geometry/principal_angles.hpp"

namespace sgot {

struct AtomCost {
  double gap, distance, total;
};

inline double subspace_distance(const Metric& metric, std::span<const Angle> angles) {
  double squared = 0;
  with_grassmann(metric, [&](auto formula) {
    for (const Angle& angle : angles) {
      const double share = formula(Lanes(angle.sine_squared), Lanes(angle.cosine_squared)).get(0);
      squared += share * share;
    }
  });
  return std::sqrt(squared);
}

inline AtomCost atom_cost(const Metric& metric, Blend blend, Complex difference,
                          std::span<const Angle> angles) {
  const Lanes gap = hypotenuse(Lanes(metric.real_scale * difference.real()),
                               Lanes(metric.imag_scale * difference.imag()));
  AtomCost cost{gap.get(0), subspace_distance(metric, angles), 0};
  with_cost_formula<Lanes>(blend, metric.q,
                           [&](auto formula) { cost.total = formula(gap, cost.distance).get(0); });
  return cost;
}

}  // namespace sgot
