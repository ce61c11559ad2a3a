#include "geometry/ground_costs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "geometry/atom_cost.hpp"
#include "geometry/formulas.hpp"
#include "geometry/principal_angles.hpp"
#include "geometry/vectors.hpp"

namespace sgot {
namespace {

struct Squares {
  Lanes direct, crossed;
};

// |<x, y>|^2 and |<x, conj y>|^2 for x = a + ib and y = c + id.
template <bool HasB, bool HasD>
inline Squares squared_products(const double* ac_at, std::ptrdiff_t row_step, int column_step) {
  const Lanes ac = load(ac_at);
  if constexpr (HasB && HasD) {
    const Lanes ad = load(ac_at + column_step), bc = load(ac_at + row_step);
    const Lanes bd = load(ac_at + row_step + column_step);
    const auto squared = [](Lanes re, Lanes im) { return xsimd::fma(re, re, im * im); };
    return {squared(ac + bd, ad - bc), squared(ac - bd, ad + bc)};
  } else if constexpr (HasB || HasD) {
    const Lanes other = load(ac_at + (HasB ? row_step : column_step));
    const Lanes squared = xsimd::fma(ac, ac, other * other);
    return {squared, squared};
  } else {
    return {ac * ac, ac * ac};
  }
}

}  // namespace

Pairing pairing_of(const Shape& a, const Shape& b) {
  if (a.closed && b.closed) return Pairing::kFolded;
  const bool shared_slots = a.has_twins || b.has_twins || a.has_subspaces || b.has_subspaces;
  return shared_slots ? Pairing::kAtoms : Pairing::kDirect;
}

Lanes GroundCosts::refine_small_angles(Lanes sin2, int i, int j, int lane, bool crossed) const {
  double values[kLanes];
  store(values, xsimd::max(sin2, Lanes(0.0)));
  for (auto small = (sin2 < kSmallSineSquared).mask(); small; small &= small - 1) {
    const int at = lane + std::countr_zero(small);
    if (at < first_lane_ || at >= strip_->size()) continue;
    const auto side_sine = [&](Side side) {
      const Complex product = products_[side].at(row_->shape, i, strip_->shape(), j, at, crossed);
      return small_sine_squared(row_->vector(side, i),
                                (*strip_)[at].vector(side, j).conjugated_if(crossed), product,
                                row_->stride);
    };
    values[at - lane] = joint_sine_squared(side_sine(kRight), side_sine(kLeft));
  }
  return load(values);
}

template <class Formula, bool ComplexRow, bool ComplexColumn, bool Crossed>
void GroundCosts::measure_slots(Formula formula, int i, int j_begin, int j_end) {
  const int lanes = strip_->lanes();
  const Lanes re(row_->slots[i].eigenvalue.real()), im(row_->slots[i].eigenvalue.imag());
  const Lanes real_scale(metric_.real_scale), imag_scale(metric_.imag_scale);
  const std::size_t crossed = plane_size_;
  for (int j = j_begin; j < j_end; ++j) {
    const double *other_re = strip_->real_parts(j), *other_im = strip_->imaginary_parts(j);
    double* gaps = gaps_.data() + index(i, j);
    for (int lane = 0; lane < lanes; lane += kLanes) {
      const Lanes real_gap = real_scale * (re - load(other_re + lane));
      const Lanes other = load(other_im + lane);
      // Square roots are what this loop waits for, and two real eigenvalues need none.
      const bool is_level = !ComplexRow && !ComplexColumn && xsimd::all(im == other);
      store(gaps + lane,
            is_level ? xsimd::abs(real_gap) : hypotenuse(real_gap, imag_scale * (im - other)));
      if (Crossed) store(gaps + crossed + lane, hypotenuse(real_gap, imag_scale * (im + other)));
    }
    if (!products_) continue;

    const int row_column = row_->shape.column_of(i), column = strip_->shape().column_of(j);
    const double* right = products_[kRight].at(row_column, column);
    const double* left = products_[kLeft].at(row_column, column);
    const std::ptrdiff_t row_step = products_->row_step;
    const int column_step = products_->column_step;
    double* distances = distances_.data() + index(i, j);
    for (int lane = 0; lane < lanes; lane += kLanes) {
      const auto distance = [&](Lanes cos2, bool is_crossed) {
        Lanes sin2 = 1.0 - cos2;
        if (const auto small = sin2 < kSmallSineSquared; xsimd::any(small)) [[unlikely]] {
          sin2 = refine_small_angles(sin2, i, j, lane, is_crossed);
          cos2 = xsimd::select(small, 1.0 - sin2, cos2);
        }
        return formula(sin2, cos2);
      };
      const auto squares = [&](const double* side) {
        return squared_products<ComplexRow, ComplexColumn>(side + lane, row_step, column_step);
      };
      const Squares r = squares(right), l = squares(left);
      store(distances + lane, distance(r.direct * l.direct, false));
      if (Crossed) store(distances + crossed + lane, distance(r.crossed * l.crossed, true));
    }
  }
}

void GroundCosts::measure(const Operator& row, const Strip& strip, const ProductBlock* products,
                          Pairing pairing, int first_lane) {
  row_ = &row, strip_ = &strip, products_ = products, pairing_ = pairing, first_lane_ = first_lane;
  plane_size_ = index(row.shape.slots(), 0);
  for (Scratch* planes : {&gaps_, &distances_, &costs_}) planes->reserve(2 * plane_size_);

  const int reals = strip.shape().real_slots, slots = strip.shape().slots();
  with_grassmann(metric_, [&]<class Formula>(Formula formula) {
    const auto measure_row = [&]<bool ComplexRow>(int i) {
      // Folded operators store the upper half-plane, where a real vector's nearer partner lies.
      if (pairing == Pairing::kAtoms) {
        measure_slots<Formula, ComplexRow, false, true>(formula, i, 0, reals);
      } else {
        measure_slots<Formula, ComplexRow, false, false>(formula, i, 0, reals);
      }
      if (pairing == Pairing::kAtoms || (pairing == Pairing::kFolded && ComplexRow)) {
        measure_slots<Formula, ComplexRow, true, true>(formula, i, reals, slots);
      } else {
        measure_slots<Formula, ComplexRow, true, false>(formula, i, reals, slots);
      }
    };
    int i = 0;
    for (; i < row.shape.real_slots; ++i) measure_row.template operator()<false>(i);
    for (; i < row.shape.slots(); ++i) measure_row.template operator()<true>(i);
  });
}

void GroundCosts::blend(Blend blend) {
  blend_ = blend;
  with_cost_formula(blend, metric_.q, [&](auto formula) {
    const double *gaps = gaps_.data(), *distances = distances_.data();
    double* costs = costs_.data();
    const std::size_t crossed = plane_size_;
    const auto cost = [=](std::size_t at) {
      return formula(load(gaps + at), load(distances + at));
    };
    std::size_t at = 0;
    const auto fill_to = [&](std::size_t end) {
      for (; at < end; at += kLanes) store(costs + at, cost(at));
    };
    if (pairing_ == Pairing::kFolded) {
      for (int i = row_->shape.real_slots; i < row_->shape.slots(); ++i) {
        fill_to(index(i, strip_->shape().real_slots));
        for (const std::size_t end = index(i + 1, 0); at < end; at += kLanes) {
          store(costs + at, xsimd::min(cost(at), cost(crossed + at)));
        }
      }
    }
    fill_to(planes().size());
  });
}

double GroundCosts::subspace_cost(const Atom& in_row, const Operator& other,
                                  const Atom& in_other) const {
  const Complex gap = row_->eigenvalue(in_row) - other.eigenvalue(in_other);
  const auto angles =
      products_ ? principal_angles(*row_, in_row, other, in_other) : std::vector<Angle>();
  return atom_cost(metric_, blend_, gap, angles).total;
}

void GroundCosts::gather(int lane, double* out, std::ptrdiff_t row_step) const {
  const double* costs = costs_.data() + lane;
  if (pairing_ != Pairing::kAtoms) {
    const int rows = row_->shape.slots(), columns = strip_->shape().slots();
    const int lanes = strip_->lanes();
    for (int i = 0; i < rows; ++i, out += row_step) {
      for (int j = 0; j < columns; ++j, costs += lanes) out[j] = *costs;
    }
    return;
  }
  const Operator& other = (*strip_)[lane];
  const std::size_t columns = other.atoms.size();
  offsets_.resize(2 * columns);
  for (std::size_t j = 0; j < columns; ++j) {
    const Atom& b = other.atoms[j];
    offsets_[j] = index(0, b.slot, b.conjugated);
    offsets_[columns + j] = index(0, b.slot, !b.conjugated);
  }
  const bool has_subspaces = row_->shape.has_subspaces || other.shape.has_subspaces;
  for (const Atom& a : row_->atoms) {
    const double* line = costs + index(a.slot, 0);
    const std::size_t* offsets = offsets_.data() + a.conjugated * columns;
    for (std::size_t j = 0; j < columns; ++j) out[j] = line[offsets[j]];
    for (std::size_t j = 0; has_subspaces && j < columns; ++j) {
      const Atom& b = other.atoms[j];
      if (a.multiplicity > 1 || b.multiplicity > 1) out[j] = subspace_cost(a, other, b);
    }
    out += row_step;
  }
}

}  // namespace sgot
