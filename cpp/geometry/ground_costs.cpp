#include "geometry/ground_costs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "geometry/eigenspaces.hpp"
#include "geometry/formulas.hpp"
#include "geometry/vectors.hpp"

namespace sgot {
namespace {

// The squared sine below which 1 - cos^2 is not accurate enough. In single precision that is an
// error of 1e-5 of the sine.
template <class Real>
constexpr double kRefinedBelow = kIsSingle<Real> ? 1.0 / 5 : kSmallSineSquared;
// Down to this, 1 - cos^2 in double has all the digits of a float.
constexpr double kPlainSineSquared = 1e-6;

template <class Real>
struct Squares {
  LanesOf<Real> direct, crossed;
};

// |<x, y>|^2 and |<x, conj y>|^2 for x = a + ib and y = c + id.
template <bool HasB, bool HasD, class Real>
inline Squares<Real> squared_products(const Real* ac_at, std::ptrdiff_t row_step, int column_step) {
  using V = LanesOf<Real>;
  const V ac = load(ac_at);
  if constexpr (HasB && HasD) {
    const V ad = load(ac_at + column_step), bc = load(ac_at + row_step);
    const V bd = load(ac_at + row_step + column_step);
    const auto squared = [](V re, V im) { return xsimd::fma(re, re, im * im); };
    return {squared(ac + bd, ad - bc), squared(ac - bd, ad + bc)};
  } else if constexpr (HasB || HasD) {
    const V other = load(ac_at + (HasB ? row_step : column_step));
    const V squared = xsimd::fma(ac, ac, other * other);
    return {squared, squared};
  } else {
    return {ac * ac, ac * ac};
  }
}

// The most that a squared product can be, if the product itself is off by at most `error`.
template <class Number>
Number at_most(Number squared, Number error) {
  return squared + error * (squared + (Number(1) + error));
}

}  // namespace

Pairing pairing_of(const Shape& a, const Shape& b) {
  if (a.closed && b.closed) return Pairing::kFolded;
  return a.has_twins || b.has_twins ? Pairing::kAtoms : Pairing::kDirect;
}

template <class Real>
template <class Visit>
void GroundCosts<Real>::for_each_lane(int first, std::uint64_t mask, Visit visit) const {
  for (; mask; mask &= mask - 1) {
    const int lane = first + std::countr_zero(mask);
    if (lane >= first_lane_ && lane < strip_->size()) visit(lane);
  }
}

template <class Real>
LanesOf<Real> GroundCosts<Real>::refine_small_angles(V sin2, int i, int j, int lane,
                                                     bool crossed) const {
  Real values[kLanesOf<Real>];
  store(values, xsimd::max(sin2, V(0)));
  for_each_lane(lane, (sin2 < V(kRefinedBelow<Real>)).mask(), [&](int at) {
    const Operator &row = (*rows_)[at], &other = (*strip_)[at];
    if (row.slots[i].multiplicity != 1 || other.slots[j].multiplicity != 1) return;
    const auto side_sine = [&](Side side) {
      const VectorView x = row.vector(side, i), y = other.vector(side, j).conjugated_if(crossed);
      const Complex product = kIsSingle<Real>
                                  ? inner_product(x, y, row.stride)
                                  : products_[side].at(row.shape, i, other.shape, j, at, crossed);
      const double plain = 1 - squared_size(product);
      return kIsSingle<Real> && plain > kPlainSineSquared
                 ? plain
                 : small_sine_squared(x, y, product, row.stride);
    };
    values[at - lane] = static_cast<Real>(joint_sine_squared(side_sine(kRight), side_sine(kLeft)));
  });
  return load(values);
}

template <class Real>
template <class Formula, bool ComplexRow, bool ComplexColumn, bool Crossed>
void GroundCosts<Real>::measure_slots(Formula formula, int i, int j_begin, int j_end) {
  const int lanes = strip_->lanes();
  const auto row_re = rows_->field(kRealPart, i), row_im = rows_->field(kImaginaryPart, i);
  const V real_scale(metric_.real_scale), imag_scale(metric_.imag_scale), error(product_error_);
  const std::size_t crossed = plane_size_;
  const bool screens = is_screen();
  for (int j = j_begin; j < j_end; ++j) {
    const auto other_re = strip_->field(kRealPart, j), other_im = strip_->field(kImaginaryPart, j);
    Real* gaps = gaps_.data() + index(i, j);
    for (int lane = 0; lane < lanes; lane += kLanesOf<Real>) {
      const V real_gap = real_scale * (row_re.split(lane) - other_re.split(lane));
      const Split<Real> im = row_im.split(lane), other = other_im.split(lane);
      const V imag_gap = imag_scale * (im - other);
      // Square roots are what this loop waits for, and two real eigenvalues need none.
      const bool is_level = !ComplexRow && !ComplexColumn && xsimd::all(imag_gap == V(0));
      store(gaps + lane, is_level ? xsimd::abs(real_gap) : hypotenuse(real_gap, imag_gap));
      if (Crossed) store(gaps + crossed + lane, hypotenuse(real_gap, imag_scale * (im + other)));
    }
    if (!products_) continue;

    const int row_column = rows_->shape().column_of(i), column = strip_->shape().column_of(j);
    const Real* right = products_[kRight].at(row_column, column);
    const Real* left = products_[kLeft].at(row_column, column);
    const std::ptrdiff_t row_step = products_->row_step;
    const int column_step = products_->column_step;
    Real* distances = distances_.data() + index(i, j);
    for (int lane = 0; lane < lanes; lane += kLanesOf<Real>) {
      const auto distance = [&](V right_square, V left_square, bool is_crossed) {
        V cos2 = screens
                     ? xsimd::min(V(1), at_most(right_square, error) * at_most(left_square, error))
                     : right_square * left_square;
        V sin2 = V(1) - cos2;
        const auto small = sin2 < V(kRefinedBelow<Real>);
        if (!screens && xsimd::any(small)) [[unlikely]] {
          sin2 = refine_small_angles(sin2, i, j, lane, is_crossed);
          cos2 = xsimd::select(small, V(1) - sin2, cos2);
        }
        return formula(sin2, cos2);
      };
      const auto squares = [&](const Real* side) {
        return squared_products<ComplexRow, ComplexColumn>(side + lane, row_step, column_step);
      };
      const Squares<Real> r = squares(right), l = squares(left);
      store(distances + lane, distance(r.direct, l.direct, false));
      if (Crossed) store(distances + crossed + lane, distance(r.crossed, l.crossed, true));
    }
  }
}

// The chordal distance needs only the sum of the squared cosines, and so no angles.
template <class Real>
void GroundCosts<Real>::measure_chordal(int i, int j, bool crossed, int first) {
  const Shape &a = rows_->shape(), &b = strip_->shape();
  const int ours = (*rows_)[0].slots[i].multiplicity, theirs = (*strip_)[0].slots[j].multiplicity;
  V cosines(1);
  for (const Side side : {kRight, kLeft}) {
    V sum(0);
    for (int m = 0; m < ours; ++m) {
      V part(0);
      for (int n = 0; n < theirs; ++n) {
        const auto [re, im] =
            products_[side].template lanes_at<V>(a, i + m, b, j + n, first, crossed);
        part += is_screen() ? at_most(re * re + im * im, V(product_error_)) : re * re + im * im;
      }
      sum += part;
    }
    cosines *= sum;
  }
  if (is_screen()) cosines *= V(1 + 4 * (ours + theirs) * kSingleRounding);
  const V angles(std::max(ours * ours, theirs * theirs)), squared = angles - cosines;
  Real* out = distances_.data() + index(i, j, crossed);
  store(out + first, xsimd::sqrt(xsimd::max(V(0), squared)));
  if (is_screen()) return;
  for_each_lane(first, (squared < V(kRefinedBelow<Real>) * angles).mask(), [&](int lane) {
    out[lane] = static_cast<Real>(
        close_chordal_distance({(*rows_)[lane], i, false}, {(*strip_)[lane], j, crossed}));
  });
}

template <class Real>
void GroundCosts<Real>::measure_planes(int i, int j, bool crossed, int first) {
  if constexpr (!kIsSingle<Real>) {  // which takes eigenspaces under the chordal metric only
    std::array<Lanes, 2> sides[2];
    for (const Side side : {kRight, kLeft}) {
      PlaneProducts products;
      for (int m = 0; m < (*rows_)[0].slots[i].multiplicity; ++m) {
        for (int n = 0; n < (*strip_)[0].slots[j].multiplicity; ++n) {
          const auto [re, im] = products_[side].template lanes_at<V>(
              rows_->shape(), i + m, strip_->shape(), j + n, first, crossed);
          products[m][n] = {re, im};
        }
      }
      sides[side] = plane_cosines_squared(products);
    }
    constexpr int kAngles = 4;
    double sines[kAngles][kLanes], cosines[kAngles][kLanes];
    for (int k = 0; k < kAngles; ++k) {
      const V cos2 = xsimd::min(V(1), sides[kRight][k / 2] * sides[kLeft][k % 2]);
      store(cosines[k], cos2);
      store(sines[k], 1.0 - cos2);
    }
    for_each_lane(first, (load(sines[0]) < kSmallSineSquared).mask(), [&](int lane) {
      const Eigenspace a{(*rows_)[lane], i, false}, b{(*strip_)[lane], j, crossed};
      const auto right = plane_sines_squared(a, b, kRight), left = plane_sines_squared(a, b, kLeft);
      for (int k = 0, at = lane - first; k < kAngles; ++k) {
        if (sines[k][at] >= kSmallSineSquared) continue;
        sines[k][at] = joint_sine_squared(right[k / 2], left[k % 2]);
        cosines[k][at] = 1 - sines[k][at];
      }
    });
    V squared(0);
    with_grassmann(metric_, [&](auto formula) {
      for (int k = 0; k < kAngles; ++k) {
        const V share = formula(load(sines[k]), load(cosines[k]));
        squared += share * share;
      }
    });
    store(distances_.data() + index(i, j, crossed) + first, xsimd::sqrt(squared));
  }
}

template <class Real>
void GroundCosts<Real>::measure_subspaces() {
  const Operator &a = (*rows_)[0], &b = (*strip_)[0];
  const auto measure_vector = [&](int i, int j, bool crossed, int first) {
    if (metric_.grassmann == Grassmann::kChordal) return measure_chordal(i, j, crossed, first);
    if (a.slots[i].multiplicity <= 2 && b.slots[j].multiplicity <= 2)
      return measure_planes(i, j, crossed, first);
    for_each_lane(first, (1u << kLanesOf<Real>)-1, [&](int lane) {
      routes_.add(kSvdRoute);
      distances_.data()[index(i, j, crossed) + lane] = static_cast<Real>(
          distance_by_svd(metric_, {(*rows_)[lane], i, false}, {(*strip_)[lane], j, crossed}));
    });
  };
  for (int i = 0; i < a.shape.slots(); i += a.slots[i].multiplicity) {
    for (int j = 0; j < b.shape.slots(); j += b.slots[j].multiplicity) {
      if (a.slots[i].multiplicity == 1 && b.slots[j].multiplicity == 1) continue;
      const bool crosses = is_crossed(i >= a.shape.real_slots, j >= b.shape.real_slots);
      for (int first = 0; first < strip_->lanes(); first += kLanesOf<Real>) {
        measure_vector(i, j, false, first);
        if (crosses) measure_vector(i, j, true, first);
      }
    }
  }
}

template <class Real>
void GroundCosts<Real>::measure(const Strip<Real>& rows, const Strip<Real>& strip,
                                const ProductBlock<Real>* products, Pairing pairing,
                                int first_lane) {
  rows_ = &rows, strip_ = &strip, products_ = products, pairing_ = pairing,
  first_lane_ = first_lane;
  product_error_ = product_error(strip[0].dim);
  plane_size_ = index(rows.shape().slots(), 0);
  for (ScratchOf<Real>* planes : {&gaps_, &distances_, &costs_}) planes->reserve(2 * plane_size_);

  const int reals = strip.shape().real_slots, slots = strip.shape().slots();
  with_grassmann(metric_, [&]<class Formula>(Formula formula) {
    const auto measure_part = [&]<bool ComplexRow, bool ComplexColumn>(int i, int begin, int end) {
      // Folded operators store the upper half-plane, where a real vector's nearer partner lies.
      is_crossed(ComplexRow, ComplexColumn)
          ? measure_slots<Formula, ComplexRow, ComplexColumn, true>(formula, i, begin, end)
          : measure_slots<Formula, ComplexRow, ComplexColumn, false>(formula, i, begin, end);
    };
    const auto measure_row = [&]<bool ComplexRow>(int i) {
      if (reals > 0) measure_part.template operator()<ComplexRow, false>(i, 0, reals);
      if (reals < slots) measure_part.template operator()<ComplexRow, true>(i, reals, slots);
    };
    for (int i = 0; i < rows.shape().slots(); ++i) {
      if (!rows.has_atom(i, false)) continue;
      i < rows.shape().real_slots ? measure_row.template operator()<false>(i)
                                  : measure_row.template operator()<true>(i);
    }
  });
  if (products && (rows.shape().has_subspaces || strip.shape().has_subspaces)) {
    measure_subspaces();
  }
}

template <class Real>
void GroundCosts<Real>::blend(Blend blend) {
  if (is_screen()) {
    blend.eigenvalue_weight *= 1 - kScreenSlack;
    blend.subspace_weight *= 1 - kScreenSlack;
  }
  with_cost_formula<V>(blend, metric_.q, [&](auto formula) {
    const Real *gaps = gaps_.data(), *distances = distances_.data();
    Real* costs = costs_.data();
    const std::size_t crossed = plane_size_;
    const auto cost = [=](std::size_t at) {
      return formula(load(gaps + at), load(distances + at));
    };
    std::size_t at = 0;
    const auto fill_to = [&](std::size_t end) {
      for (; at < end; at += kLanesOf<Real>) store(costs + at, cost(at));
    };
    if (pairing_ == Pairing::kFolded) {
      for (int i = rows_->shape().real_slots; i < rows_->shape().slots(); ++i) {
        fill_to(index(i, strip_->shape().real_slots));
        for (const std::size_t end = index(i + 1, 0); at < end; at += kLanesOf<Real>) {
          store(costs + at, xsimd::min(cost(at), cost(crossed + at)));
        }
      }
    }
    fill_to(planes().size());
  });
}

template <class Real>
void GroundCosts<Real>::gather(int lane, double* out, std::ptrdiff_t row_step) const {
  const Operator &row = (*rows_)[lane], &other = (*strip_)[lane];
  // Two offsets for each column: for a row as stored, and for a conjugated one.
  offsets_.clear();
  for_each_site(other, pairing_, [&](int slot, bool conjugated, double) {
    offsets_.push_back(index(0, slot, conjugated));
    offsets_.push_back(index(0, slot, !conjugated));
  });
  for_each_site(row, pairing_, [&](int slot, bool conjugated, double) {
    const Real* line = costs_.data() + index(slot, 0) + lane;
    for (std::size_t j = 0; 2 * j < offsets_.size(); ++j) {
      out[j] = line[offsets_[2 * j + conjugated]];
    }
    out += row_step;
  });
}

template class GroundCosts<float>;
template class GroundCosts<double>;

}  // namespace sgot
