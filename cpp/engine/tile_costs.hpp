// One thread's walk from a tile of operators, through inner products, to ground costs.
#pragma once

#include <algorithm>

#include "engine/schedule.hpp"
#include "geometry/ground_costs.hpp"

namespace sgot {

class TileCosts {
 public:
  TileCosts(const Metric& metric, Job& job)
      : costs(metric),
        with_vectors_(std::ranges::any_of(metric.blends, &Blend::subspace_weight)),
        products_{Products(job), Products(job)} {}

  // Calls visit(row, pairing) for each row of the tile once `costs` has measured it.
  template <class Visit>
  void for_each_row(const Block& tile, bool fold, Visit visit) {
    if (tile.strip.operators.data() != packed_) strip.pack(tile.strip.operators, with_vectors_);
    packed_ = tile.strip.operators.data();
    for (const Side side : {kRight, kLeft}) {
      if (with_vectors_) products_[side].multiply(tile.rows.operators, side, strip.panels(side));
    }
    int columns_before = 0;
    for (int k = 0; k < tile.rows.size(); ++k) {
      const Operator& row = *tile.rows.operators[k];
      const ProductBlock blocks[] = {products_[kRight].block(columns_before),
                                     products_[kLeft].block(columns_before)};
      const Pairing pairing = fold ? pairing_of(row.shape, strip.shape()) : Pairing::kAtoms;
      costs.measure(row, strip, with_vectors_ ? blocks : nullptr, pairing, tile.first_lane(k));
      visit(k, pairing);
      columns_before += row.shape.columns();
    }
  }

  Strip strip;
  GroundCosts costs;

 private:
  const bool with_vectors_;
  const Operator* const* packed_ = nullptr;
  Products products_[2];
};

}  // namespace sgot
