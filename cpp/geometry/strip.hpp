// Operators of one shape, laid out one to a lane.
#pragma once

#include <vector>

#include "geometry/products.hpp"

namespace sgot {

class Strip {
 public:
  // The vectors are skipped where no cost depends on them.
  void pack(Operators operators, bool with_vectors);

  const Operator& operator[](int lane) const { return *operators_[lane]; }
  const Shape& shape() const { return operators_[0]->shape; }
  int size() const { return static_cast<int>(operators_.size()); }
  int lanes() const { return round_up(size()); }
  double radius() const { return radius_; }
  const Panels& panels(Side side) const { return panels_[side]; }

  // One value per lane for each slot. Shares are masses divided by their total.
  const double* real_parts(int slot) const { return slots_.data() + kPlanes * slot * lanes(); }
  const double* imaginary_parts(int slot) const { return real_parts(slot) + lanes(); }
  const double* shares(int slot) const { return real_parts(slot) + 2 * lanes(); }
  // The share of the atom that the slot stores, or of its conjugate: zero where there is none.
  const double* atom_shares(int slot, bool conjugated) const {
    return real_parts(slot) + (3 + conjugated) * lanes();
  }
  // Whether the slot stands for a conjugate atom in any lane.
  bool has_twin(int slot) const { return has_twin_[slot]; }

 private:
  static constexpr int kPlanes = 5;

  Operators operators_;
  Panels panels_[2];
  Scratch slots_;
  std::vector<char> has_twin_;
  double radius_ = 0;
};

}  // namespace sgot
