// Matrix products in single precision, which is all that features have.
#pragma once

#include <Eigen/Core>

#include "support/job.hpp"
#include "support/simd.hpp"

namespace sgot {

using Singles = xsimd::batch<float>;
using SingleRows = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Both sizes of a product are multiples of this, which is whole tiles on every instruction set.
inline constexpr int kSinglePadding = 16;

// A matrix or its transpose, without a copy.
struct SingleView {
  const float* values;
  Index rows, columns, row_step, column_step;

  static SingleView of_rows(const SingleRows& all, Index first, Index count) {
    return {&all(first, 0), count, all.cols(), all.cols(), 1};
  }
  SingleView transposed() const { return {values, columns, rows, column_step, row_step}; }
};

// out = a b, where the rows of b and of out have `width` values and follow each other.
void multiply_singles(const SingleView& a, const float* b, Index width, float* out);

}  // namespace sgot
