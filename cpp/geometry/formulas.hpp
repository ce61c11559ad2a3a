// The formulas of the ground cost, a vector of pairs at a time.
#pragma once

#include <cmath>
#include <numbers>

#include "geometry/metric.hpp"
#include "support/simd.hpp"

namespace sgot {

// Each Grassmann metric maps the squared sine and cosine of an angle to its share of the distance.
// `slope` is the derivative of the squared share by the squared sine.
struct Chordal {
  Lanes operator()(Lanes sin2, Lanes) const { return xsimd::sqrt(sin2); }
  double slope(double, double) const { return 1; }
};

struct Geodesic {
  Lanes operator()(Lanes sin2, Lanes cos2) const {
    const Lanes lesser = xsimd::asin(xsimd::sqrt(xsimd::min(sin2, cos2)));
    return xsimd::select(sin2 < cos2, lesser, std::numbers::pi / 2 - lesser);
  }
  double slope(double sin2, double cos2) const {
    const double sine = std::sqrt(sin2), cosine = std::sqrt(cos2);
    return sine > 0 ? std::atan2(sine, cosine) / (sine * cosine) : 1;
  }
};

struct Procrustes {
  Lanes operator()(Lanes sin2, Lanes cos2) const {
    return xsimd::sqrt(2.0 * sin2 / (1.0 + xsimd::sqrt(cos2)));
  }
  double slope(double, double cos2) const { return 1 / std::sqrt(cos2); }
};

struct Martin {
  double floor;
  Lanes operator()(Lanes sin2, Lanes cos2) const {
    // Near 1, cos2 has lost the low digits of sin2, and the logarithm's slope there is 1.
    const Lanes lost = xsimd::select(sin2 < cos2, sin2 - (1.0 - cos2), Lanes(0.0));
    return xsimd::sqrt(xsimd::abs(lost - xsimd::log(xsimd::max(cos2, Lanes(floor)))));
  }
  double slope(double, double cos2) const { return cos2 > floor ? 1 / cos2 : 0; }
};

template <class Action>
void with_grassmann(const Metric& metric, Action action) {
  switch (metric.grassmann) {
    case Grassmann::kChordal:
      return action(Chordal{});
    case Grassmann::kGeodesic:
      return action(Geodesic{});
    case Grassmann::kProcrustes:
      return action(Procrustes{});
    case Grassmann::kMartin:
      return action(Martin{metric.martin_floor});
  }
}

// x^exponent for x >= 0.
inline Lanes power(Lanes x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 0.5) return xsimd::sqrt(x);
  return xsimd::select(x > 0.0, xsimd::exp(exponent * xsimd::log(x)), Lanes(0.0));
}

// The same for an array with room for whole vectors.
inline void raise(const double* values, std::size_t count, double exponent, double* out) {
  for (std::size_t at = 0; at < count; at += kLanes) {
    store(out + at, power(load(values + at), exponent));
  }
}

// (|x|^q + |y|^q)^(1/q), with no overflow or underflow on the way.
inline Lanes scaled_norm(Lanes x, Lanes y, double q) {
  const Lanes larger = xsimd::max(xsimd::abs(x), xsimd::abs(y));
  const Lanes smaller = xsimd::min(xsimd::abs(x), xsimd::abs(y));
  const Lanes ratio = smaller / xsimd::select(larger > 0.0, larger, Lanes(1.0));
  return larger * power(1.0 + power(ratio, q), 1 / q);
}

inline Lanes hypotenuse(Lanes x, Lanes y) {
  const Lanes squared = xsimd::fma(x, x, y * y);
  if (xsimd::all((squared > 1e-290) & (squared < 1e290))) [[likely]] {
    return xsimd::sqrt(squared);
  }
  // Lanes in range keep their usual rounding, so that no pair depends on its neighbours.
  return xsimd::select((squared > 1e-290) & (squared < 1e290), xsimd::sqrt(squared),
                       scaled_norm(x, y, 2));
}

// Calls `action` with the function from a gap and a subspace distance to their ground cost.
template <class Action>
void with_cost_formula(Blend blend, double q, Action action) {
  const Lanes a(blend.eigenvalue_weight), b(blend.subspace_weight);
  if (q == 1) {
    action([=](Lanes gap, Lanes distance) { return xsimd::fma(a, gap, b * distance); });
  } else if (q == 2) {
    action([=](Lanes gap, Lanes distance) { return hypotenuse(a * gap, b * distance); });
  } else {
    action([=](Lanes gap, Lanes distance) { return scaled_norm(a * gap, b * distance, q); });
  }
}

}  // namespace sgot
