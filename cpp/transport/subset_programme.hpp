// Exact transport between small measures with whole masses, for a vector of pairs at once.
//
// The rows are cut into equal units, which are shipped in order. A state says how many units each
// column has received, and its value is the least cost of getting there. No step branches on a
// cost, so every lane follows the same table.
#pragma once

#include <cstdint>
#include <vector>

#include "spectrum/operator.hpp"
#include "support/simd.hpp"

namespace sgot {

class SubsetProgramme {
 public:
  // The size of the table for two shapes with unit masses, to be known before it is built.
  static double count_steps(const Shape& rows, const Shape& columns);

  // How many equal units the masses are cut into, which is how many costs a plan adds up.
  static int count_units(const Shape& rows, const Shape& columns);

  SubsetProgramme(const Shape& rows, const Shape& columns);

  // The mean cost for each lane from `begin` to `end`, with costs as [row][column][lanes].
  template <class Real>
  void solve(const Real* costs, int lanes, int begin, int end, Real* means,
             ScratchOf<Real>& work) const;

 private:
  // A way into a state: one more unit to `column`, from a state of the level before.
  struct Step {
    std::uint16_t from, column;
  };
  // Consecutive states that have equally many ways in.
  struct Run {
    int states, ways;
  };
  struct Level {
    int row, runs;
  };

  template <int Vectors, class Real>
  void solve_vectors(const Real* costs, int lanes, Real* means, Real* work) const;

  int columns_;
  int widest_level_ = 1;
  std::vector<Level> levels_;
  std::vector<Run> runs_;
  std::vector<Step> steps_;
};

}  // namespace sgot
