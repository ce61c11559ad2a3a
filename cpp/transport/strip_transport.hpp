// Settles the transport problems between one operator and a strip, each by the cheapest means.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "transport/general_solver.hpp"
#include "transport/strip_problems.hpp"
#include "transport/subset_programme.hpp"

namespace sgot {

class StripTransport {
 public:
  StripTransport(const Metric& metric, bool use_shortcuts);

  // Writes a distance for each lane from first_lane on, or infinity where it is past its cutoff or
  // left to the general solver. Returns the latter lanes, whose problems are added to `batch`.
  const std::vector<int>& solve(const StripProblems& problems, double* distances,
                                TransportBatch& batch);

 private:
  bool fits_shortcuts(const StripProblems& problems) const;
  const SubsetProgramme* programme_for(const StripProblems& problems);
  bool prepare_simplex(const StripProblems& problems);
  void mark_wanted(const StripProblems& problems, const double* powers, bool prune);
  void run_programme(const SubsetProgramme& programme, const double* powers, int lanes,
                     double* means);
  double solve_alone(const StripProblems& problems, int lane);
  bool has_underflowed(const StripProblems& problems, int lane);
  void defer(const StripProblems& problems, int lane, TransportBatch& batch);

  const Metric& metric_;
  const bool use_shortcuts_;
  const double largest_cost_;  // whose p-th power is safe to add up
  std::map<std::pair<Shape, Shape>, SubsetProgramme> programmes_;
  LanePoser poser_;
  std::vector<unsigned> wanted_;  // a mask of lanes for each vector
  std::vector<int> deferred_;
  Scratch powers_, matrix_, masses_, work_;
};

}  // namespace sgot
