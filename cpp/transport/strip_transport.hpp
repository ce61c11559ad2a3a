// Settles the transport problems between the lanes of two strips, each by the cheapest means.
#pragma once

#include <vector>

#include "transport/bound_queue.hpp"
#include "transport/general_solver.hpp"
#include "transport/strip_problems.hpp"
#include "transport/subset_programme.hpp"

namespace sgot {

template <class Real>
class StripTransport {
  using V = LanesOf<Real>;
  using Problems = StripProblems<Real>;

 public:
  StripTransport(const Metric& metric, const Solvers& solvers, Precision precision,
                 RouteCounts& routes);

  // Writes a distance for each lane from first_lane on, or infinity where it is past its cutoff or
  // will come late.
  void solve(const Problems& problems, Real* distances);

  // The distances that have come since the last call; if `all`, no problem is left waiting.
  std::vector<LateDistance> take_late(bool all);

 private:
  bool fits_shortcuts(const Problems& problems) const;
  const SubsetProgramme* programme_for(const Problems& problems);
  int mark_wanted(const Problems& problems, const Real* powers, bool prune);
  void run_programme(const SubsetProgramme& programme, const Real* powers, int lanes, Real* means);
  // Returns the lanes of the vector that are still open.
  template <class Solved>
  unsigned run_simplex(const Real* powers, int first, unsigned wanted, Real* means);
  unsigned run_bounds(const Problems& problems, const Real* powers, int first, Real* means);
  double solve_alone(const Problems& problems, int lane);
  bool has_underflowed(const Problems& problems, int lane, Real mean);
  void defer(const Problems& problems, int lane);

  const Metric& metric_;
  const Solvers& solvers_;
  const bool is_screen_;
  RouteCounts& routes_;
  const double largest_cost_;  // whose p-th power is safe to add up
  LanePoser<Real> poser_;
  std::vector<unsigned> wanted_;  // a mask of lanes for each vector
  std::vector<LateDistance> late_;
  BoundQueue bounds_;
  TransportBatch batch_;
  std::vector<Pair> batch_pairs_;
  ScratchOf<Real> powers_, lane_work_;
  Scratch matrix_, masses_, work_;
};

}  // namespace sgot
