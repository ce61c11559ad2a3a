// Distances between the eigenspaces of repeated eigenvalues.
#pragma once

#include <array>

#include "geometry/metric.hpp"
#include "geometry/vectors.hpp"

namespace sgot {

// The atom that begins at a slot, or its conjugate.
struct Eigenspace {
  const Operator& source;
  int slot;
  bool conjugated;

  int multiplicity() const { return source.slots[slot].multiplicity; }
  Atom atom() const { return {slot, multiplicity(), conjugated, 0, 0}; }
  VectorView vector(Side side, int member) const { return source.vector(side, atom(), member); }
};

// It comes from residuals, which keep the digits that the cosines lose.
double close_chordal_distance(const Eigenspace& a, const Eigenspace& b);

// The inner products of two bases of one or two vectors, as [a's][b's], padded with zeros.
using PlaneProducts = std::array<std::array<ComplexLanes, 2>, 2>;

// Their squared singular values in closed form, the larger first.
std::array<Lanes, 2> plane_cosines_squared(const PlaneProducts& products);

// From residuals, between a plane and a plane or a line, the smaller first. A line has a right
// angle to spare.
std::array<double, 2> plane_sines_squared(const Eigenspace& a, const Eigenspace& b, Side side);

// For any metric and multiplicities.
double distance_by_svd(const Metric& metric, const Eigenspace& a, const Eigenspace& b);

}  // namespace sgot
