// One thread's walk from a tile of operators, through inner products, to ground costs.
#pragma once

#include <algorithm>

#include "engine/schedule.hpp"
#include "geometry/ground_costs.hpp"

namespace sgot {

template <class Real>
class TileCosts {
 public:
  TileCosts(const Metric& metric, Precision precision, Job& job, RouteCounts& routes)
      : costs(metric, precision, routes),
        with_vectors_(std::ranges::any_of(metric.blends, &Blend::subspace_weight)),
        products_{Products<Real>(job, precision, &ahead_),
                  Products<Real>(job, precision, &ahead_)} {}

  // Calls visit(row, pairing) for each row of the tile once `costs` has measured it. The rows of a
  // paired tile are measured together, as row 0.
  template <class Visit>
  void for_each_row(const Block& tile, bool fold, Visit visit) {
    const Shape& shape = tile.strip.operators[0]->shape;
    const auto pairing_with = [&](const Operator* row) {
      return fold ? pairing_of(row->shape, shape) : Pairing::kAtoms;
    };
    const bool with_atoms = std::ranges::any_of(tile.rows.operators, [&](const Operator* row) {
      return pairing_with(row) == Pairing::kAtoms;
    });
    if (tile.is_paired) {
      rows.pack(tile.rows.operators, with_atoms);
      strip.pack(tile.strip.operators, with_atoms);
      has_panels_ = false;
    } else if (!has_panels_ || with_atoms > has_atoms_ ||
               !std::ranges::equal(tile.strip.operators, strip.operators())) {
      pack_strip(tile.strip.operators, with_atoms);
    }
    ahead_.clear();
    if (const Block* next = tile.next) {
      if (next->strip.operators.data() != tile.strip.operators.data())
        ahead_.add(next->strip.operators);
      ahead_.add(next->rows.operators);
    }
    for (const Side side : {kRight, kLeft}) {
      if (!with_vectors_) break;
      tile.is_paired
          ? products_[side].multiply_lanewise(tile.rows.operators, tile.strip.operators, side)
          : products_[side].multiply(tile.rows.operators, side, panels_[side]);
    }
    int columns_before = 0;
    for (int k = 0; k < (tile.is_paired ? 1 : tile.rows.size()); ++k) {
      const Operator& row = *tile.rows.operators[k];
      const Pairing pairing = pairing_with(&row);
      if (!tile.is_paired) rows.repeat(row, pairing == Pairing::kAtoms);
      const ProductBlock<Real> blocks[] = {products_[kRight].block(columns_before),
                                           products_[kLeft].block(columns_before)};
      costs.measure(rows, strip, with_vectors_ ? blocks : nullptr, pairing, tile.first_lane(k));
      ahead_.fetch(row.bytes() / kCacheLine);
      visit(k, pairing);
      columns_before += rows.shape().columns();
    }
  }

  Strip<Real> rows, strip;
  GroundCosts<Real> costs;

 private:
  void pack_strip(Operators operators, bool with_atoms) {
    for (const Operator* item : operators) prefetch(item->memory.get(), item->bytes());
    for (const Side side : {kRight, kLeft}) {
      if (with_vectors_) panels_[side].pack(operators, side);
    }
    strip.pack(operators, with_atoms);
    has_panels_ = true, has_atoms_ = with_atoms;
  }

  const bool with_vectors_;
  bool has_panels_ = false, has_atoms_ = false;  // of the packed strip
  Lookahead ahead_;
  Panels<Real> panels_[2];
  Products<Real> products_[2];
};

}  // namespace sgot
