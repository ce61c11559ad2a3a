// The QR factorisation of a tall matrix that arrives a block of rows at a time.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "support/linear_algebra.hpp"

namespace sgot {

template <class S>
class StackedQr {
 public:
  // Without `keep_q`, the memory used is that of one block.
  StackedQr(Eigen::Index columns, bool keep_q) : r_(0, columns), keep_q_(keep_q) {}

  // Tall enough that refactorising R with each block adds little.
  Eigen::Index block_rows() const { return std::max<Eigen::Index>(1024, 5 * r_.cols()); }

  // Adds `count` rows, which write(block) fills in.
  template <class Write>
  void append(Eigen::Index count, Write write) {
    Matrix<S> stacked(r_.rows() + count, r_.cols());
    stacked.topRows(r_.rows()) = r_;
    write(stacked.bottomRows(count));
    Qr<S> qr(std::move(stacked));
    r_ = qr.r();
    rows_ += count;
    if (keep_q_) steps_.emplace_back(std::move(qr), count);
  }

  const Matrix<S>& r() const { return r_; }

  Matrix<S> q_times(Matrix<S> coordinates) const {
    Matrix<S> result(rows_, coordinates.cols());
    Eigen::Index end = rows_;
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      const auto& [qr, count] = *step;
      const Matrix<S> stacked = qr.q_times(coordinates);
      result.middleRows(end -= count, count) = stacked.bottomRows(count);
      coordinates = stacked.topRows(qr.rows() - count);
    }
    return result;
  }

 private:
  Matrix<S> r_;
  bool keep_q_;
  Eigen::Index rows_ = 0;
  std::vector<std::pair<Qr<S>, Eigen::Index>> steps_;
};

}  // namespace sgot
