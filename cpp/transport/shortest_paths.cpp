#include "transport/shortest_paths.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace sgot {
namespace {

template <int Words>
class RowSet {
 public:
  bool contains(int row) const { return words_[word(row)] & bit(row); }
  void insert(int row) { words_[word(row)] |= bit(row); }
  void erase(int row) { words_[word(row)] &= ~bit(row); }
  void clear() { words_.fill(0); }

  // Visits the rows that are not in `seen`, and adds them to it.
  template <class Action>
  void visit_new(RowSet& seen, Action action) const {
    for (int w = 0; w < Words; ++w) {
      std::uint64_t fresh = words_[w] & ~seen.words_[w];
      seen.words_[w] |= fresh;
      for (; fresh; fresh &= fresh - 1) action(64 * w + std::countr_zero(fresh));
    }
  }

 private:
  static int word(int row) { return Words == 1 ? 0 : row / 64; }
  static std::uint64_t bit(int row) { return std::uint64_t{1} << (row & 63); }

  std::array<std::uint64_t, Words> words_;
};

// Only the columns carry prices: a row's price follows from any column that it ships to. With
// `Fixed` vectors to a row, the search state fits in registers; 0 stands for any width.
template <int Fixed, int Words>
class Solver {
  static constexpr int kCapacity = Fixed ? Fixed : kLargestShortcut / kLanes;
  static constexpr int kColumns = kCapacity * kLanes;
  using Row = std::array<Lanes, kCapacity>;

 public:
  Solver(const TransportProblem& problem, double* flows)
      : problem_(problem),
        vectors_(round_up(problem.columns) / kLanes),
        // What rounding leaves of a mass must not be shipped, perhaps at an enormous cost.
        dust_(4 * kEpsilon * problem.total_mass),
        flows_(flows) {}

  double solve() {
    set_prices();
    for (int row = 0; row < problem_.rows; ++row) ship_to_cheapest(row);
    for (int row = 0; row < problem_.rows; ++row) {
      while (problem_.supplies[row] > 0) search_from(row);
    }
    double total = 0;
    for (int j = 0; j < problem_.columns; ++j) {
      RowSet<Words> none{};
      senders_[j].visit_new(none, [&](int i) { total += flow(i, j) * cost(i)[j]; });
    }
    return total / problem_.total_mass;
  }

 private:
  int vectors() const { return Fixed ? Fixed : vectors_; }
  const double* cost(int row) const { return problem_.costs + row * vectors() * kLanes; }
  double& flow(int row, int column) { return flows_[row * vectors() * kLanes + column]; }
  double remainder(double mass, double taken) const {
    return mass - taken > dust_ ? mass - taken : 0;
  }

  // The least entry and the first column that has it.
  std::pair<double, int> least(const Row& values) const {
    Lanes lowest(kInfinity);
    for (int v = 0; v < vectors(); ++v) lowest = xsimd::min(lowest, values[v]);
    const double value = xsimd::reduce_min(lowest);
    if constexpr (Fixed > 0) {
      std::uint64_t found = 0;
      for (int v = 0; v < Fixed; ++v) found |= (values[v] == value).mask() << (v * kLanes);
      return {value, std::countr_zero(found)};
    } else {
      int v = 0;
      while (xsimd::none(values[v] == value)) ++v;
      return {value, v * kLanes + std::countr_zero((values[v] == value).mask())};
    }
  }

  // Each column starts at its least excess over the rows' least costs. A price of minus infinity
  // puts a column out of reach.
  void set_prices() {
    Row padding, excesses;
    for (int v = 0; v < vectors(); ++v) {
      const auto exists = count_from(v * kLanes) < static_cast<double>(problem_.columns);
      padding[v] = xsimd::select(exists, Lanes(0.0), Lanes(kInfinity));
      excesses[v] = kInfinity;
    }
    for (int i = 0; i < problem_.rows; ++i) {
      Lanes lowest(kInfinity);
      for (int v = 0; v < vectors(); ++v) {
        lowest = xsimd::min(lowest, load(cost(i) + v * kLanes) + padding[v]);
      }
      const Lanes least_cost(xsimd::reduce_min(lowest));
      for (int v = 0; v < vectors(); ++v) {
        excesses[v] = xsimd::min(excesses[v], load(cost(i) + v * kLanes) - least_cost);
      }
    }
    for (int v = 0; v < vectors(); ++v) store(prices_ + v * kLanes, excesses[v] - padding[v]);
    for (int j = 0; j < problem_.columns; ++j) senders_[j].clear();
  }

  void add_flow(int row, int column, double amount) {
    flow(row, column) = amount + (senders_[column].contains(row) ? flow(row, column) : 0);
    senders_[column].insert(row);
  }

