#include "geometry/strip.hpp"

#include <algorithm>

namespace sgot {

void Strip::pack(Operators operators, bool with_vectors) {
  operators_ = operators;
  for (const Operator* item : operators) prefetch(item->memory.get(), item->bytes());
  if (with_vectors) {
    panels_[kRight].pack(operators, kRight);
    panels_[kLeft].pack(operators, kLeft);
  }
  const int width = lanes();
  double* values = slots_.reserve(std::size_t{kPlanes} * shape().slots() * width);
  has_twin_.assign(shape().slots(), false);
  radius_ = 0;
  for (int lane = 0; lane < width; ++lane) {
    const Operator& source = *operators[std::min(lane, size() - 1)];
    radius_ = std::max(radius_, source.radius);
    const double per_mass = 1 / source.total_mass;
    double* out = values + lane;
    for (const Slot& slot : source.slots) {
      out[0] = slot.eigenvalue.real();
      out[width] = slot.eigenvalue.imag();
      out[2 * width] = slot.mass * per_mass;
      out[4 * width] = 0;
      out += kPlanes * width;
    }
    for (const Atom& atom : source.atoms) {
      values[(kPlanes * atom.slot + 3 + atom.conjugated) * width + lane] = atom.mass * per_mass;
      has_twin_[atom.slot] |= atom.conjugated;
    }
  }
}

}  // namespace sgot
