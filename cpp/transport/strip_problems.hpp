// The transport problems between one operator and a strip, in the forms that the solvers take.
//
// A site is a row or column of a problem: an atom under Pairing::kAtoms, and otherwise a slot.
// `powers` are the planes of the ground costs, raised to the power p.
#pragma once

#include <vector>

#include "geometry/ground_costs.hpp"
#include "transport/dual_simplex.hpp"

namespace sgot {

struct StripProblems {
  const Operator& row;
  const Strip& strip;
  const GroundCosts& costs;
  Pairing pairing;
  int first_lane;
  const double* cutoffs;  // per lane, past which the distance is of no interest; or null

  int count_sites(const Operator& side) const {
    return pairing == Pairing::kAtoms ? static_cast<int>(side.atoms.size()) : side.shape.slots();
  }
  void write_masses(const Operator& side, double scale, double* out) const;
};

// Poses the problems a vector of lanes at a time. Not for atoms that are subspaces.
class LanePoser {
 public:
  // Lists the sites. The columns are all that any lane has; a lane without one gives it no mass.
  void prepare(const StripProblems& problems);
  int rows() const { return static_cast<int>(rows_.size()); }
  int columns() const { return static_cast<int>(columns_.size()); }

  // For the vector that begins at `lane`. The result lasts until the next call.
  LaneProblems pose(const double* powers, int lane);

 private:
  struct Row {
    std::size_t offset;
    bool conjugated;
    double share;
  };
  struct Column {
    std::size_t offsets[2];  // for a row as stored, and for a conjugated one
    const double* shares;
  };

  std::vector<Row> rows_;
  std::vector<Column> columns_;
  Scratch values_;
};

// A bound on the mean cost for the vector that begins at `lane`. Not for Pairing::kAtoms.
Lanes lower_bound(const StripProblems& problems, const double* powers, int lane, Scratch& work);

}  // namespace sgot
