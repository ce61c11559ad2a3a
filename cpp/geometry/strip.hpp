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
  const double* real_parts(int slot) const { return slots_.data() + 3 * slot * lanes(); }
  const double* imaginary_parts(int slot) const { return real_parts(slot) + lanes(); }
  const double* shares(int slot) const { return real_parts(slot) + 2 * lanes(); }

 private:
  Operators operators_;
  Panels panels_[2];
  Scratch slots_;
  double radius_ = 0;
};

}  // namespace sgot
