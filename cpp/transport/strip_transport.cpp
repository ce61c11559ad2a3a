#include "transport/strip_transport.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "geometry/formulas.hpp"
#include "transport/shortest_paths.hpp"

namespace sgot {
namespace {

// Powers of costs are trusted between these; past them the general solver rescales the problem.
constexpr double kSmallestPower = 1e-280, kLargestPower = 1e280;
// The time of the simplex method per entry of its matrix, in steps of the subset programme.
constexpr double kStepsPerEntry = 26;
// A vector takes as long as about this many pairs do alone.
constexpr int kFewestForLanes = 3;

}  // namespace

StripTransport::StripTransport(const Metric& metric, bool use_shortcuts)
    : metric_(metric),
      use_shortcuts_(use_shortcuts),
      largest_cost_(metric.p <= 1 ? kInfinity : std::pow(kLargestPower, 1 / metric.p)) {}

bool StripTransport::fits_shortcuts(const StripProblems& problems) const {
  const Shape &a = problems.row.shape, &b = problems.strip.shape();
  // An operator has at most two atoms to a slot.
  const int sites = std::max(a.slots(), b.slots()) * (problems.pairing == Pairing::kAtoms ? 2 : 1);
  const double widest_gap =
      (metric_.real_scale + metric_.imag_scale) * (problems.row.radius + problems.strip.radius());
  // No metric gives an angle a share past this, and a repeated eigenvalue has at most sites^2.
  const double farthest_subspace = 30.0 * (a.has_subspaces || b.has_subspaces ? sites : 1);
  return use_shortcuts_ && sites <= kLargestShortcut &&
         std::max(widest_gap, farthest_subspace) < largest_cost_;
}

const SubsetProgramme* StripTransport::programme_for(const StripProblems& problems) {
  const Shape &a = problems.row.shape, &b = problems.strip.shape();
  if (problems.pairing == Pairing::kAtoms || !a.unit_masses || !b.unit_masses ||
      problems.strip.size() < kFewestForLanes ||
      SubsetProgramme::count_steps(a, b) > kStepsPerEntry * a.slots() * b.slots()) {
    return nullptr;
  }
  return &programmes_.try_emplace({a, b}, a, b).first->second;
}

bool StripTransport::prepare_simplex(const StripProblems& problems) {
  if (problems.strip.size() < kFewestForLanes || problems.row.shape.has_subspaces ||
      problems.strip.shape().has_subspaces) {
    return false;
  }
  poser_.prepare(problems);
  return poser_.rows() + poser_.columns() <= kMostSimplexNodes;
}

void StripTransport::mark_wanted(const StripProblems& problems, const double* powers, bool prune) {
  const int size = problems.strip.size();
  wanted_.assign(problems.strip.lanes() / kLanes, (1u << kLanes) - 1);
  for (int lane = 0; lane < problems.first_lane; ++lane) {
    wanted_[lane / kLanes] &= ~(1u << lane % kLanes);
  }
  wanted_.back() &= (1u << (size - problems.strip.lanes() + kLanes)) - 1;
  if (!prune) return;
  for (int lane = 0; lane < size; lane += kLanes) {
    // The margins keep a tie, which rounding or underflow could lift past its cutoff.
    const Lanes bound = lower_bound(problems, powers, lane, work_) - kSmallestPower;
    const Lanes least = power(xsimd::max(bound, Lanes(0.0)), 1 / metric_.p) * (1 - 1e-10);
    wanted_[lane / kLanes] &=
        static_cast<unsigned>((least <= load(problems.cutoffs + lane)).mask());
  }
}

void StripTransport::run_programme(const SubsetProgramme& programme, const double* powers,
                                   int lanes, double* means) {
  for (auto begin = wanted_.begin(); begin != wanted_.end();) {
    const auto end = std::find(begin, wanted_.end(), 0u);
    programme.solve(powers, lanes, static_cast<int>(begin - wanted_.begin()) * kLanes,
                    static_cast<int>(end - wanted_.begin()) * kLanes, means, work_);
    begin = std::find_if(end, wanted_.end(), [](unsigned mask) { return mask != 0; });
  }
}

double StripTransport::solve_alone(const StripProblems& problems, int lane) {
  const Operator &a = problems.row, &b = problems.strip[lane];
  const int rows = problems.count_sites(a), columns = problems.count_sites(b);
  const std::size_t size = std::size_t{1} * rows * round_up(columns);
  double* matrix = matrix_.reserve(size);
  for (std::size_t end = size; end > 0; end -= round_up(columns)) store(matrix + end - kLanes, 0.0);
  problems.costs.gather(lane, matrix, round_up(columns));
  if (metric_.p != 1) raise(matrix, size, metric_.p, matrix);
  double* masses = masses_.reserve(rows + columns);
  problems.write_masses(a, b.total_mass, masses);
  problems.write_masses(b, a.total_mass, masses + rows);
  return solve_by_shortest_paths(
      {rows, columns, matrix, masses, masses + rows, a.total_mass * b.total_mass}, work_);
}

bool StripTransport::has_underflowed(const StripProblems& problems, int lane) {
  const int columns = problems.count_sites(problems.strip[lane]);
  const int size = problems.count_sites(problems.row) * columns;
  double* matrix = matrix_.reserve(size);
  problems.costs.gather(lane, matrix, columns);
  const double smallest = std::pow(kSmallestPower, 1 / metric_.p);
  return std::any_of(matrix, matrix + size, [&](double c) { return c > 0 && c < smallest; });
}

void StripTransport::defer(const StripProblems& problems, int lane, TransportBatch& batch) {
  const Operator &a = problems.row, &b = problems.strip[lane];
  const int rows = problems.count_sites(a), columns = problems.count_sites(b);
  const auto extend = [](std::vector<double>& values, std::size_t count) {
    values.resize(values.size() + count);
    return values.data() + values.size() - count;
  };
  batch.rows.push_back(rows);
  batch.columns.push_back(columns);
  problems.costs.gather(lane, extend(batch.costs, std::size_t{1} * rows * columns), columns);
  problems.write_masses(a, 1 / a.total_mass, extend(batch.supplies, rows));
  problems.write_masses(b, 1 / b.total_mass, extend(batch.demands, columns));
  deferred_.push_back(lane);
}

const std::vector<int>& StripTransport::solve(const StripProblems& problems, double* distances,
                                              TransportBatch& batch) {
  const int lanes = problems.strip.lanes();
  const bool fits = fits_shortcuts(problems);
  const SubsetProgramme* programme = fits ? programme_for(problems) : nullptr;
  const bool by_simplex = fits && !programme && prepare_simplex(problems);
  // With a slot or two, solving costs no more than bounding.
  const bool prune = problems.cutoffs && fits && problems.pairing != Pairing::kAtoms &&
                     !(programme && problems.strip.shape().slots() <= 2);
  const std::span planes = problems.costs.planes();
  const double* powers = planes.data();
  if (metric_.p != 1 && (programme || by_simplex || prune)) {
    raise(powers, planes.size(), metric_.p, powers_.reserve(planes.size()));
    powers = powers_.data();
  }
  mark_wanted(problems, powers, prune);
  if (programme) run_programme(*programme, powers, lanes, distances);

  deferred_.clear();
  if (programme && !prune && metric_.p == 1) return deferred_;
  for (int first = 0; first < lanes; first += kLanes) {
    unsigned settled = wanted_[first / kLanes];
    unsigned alone = fits && !programme ? settled : 0;
    if (by_simplex && alone) {
      alone = solve_by_dual_simplex(poser_.pose(powers, first), alone, distances + first);
    }
    for (; alone; alone &= alone - 1) {
      const int lane = first + std::countr_zero(alone);
      distances[lane] = solve_alone(problems, lane);
    }
    for (unsigned rest = fits && metric_.p <= 1 ? 0 : settled; rest; rest &= rest - 1) {
      const int lane = first + std::countr_zero(rest);
      if (!fits || (distances[lane] < kSmallestPower * 1e20 && has_underflowed(problems, lane))) {
        defer(problems, lane, batch);
        settled &= ~(1u << (lane - first));
      }
    }
    const Lanes roots = power(load(distances + first), 1 / metric_.p);
    store(distances + first, xsimd::select(LaneMask::from_mask(settled), roots, Lanes(kInfinity)));
  }
  return deferred_;
}

}  // namespace sgot
