#include "transport/subset_programme.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace sgot {
namespace {

// Several vectors share each read of the table.
constexpr int kWideVectors = 3;

}  // namespace

int SubsetProgramme::count_units(const Shape& rows, const Shape& columns) {
  return std::lcm(rows.total_units(), columns.total_units());
}

double SubsetProgramme::count_steps(const Shape& rows, const Shape& columns) {
  const int scale = count_units(rows, columns) / columns.total_units();
  double states = 1, ways = 0;
  for (int j = 0; j < columns.slots(); ++j) {
    const double capacity = scale * columns.unit_mass(j);
    states *= capacity + 1;
    ways += capacity / (capacity + 1);
  }
  return states * ways;
}

SubsetProgramme::SubsetProgramme(const Shape& rows, const Shape& columns)
    : columns_(columns.slots()) {
  const int units = count_units(rows, columns);
  // A state is a number whose digits, in a mixed radix, are the columns' received units.
  std::vector<int> places{1};
  for (int j = 0; j < columns_; ++j) {
    places.push_back(places.back() * (units / columns.total_units() * columns.unit_mass(j) + 1));
  }
  const auto digit = [&](int state, int j) { return state % places[j + 1] / places[j]; };

  std::vector<std::vector<std::pair<int, int>>> by_level(units + 1);  // (ways in, state)
  for (int state = 0; state < places.back(); ++state) {
    int level = 0, ways = 0;
    for (int j = 0; j < columns_; ++j) level += digit(state, j), ways += digit(state, j) > 0;
    by_level[level].emplace_back(ways, state);
  }

  std::vector<std::uint16_t> positions(places.back());
  for (int row = 0; row < rows.slots(); ++row) {
    for (int unit = 0; unit < units / rows.total_units() * rows.unit_mass(row); ++unit) {
      auto& states = by_level[levels_.size() + 1];
      std::ranges::sort(states);
      Level level{row, 0};
      std::uint16_t position = 0;
      for (const auto& [ways, state] : states) {
        if (level.runs == 0 || runs_.back().ways != ways) runs_.push_back({0, ways}), ++level.runs;
        ++runs_.back().states;
        positions[state] = position++;
        for (std::uint16_t j = 0; j < columns_; ++j) {
          if (digit(state, j) > 0) steps_.push_back({positions[state - places[j]], j});
        }
      }
      widest_level_ = std::max<int>(widest_level_, position);
      levels_.push_back(level);
    }
  }
}

template <int Vectors, class Real>
void SubsetProgramme::solve_vectors(const Real* costs, int lanes, Real* means, Real* work) const {
  constexpr std::size_t kWidth = Vectors * kLanesOf<Real>;
  Real *before = work, *after = work + widest_level_ * kWidth;
  std::fill_n(before, kWidth, Real{0});
  const Run* run = runs_.data();
  const Step* step = steps_.data();
  for (const Level& level : levels_) {
    const Real* row = costs + level.row * columns_ * lanes;
    const auto way_in = [&](int v) {
      return load(before + step->from * kWidth + v * kLanesOf<Real>) +
             load(row + std::size_t{step->column} * lanes + v * kLanesOf<Real>);
    };
    Real* out = after;
    for (const Run* last = run + level.runs; run != last; ++run) {
      const int ways = run->ways;
      for (int state = run->states; state > 0; --state, out += kWidth) {
        LanesOf<Real> best[Vectors];
        for (int v = 0; v < Vectors; ++v) best[v] = way_in(v);
        for (const Step* end = step++ + ways; step != end; ++step) {
          for (int v = 0; v < Vectors; ++v) best[v] = xsimd::min(best[v], way_in(v));
        }
        for (int v = 0; v < Vectors; ++v) store(out + v * kLanesOf<Real>, best[v]);
      }
    }
    std::swap(before, after);
  }
  const LanesOf<Real> per_unit(1 / static_cast<Real>(levels_.size()));
  for (int v = 0; v < Vectors; ++v)
    store(means + v * kLanesOf<Real>, load(before + v * kLanesOf<Real>) * per_unit);
}

template <class Real>
void SubsetProgramme::solve(const Real* costs, int lanes, int begin, int end, Real* means,
                            ScratchOf<Real>& work) const {
  if (columns_ == 1 && levels_.size() == 1) {  // a single cost is its own mean
    std::copy(costs + begin, costs + end, means + begin);
    return;
  }
  Real* memory = work.reserve(std::size_t{2} * widest_level_ * kWideVectors * kLanesOf<Real>);
  for (; begin + kWideVectors * kLanesOf<Real> <= end; begin += kWideVectors * kLanesOf<Real>) {
    solve_vectors<kWideVectors>(costs + begin, lanes, means + begin, memory);
  }
  for (; begin < end; begin += kLanesOf<Real>) {
    solve_vectors<1>(costs + begin, lanes, means + begin, memory);
  }
}

template void SubsetProgramme::solve(const float*, int, int, int, float*, ScratchOf<float>&) const;
template void SubsetProgramme::solve(const double*, int, int, int, double*, Scratch&) const;

}  // namespace sgot
