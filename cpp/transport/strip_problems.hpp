// The transport problems between the lanes of two strips, in the forms that the solvers take.
//
// `powers` are the planes of the ground costs, raised to the power p.
#pragma once

#include <vector>

#include "geometry/ground_costs.hpp"
#include "transport/dual_simplex.hpp"

namespace sgot {

// Where a distance belongs in the result.
struct Pair {
  int blend;
  Index row, column;
};

template <class Real>
struct StripProblems {
  const Strip<Real>&rows, &strip;
  const GroundCosts<Real>& costs;
  Pairing pairing;
  int first_lane;
  const Real* cutoffs;  // per lane, past which the distance is of no interest; or null
  int blend;
  std::span<const Index> row_indices, column_indices;  // a repeated row has one index

  Pair pair(int lane) const {
    return {blend, row_indices[row_indices.size() > 1 ? lane : 0], column_indices[lane]};
  }
  int count_sites(const Operator& side) const {
    int count = 0;
    for_each_site(side, pairing, [&](int, bool, double) { ++count; });
    return count;
  }
  void write_masses(const Operator& side, double scale, double* out) const {
    for_each_site(side, pairing, [&](int, bool, double mass) { *out++ = scale * mass; });
  }
};

// Poses the problems for the simplex method.
template <class Real>
class LanePoser {
 public:
  // Lists the sites. They are all that any lane has; a lane without one gives it no mass.
  void prepare(const StripProblems<Real>& problems);
  int rows() const { return static_cast<int>(rows_.size()); }
  int columns() const { return static_cast<int>(columns_.size()); }

  // For the vector of `Out` that begins at `lane`. The result lasts until the next call.
  template <class Out>
  LaneProblems<Out> pose(const Real* powers, int lane, ScratchOf<Out>& memory) const;

  // Writes one problem into a lane of `out`, which has the layout of LaneProblems.
  void copy_lane(const Real* powers, int lane, Real* out) const;

 private:
  struct Site {
    std::size_t offsets[2];  // a column's for a row as stored, and for a conjugated one
    bool conjugated;
    FieldView<Real> shares;
  };

  template <class Visit>
  void for_each_cost(const Real* powers, Visit visit) const;

  std::vector<Site> rows_, columns_;
};

// A bound on the mean cost for the vector that begins at `lane`. Not for Pairing::kAtoms.
template <class Real>
LanesOf<Real> lower_bound(const StripProblems<Real>& problems, const Real* powers, int lane,
                          ScratchOf<Real>& work);

}  // namespace sgot
