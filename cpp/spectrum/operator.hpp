// The packed, immutable form of one spectrum.
#pragma once

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

namespace sgot {

using Complex = std::complex<double>;

// Leaves room to subtract eigenvalues and add up costs without overflow.
inline constexpr double kLargestEigenvalue = 1e300;

enum Side { kRight = 0, kLeft = 1 };

// A unit vector re + i sign im, zero-padded to whole lanes. `im` is null for a real vector.
struct VectorView {
  const double* re;
  const double* im;
  double sign = 1;

  VectorView conjugated_if(bool flip) const { return {re, im, flip ? -sign : sign}; }
  Complex operator[](int k) const { return {re[k], im ? sign * im[k] : 0}; }
};

// A stored right and left vector with their eigenvalue. A conjugate pair shares one slot.
struct Slot {
  Complex eigenvalue;
  double mass;
  int multiplicity;  // of the atom that begins here; its further slots have 0, and no mass
};

// An eigenvalue with its eigenspace, which `multiplicity` orthonormal slots span from `slot` on.
struct Atom {
  int slot;
  int multiplicity;
  bool conjugated;  // the atom is the complex conjugate of what its slot stores
  double mass;
  int owner;  // the atom that modes name: itself, or the first half of its negative multiplier
};

// One column of the input: the `member`th basis vector of an atom.
struct Mode {
  int atom;
  int member;
  double weight;
};

// Operators of one shape can share a vector register, one to a lane.
struct Shape {
  int real_slots = 0;  // these come first, one column each; complex slots take two
  int complex_slots = 0;
  bool has_twins = false;      // some slot stands for two conjugate atoms
  bool closed = false;         // the measure is its own conjugate, so slots are its orbits
  bool has_subspaces = false;  // some atom is a repeated eigenvalue
  bool unit_masses = false;    // real slots have mass 1, complex ones complex_slot_mass()
  std::uint32_t pattern =
      0;  // with subspaces, a bit for each of the first slots that begins an atom

  int slots() const { return real_slots + complex_slots; }
  int columns() const { return real_slots + 2 * complex_slots; }
  int column_of(int slot) const { return slot < real_slots ? slot : 2 * slot - real_slots; }
  int complex_slot_mass() const { return closed ? 2 : 1; }
  int unit_mass(int slot) const { return slot < real_slots ? 1 : complex_slot_mass(); }
  int total_units() const { return real_slots + complex_slot_mass() * complex_slots; }
  // A number for sorting. A rank is at most 5,000, so the counts fit in 14 bits each.
  std::uint64_t key() const {
    const int flags = has_twins << 3 | closed << 2 | has_subspaces << 1 | int{unit_masses};
    return static_cast<std::uint64_t>(real_slots << 18 | complex_slots << 4 | flags) << 32 |
           pattern;
  }
};

struct Operator {
  Shape shape;
  int dim = 0;
  int stride = 0;  // dim, rounded up to whole lanes
  double dt = 0;   // NaN where unknown
  // Masses are not divided by their total: whole numbers keep transport free of rounding.
  double total_mass = 0;
  double radius = 0;  // bounds the real and imaginary parts of the eigenvalues
  std::span<Slot> slots;
  std::span<Atom> atoms;
  std::span<Mode> modes;
  double* columns = nullptr;            // [side][column][stride]
  std::unique_ptr<std::byte[]> memory;  // one allocation holds all four, with the modes last
  std::vector<double> findings;         // what a fit knows beside the spectrum; often empty

  std::size_t bytes() const {
    return reinterpret_cast<const std::byte*>(modes.data() + modes.size()) - memory.get();
  }
  const double* column(Side side, int index) const {
    return &columns[static_cast<std::size_t>(side * shape.columns() + index) * stride];
  }
  VectorView vector(Side side, int slot) const {
    const double* re = column(side, shape.column_of(slot));
    return {re, slot < shape.real_slots ? nullptr : re + stride};
  }
  VectorView vector(Side side, const Atom& atom, int member) const {
    return vector(side, atom.slot + member).conjugated_if(atom.conjugated);
  }
  const Atom& checked_atom(std::size_t index) const {
    if (index >= atoms.size()) throw std::out_of_range("no such atom");
    return atoms[index];
  }
  Complex eigenvalue(const Atom& atom) const {
    return atom.conjugated ? std::conj(slots[atom.slot].eigenvalue) : slots[atom.slot].eigenvalue;
  }
};

inline constexpr int kPatternSlots = 32;

// Whether two operators can lie in the lanes of one vector.
inline bool are_alike(const Operator& a, const Operator& b) {
  return a.shape.key() == b.shape.key() &&
         (!a.shape.has_subspaces || a.shape.slots() <= kPatternSlots ||
          std::ranges::equal(a.slots, b.slots, {}, &Slot::multiplicity, &Slot::multiplicity));
}

using Operators = std::span<const Operator* const>;

// Operators are shared, so slicing and joining collections copies no vectors.
struct Collection {
  std::vector<std::shared_ptr<const Operator>> items;

  const Operator& operator[](std::size_t index) const { return *items[index]; }
  std::ptrdiff_t size() const { return std::ssize(items); }
};

}  // namespace sgot
