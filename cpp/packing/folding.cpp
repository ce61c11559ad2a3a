#include "packing/folding.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "geometry/vectors.hpp"

namespace sgot {
namespace {

// Left vectors usually come from inverting the right ones, which amplifies rounding.
constexpr double kVectorTolerance = 1e-12;
constexpr double kValueTolerance = 1e-14;

bool nearly_equal(Complex a, Complex b) {
  return std::abs(a.real() - b.real()) + std::abs(a.imag() - b.imag()) <=
         kValueTolerance * (std::abs(a.real()) + std::abs(a.imag()));
}

// Eigensolvers give conjugates that need no change of phase, for which this is the quicker test.
bool nearly_equal(VectorView a, VectorView b, int stride) {
  Lanes squared(0.0);
  for (int k = 0; k < stride; k += kLanes) {
    const ComplexLanes x = ComplexLanes::at(a, k), y = ComplexLanes::at(b, k);
    squared += (x.re - y.re) * (x.re - y.re) + (x.im - y.im) * (x.im - y.im);
  }
  return xsimd::all(squared <= kVectorTolerance * kVectorTolerance / kLanes);
}

// Whether two columns are conjugates of each other up to phase, on both sides.
bool are_conjugate(const Draft& draft, int first, int second) {
  return std::ranges::all_of(std::array{kRight, kLeft}, [&](Side side) {
    const VectorView a = draft.vector(side, first).conjugated_if(true);
    const VectorView b = draft.vector(side, second);
    if (nearly_equal(a, b, draft.stride())) return true;
    const Complex product = inner_product(a, b, draft.stride());
    return std::abs(product.real()) + std::abs(product.imag()) > 0.99 &&
           small_sine_squared(a, b, product, draft.stride()) <= kVectorTolerance * kVectorTolerance;
  });
}

// Turns a vector that is real up to its phase onto the real axis.
void write_real(VectorView v, int stride, double* out) {
  const VectorView mirrored = v.conjugated_if(true);
  const Complex phase = nearly_equal(mirrored, v, stride)
                            ? 1
                            : std::polar(1.0, std::arg(inner_product(mirrored, v, stride)) / 2);
  for (int k = 0; k < stride; k += kLanes) {
    store(out + k, phase.real() * load(v.re + k) + phase.imag() * load(v.im + k));
  }
}

struct Role {
  bool real = false;
  int twin = -1;  // the group whose conjugate this one is; only the upper half-plane is stored
  bool has_twin = false;
};

std::vector<Role> assign_roles(const Draft& draft) {
  const auto groups = draft.groups();
  std::vector<Role> roles(groups.size());
  const auto is_free = [&](int g) { return !roles[g].has_twin && roles[g].twin < 0; };
  const auto mirror = [&](int g, int h) {
    return std::ranges::equal(groups[g].columns, groups[h].columns,
                              [&](int a, int b) { return are_conjugate(draft, a, b); });
  };
  for (int g = 0; g < std::ssize(groups); ++g) {
    if (!is_free(g) || groups[g].eigenvalue.imag() <= 0 || groups[g].at_nyquist) continue;
    for (int h = 0; h < std::ssize(groups) && !roles[g].has_twin; ++h) {
      if (groups[h].eigenvalue.imag() < 0 &&
          nearly_equal(groups[g].eigenvalue, std::conj(groups[h].eigenvalue)) && is_free(h) &&
          mirror(g, h)) {
        roles[g].has_twin = true;
        roles[h].twin = g;
      }
    }
  }
  for (int g = 0; g < std::ssize(groups); ++g) {
    roles[g].real = is_free(g) && mirror(g, g);
  }
  return roles;
}

template <class T>
std::span<T> carve(std::byte*& next, std::size_t count) {
  T* first = reinterpret_cast<T*>(std::exchange(next, next + count * sizeof(T)));
  std::uninitialized_default_construct_n(first, count);
  return {first, count};
}

class Folder {
 public:
  Folder(const Draft& draft, Operator& out)
      : draft_(draft), groups_(draft.groups()), roles_(assign_roles(draft)), out_(out) {}

  void fill() {
    allocate();
    // Ordered by multiplicity, systems of one symmetry have one shape.
    std::size_t widest = 1;
    for (const Draft::Group& group : groups_) widest = std::max(widest, group.columns.size());
    for (const bool real : {true, false}) {
      for (std::size_t size = 1; size <= widest; ++size) {
        for (int g = 0; g < std::ssize(groups_); ++g) {
          if (roles_[g].real == real && roles_[g].twin < 0 && groups_[g].columns.size() == size) {
            out_.atoms[g] = store(g, false);
          }
        }
      }
    }
    auto second_half = out_.atoms.begin() + std::ssize(groups_);
    for (int g = 0; g < std::ssize(groups_); ++g) {
      const Draft::Group& group = groups_[g];
      const auto conjugate_of = [g](const Atom& upper, double mass) {
        return Atom{upper.slot, upper.multiplicity, true, mass, g};
      };
      if (roles_[g].twin >= 0) {
        out_.atoms[g] = conjugate_of(out_.atoms[roles_[g].twin], group.mass);
      } else if (group.at_nyquist) {
        const Atom upper = out_.atoms[g];
        *second_half++ = roles_[g].real ? conjugate_of(upper, upper.mass) : store(g, true);
      }
      for (int member = 0; member < std::ssize(group.columns); ++member) {
        out_.modes[group.columns[member]] = {g, member, draft_.weight(group.columns[member])};
      }
    }
    classify();
  }

