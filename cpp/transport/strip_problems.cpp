#include "transport/strip_problems.hpp"

#include <utility>

namespace sgot {

void StripProblems::write_masses(const Operator& side, double scale, double* out) const {
  if (pairing == Pairing::kAtoms) {
    for (const Atom& atom : side.atoms) *out++ = scale * atom.mass;
  } else {
    for (const Slot& slot : side.slots) *out++ = scale * slot.mass;
  }
}

void LanePoser::prepare(const StripProblems& problems) {
  const auto& [row, strip, costs, pairing, first_lane, cutoffs] = problems;
  const double per_mass = 1 / row.total_mass;
  rows_.clear();
  columns_.clear();
  if (pairing != Pairing::kAtoms) {
    for (int i = 0; i < row.shape.slots(); ++i) {
      rows_.push_back({costs.index(i, 0), false, row.slots[i].mass * per_mass});
    }
    for (int j = 0; j < strip.shape().slots(); ++j) {
      columns_.push_back({{costs.index(0, j)}, strip.shares(j)});
    }
    return;
  }
  for (const Atom& atom : row.atoms) {
    rows_.push_back({costs.index(atom.slot, 0), atom.conjugated, atom.mass * per_mass});
  }
  for (int j = 0; j < strip.shape().slots(); ++j) {
    const std::size_t direct = costs.index(0, j), crossed = costs.index(0, j, true);
    columns_.push_back({{direct, crossed}, strip.atom_shares(j, false)});
    if (strip.has_twin(j)) columns_.push_back({{crossed, direct}, strip.atom_shares(j, true)});
  }
}

LaneProblems LanePoser::pose(const double* powers, int lane) {
  const std::size_t sites = rows_.size() + columns_.size();
  double* const masses = values_.reserve((sites + rows_.size() * columns_.size()) * kLanes);
  double* out = masses;
  const auto append = [&out](Lanes value) { store(std::exchange(out, out + kLanes), value); };
  for (const Row& row : rows_) append(row.share);
  for (const Column& column : columns_) append(load(column.shares + lane));
  for (const Row& row : rows_) {
    const double* line = powers + row.offset + lane;
    for (const Column& column : columns_) append(load(line + column.offsets[row.conjugated]));
  }
  return {rows(), columns(), masses + sites * kLanes, masses};
}

// Every row pays at least its least cost, and every column at least its least excess over those.
Lanes lower_bound(const StripProblems& problems, const double* powers, int lane, Scratch& work) {
  const int columns = problems.strip.shape().slots(), lanes = problems.strip.lanes();
  double* excesses = work.reserve(std::size_t{1} * columns * kLanes);
  for (int j = 0; j < columns; ++j) store(excesses + j * kLanes, kInfinity);
  Lanes bound(0.0);
  const double* row = powers + lane;
  for (const Slot& slot : problems.row.slots) {
    Lanes lowest = load(row);
    for (int j = 1; j < columns; ++j) lowest = xsimd::min(lowest, load(row + j * lanes));
    bound += slot.mass * lowest;
    for (int j = 0; j < columns; ++j) {
      double* excess = excesses + j * kLanes;
      store(excess, xsimd::min(load(excess), load(row + j * lanes) - lowest));
    }
    row += columns * lanes;
  }
  bound /= problems.row.total_mass;
  for (int j = 0; j < columns; ++j) {
    bound += load(problems.strip.shares(j) + lane) * load(excesses + j * kLanes);
  }
  return bound;
}

}  // namespace sgot
