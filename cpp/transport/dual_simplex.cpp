#include "transport/dual_simplex.hpp"

#include <array>
#include <cstdint>

namespace sgot {
namespace {

// About one is needed.
constexpr int kPivotsPerNode = 4;

template <class Real>
class DualSimplex {
  using V = LanesOf<Real>;
  using Mask = typename V::batch_bool_type;
  using Word = xsimd::as_unsigned_integer_t<Real>;
  using NodeSets = xsimd::batch<Word>;

  static constexpr int kMostNodes = kMostSimplexNodes<Real>;
  static constexpr int kStep = kLanesOf<Real>;
  static constexpr Real kEndless = std::numeric_limits<Real>::infinity();
  static constexpr Real kRounding = std::numeric_limits<Real>::epsilon();
  // A flow this little below zero is the rounding of the masses.
  static constexpr Real kFlowRounding = (kIsSingle<Real> ? 2 : 16) * kRounding;
  // Prices are as large as the largest cost, so their rounding is this many epsilons of the
  // optimum.
  static constexpr Real kWidestCostRatio = kIsSingle<Real> ? 24 : 128;

 public:
  explicit DualSimplex(const LaneProblems<Real>& problems)
      : problems_(problems), rows_(problems.rows), nodes_(problems.rows + problems.columns) {}

  unsigned solve(unsigned wanted, V& means) {
    const V largest_cost = plant_tree();
    const Mask is_optimal = pivot(wanted, [](V floor) { return floor; });
    means = objective();
    const Mask is_solved = is_optimal & (kWidestCostRatio * means >= largest_cost);
    return wanted & ~static_cast<unsigned>(is_solved.mask());
  }

  V bound(unsigned wanted, V limits) {
    plant_tree();
    pivot(wanted,
          [&](V floor) { return xsimd::select(objective() > limits, V(-kEndless), floor); });
    // Any prices of the columns give a bound, once each row has the highest price they allow.
    const Real* costs = problems_.costs();
    for (int i = 0; i < rows_; ++i) {
      prices_[i] = kEndless;
      for (int j = rows_; j < nodes_; ++j, costs += kStep) {
        prices_[i] = xsimd::min(prices_[i], load(costs) - prices_[j]);
      }
    }
    V size(0);
    for (int node = 0; node < nodes_; ++node) size += mass(node) * xsimd::abs(prices_[node]);
    return xsimd::max(V(0), objective() - size * (static_cast<Real>(nodes_ + 4) * kRounding / 2));
  }

 private:
  struct Arc {
    V flow;
    NodeSets cut, column;
  };
  struct Entering {
    NodeSets row, column;  // both empty where the lane has no pivot to make
  };
  // The least of the values offered, in each lane, and the label that came with it.
  struct Least {
    V value;
    NodeSets label{0};

    void offer(V other, NodeSets other_label) {
      label = choose(other < value, other_label, label);
      value = xsimd::min(value, other);
    }
  };

  // A vector is quicker to fill from memory than from a register.
  static constexpr auto kBits = [] {
    std::array<Word, kMostNodes> bits{};
    for (int node = 0; node < kMostNodes; ++node) bits[node] = Word{1} << node;
    return bits;
  }();

  static NodeSets only(int node) { return NodeSets(kBits[node]); }
  static Mask are_equal(NodeSets a, NodeSets b) { return xsimd::batch_bool_cast<Real>(a == b); }
  static Mask lack(NodeSets sets, NodeSets node) { return are_equal(sets & node, NodeSets(0)); }
  static NodeSets choose(Mask condition, NodeSets a, NodeSets b) {
    return xsimd::select(xsimd::batch_bool_cast<Word>(condition), a, b);
  }

  V mass(int node) const { return load(problems_.values + node * kStep); }

  V objective() const {
    V mean(0);
    for (int node = 0; node < nodes_; ++node) mean = xsimd::fma(mass(node), prices_[node], mean);
    return mean;
  }

  // Returns the lanes that are done: those with no arc whose flow is below their floor. A floor of
  // minus infinity, which `lower` may set after any pivot, takes a lane out.
  template <class Lower>
  Mask pivot(unsigned wanted, Lower lower) {
    V floor = xsimd::select(Mask::from_mask(wanted), V(-kFlowRounding), V(-kEndless));
    Least leaving{floor};
    for (int k = 0; k < nodes_; ++k) leaving.offer(arcs_[k].flow, arcs_[k].cut);
    for (int left = kPivotsPerNode * nodes_; left > 0 && xsimd::any(leaving.value < floor);
         --left) {
      const Entering entering = find_entering(leaving.label);
      floor = lower(floor);
      leaving = exchange(leaving, entering, floor);
    }
    return leaving.value == floor;
  }