  void settle(int row, int column, double amount) {
    problem_.supplies[row] = remainder(problem_.supplies[row], amount);
    problem_.demands[column] = remainder(problem_.demands[column], amount);
  }

  void ship_to_cheapest(int row) {
    Row reduced;
    for (int v = 0; v < vectors(); ++v) {
      reduced[v] = load(cost(row) + v * kLanes) - load(prices_ + v * kLanes);
    }
    const int column = least(reduced).second;
    const double amount = std::min(problem_.supplies[row], problem_.demands[column]);
    if (amount <= 0) return;
    add_flow(row, column, amount);
    settle(row, column, amount);
  }

  // Ships as much as the path from `source` to `sink` carries. Returns whether the search can go
  // on, which it can while the source has mass left and every edge of its tree has flow.
  bool augment(int source, int sink) {
    const auto parent = [&](int column) { return static_cast<int>(parents_[column]); };
    double amount = std::min(problem_.supplies[source], problem_.demands[sink]);
    for (int row = parent(sink); row != source; row = parent(reached_by_[row])) {
      amount = std::min(amount, flow(row, reached_by_[row]));
    }
    bool intact = true;
    int column = sink;
    for (int row = parent(sink); row != source; row = parent(column)) {
      add_flow(row, column, amount);
      column = reached_by_[row];
      flow(row, column) = remainder(flow(row, column), amount);
      if (flow(row, column) == 0) senders_[column].erase(row), intact = false;
    }
    add_flow(source, column, amount);
    settle(source, sink, amount);
    return intact && problem_.supplies[source] > 0;
  }

  // Dijkstra's search over the columns, in reduced costs.
  void search_from(int source) {
    Row open_prices, distances, closed_at, parents;
    for (int v = 0; v < vectors(); ++v) {
      open_prices[v] = load(prices_ + v * kLanes);
      distances[v] = load(cost(source) + v * kLanes) - open_prices[v];
      closed_at[v] = kInfinity;
      parents[v] = static_cast<double>(source);
    }
    RowSet<Words> seen{};
    seen.insert(source);
    double reach = 0;
    while (true) {
      const auto [distance, column] = least(distances);
      if (distance == kInfinity) {
        problem_.supplies[source] = 0;  // every column is full, so this is only rounding
        break;
      }
      reach = distance;
      if (problem_.demands[column] > 0) {
        for (int v = 0; v < vectors(); ++v) store(parents_ + v * kLanes, parents[v]);
        if (!augment(source, column)) break;
      }
      const auto close = [&, at = static_cast<double>(column)](int v) {
        const auto here = count_from(v * kLanes) == at;
        closed_at[v] = xsimd::select(here, distances[v], closed_at[v]);
        distances[v] = xsimd::select(here, Lanes(kInfinity), distances[v]);
        open_prices[v] = xsimd::select(here, Lanes(-kInfinity), open_prices[v]);
      };
      if constexpr (Fixed > 0) {
        for (int v = 0; v < Fixed; ++v) close(v);
      } else {
        close(column / kLanes);
      }
      senders_[column].visit_new(seen, [&, via = column](int row) {
        reached_by_[row] = via;
        const Lanes offset(reach - (cost(row)[via] - prices_[via]));
        const Lanes label(static_cast<double>(row));
        for (int v = 0; v < vectors(); ++v) {
          const Lanes through = load(cost(row) + v * kLanes) - open_prices[v] + offset;
          parents[v] = xsimd::select(through < distances[v], label, parents[v]);
          distances[v] = xsimd::min(through, distances[v]);
        }
      });
    }
    for (int v = 0; v < vectors(); ++v) {
      const Lanes discount = xsimd::min(closed_at[v] - reach, Lanes(0.0));
      store(prices_ + v * kLanes, load(prices_ + v * kLanes) + discount);
    }
  }

  const TransportProblem problem_;
  const int vectors_;
  const double dust_;
  double* const flows_;  // meaningful only where `senders_` says so
  alignas(64) double prices_[kColumns];
  alignas(64) double parents_[kColumns];  // the row from which the search reached each column
  int reached_by_[64 * Words];            // the column from which it reached each row
  RowSet<Words> senders_[kColumns];
};

}  // namespace

double solve_by_shortest_paths(const TransportProblem& problem, Scratch& work) {
  const int width = round_up(problem.columns);
  double* flows = work.reserve(std::size_t{1} * problem.rows * width);
  switch (problem.rows <= 64 ? width / kLanes : 0) {
    case 1:
      return Solver<1, 1>(problem, flows).solve();
    case 2:
      return Solver<2, 1>(problem, flows).solve();
    case 3:
      return Solver<3, 1>(problem, flows).solve();
    case 4:
      return Solver<4, 1>(problem, flows).solve();
    default:
      return Solver<0, kLargestShortcut / 64>(problem, flows).solve();
  }
}

}  // namespace sgot
