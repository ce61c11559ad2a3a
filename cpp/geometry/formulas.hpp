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
  template <class V>
  V operator()(V sin2, V) const {
    return xsimd::sqrt(sin2);
  }
  double slope(double, double) const { return 1; }
};

struct Geodesic {
  template <class V>
  V operator()(V sin2, V cos2) const {
    const V lesser = xsimd::asin(xsimd::sqrt(xsimd::min(sin2, cos2)));
    return xsimd::select(sin2 < cos2, lesser, std::numbers::pi / 2 - lesser);
  }
  double slope(double sin2, double cos2) const {
    const double sine = std::sqrt(sin2), cosine = std::sqrt(cos2);
    return sine > 0 ? std::atan2(sine, cosine) / (sine * cosine) : 1;
  }
};

struct Procrustes {
  template <class V>
  V operator()(V sin2, V cos2) const {
    return xsimd::sqrt(2.0 * sin2 / (1.0 + xsimd::sqrt(cos2)));
  }
  double slope(double, double cos2) const { return 1 / std::sqrt(cos2); }
};

struct Martin {
  double floor;
  template <class V>
  V operator()(V sin2, V cos2) const {
    // Near 1, cos2 has lost the low digits of sin2, and the logarithm's slope there is 1.
    const V lost = xsimd::select(sin2 < cos2, sin2 - (1.0 - cos2), V(0.0));
    return xsimd::sqrt(xsimd::abs(lost - xsimd::log(xsimd::max(cos2, V(floor)))));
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

// It is long, and so stays out of the loops that rarely need it.
template <class V>
V any_power(V x, double exponent) {
  return xsimd::select(x > 0.0, xsimd::exp(exponent * xsimd::log(x)), V(0.0));
}

// x^exponent for x >= 0.
template <class V>
inline V power(V x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 0.5) return xsimd::sqrt(x);
  return any_power(x, exponent);
}

// The same for an array with room for whole vectors.
template <class Real>
void raise(const Real* values, std::size_t count, double exponent, Real* out) {
  for (std::size_t at = 0; at < count; at += kLanesOf<Real>) {
    store(out + at, power(load(values + at), exponent));
  }
}

// (|x|^q + |y|^q)^(1/q), with no overflow or underflow on the way.
template <class V>
V scaled_norm(V x, V y, double q) {
  const V larger = xsimd::max(xsimd::abs(x), xsimd::abs(y));
  const V smaller = xsimd::min(xsimd::abs(x), xsimd::abs(y));
  const V ratio = smaller / xsimd::select(larger > 0.0, larger, V(1.0));
  return larger * power(1.0 + power(ratio, q), 1 / q);
}

template <class V>
inline V hypotenuse(V x, V y) {
  constexpr double kRange = kIsSingle<typename V::value_type> ? 1e30 : 1e290;
  const V squared = xsimd::fma(x, x, y * y);
  const auto in_range = (squared > V(1 / kRange)) & (squared < V(kRange));
  if (xsimd::all(in_range)) [[likely]] {
    return xsimd::sqrt(squared);
  }
  // Lanes in range keep their usual rounding, so that no pair depends on its neighbours.
  return xsimd::select(in_range, xsimd::sqrt(squared), scaled_norm(x, y, 2));
}

// Calls `action` with the function from a gap and a subspace distance to their ground cost.
template <class V, class Action>
void with_cost_formula(Blend blend, double q, Action action) {
  const V a(blend.eigenvalue_weight), b(blend.subspace_weight);
  if (q == 1) {
    action([=](V gap, V distance) { return xsimd::fma(a, gap, b * distance); });
  } else if (q == 2) {
    action([=](V gap, V distance) { return hypotenuse(a * gap, b * distance); });
  } else {
    action([=](V gap, V distance) { return scaled_norm(a * gap, b * distance, q); });
  }
}

}  // namespace sgot
