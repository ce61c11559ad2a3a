// The ground costs between the operators in the lanes of two strips. The first, of rows, mostly
// repeats one operator.
#pragma once

#include "geometry/metric.hpp"
#include "geometry/precision.hpp"
#include "geometry/products.hpp"
#include "geometry/strip.hpp"
#include "support/routes.hpp"

namespace sgot {

// How the transport problem of a pair is posed.
enum class Pairing {
  kFolded,  // both measures are their own conjugates: orbits meet at the lesser of two costs
  kDirect,  // no slot stands for two atoms
  kAtoms,   // anything else: the atoms are looked up one by one
};

Pairing pairing_of(const Shape& a, const Shape& b);

// Calls visit(slot, conjugated, mass) for each of an operator's sites, which are the rows or
// columns of its transport problems: the atoms under Pairing::kAtoms, else the slots at which atoms
// begin.
template <class Visit>
void for_each_site(const Operator& source, Pairing pairing, Visit visit) {
  if (pairing == Pairing::kAtoms) {
    for (const Atom& atom : source.atoms) visit(atom.slot, atom.conjugated, atom.mass);
    return;
  }
  for (int slot = 0; slot < source.shape.slots(); slot += source.slots[slot].multiplicity) {
    visit(slot, false, source.slots[slot].mass);
  }
}

// Values are kept in planes of [row slot][strip slot][lane]. A slot meets another either directly
// or crossed, that is with the other's conjugate. An eigenspace has its costs at its first slot.
template <class Real>
class GroundCosts {
  using V = LanesOf<Real>;

 public:
  GroundCosts(const Metric& metric, Precision precision, RouteCounts& routes)
      : metric_(metric), is_screen_(precision == Precision::kScreen), routes_(routes) {}

  // Finds the eigenvalue gaps and subspace distances for the lanes from `first_lane` on. Without
  // `products` (right, then left) the subspace distances are taken as zero.
  void measure(const Strip<Real>& rows, const Strip<Real>& strip,
               const ProductBlock<Real>* products, Pairing pairing, int first_lane);

  // Combines the two into costs.
  void blend(Blend blend);

  // The costs between slots. Only Pairing::kAtoms has crossed ones, which follow the direct.
  std::span<const Real> planes() const {
    return {costs_.data(), (pairing_ == Pairing::kAtoms ? 2 : 1) * plane_size_};
  }
  // Where the lanes of row slot i and strip slot j begin in the planes.
  std::size_t index(int i, int j, bool crossed = false) const {
    return crossed * plane_size_ +
           (std::size_t{1} * i * strip_->shape().slots() + j) * strip_->lanes();
  }

  // One pair's matrix of costs between sites.
  void gather(int lane, double* out, std::ptrdiff_t row_step) const;

 private:
  bool is_screen() const { return kIsSingle<Real> && is_screen_; }
  // Whether the crossed costs of a row slot with a strip slot are needed.
  bool is_crossed(bool complex_row, bool complex_column) const {
    return pairing_ == Pairing::kAtoms ||
           (pairing_ == Pairing::kFolded && complex_row && complex_column);
  }

  template <class Formula, bool ComplexRow, bool ComplexColumn, bool Crossed>
  void measure_slots(Formula formula, int i, int j_begin, int j_end);
  V refine_small_angles(V sin2, int i, int j, int lane, bool crossed) const;
  // Calls visit(lane) for the lanes of a vector that are in the mask, and are needed.
  template <class Visit>
  void for_each_lane(int first, std::uint64_t mask, Visit visit) const;
  void measure_subspaces();
  // Each writes the distances between the eigenspaces at slots i and j, for the vector at `first`.
  void measure_chordal(int i, int j, bool crossed, int first);
  void measure_planes(int i, int j, bool crossed, int first);

  const Metric& metric_;
  const bool is_screen_;
  RouteCounts& routes_;
  const Strip<Real>*rows_ = nullptr, *strip_ = nullptr;
  const ProductBlock<Real>* products_ = nullptr;
  Pairing pairing_ = Pairing::kAtoms;
  int first_lane_ = 0;
  double product_error_ = 0;  // that the screen allows for
  std::size_t plane_size_ = 0;
  ScratchOf<Real> gaps_, distances_, costs_;  // each a direct plane, then a crossed one
  mutable std::vector<std::size_t> offsets_;
};

}  // namespace sgot
