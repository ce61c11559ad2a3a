#include "transport/strip_transport.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "geometry/formulas.hpp"
#include "transport/shortest_paths.hpp"

namespace sgot {
namespace {

// Powers of costs are trusted between these; past them the general solver rescales the problem.
constexpr double kSmallestPower = 1e-280, kLargestPower = 1e280;
// The time of the simplex method per entry of its matrix, in steps of the subset programme.
constexpr double kStepsPerEntry = 26;
// Enough to hide the overhead of a call to POT, which slows on larger batches.
constexpr std::size_t kBatchCosts = 5000;
// At most a few megabytes.
constexpr std::size_t kProgrammesKept = 512;

// The mean cost past which a pair is dropped. The margins keep a tie, which rounding or underflow
// could lift past its cutoff.
template <class Real>
LanesOf<Real> limit_of(const Real* cutoffs, double p) {
  constexpr Real kMargin = kIsSingle<Real> ? 1e-3 : 1e-10;
  constexpr Real kUnderflow = kIsSingle<Real> ? 1e-30 : kSmallestPower;
  return power(load(cutoffs) * (1 + kMargin), p) + kUnderflow;
}

}  // namespace

template <class Real>
StripTransport<Real>::StripTransport(const Metric& metric, const Solvers& solvers,
                                     Precision precision, RouteCounts& routes)
    : metric_(metric),
      solvers_(solvers),
      is_screen_(precision == Precision::kScreen),
      routes_(routes),
      largest_cost_(metric.p <= 1 ? kInfinity : std::pow(kLargestPower, 1 / metric.p)),
      bounds_(metric.p, late_) {}

template <class Real>
bool StripTransport<Real>::fits_shortcuts(const Problems& problems) const {
  const Shape &a = problems.rows.shape(), &b = problems.strip.shape();
  // An operator has at most two atoms to a slot.
  const int sites = std::max(a.slots(), b.slots()) * (problems.pairing == Pairing::kAtoms ? 2 : 1);
  const double widest_gap = (metric_.real_scale + metric_.imag_scale) *
                            (problems.rows.radius() + problems.strip.radius());
  // No metric gives an angle a share past this, and a repeated eigenvalue has at most sites^2.
  const double farthest_subspace = 30.0 * (a.has_subspaces || b.has_subspaces ? sites : 1);
  return solvers_.use_shortcuts && sites <= kLargestShortcut &&
         std::max(widest_gap, farthest_subspace) < largest_cost_;
}

template <class Real>
const SubsetProgramme* StripTransport<Real>::programme_for(const Problems& problems) {
  const Shape &a = problems.rows.shape(), &b = problems.strip.shape();
  if (problems.pairing == Pairing::kAtoms || !a.unit_masses || !b.unit_masses) return nullptr;
  // Building a table takes longer than a small job, so each thread keeps its own between calls.
  thread_local std::map<std::pair<std::uint64_t, std::uint64_t>, SubsetProgramme> programmes;
  const std::pair key(a.key(), b.key());
  if (const auto found = programmes.find(key); found != programmes.end()) return &found->second;
  if (SubsetProgramme::count_steps(a, b) > kStepsPerEntry * a.slots() * b.slots() ||
      (kIsSingle<Real> && SubsetProgramme::count_units(a, b) > kLongestSum)) {
    return nullptr;
  }
  if (programmes.size() >= kProgrammesKept) programmes.clear();
  return &programmes.try_emplace(key, a, b).first->second;
}

// Returns how many lanes are wanted.
template <class Real>
int StripTransport<Real>::mark_wanted(const Problems& problems, const Real* powers, bool prune) {
  constexpr int kStep = kLanesOf<Real>;
  const auto lanes_before = [](int count) {
    return (1u << std::clamp(count, 0, kLanesOf<Real>)) - 1;
  };
  const int size = problems.strip.size();
  int count = 0;
  wanted_.clear();
  for (int lane = 0; lane < size; lane += kStep) {
    unsigned mask = lanes_before(size - lane) & ~lanes_before(problems.first_lane - lane);
    if (prune && mask) {
      const V bound = lower_bound(problems, powers, lane, lane_work_);
      mask &= static_cast<unsigned>((bound <= limit_of(problems.cutoffs + lane, metric_.p)).mask());
    }
    wanted_.push_back(mask);
    count += std::popcount(mask);
  }
  routes_.add(kPrunedRoute, size - problems.first_lane - count);
  return count;
}

template <class Real>
void StripTransport<Real>::run_programme(const SubsetProgramme& programme, const Real* powers,
                                         int lanes, Real* means) {
  const auto lane_of = [&](auto at) {
    return static_cast<int>(at - wanted_.begin()) * kLanesOf<Real>;
  };
  for (auto begin = wanted_.begin(); begin != wanted_.end();) {
    const auto end = std::find(begin, wanted_.end(), 0u);
    programme.solve(powers, lanes, lane_of(begin), lane_of(end), means, lane_work_);
    begin = std::find_if(end, wanted_.end(), [](unsigned mask) { return mask != 0; });
  }
}

// Problems with too many nodes for single precision are solved in double, half a vector at a time.
template <class Real>
template <class Solved>
unsigned StripTransport<Real>::run_simplex(const Real* powers, int first, unsigned wanted,
                                           Real* means) {
  constexpr int kStep = kLanesOf<Solved>;
  auto& memory = std::get<std::is_same_v<Solved, Real> ? 0 : 1>(std::tie(lane_work_, work_));
  unsigned open = 0;
  for (int part = 0; part < kLanesOf<Real>; part += kStep) {
    const unsigned mask = wanted >> part & ((1u << kStep) - 1);
    if (!mask) continue;
    LanesOf<Solved> found;
    open |= solve_by_dual_simplex(poser_.pose(powers, first + part, memory), mask, found) << part;
    found.store_unaligned(means + first + part);
  }
  routes_.add(kSimplexRoute, std::popcount(wanted & ~open));
  return open;
}

// Returns the lanes that went into the queue.
template <class Real>
unsigned StripTransport<Real>::run_bounds(const Problems& problems, const Real* powers, int first,
                                          Real* means) {
  const unsigned wanted = wanted_[first / kLanesOf<Real>];
  if constexpr (kIsSingle<Real>) {
    routes_.add(kSimplexRoute, std::popcount(wanted));
    const V limits =
        problems.cutoffs ? limit_of(problems.cutoffs + first, metric_.p) : V(kInfinity);
    if (4 * std::popcount(wanted) >= 3 * kLanesOf<Real>) {
      store(means + first,
            bound_by_dual_simplex(poser_.pose(powers, first, lane_work_), wanted, limits));
      return 0;
    }
    store(means + first, limits);
    for (unsigned rest = wanted; rest; rest &= rest - 1) {
      const int lane = first + std::countr_zero(rest);
      bounds_.push(poser_, powers, lane, problems.pair(lane), means[lane]);
    }
  }
  return wanted;
}

template <class Real>
double StripTransport<Real>::solve_alone(const Problems& problems, int lane) {
  routes_.add(kShortestPathsRoute);
  const Operator &a = problems.rows[lane], &b = problems.strip[lane];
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

// In single precision, the engine itself repeats the pairs that are this close.
template <class Real>
bool StripTransport<Real>::has_underflowed(const Problems& problems, int lane, Real mean) {
  if (kIsSingle<Real> || mean >= kSmallestPower * 1e20) return false;
  const int columns = problems.count_sites(problems.strip[lane]);
  const int size = problems.count_sites(problems.rows[lane]) * columns;
  double* matrix = matrix_.reserve(size);
  problems.costs.gather(lane, matrix, columns);
  const double smallest = std::pow(kSmallestPower, 1 / metric_.p);
  return std::any_of(matrix, matrix + size, [&](double c) { return c > 0 && c < smallest; });
}

template <class Real>
void StripTransport<Real>::defer(const Problems& problems, int lane) {
  routes_.add(kPotRoute);
  const Operator &a = problems.rows[lane], &b = problems.strip[lane];
  const int rows = problems.count_sites(a), columns = problems.count_sites(b);
  const auto extend = [](std::vector<double>& values, std::size_t count) {
    values.resize(values.size() + count);
    return values.data() + values.size() - count;
  };
  batch_.rows.push_back(rows);
  batch_.columns.push_back(columns);
  problems.costs.gather(lane, extend(batch_.costs, std::size_t{1} * rows * columns), columns);
  problems.write_masses(a, 1 / a.total_mass, extend(batch_.supplies, rows));
  problems.write_masses(b, 1 / b.total_mass, extend(batch_.demands, columns));
  batch_pairs_.push_back(problems.pair(lane));
}

template <class Real>
void StripTransport<Real>::solve(const Problems& problems, Real* distances) {
  const int lanes = problems.strip.lanes();
  const bool fits = fits_shortcuts(problems);
  // The screen's queue fills its vectors from many rows.
  const bool in_lanes = fits && (is_screen_ || problems.strip.size() >= solvers_.fewest_for_lanes);
  const SubsetProgramme* programme = in_lanes ? programme_for(problems) : nullptr;
  // With a slot or two, solving costs no more than bounding.
  const bool prune = problems.cutoffs && fits && problems.pairing != Pairing::kAtoms &&
                     !(programme && problems.strip.shape().slots() <= 2);
  const std::span planes = problems.costs.planes();
  const Real* powers = planes.data();
  if (metric_.p != 1 && (in_lanes || prune)) {
    raise(powers, planes.size(), metric_.p, powers_.reserve(planes.size()));
    powers = powers_.data();
  }
  const int count = mark_wanted(problems, powers, prune);
  int nodes = std::numeric_limits<int>::max();
  if (programme) {
    run_programme(*programme, powers, lanes, distances);
    routes_.add(kProgrammeRoute, count);
    if (!prune && metric_.p == 1) return;
  } else if (in_lanes && count > 0) {
    poser_.prepare(problems);
    nodes = poser_.rows() + poser_.columns();
  }

  for (int first = 0; first < lanes; first += kLanesOf<Real>) {
    unsigned settled = wanted_[first / kLanesOf<Real>];
    unsigned alone = fits && !programme ? settled : 0;
    if (alone && nodes <= kMostSimplexNodes<Real> && is_screen_) {
      settled &= ~run_bounds(problems, powers, first, distances);
      alone = 0;
    } else if (alone && nodes <= kMostSimplexNodes<Real>) {
      alone = run_simplex<Real>(powers, first, alone, distances);
    } else if (alone && nodes <= kMostSimplexNodes<double>) {
      alone = run_simplex<double>(powers, first, alone, distances);
    }
    for (; alone; alone &= alone - 1) {
      const int lane = first + std::countr_zero(alone);
      distances[lane] = static_cast<Real>(solve_alone(problems, lane));
    }
    for (unsigned rest = fits && metric_.p <= 1 ? 0 : settled; rest; rest &= rest - 1) {
      const int lane = first + std::countr_zero(rest);
      if (!fits || has_underflowed(problems, lane, distances[lane])) {
        defer(problems, lane);
        settled &= ~(1u << (lane - first));
      }
    }
    const V roots = power(load(distances + first), 1 / metric_.p);
    store(distances + first,
          xsimd::select(V::batch_bool_type::from_mask(settled), roots, V(kInfinity)));
  }
}

template <class Real>
std::vector<LateDistance> StripTransport<Real>::take_late(bool all) {
  if (all) bounds_.flush();
  if (batch_.costs.size() >= (all ? 1 : kBatchCosts)) {
    const std::vector<double> distances = solvers_.general(batch_, metric_.p);
    for (std::size_t k = 0; k < batch_pairs_.size(); ++k) {
      late_.push_back({batch_pairs_[k], distances.at(k)});
    }
    batch_pairs_.clear();
    batch_ = {};
  }
  return std::exchange(late_, {});
}

template class StripTransport<float>;
template class StripTransport<double>;

}  // namespace sgot
