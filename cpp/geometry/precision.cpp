#include "geometry/precision.hpp"

#include <cmath>

namespace sgot {
namespace {

// Floats reach 1e38. This leaves room for sums, and a product of two factors stays within it.
constexpr double kWidestPower = 1e30, kWidestFactor = 1e15;
// Past this, the powers of everyday distances underflow.
constexpr double kLargestSingleExponent = 8;
// No subspace distance of an atom within the rank limit is larger.
constexpr double kFarthestSubspace = 1e4, kFarthestVector = 2;
// Eigenvalues keep 14 digits and small angles 15, so this leaves a distance at least 6.
constexpr double kLeastResolved = 1e-8;

bool is_moderate(double factor) {
  return factor == 0 || (factor > 1 / kWidestFactor && factor < kWidestFactor);
}

double widest_gap(const Metric& metric, double radius) {
  return 2 * (metric.real_scale + metric.imag_scale) * radius;
}

}  // namespace

bool fits_single(const Metric& metric, const Extent& extent) {
  // Martin's logarithm needs small cosines to many digits, and so do the angles of eigenspaces.
  if (metric.grassmann == Grassmann::kMartin ||
      (extent.has_subspaces && metric.grassmann != Grassmann::kChordal) ||
      metric.p > kLargestSingleExponent) {
    return false;
  }
  const double gap = widest_gap(metric, extent.radius);
  const double subspace = extent.has_subspaces ? kFarthestSubspace : kFarthestVector;
  const auto is_in_range = [&](Blend blend) {
    const double cost = blend.eigenvalue_weight * gap + blend.subspace_weight * subspace;
    return is_moderate(blend.eigenvalue_weight) && is_moderate(blend.subspace_weight) &&
           is_moderate(cost) && std::abs(metric.p * std::log(cost)) < std::log(kWidestPower);
  };
  return is_moderate(metric.real_scale) && is_moderate(metric.imag_scale) &&
         is_moderate(extent.radius) && is_moderate(gap) &&
         std::ranges::all_of(metric.blends, is_in_range);
}

double least_single_distance(const Metric& metric, Blend blend, double radius) {
  const double size = blend.subspace_weight + blend.eigenvalue_weight * widest_gap(metric, radius);
  return std::max(kLeastResolved * size, std::pow(kWidestPower, -1 / metric.p));
}

}  // namespace sgot