  // Each row hangs from its cheapest column, and each column from a root that has no mass, at its
  // least excess over the rows' least costs. Returns the largest cost.
  V plant_tree() {
    for (int j = rows_; j < nodes_; ++j) {
      prices_[j] = kEndless;
      arcs_[j] = {mass(j), ~only(j), only(j)};
    }
    V largest(0);
    const Real* costs = problems_.costs();
    for (int i = 0; i < rows_; ++i) {
      Least cheapest{kEndless};
      for (int j = rows_; j < nodes_; ++j) {
        cheapest.offer(load(costs + (j - rows_) * kStep), only(j));
      }
      prices_[i] = cheapest.value;
      arcs_[i] = {mass(i), only(i), cheapest.label};
      for (int j = rows_; j < nodes_; ++j, costs += kStep) {
        largest = xsimd::max(largest, load(costs));
        prices_[j] = xsimd::min(prices_[j], load(costs) - cheapest.value);
        const Mask hangs_here = are_equal(cheapest.label, only(j));
        arcs_[j].flow = xsimd::select(hangs_here, arcs_[j].flow - mass(i), arcs_[j].flow);
        arcs_[j].cut = choose(hangs_here, arcs_[j].cut ^ only(i), arcs_[j].cut);
      }
    }
    return largest;
  }

  // The side `cut` is short of mass. Finds the cheapest arc into it, and moves that side's prices
  // until the arc is tight.
  Entering find_entering(NodeSets cut) {
    V open_prices[kMostNodes];
    for (int j = rows_; j < nodes_; ++j) {
      open_prices[j] = xsimd::select(lack(cut, only(j)), V(-kEndless), prices_[j]);
    }
    Least row{kEndless};
    NodeSets column(0);
    const Real* costs = problems_.costs();
    for (int i = 0; i < rows_; ++i) {
      Least in_row{kEndless};
      for (int j = rows_; j < nodes_; ++j, costs += kStep) {
        in_row.offer(load(costs) - open_prices[j], only(j));
      }
      const V reduced = xsimd::select(lack(cut, only(i)), in_row.value - prices_[i], V(kEndless));
      column = choose(reduced < row.value, in_row.label, column);
      row.offer(reduced, only(i));
    }
    const V step = xsimd::select(row.value < kEndless, row.value, V(0));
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
  Least exchange(const Least leaving, const Entering entering, V floor) {
    const NodeSets side = leaving.label;
    const NodeSets replaced = choose(are_equal(entering.row, NodeSets(0)), NodeSets(0), side);
    const V amount = -leaving.value;
    Least next{floor};
    for (Arc *arc = arcs_, *end = arcs_ + nodes_; arc != end; ++arc) {
      const Mask lacks_row = lack(arc->cut, entering.row);
      const Mask on_cycle = lacks_row ^ lack(arc->cut, entering.column);
      const Mask leaves = are_equal(arc->cut, replaced);
      const V change = xsimd::select(lacks_row, amount, -amount);
      const V flow =
          xsimd::select(leaves, amount, xsimd::select(on_cycle, arc->flow + change, arc->flow));
      const NodeSets far_side = choose(lack(side, arc->column), side, ~side);
      const NodeSets cut = choose(leaves, ~side, choose(on_cycle, arc->cut ^ far_side, arc->cut));
      *arc = {flow, cut, choose(leaves, entering.column, arc->column)};
      next.offer(flow, cut);
    }
    return next;
  }

  const LaneProblems<Real> problems_;
  const int rows_, nodes_;  // the columns are the nodes from rows_ on
  V prices_[kMostNodes];
  Arc arcs_[kMostNodes];
};

}  // namespace

template <class Real>
unsigned solve_by_dual_simplex(const LaneProblems<Real>& problems, unsigned wanted,
                               LanesOf<Real>& means) {
  return DualSimplex<Real>(problems).solve(wanted, means);
}

template unsigned solve_by_dual_simplex(const LaneProblems<float>&, unsigned, LanesOf<float>&);
template unsigned solve_by_dual_simplex(const LaneProblems<double>&, unsigned, Lanes&);

LanesOf<float> bound_by_dual_simplex(const LaneProblems<float>& problems, unsigned wanted,
                                     LanesOf<float> limits) {
  return DualSimplex<float>(problems).bound(wanted, limits);
}

}  // namespace sgot
