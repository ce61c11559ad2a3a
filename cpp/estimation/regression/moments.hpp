// The second moments of the joint vectors, in two forms: fast, and accurate.
#pragma once

#include <algorithm>

#include "estimation/regression/embedding.hpp"
#include "estimation/stacked_qr.hpp"
#include "support/runs.hpp"

namespace sgot {

// Adds a b^H to `out`, for two views of the same samples. For a small result, Eigen's product would
// spend most of its time packing them.
template <class S, class View>
void add_lagged_products(const View& a, const View& b, Eigen::Block<Matrix<S>> out) {
  constexpr int kMostEntries = 512, kChains = 4;
  if (out.size() > kMostEntries) {
    out.noalias() += a * b.adjoint();
    return;
  }
  // Whole runs reach past the end of a column into later samples, which the last ones lack.
  const Index step = a.outerStride(), reach = round_up(static_cast<int>(a.rows())) - a.rows();
  const Index safe = std::max<Index>(0, a.cols() - (reach + step - 1) / step) / kChains * kChains;
  for (Index i = 0; i < a.rows(); i += kLanes) {
    for (Index j = 0; j < b.rows(); j += 2) {
      const Index width = std::min<Index>(2, b.rows() - j);
      Eigen::Array<S, kLanes, 2> sums[kChains];
      for (auto& sum : sums) sum.setZero();
      const S *x = a.data() + i, *y = b.data() + j;
      for (Index t = 0; t < safe; t += kChains) {
        for (int c = 0; c < kChains; ++c, x += step, y += step) {
          const Run<S> run = run_at(x);
          sums[c].col(0) += run * Eigen::numext::conj(y[0]);
          sums[c].col(1) += run * Eigen::numext::conj(y[width - 1]);
        }
      }
      for (int c = 1; c < kChains; ++c) sums[0] += sums[c];
      const Index height = std::min<Index>(kLanes, a.rows() - i);
      out.block(i, j, height, width).array() += sums[0].topLeftCorner(height, width);
    }
  }
  for (Index t = safe; t < a.cols(); ++t) {
    for (Index j = 0; j < b.rows(); ++j) out.col(j) += a.col(t) * Eigen::numext::conj(b(j, t));
  }
}

// The sum of v v^H over the joint vectors v.
//
// The embedding is a Hankel matrix, so only the first block column takes a pass over the data.
// Every other block is its upper left neighbour, corrected for the two ends of each trial.
template <class S>
Matrix<S> joint_covariance(const Embedding<S>& embedding, Job& job) {
  const int size = embedding.joint_size(), block = embedding.block_size(), rest = size - block;
  const Index chunk = std::max(256, 4096 / embedding.channels);  // stays in the cache
  Matrix<S> sum = Matrix<S>::Zero(size, size);
  Vector<S> edge(rest);
  const auto add_edge = [&](Index first_sample, double sign) {
    for (int at = 0; at < rest; at += block) {
      edge.segment(at, block) =
          embedding.view(first_sample + at / block * embedding.stride, block, 1);
    }
    for (int j = 0; j < rest; ++j) {
      const S factor = sign * Eigen::numext::conj(edge[j]);
      for (int i = j; i < rest; ++i) sum(block + i, block + j) += factor * edge[i];
    }
  };

  for (int trial = 0; trial < embedding.trials(); ++trial) {
    const Index begin = embedding.bounds[trial], end = begin + embedding.pairs(trial);
    for (Index first = begin; first < end; first += chunk) {
      const Index count = std::min(chunk, end - first);
      const auto oldest = embedding.view(first, block, count);
      embedding.for_each_run(first, count, [&](int offset, const auto& run) {
        add_lagged_products<S>(run, oldest, sum.block(offset, 0, run.rows(), block));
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
