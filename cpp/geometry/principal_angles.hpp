// Principal angles between two atoms of any multiplicities.
#pragma once

#include <vector>

#include "spectrum/operator.hpp"

namespace sgot {

// Both are kept because each has the digits that the other lacks at one end of the range.
struct Angle {
  double sine_squared, cosine_squared;
};

// The angles between two atoms' eigenspaces on one side, smallest first.
std::vector<Angle> side_angles(const Operator& a, const Atom& in_a, const Operator& b,
                               const Atom& in_b, Side side);

// An atom's subspace is the tensor product of its right and left eigenspaces, so there are
// max(m, m')^2 angles; those that unequal multiplicities leave over are right angles.
std::vector<Angle> principal_angles(const Operator& a, const Atom& in_a, const Operator& b,
                                    const Atom& in_b);

// The same from the two sides' angles: right by left, row by row, and then the right angles.
std::vector<Angle> tensor_angles(const std::vector<Angle>& rights, const std::vector<Angle>& lefts,
                                 int larger_multiplicity);

}  // namespace sgot
