// Inner products and small angles between two unit vectors.
#pragma once

#include "spectrum/operator.hpp"
#include "support/simd.hpp"

namespace sgot {

// Rounding alone turns a vector this far when it is rescaled, so a smaller sine counts as zero.
inline constexpr double kRoundingSine = 2 * kEpsilon;
// Below this, 1 - cos^2 would put more than a few epsilons of error into the angle.
inline constexpr double kSmallSineSquared = 1.0 / 16;

// 1 - cos^2 cos'^2 for the right and the left angle, without the cancellation.
inline double joint_sine_squared(double right, double left) { return right + left * (1 - right); }

// Without -ffast-math, std::norm takes a square root and squares it.
inline double squared_size(Complex z) { return z.real() * z.real() + z.imag() * z.imag(); }

struct ComplexLanes {
  Lanes re{0.0}, im{0.0};

  static ComplexLanes at(VectorView v, int k) {
    return {load(v.re + k), v.im ? v.sign * load(v.im + k) : Lanes(0.0)};
  }
  void add_product(const ComplexLanes& conjugated, const ComplexLanes& other) {
    re += conjugated.re * other.re + conjugated.im * other.im;
    im += conjugated.re * other.im - conjugated.im * other.re;
  }
  // This, less `factor` times `other`.
  ComplexLanes less(Complex factor, const ComplexLanes& other) const {
    return {re - factor.real() * other.re + factor.imag() * other.im,
            im - factor.real() * other.im - factor.imag() * other.re};
  }
  Lanes squared() const { return re * re + im * im; }
  Complex sum() const { return {xsimd::reduce_add(re), xsimd::reduce_add(im)}; }
};

// a^H b
inline Complex inner_product(VectorView a, VectorView b, int stride) {
  ComplexLanes total;
  for (int k = 0; k < stride; k += kLanes) {
    total.add_product(ComplexLanes::at(a, k), ComplexLanes::at(b, k));
  }
  return total.sum();
}

// The squared sine of the angle between a and b, given product = a^H b. It comes from the residual
// of b, which keeps the digits that 1 - |product|^2 loses.
inline double small_sine_squared(VectorView a, VectorView b, Complex product, int stride) {
  Lanes length(0.0);
  ComplexLanes along;  // what the rounding of `product` left of a in the residual
  for (int k = 0; k < stride; k += kLanes) {
    const ComplexLanes x = ComplexLanes::at(a, k),
                       residual = ComplexLanes::at(b, k).less(product, x);
    length += residual.re * residual.re + residual.im * residual.im;
    along.add_product(x, residual);
  }
  const double result = xsimd::reduce_add(length) - squared_size(along.sum());
  return result > kRoundingSine * kRoundingSine ? result : 0;
}

}  // namespace sgot
