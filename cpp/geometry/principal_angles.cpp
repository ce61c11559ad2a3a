#include "geometry/principal_angles.hpp"

#include <Eigen/SVD>
#include <algorithm>

#include "geometry/vectors.hpp"

namespace sgot {
namespace {

using Eigen::MatrixXcd;

MatrixXcd basis_of(const Operator& source, const Atom& atom, Side side) {
  MatrixXcd basis(source.dim, atom.multiplicity);
  for (int j = 0; j < atom.multiplicity; ++j) {
    const VectorView vector = source.vector(side, atom, j);
    for (int k = 0; k < source.dim; ++k) basis(k, j) = vector[k];
  }
  return basis;
}

// Largest first, for a matrix with at least as many rows as columns.
Eigen::VectorXd singular_values(const MatrixXcd& matrix) {
  if (matrix.cols() == 1) return Eigen::VectorXd::Constant(1, matrix.norm());
  return Eigen::JacobiSVD<MatrixXcd, Eigen::HouseholderQRPreconditioner>(matrix).singularValues();
}

// The angles between two eigenspaces on one side, smallest first.
std::vector<Angle> side_angles(const Operator& a, const Atom& wide, const Operator& b,
                               const Atom& narrow, Side side) {
  MatrixXcd products(wide.multiplicity, narrow.multiplicity);
  for (int j = 0; j < narrow.multiplicity; ++j) {
    for (int i = 0; i < wide.multiplicity; ++i) {
      products(i, j) = inner_product(a.vector(side, wide, i), b.vector(side, narrow, j), a.stride);
    }
  }
  std::vector<Angle> angles;
  for (const double cosine : singular_values(products)) {
    angles.push_back({1 - cosine * cosine, cosine * cosine});
  }
  if (angles[0].sine_squared >= kSmallSineSquared) return angles;

  // The second projection removes what the rounding of the first left behind.
  const MatrixXcd span = basis_of(a, wide, side);
  MatrixXcd residual = basis_of(b, narrow, side) - span.lazyProduct(products);
  residual -= span.lazyProduct(span.adjoint().lazyProduct(residual).eval());
  const Eigen::VectorXd sines = singular_values(residual).reverse();
  for (int k = 0; k < sines.size() && angles[k].sine_squared < kSmallSineSquared; ++k) {
    const double squared = sines[k] > kRoundingSine * wide.multiplicity ? sines[k] * sines[k] : 0;
    angles[k] = {squared, 1 - squared};
  }
  return angles;
}

}  // namespace

std::vector<Angle> principal_angles(const Operator& a, const Atom& in_a, const Operator& b,
                                    const Atom& in_b) {
  if (in_a.multiplicity < in_b.multiplicity) return principal_angles(b, in_b, a, in_a);
  std::vector<Angle> angles(std::size_t{1} * in_a.multiplicity * in_a.multiplicity, Angle{1, 0});
  const std::vector<Angle> lefts = side_angles(a, in_a, b, in_b, kLeft);
  auto next = angles.begin();
  for (const Angle& right : side_angles(a, in_a, b, in_b, kRight)) {
    for (const Angle& left : lefts) {
      *next++ = {joint_sine_squared(right.sine_squared, left.sine_squared),
                 right.cosine_squared * left.cosine_squared};
    }
  }
  return angles;
}

}  // namespace sgot
