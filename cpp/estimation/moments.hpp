// The second moments of the joint vectors, in two forms: fast, and accurate.
#pragma once

#include <algorithm>

#include "estimation/embedding.hpp"
#include "estimation/stacked_qr.hpp"

namespace sgot {

// The sum of v v^H over the joint vectors v.
//
// The embedding is a Hankel matrix, so only the first block column takes a pass over the data.
// Every other block is its upper left neighbour, corrected for the two ends of each trial.
template <class S>
Matrix<S> joint_covariance(const Embedding<S>& embedding, Job& job) {
  const int size = embedding.joint_size(), block = embedding.block_size(), rest = size - block;
  const Index chunk = std::max<Index>(256, 50'000'000 / (Index{size} * block));
  Matrix<S> sum = Matrix<S>::Zero(size, size);
  Vector<S> edge(rest);
  const auto add_edge = [&](Index first_sample, double sign) {
    for (int at = 0; at < rest; at += block) {
      edge.segment(at, block) =
          embedding.view(first_sample + at / block * embedding.stride, block, 1);
    }
    for (int j = 0; j < rest; ++j) {
      sum.col(block + j).tail(rest - j) +=
          sign * Eigen::numext::conj(edge[j]) * edge.tail(rest - j);
    }
  };

  for (int trial = 0; trial < embedding.trials(); ++trial) {
    const Index begin = embedding.bounds[trial], end = begin + embedding.pairs(trial);
    for (Index first = begin; first < end; first += chunk) {
      const Index count = std::min(chunk, end - first);
      const auto oldest = embedding.view(first, block, count);
      embedding.for_each_run(first, count, [&](int offset, const auto& run) {
        sum.block(offset, 0, run.rows(), block).noalias() += run * oldest.adjoint();
      });
      job.checkpoint();
    }
    for (Index step = 0; step < std::min<Index>(embedding.stride, end - begin); ++step) {
      add_edge(begin + step, -1);
      add_edge(std::max(end, begin + embedding.stride) + step, 1);
    }
  }
  for (int j = block; j < size; ++j) {
    sum.col(j).tail(size - j) += sum.col(j - block).segment(j - block, size - j);
  }
  sum.template triangularView<Eigen::StrictlyUpper>() = sum.adjoint();
  return sum;
}

// An R whose R^H R is that sum, which keeps the digits that forming it would lose.
template <class S>
Matrix<S> joint_factor(const Embedding<S>& embedding, Job& job) {
  StackedQr<S> qr(embedding.joint_size(), false);
  int trial = 0;
  Index done = 0;  // pairs of the current trial
  for (Index left = embedding.total_pairs(); left > 0; left -= qr.block_rows()) {
    qr.append(std::min<Index>(left, qr.block_rows()), [&](auto rows) {
      for (Index row = 0, count = 0; row < rows.rows(); row += count) {
        count = std::min<Index>(rows.rows() - row, embedding.pairs(trial) - done);
        embedding.for_each_run(embedding.bounds[trial] + done, count, [&](int at, const auto& run) {
          rows.block(row, at, count, run.rows()) = run.adjoint();
        });
        if ((done += count) == embedding.pairs(trial)) ++trial, done = 0;
      }
    });
    job.checkpoint();
  }
  return qr.r();
}

// The Frobenius norm of what the states have outside the span of some orthonormal columns.
template <class S>
double distance_from_span(const Embedding<S>& embedding, const Matrix<S>& basis, Job& job) {
  constexpr Index kChunk = 256;
  double squared = 0;
  Matrix<S> states;
  for (int trial = 0; trial < embedding.trials(); ++trial) {
    for (Index done = 0; done < embedding.pairs(trial); done += kChunk) {
      states.resize(embedding.dim(), std::min(kChunk, embedding.pairs(trial) - done));
      embedding.write_states(embedding.bounds[trial] + done, states);
      states.noalias() -= basis * (basis.adjoint() * states).eval();
      squared += states.squaredNorm();
      job.checkpoint();
    }
  }
  return std::sqrt(squared);
}

}  // namespace sgot
