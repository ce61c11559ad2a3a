#include "geometry/principal_angles.hpp"

#include <algorithm>

#include "geometry/vectors.hpp"
#include "spectrum/bases.hpp"
#include "support/linear_algebra.hpp"

namespace sgot {

using Eigen::MatrixXcd;

std::vector<Angle> side_angles(const Operator& a, const Atom& wide, const Operator& b,
                               const Atom& narrow, Side side) {
  if (wide.multiplicity < narrow.multiplicity) return side_angles(b, narrow, a, wide, side);
  if (narrow.multiplicity == 1) {
    const VectorView y = b.vector(side, narrow, 0);
    Complex product;
    double cos2 = 0;
    for (int member = 0; member < wide.multiplicity; ++member) {
      product = inner_product(a.vector(side, wide, member), y, a.stride);
      cos2 += squared_size(product);
    }
    if (1 - cos2 >= kSmallSineSquared) return {{1 - cos2, cos2}};
    if (wide.multiplicity == 1) {
      const double sin2 = small_sine_squared(a.vector(side, wide, 0), y, product, a.stride);
      return {{sin2, 1 - sin2}};
    }
  }
  const MatrixXcd span = basis_of(a, wide, side), other = basis_of(b, narrow, side);
  const MatrixXcd products = span.adjoint() * other;
  std::vector<Angle> angles;
  const Svd<Complex> cosines(products, false);
  for (const double cosine : cosines.values) {
    angles.push_back({1 - cosine * cosine, cosine * cosine});
  }
  if (angles[0].sine_squared >= kSmallSineSquared) return angles;

  // The second projection removes what the rounding of the first left behind.
  MatrixXcd residual = other - span * products;
  residual -= span * (span.adjoint() * residual).eval();
  const Eigen::VectorXd sines = Svd<Complex>(residual, false).values.reverse();
  for (int k = 0; k < sines.size() && angles[k].sine_squared < kSmallSineSquared; ++k) {
    const double squared = sines[k] > kRoundingSine * wide.multiplicity ? sines[k] * sines[k] : 0;
    angles[k] = {squared, 1 - squared};
  }
  return angles;
}

std::vector<Angle> tensor_angles(const std::vector<Angle>& rights, const std::vector<Angle>& lefts,
                                 int larger_multiplicity) {
  std::vector<Angle> angles(std::size_t{1} * larger_multiplicity * larger_multiplicity, {1, 0});
  auto next = angles.begin();
  for (const Angle& right : rights) {
    for (const Angle& left : lefts) {
      *next++ = {joint_sine_squared(right.sine_squared, left.sine_squared),
                 right.cosine_squared * left.cosine_squared};
    }
  }
  return angles;
}

std::vector<Angle> principal_angles(const Operator& a, const Atom& in_a, const Operator& b,
                                    const Atom& in_b) {
  return tensor_angles(side_angles(a, in_a, b, in_b, kRight), side_angles(a, in_a, b, in_b, kLeft),
                       std::max(in_a.multiplicity, in_b.multiplicity));
}

}  // namespace sgot
