// Operators of one shape, laid out one to a lane.
#pragma once

#include <vector>

#include "spectrum/operator.hpp"
#include "support/simd.hpp"

namespace sgot {

// What a strip holds for each slot. Shares are masses divided by their total. The last two are
// those of the atom that the slot stores and of its conjugate: zero where there is none.
enum Field { kRealPart, kImaginaryPart, kSlotShare, kAtomShare, kTwinShare, kFields };

// A value and, in single precision, what its rounding left. Close values then still have an
// accurate difference.
template <class Real>
struct Split {
  LanesOf<Real> high, low;

  LanesOf<Real> operator-(const Split& other) const {
    return kIsSingle<Real> ? (high - other.high) + (low - other.low) : high - other.high;
  }
  LanesOf<Real> operator+(const Split& other) const {
    return kIsSingle<Real> ? (high + other.high) + (low + other.low) : high + other.high;
  }
};

// One field of one slot, across the lanes.
template <class Real>
struct FieldView {
  const Real* values;
  std::ptrdiff_t low_offset;
  int lane_mask;

  const Real* at(int lane) const { return values + (lane & lane_mask); }
  Split<Real> split(int lane) const { return {load(at(lane)), load(at(lane) + low_offset)}; }
};

template <class Real>
class Strip {
 public:
  // The shares of atoms are written only `with_atoms`.
  void pack(Operators operators, bool with_atoms);
  // The same operator in every lane, as the row of a tile.
  void repeat(const Operator& source, bool with_atoms);

  Operators operators() const { return operators_; }
  const Operator& operator[](int lane) const { return *operators_[lane & lane_mask_]; }
  const Shape& shape() const { return shape_; }
  int size() const { return static_cast<int>(operators_.size()); }
  int lanes() const { return lanes_; }
  double radius() const { return radius_; }

  FieldView<Real> field(Field field, int slot) const {
    return {values_.data() + (kFields * slot + field) * lanes_, low_offset_, lane_mask_};
  }
  // Whether, in any lane, an atom begins at the slot; and whether a conjugate atom does.
  bool has_atom(int slot, bool conjugated) const { return atoms_[slot] & (1 << conjugated); }

 private:
  void reserve();
  template <class Write>
  void read(const Operator& source, bool with_atoms, Write write);

  std::vector<const Operator*> operators_;
  Shape shape_;
  int lanes_ = 0, lane_mask_ = 0;
  std::ptrdiff_t low_offset_ = 0;
  ScratchOf<Real> values_;
  std::vector<unsigned char> atoms_;
  double radius_ = 0;
};

}  // namespace sgot
