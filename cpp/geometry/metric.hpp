// The options of the ground cost.
#pragma once

#include <vector>

namespace sgot {

enum class Grassmann { kChordal, kGeodesic, kProcrustes, kMartin };

// eta^(1/q) and (1 - eta)^(1/q): the ground cost is the q-norm of the two weighted terms.
struct Blend {
  double eigenvalue_weight, subspace_weight;
};

struct Metric {
  std::vector<Blend> blends;  // several share one pass over the inner products
  double p, q;                // any positive exponents
  Grassmann grassmann;
  double real_scale, imag_scale;
  double martin_floor;
};

}  // namespace sgot
