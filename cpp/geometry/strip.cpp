#include "geometry/strip.hpp"

#include <algorithm>

namespace sgot {

template <class Real>
void Strip<Real>::reserve() {
  shape_ = operators_[0]->shape;
  lanes_ = round_up(size(), kLanesOf<Real>);
  const std::ptrdiff_t count = std::ptrdiff_t{kFields} * shape_.slots() * lanes_;
  low_offset_ = kIsSingle<Real> ? count : 0;
  values_.reserve(count + low_offset_);
  atoms_.assign(shape_.slots(), 0);
  radius_ = 0;
}

// Calls write(offset, value) for the first lane of every field.
template <class Real>
template <class Write>
void Strip<Real>::read(const Operator& source, bool with_atoms, Write write) {
  const auto put = [&, lanes = lanes_, low = low_offset_](int slot, int field, double value) {
    const std::ptrdiff_t offset = (kFields * slot + field) * lanes;
    const Real high = static_cast<Real>(value);
    write(offset, high);
    if constexpr (kIsSingle<Real>) write(offset + low, static_cast<Real>(value - high));
  };
  radius_ = std::max(radius_, source.radius);
  const double per_mass = 1 / source.total_mass;
  for (int j = 0; j < shape_.slots(); ++j) {
    const Slot& slot = source.slots[j];
    put(j, kRealPart, slot.eigenvalue.real());
    put(j, kImaginaryPart, slot.eigenvalue.imag());
    put(j, kSlotShare, slot.mass * per_mass);
    atoms_[j] |= slot.multiplicity > 0;
  }
  if (!with_atoms) return;
  for (int j = 0; j < shape_.slots(); ++j) put(j, kAtomShare, 0), put(j, kTwinShare, 0);
  for (const Atom& atom : source.atoms) {
    put(atom.slot, kAtomShare + atom.conjugated, atom.mass * per_mass);
    atoms_[atom.slot] |= 1 << atom.conjugated;
  }
}

template <class Real>
void Strip<Real>::pack(Operators operators, bool with_atoms) {
  operators_.assign(operators.begin(), operators.end());
  lane_mask_ = ~0;
  reserve();
  // The last operator also fills the lanes past it.
  Real* values = values_.data();
  const int last_vector = lanes_ - kLanesOf<Real>;
  if (size() < lanes_) {
    read(*operators.back(), with_atoms,
         [=](std::ptrdiff_t at, Real value) { store(values + at + last_vector, value); });
  }
  for (int lane = 0; lane < size() - (size() < lanes_); ++lane) {
    read(*operators[lane], with_atoms,
         [=](std::ptrdiff_t at, Real value) { values[at + lane] = value; });
  }
}

template <class Real>
void Strip<Real>::repeat(const Operator& source, bool with_atoms) {
  const Operator* only = &source;
  pack({&only, 1}, with_atoms);
  lane_mask_ = 0;
}

template class Strip<float>;
template class Strip<double>;

}  // namespace sgot
