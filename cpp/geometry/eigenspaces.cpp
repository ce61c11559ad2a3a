#include "geometry/eigenspaces.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "geometry/atom_cost.hpp"

namespace sgot {
namespace {

// Writes y less its part along x, as real parts and then imaginary ones. `out` may hold y.
VectorView remove_along(VectorView x, VectorView y, double x_squared, int stride, double* out) {
  const Complex factor = inner_product(x, y, stride) / x_squared;
  for (int k = 0; k < stride; k += kLanes) {
    const ComplexLanes rest = ComplexLanes::at(y, k).less(factor, ComplexLanes::at(x, k));
    store(out + k, rest.re);
    store(out + stride + k, rest.im);
  }
  return {out, out + stride};
}

double squared_length(VectorView v, int stride) { return inner_product(v, v, stride).real(); }

// What of y lies outside a's span, and its squared length. Where that is small enough to be
// affected, a second round removes what the rounding of the first left.
std::pair<VectorView, double> residual(const Eigenspace& a, Side side, VectorView y, double* out) {
  constexpr double kAffected = 1e-12;
  double squared = 0;
  for (int round = 0; round < 2 && squared < kAffected; ++round) {
    for (int m = 0; m < a.multiplicity(); ++m)
      y = remove_along(a.vector(side, m), y, 1, a.source.stride, out);
    squared = squared_length(y, a.source.stride);
  }
  return {y, squared};
}

double beyond_rounding(double sine_squared, int multiplicity) {
  const double rounding = kRoundingSine * multiplicity;
  return sine_squared > rounding * rounding ? sine_squared : 0;
}

// Room for two residuals.
double* residual_memory(int stride) {
  thread_local Scratch memory;
  return memory.reserve(4 * stride);
}

// Over the angles between the wider space and the narrower.
double summed_sines_squared(const Eigenspace& wide, const Eigenspace& narrow, Side side) {
  const int stride = wide.source.stride;
  double total = 0;
  for (int n = 0; n < narrow.multiplicity(); ++n) {
    const double squared =
        residual(wide, side, narrow.vector(side, n), residual_memory(stride)).second;
    total += beyond_rounding(squared, wide.multiplicity());
  }
  return total;
}

// The larger eigenvalue of a Hermitian 2 x 2 matrix, from its diagonal and its squared corner.
template <class Number>
Number larger_eigenvalue(Number first, Number second, Number corner_squared) {
  const Number half_gap = 0.5 * (first - second);
  return 0.5 * (first + second) + xsimd::sqrt(half_gap * half_gap + corner_squared);
}

}  // namespace

double close_chordal_distance(const Eigenspace& a, const Eigenspace& b) {
  if (a.multiplicity() < b.multiplicity()) return close_chordal_distance(b, a);
  const double wide = a.multiplicity(), narrow = b.multiplicity();
  const double right = summed_sines_squared(a, b, kRight), left = summed_sines_squared(a, b, kLeft);
  // wide^2 - (narrow - right) (narrow - left), without the cancellation.
  return std::sqrt((wide - narrow) * (wide + narrow) + narrow * (right + left) - right * left);
}

std::array<Lanes, 2> plane_cosines_squared(const PlaneProducts& p) {
  ComplexLanes corner, determinant;
  for (int j = 0; j < 2; ++j) corner.add_product(p[0][j], p[1][j]);
  // add_product conjugates its first factor.
  determinant.add_product({p[0][0].re, -p[0][0].im}, p[1][1]);
  determinant.add_product({-p[0][1].re, p[0][1].im}, p[1][0]);
  const Lanes larger = larger_eigenvalue(p[0][0].squared() + p[0][1].squared(),
                                         p[1][0].squared() + p[1][1].squared(), corner.squared());
  return {larger, determinant.squared() / xsimd::select(larger > 0.0, larger, Lanes(1.0))};
}

std::array<double, 2> plane_sines_squared(const Eigenspace& a, const Eigenspace& b, Side side) {
  if (a.multiplicity() < b.multiplicity()) return plane_sines_squared(b, a, side);
  if (b.multiplicity() == 1) return {summed_sines_squared(a, b, side), 1};
  const int stride = a.source.stride;
  double* memory = residual_memory(stride);
  const auto [x, first] = residual(a, side, b.vector(side, 0), memory);
  const auto [y, second] = residual(a, side, b.vector(side, 1), memory + 2 * stride);
  const double larger = larger_eigenvalue(first, second, squared_size(inner_product(x, y, stride)));
  if (beyond_rounding(std::min(first, second), 2) == 0) return {0, beyond_rounding(larger, 2)};
  const VectorView rest = remove_along(x, y, first, stride, memory + 2 * stride);
  return {beyond_rounding(first * squared_length(rest, stride) / larger, 2), larger};
}

double distance_by_svd(const Metric& metric, const Eigenspace& a, const Eigenspace& b) {
  return subspace_distance(metric, principal_angles(a.source, a.atom(), b.source, b.atom()));
}

}  // namespace sgot
