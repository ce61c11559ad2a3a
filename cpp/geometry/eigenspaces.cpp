#include "geometry/eigenspaces.hpp"

#include <algorithm>
#include <cmath>

#include "geometry/atom_cost.hpp"
#include "geometry/vectors.hpp"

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

// What of y lies outside a's span. A second round removes what the rounding of the first left.
VectorView residual(const Eigenspace& a, Side side, VectorView y, double* out) {
  for (int step = 0; step < 2 * a.multiplicity(); ++step) {
    y = remove_along(a.vector(side, step % a.multiplicity()), y, 1, a.source.stride, out);
  }
  return y;
}

double squared_length(VectorView v, int stride) { return inner_product(v, v, stride).real(); }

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
    const VectorView rest = residual(wide, side, narrow.vector(side, n), residual_memory(stride));
    total += beyond_rounding(squared_length(rest, stride), wide.multiplicity());
  }
  return total;
}

// The larger eigenvalue of [[first, between], [conj between, second]].
double larger_eigenvalue(double first, double second, Complex between) {
  const double half_gap = (first - second) / 2;
  return (first + second) / 2 + std::sqrt(half_gap * half_gap + squared_size(between));
}

// Between a plane and a plane or a line, the smaller first. A line has a right angle to spare.
std::array<double, 2> squared_sines(const Eigenspace& a, const Eigenspace& b, Side side) {
  if (a.multiplicity() < b.multiplicity()) return squared_sines(b, a, side);
  if (b.multiplicity() == 1) return {summed_sines_squared(a, b, side), 1};
  const int stride = a.source.stride;
  double* memory = residual_memory(stride);
  const VectorView x = residual(a, side, b.vector(side, 0), memory);
  const VectorView y = residual(a, side, b.vector(side, 1), memory + 2 * stride);
  const double first = squared_length(x, stride), second = squared_length(y, stride);
  const double larger = larger_eigenvalue(first, second, inner_product(x, y, stride));
  if (beyond_rounding(std::min(first, second), 2) == 0) return {0, beyond_rounding(larger, 2)};
  const VectorView rest = remove_along(x, y, first, stride, memory + 2 * stride);
  return {beyond_rounding(first * squared_length(rest, stride) / larger, 2), larger};
}

// The squared singular values of a 2 x 2 matrix, the larger first.
std::array<double, 2> squared_cosines(const std::array<std::array<Complex, 2>, 2>& p) {
  const auto times = [](Complex x, Complex y) {  // std::complex would check for NaN
    return Complex(x.real() * y.real() - x.imag() * y.imag(),
                   x.real() * y.imag() + x.imag() * y.real());
  };
  const double first = squared_size(p[0][0]) + squared_size(p[0][1]);
  const double second = squared_size(p[1][0]) + squared_size(p[1][1]);
  const Complex between = times(p[0][0], std::conj(p[1][0])) + times(p[0][1], std::conj(p[1][1]));
  const double larger = larger_eigenvalue(first, second, between);
  const double determinant = squared_size(times(p[0][0], p[1][1]) - times(p[0][1], p[1][0]));
  return {larger, larger > 0 ? determinant / larger : 0};
}

}  // namespace

double close_chordal_distance(const Eigenspace& a, const Eigenspace& b) {
  if (a.multiplicity() < b.multiplicity()) return close_chordal_distance(b, a);
  const double wide = a.multiplicity(), narrow = b.multiplicity();
  const double right = summed_sines_squared(a, b, kRight), left = summed_sines_squared(a, b, kLeft);
  // wide^2 - (narrow - right) (narrow - left), without the cancellation.
  return std::sqrt((wide - narrow) * (wide + narrow) + narrow * (right + left) - right * left);
}

double plane_distance(const Metric& metric, const Eigenspace& a, const Eigenspace& b,
                      const PlaneProducts& products) {
  const auto rights = squared_cosines(products[kRight]), lefts = squared_cosines(products[kLeft]);
  constexpr int kAngles = 4, kRoom = round_up(kAngles);
  double cosines[kRoom] = {}, sines[kRoom], shares[kRoom];
  for (int k = 0; k < kAngles; ++k) cosines[k] = rights[k / 2] * lefts[k % 2];
  for (int k = 0; k < kRoom; ++k) sines[k] = 1 - cosines[k];
  if (sines[0] < kSmallSineSquared) {
    const auto right = squared_sines(a, b, kRight), left = squared_sines(a, b, kLeft);
    for (int k = 0; k < kAngles; ++k) {
      if (sines[k] >= kSmallSineSquared) continue;
      sines[k] = joint_sine_squared(right[k / 2], left[k % 2]);
      cosines[k] = 1 - sines[k];
    }
  }
  with_grassmann(metric, [&](auto formula) {
    for (int k = 0; k < kAngles; k += kLanes) {
      store(shares + k, formula(load(sines + k), load(cosines + k)));
    }
  });
  double squared = 0;
  for (int k = 0; k < kAngles; ++k) squared += shares[k] * shares[k];
  return std::sqrt(squared);
}

double distance_by_svd(const Metric& metric, const Eigenspace& a, const Eigenspace& b) {
  return subspace_distance(metric, principal_angles(a.source, a.atom(), b.source, b.atom()));
}

}  // namespace sgot
