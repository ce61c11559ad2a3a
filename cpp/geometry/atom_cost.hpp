// The ground cost of a single pair of atoms, with its two terms.
#pragma once

#include <cmath>
#include <vector>

#include "geometry/formulas.hpp"
#include "geometry/principal_angles.hpp"

namespace sgot {

struct AtomCost {
  double gap, distance, total;
};

inline AtomCost atom_cost(const Metric& metric, Blend blend, Complex difference,
                          const std::vector<Angle>& angles) {
  double squared = 0;
  with_grassmann(metric, [&](auto formula) {
    for (const Angle& angle : angles) {
      const double share = formula(angle.sine_squared, angle.cosine_squared).get(0);
      squared += share * share;
    }
  });
  const Lanes gap =
      hypotenuse(metric.real_scale * difference.real(), metric.imag_scale * difference.imag());
  AtomCost cost{gap.get(0), std::sqrt(squared), 0};
  with_cost_formula(blend, metric.q,
                    [&](auto formula) { cost.total = formula(gap, cost.distance).get(0); });
  return cost;
}

}  // namespace sgot
