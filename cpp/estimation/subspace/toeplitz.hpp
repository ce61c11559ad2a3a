// Solves with the covariance of consecutive samples, in time that is quadratic in their number.
#pragma once

#include "support/linear_algebra.hpp"

namespace sgot {

// For the positive definite block Toeplitz matrix whose first block column is `lags`, by Whittle's
// form of Levinson's recursion.
template <class S>
Matrix<S> solve_toeplitz(const Matrix<S>& lags, const Matrix<S>& wanted);

}  // namespace sgot
