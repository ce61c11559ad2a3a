// The delay embedding of one system's trials, as views: its matrix is never built.
#pragma once

#include <span>

#include "spectrum/operator.hpp"
#include "support/job.hpp"
#include "support/linear_algebra.hpp"

namespace sgot {

// A state stacks `window` samples that are `stride` apart. A state and its successor are both
// parts of a joint vector of equally spaced blocks: window + 1 samples if they overlap, and
// otherwise `window` pairs of consecutive samples.
template <class S>
struct Embedding {
  using View = Eigen::Map<const Matrix<S>, 0, Eigen::OuterStride<>>;

  const S* samples;               // [sample][channel], with the trials end to end
  std::span<const Index> bounds;  // where each trial begins, and the last ends
  int channels, window, stride;   // the stride is 1 for a window of 1

  int trials() const { return static_cast<int>(bounds.size()) - 1; }
  Index total_samples() const { return bounds.back(); }
  Index dim() const { return Index{channels} * window; }
  Index span() const { return Index{window - 1} * stride + 1; }
  Index pairs(int trial) const { return bounds[trial + 1] - bounds[trial] - span(); }
  Index total_pairs() const { return total_samples() - trials() * span(); }
  Index total_states() const { return total_pairs() + trials(); }

  int blocks() const { return stride == 1 ? window + 1 : window; }
  int block_size() const { return stride == 1 ? channels : 2 * channels; }
  int joint_size() const { return blocks() * block_size(); }
  // A state lies in the joint vector in runs of this length, which begin a block apart.
  Index run_length() const { return stride == 1 ? dim() : channels; }

  // Of a matrix with a column for each entry of the joint vector, those of the state or of its
  // successor, whose entries lie `channels` further on.
  Matrix<S> state_columns(const Matrix<S>& joint, bool of_successor) const {
    Matrix<S> chosen(joint.rows(), dim());
    for (Index at = 0, from = of_successor * channels; at < dim(); at += run_length()) {
      chosen.middleCols(at, run_length()) = joint.middleCols(from, run_length());
      from += block_size();
    }
    return chosen;
  }

  // Likewise for its rows, and those of the state.
  Matrix<S> state_rows(const Matrix<S>& joint) const {
    Matrix<S> chosen(dim(), joint.cols());
    for (Index at = 0, from = 0; at < dim(); at += run_length(), from += block_size()) {
      chosen.middleRows(at, run_length()) = joint.middleRows(from, run_length());
    }
    return chosen;
  }

  // `rows` consecutive values from each of `count` consecutive samples, as columns.
  View view(Index first_sample, Index rows, Index count) const {
    return {samples + first_sample * channels, rows, count, Eigen::OuterStride<>(channels)};
  }

  // Fills the columns of `out` with consecutive states.
  void write_states(Index first_sample, Eigen::Ref<Matrix<S>> out) const {
    const Index run = run_length();
    for (Index row = 0; row < dim(); row += run) {
      out.middleRows(row, run) = view(first_sample + row / channels * stride, run, out.cols());
    }
  }

  // Calls action(offset, view) for each run of the joint vectors that is contiguous in memory.
  template <class Action>
  void for_each_run(Index first_sample, Index count, Action action) const {
    if (stride == 1) return action(0, view(first_sample, joint_size(), count));
    for (int block = 0; block < window; ++block) {
      action(block * block_size(), view(first_sample + Index{block} * stride, block_size(), count));
    }
  }
};

}  // namespace sgot
