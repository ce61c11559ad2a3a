// Distances between the eigenspaces of repeated eigenvalues, where no SVD is needed.
#pragma once

#include <array>

#include "geometry/metric.hpp"
#include "spectrum/operator.hpp"
#include "support/routes.hpp"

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

// The inner products of two bases of one or two vectors, as [side][a's][b's], padded with zeros.
using PlaneProducts = std::array<std::array<std::array<Complex, 2>, 2>, 2>;

// In closed form.
double plane_distance(const Metric& metric, const Eigenspace& a, const Eigenspace& b,
                      const PlaneProducts& products);

double distance_by_svd(const Metric& metric, const Eigenspace& a, const Eigenspace& b);

// For any metric, given product(side, a's member, b's member).
template <class Product>
double distance_by_angles(const Metric& metric, const Eigenspace& a, const Eigenspace& b,
                          Product product, RouteCounts& routes) {
  if (a.multiplicity() <= 2 && b.multiplicity() <= 2) {
    PlaneProducts products{};
    for (const Side side : {kRight, kLeft}) {
      for (int m = 0; m < a.multiplicity(); ++m) {
        for (int n = 0; n < b.multiplicity(); ++n) products[side][m][n] = product(side, m, n);
      }
    }
    return plane_distance(metric, a, b, products);
  }
  routes.add(kSvdRoute);
  return distance_by_svd(metric, a, b);
}

}  // namespace sgot
