#include "transport/strip_problems.hpp"

#include <utility>

namespace sgot {

template <class Real>
void LanePoser<Real>::prepare(const StripProblems<Real>& problems) {
  const bool by_atoms = problems.pairing == Pairing::kAtoms;
  const auto list = [&](const Strip<Real>& side, std::vector<Site>& sites, auto offset) {
    sites.clear();
    for (int slot = 0; slot < side.shape().slots(); ++slot) {
      for (const bool twin : {false, true}) {
        if (!side.has_atom(slot, twin) || (twin && !by_atoms)) continue;
        const Field share = twin ? kTwinShare : by_atoms ? kAtomShare : kSlotShare;
        sites.push_back({{offset(slot, twin), offset(slot, !twin)}, twin, side.field(share, slot)});
      }
    }
  };
  list(problems.rows, rows_, [&](int i, bool) { return problems.costs.index(i, 0); });
  list(problems.strip, columns_,
       [&](int j, bool crossed) { return problems.costs.index(0, j, crossed); });
}

template <class Real>
template <class Visit>
void LanePoser<Real>::for_each_cost(const Real* powers, Visit visit) const {
  for (const Site& row : rows_) {
    const Real* line = powers + row.offsets[0];
    for (const Site& column : columns_) visit(line + column.offsets[row.conjugated]);
  }
}

template <class Real>
template <class Out>
LaneProblems<Out> LanePoser<Real>::pose(const Real* powers, int lane,
                                        ScratchOf<Out>& memory) const {
  const LaneProblems<Out> problems{rows(), columns(),
                                   memory.reserve(LaneProblems<Out>::size(rows(), columns()))};
  Out* out = memory.data();
  const auto read = [](const Real* at) { return LanesOf<Out>::load_unaligned(at); };
  const auto append = [&out](LanesOf<Out> value) {
    store(std::exchange(out, out + kLanesOf<Out>), value);
  };
  for (const auto* sites : {&rows_, &columns_}) {
    for (const Site& site : *sites) {
      const Real* high = site.shares.at(lane);
      append(std::is_same_v<Out, Real> ? read(high)
                                       : read(high) + read(high + site.shares.low_offset));
    }
  }
  for_each_cost(powers + lane, [&](const Real* cost) { append(read(cost)); });
  return problems;
}

template <class Real>
void LanePoser<Real>::copy_lane(const Real* powers, int lane, Real* out) const {
  const auto append = [&out](const Real* at) { *std::exchange(out, out + kLanesOf<Real>) = *at; };
  for (const auto* sites : {&rows_, &columns_}) {
    for (const Site& site : *sites) append(site.shares.at(lane));
  }
  for_each_cost(powers + lane, append);
}

// Every row pays at least its least cost, and every column at least its least excess over those.
template <class Real>
LanesOf<Real> lower_bound(const StripProblems<Real>& problems, const Real* powers, int lane,
                          ScratchOf<Real>& work) {
  using V = LanesOf<Real>;
  const int columns = problems.strip.shape().slots(), lanes = problems.strip.lanes();
  Real* excesses = work.reserve(std::size_t{1} * columns * V::size);
  for (int j = 0; j < columns; ++j) store(excesses + j * V::size, V(kInfinity));
  V bound(0);
  const Real* row = powers + lane;
  for (int i = 0; i < problems.rows.shape().slots(); ++i, row += columns * lanes) {
    if (!problems.rows.has_atom(i, false)) continue;
    V lowest = load(row);
    for (int j = 1; j < columns; ++j) lowest = xsimd::min(lowest, load(row + j * lanes));
    bound += load(problems.rows.field(kSlotShare, i).at(lane)) * lowest;
    for (int j = 0; j < columns; ++j) {
      Real* excess = excesses + j * V::size;
      store(excess, xsimd::min(load(excess), load(row + j * lanes) - lowest));
    }
  }
  for (int j = 0; j < columns; ++j) {
    bound += load(problems.strip.field(kSlotShare, j).at(lane)) * load(excesses + j * V::size);
  }
  return bound;
}

template class LanePoser<float>;
template class LanePoser<double>;
template LaneProblems<float> LanePoser<float>::pose(const float*, int, ScratchOf<float>&) const;
template LaneProblems<double> LanePoser<float>::pose(const float*, int, Scratch&) const;
template LaneProblems<double> LanePoser<double>::pose(const double*, int, Scratch&) const;
template LanesOf<float> lower_bound(const StripProblems<float>&, const float*, int,
                                    ScratchOf<float>&);
template Lanes lower_bound(const StripProblems<double>&, const double*, int, Scratch&);

}  // namespace sgot
