#include "transport/dual_simplex.hpp"

#include <array>
#include <cstdint>

namespace sgot {
namespace {

using NodeSets = xsimd::batch<std::uint64_t>;

// A flow this little below zero is the rounding of the masses.
constexpr double kFlowRounding = 16 * kEpsilon;
// Prices are as large as the largest cost, so their rounding is this many epsilons of the optimum.
constexpr double kWidestCostRatio = 128;
// About one is needed.
constexpr int kPivotsPerNode = 4;

// A vector is quicker to fill from memory than from a register.
constexpr auto kBits = [] {
  std::array<std::uint64_t, kMostSimplexNodes> bits{};
  for (int node = 0; node < kMostSimplexNodes; ++node) bits[node] = std::uint64_t{1} << node;
  return bits;
}();

NodeSets only(int node) { return NodeSets(kBits[node]); }

LaneMask are_equal(NodeSets a, NodeSets b) { return xsimd::batch_bool_cast<double>(a == b); }

LaneMask lack(NodeSets sets, NodeSets node) { return are_equal(sets & node, NodeSets(0)); }

NodeSets choose(LaneMask condition, NodeSets a, NodeSets b) {
  return xsimd::select(xsimd::batch_bool_cast<std::uint64_t>(condition), a, b);
}

// The least of the values offered, in each lane, and the label that came with it.
struct Least {
  Lanes value;
  NodeSets label{0};

  void offer(Lanes other, NodeSets other_label) {
    label = choose(other < value, other_label, label);
    value = xsimd::min(value, other);
  }
};

class DualSimplex {
 public:
  explicit DualSimplex(const LaneProblems& problems)
      : problems_(problems), rows_(problems.rows), nodes_(problems.rows + problems.columns) {}

  unsigned solve(unsigned wanted, double* means) {
    const Lanes largest_cost = plant_tree();
    // A lane is done when it has no leaving arc, which an unwanted lane never has.
    const Lanes floor =
        xsimd::select(LaneMask::from_mask(wanted), Lanes(-kFlowRounding), Lanes(-kInfinity));
    Least leaving{floor};
    for (int k = 0; k < nodes_; ++k) leaving.offer(arcs_[k].flow, arcs_[k].cut);
    for (int left = kPivotsPerNode * nodes_; left > 0 && xsimd::any(leaving.value < floor);
         --left) {
      leaving = exchange(leaving, find_entering(leaving.label), floor);
    }
    Lanes mean(0.0);
    for (int node = 0; node < nodes_; ++node) mean = xsimd::fma(mass(node), prices_[node], mean);
    store(means, mean);
    const LaneMask is_solved = (leaving.value == floor) & (kWidestCostRatio * mean >= largest_cost);
    return wanted & ~static_cast<unsigned>(is_solved.mask());
  }

 private:
  struct Arc {
    Lanes flow;
    NodeSets cut, column;
  };
  struct Entering {
    NodeSets row, column;  // both empty where the lane has no pivot to make
  };

  Lanes mass(int node) const { return load(problems_.masses + node * kLanes); }

  // Each row hangs from its cheapest column, and each column from a root that has no mass, at its
  // least excess over the rows' least costs. Returns the largest cost.
  Lanes plant_tree() {
    for (int j = rows_; j < nodes_; ++j) {
      prices_[j] = kInfinity;
      arcs_[j] = {mass(j), ~only(j), only(j)};
    }
    Lanes largest(0.0);
    const double* costs = problems_.costs;
    for (int i = 0; i < rows_; ++i) {
      Least cheapest{kInfinity};
      for (int j = rows_; j < nodes_; ++j) {
        cheapest.offer(load(costs + (j - rows_) * kLanes), only(j));
      }
      prices_[i] = cheapest.value;
      arcs_[i] = {mass(i), only(i), cheapest.label};
      for (int j = rows_; j < nodes_; ++j, costs += kLanes) {
        largest = xsimd::max(largest, load(costs));
        prices_[j] = xsimd::min(prices_[j], load(costs) - cheapest.value);
        const LaneMask hangs_here = are_equal(cheapest.label, only(j));
        arcs_[j].flow = xsimd::select(hangs_here, arcs_[j].flow - mass(i), arcs_[j].flow);
        arcs_[j].cut = choose(hangs_here, arcs_[j].cut ^ only(i), arcs_[j].cut);
      }
    }
    return largest;
  }

  // The side `cut` is short of mass. Finds the cheapest arc into it, and moves that side's prices
  // until the arc is tight.
  Entering find_entering(NodeSets cut) {
    Lanes open_prices[kMostSimplexNodes];
    for (int j = rows_; j < nodes_; ++j) {
      open_prices[j] = xsimd::select(lack(cut, only(j)), Lanes(-kInfinity), prices_[j]);
    }
    Least row{kInfinity};
    NodeSets column(0);
    const double* costs = problems_.costs;
    for (int i = 0; i < rows_; ++i) {
      Least in_row{kInfinity};
      for (int j = rows_; j < nodes_; ++j, costs += kLanes) {
        in_row.offer(load(costs) - open_prices[j], only(j));
      }
      const Lanes reduced =
          xsimd::select(lack(cut, only(i)), in_row.value - prices_[i], Lanes(kInfinity));
      column = choose(reduced < row.value, in_row.label, column);
      row.offer(reduced, only(i));
    }
    const Lanes step = xsimd::select(row.value < kInfinity, row.value, Lanes(0.0));
    for (int i = 0; i < rows_; ++i) {
      prices_[i] = xsimd::select(lack(cut, only(i)), prices_[i], prices_[i] - step);
    }
    for (int j = rows_; j < nodes_; ++j) {
      prices_[j] = xsimd::select(lack(cut, only(j)), prices_[j], prices_[j] + step);
    }
    return {row.label, column};
  }

  // Swaps the two arcs, and returns the next to leave: the one whose flow is furthest below
  // `floor`. The arcs that change are those whose cuts part the entering row from its column.
  Least exchange(const Least leaving, const Entering entering, Lanes floor) {
    const NodeSets side = leaving.label;
    const NodeSets replaced = choose(are_equal(entering.row, NodeSets(0)), NodeSets(0), side);
    const Lanes amount = -leaving.value;
    Least next{floor};
    for (Arc *arc = arcs_, *end = arcs_ + nodes_; arc != end; ++arc) {
      const LaneMask lacks_row = lack(arc->cut, entering.row);
      const LaneMask on_cycle = lacks_row ^ lack(arc->cut, entering.column);
      const LaneMask leaves = are_equal(arc->cut, replaced);
      const Lanes change = xsimd::select(lacks_row, amount, -amount);
      const Lanes flow =
          xsimd::select(leaves, amount, xsimd::select(on_cycle, arc->flow + change, arc->flow));
      const NodeSets far_side = choose(lack(side, arc->column), side, ~side);
      const NodeSets cut = choose(leaves, ~side, choose(on_cycle, arc->cut ^ far_side, arc->cut));
      *arc = {flow, cut, choose(leaves, entering.column, arc->column)};
      next.offer(flow, cut);
    }
    return next;
  }

  const LaneProblems problems_;
  const int rows_, nodes_;  // the columns are the nodes from rows_ on
  Lanes prices_[kMostSimplexNodes];
  Arc arcs_[kMostSimplexNodes];
};

}  // namespace

unsigned solve_by_dual_simplex(const LaneProblems& problems, unsigned wanted, double* means) {
  return DualSimplex(problems).solve(wanted, means);
}

}  // namespace sgot
