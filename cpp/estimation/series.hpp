// A record as the identification sees it: standardised, and without holes.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "support/dense.hpp"
#include "support/job.hpp"

namespace sgot {

template <class S>
struct Series {
  Matrix<S> values;           // a column for each sample, with the trials end to end
  std::vector<Index> bounds;  // where each trial begins, and the last ends
  int outputs;                // the other channels, which come last, are measured forcing
  double resolution;          // values this small are rounding
  double filled = 0;          // the share of the values that were missing, and have been drawn

  int channels() const { return static_cast<int>(values.rows()); }
  int inputs() const { return channels() - outputs; }
  int trials() const { return static_cast<int>(bounds.size()) - 1; }
  Index samples() const { return values.cols(); }
  Index length(int trial) const { return bounds[trial + 1] - bounds[trial]; }

  Index longest() const {
    Index most = 0;
    for (int trial = 0; trial < trials(); ++trial) most = std::max(most, length(trial));
    return most;
  }

  // In how many places `span` consecutive samples of one trial lie.
  Index places(Index span) const {
    Index count = 0;
    for (int trial = 0; trial < trials(); ++trial) {
      count += std::max<Index>(0, length(trial) - span + 1);
    }
    return count;
  }

  // Variances below this are lost to rounding, in the data or in the sums of its products.
  double least_variance() const { return std::max(1e-11, resolution * resolution); }

  // How much drawn values raise the variance of a correlation. Each one spoils the innovations of
  // its neighbours too; the factor is from simulations.
  double inflation() const { return 1 + 8 * filled / ((1 - filled) * (1 - filled)); }
  // Likewise for the variance of an eigenvalue.
  double blur() const { return 1 / ((1 - filled) * (1 - filled)); }

  // Calls action(stack) for up to `most` places at a time. A column of the stack holds the samples
  // that lie `taps` after one place.
  template <class Action>
  void for_each_stack(std::span<const Index> taps, Index most, Action action) const {
    Matrix<S> stack;
    for (int trial = 0; trial < trials(); ++trial) {
      const Index end = bounds[trial + 1] - taps.back();
      for (Index first = bounds[trial]; first < end; first += most) {
        stack.resize(std::ssize(taps) * channels(), std::min(most, end - first));
        for (Index k = 0; k < std::ssize(taps); ++k) {
          stack.middleRows(k * channels(), channels()) =
              values.middleCols(first + taps[k], stack.cols());
        }
        action(stack);
      }
    }
  }
};

inline std::vector<Index> consecutive(Index count) {
  std::vector<Index> taps(count);
  for (Index k = 0; k < count; ++k) taps[k] = k;
  return taps;
}

}  // namespace sgot
