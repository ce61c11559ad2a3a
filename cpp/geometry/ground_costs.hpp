// The ground costs between one operator and every operator of a strip.
#pragma once

#include "geometry/metric.hpp"
#include "geometry/products.hpp"
#include "geometry/strip.hpp"

namespace sgot {

// How the transport problem of a pair is posed.
enum class Pairing {
  kFolded,  // both measures are their own conjugates: orbits meet at the lesser of two costs
  kDirect,  // every slot is one atom
  kAtoms,   // anything else: the atoms are looked up one by one
};

Pairing pairing_of(const Shape& a, const Shape& b);

// Values are kept in planes of [row slot][strip slot][lane]. A slot meets another either directly
// or crossed, that is with the other's conjugate.
class GroundCosts {
 public:
  explicit GroundCosts(const Metric& metric) : metric_(metric) {}

  // Finds the eigenvalue gaps and subspace distances for the lanes from `first_lane` on. Without
  // `products` (right, then left) the subspace distances are taken as zero.
  void measure(const Operator& row, const Strip& strip, const ProductBlock* products,
               Pairing pairing, int first_lane);

  // Combines the two into costs.
  void blend(Blend blend);

  // The costs between slots. Only Pairing::kAtoms has crossed ones, which follow the direct.
  std::span<const double> planes() const {
    return {costs_.data(), (pairing_ == Pairing::kAtoms ? 2 : 1) * plane_size_};
  }
  // Where the lanes of row slot i and strip slot j begin in the planes.
  std::size_t index(int i, int j, bool crossed = false) const {
    return crossed * plane_size_ +
           (std::size_t{1} * i * strip_->shape().slots() + j) * strip_->lanes();
  }

  // One pair's matrix of costs: between atoms for Pairing::kAtoms, else between slots.
  void gather(int lane, double* out, std::ptrdiff_t row_step) const;

 private:
  template <class Formula, bool ComplexRow, bool ComplexColumn, bool Crossed>
  void measure_slots(Formula formula, int i, int j_begin, int j_end);
  Lanes refine_small_angles(Lanes sin2, int i, int j, int lane, bool crossed) const;
  double subspace_cost(const Atom& in_row, const Operator& other, const Atom& in_other) const;

  const Metric& metric_;
  const Operator* row_ = nullptr;
  const Strip* strip_ = nullptr;
  const ProductBlock* products_ = nullptr;
  Pairing pairing_ = Pairing::kAtoms;
  int first_lane_ = 0;
  Blend blend_{};
  std::size_t plane_size_ = 0;
  Scratch gaps_, distances_, costs_;  // each a direct plane, then a crossed one
  mutable std::vector<std::size_t> offsets_;
};

}  // namespace sgot