 private:
  void allocate() {
    for (int g = 0; g < std::ssize(groups_); ++g) {
      const int multiplicity = static_cast<int>(groups_[g].columns.size());
      if (roles_[g].real) {
        out_.shape.real_slots += multiplicity;
      } else if (roles_[g].twin < 0) {
        out_.shape.complex_slots += (groups_[g].at_nyquist ? 2 : 1) * multiplicity;
      }
    }
    const std::size_t atoms =
        groups_.size() + std::ranges::count_if(groups_, &Draft::Group::at_nyquist);
    const std::size_t values = std::size_t{2} * out_.shape.columns() * out_.stride;
    out_.memory.reset(new std::byte[out_.shape.slots() * sizeof(Slot) + atoms * sizeof(Atom) +
                                    draft_.rank() * sizeof(Mode) + values * sizeof(double)]);
    std::byte* next = out_.memory.get();
    out_.slots = carve<Slot>(next, out_.shape.slots());
    out_.columns = carve<double>(next, values).data();
    out_.atoms = carve<Atom>(next, atoms);
    out_.modes = carve<Mode>(next, draft_.rank());
  }

  // Gives a group its slots. The lower half of a negative multiplier with complex vectors has the
  // same vectors as the upper half, not their conjugates, and so needs slots of its own.
  Atom store(int g, bool lower_half) {
    const Draft::Group& group = groups_[g];
    const int first = filled_slots_;
    Complex eigenvalue = lower_half ? std::conj(group.eigenvalue) : group.eigenvalue;
    if (roles_[g].real && !group.at_nyquist && nearly_equal(eigenvalue, eigenvalue.real())) {
      eigenvalue.imag(0);
    }
    for (const int column : group.columns) {
      for (const Side side : {kRight, kLeft}) {
        const int index = out_.shape.column_of(filled_slots_);
        double* target = const_cast<double*>(out_.column(side, index));
        if (roles_[g].real) {
          write_real(draft_.vector(side, column), out_.stride, target);
        } else {
          std::copy_n(draft_.vector(side, column).re, 2 * out_.stride, target);
        }
      }
      out_.slots[filled_slots_++] = {eigenvalue, 0, 0};
    }
    out_.radius = std::max({out_.radius, std::abs(eigenvalue.real()), std::abs(eigenvalue.imag())});
    return {first, static_cast<int>(group.columns.size()), false,
            group.at_nyquist ? group.mass / 2 : group.mass, g};
  }

  void classify() {
    Shape& shape = out_.shape;
    for (const Atom& atom : out_.atoms) {
      out_.slots[atom.slot].mass += atom.mass;
      out_.slots[atom.slot].multiplicity = atom.multiplicity;
      out_.total_mass += atom.mass;
      shape.has_twins |= atom.conjugated;
      shape.has_subspaces |= atom.multiplicity > 1;
    }
    shape.closed = std::ranges::all_of(out_.atoms, [&](const Atom& atom) {
      const Slot& slot = out_.slots[atom.slot];
      const bool own_conjugate = atom.slot < shape.real_slots && slot.eigenvalue.imag() == 0;
      const bool twinned = std::ranges::any_of(out_.atoms, [&](const Atom& other) {
        return other.conjugated && other.slot == atom.slot;
      });
      return own_conjugate || (twinned && nearly_equal(slot.mass, 2 * atom.mass));
    });
    shape.unit_masses = !shape.has_subspaces && (shape.closed || !shape.has_twins);
    for (int slot = 0; slot < shape.slots(); ++slot) {
      shape.unit_masses &= out_.slots[slot].mass == shape.unit_mass(slot);
      if (shape.has_subspaces && slot < kPatternSlots && out_.slots[slot].multiplicity > 0) {
        shape.pattern |= 1u << slot;
      }
    }
  }

  const Draft& draft_;
  std::span<const Draft::Group> groups_;
  std::vector<Role> roles_;
  Operator& out_;
  int filled_slots_ = 0;
};

}  // namespace

Operator fold(const Draft& draft, double dt) {
  Operator result;
  result.dim = draft.dim();
  result.stride = draft.stride();
  result.dt = dt;
  Folder(draft, result).fill();
  return result;
}

}  // namespace sgot
