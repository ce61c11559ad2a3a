// The kernel that sums the products of samples with later ones.
#pragma once

#include <span>

#include "support/job.hpp"
#include "support/linear_algebra.hpp"

namespace sgot {

// The samples from `begin` to below `stop`, each with its partners below `end`.
struct Piece {
  Index begin, stop, end;
};

// From `from` to below `to`, in steps of `stride` samples.
struct Lags {
  int from, to, stride;
};

// Block k of the rows is the sum of y[t + lag k] y[t]^H. `values` is [sample][channel].
template <class S>
Matrix<S> lagged_sums(const S* values, int channels, std::span<const Piece> pieces, Lags lags,
                      Job& job);

// The greatest count of lags that costs no more than this one.
template <class S>
int lags_at_same_cost(int count, int channels);

}  // namespace sgot
