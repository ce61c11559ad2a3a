// Solves with the covariance of consecutive samples, in time that is quadratic in their number.
#pragma once

#include "support/linear_algebra.hpp"

namespace sgot {

// For the positive definite block Toeplitz matrix whose first block column is `lags`. In column k
// of `wanted`, each block must be `factors[k]` times the next, which is at most 1 in size.
template <class S>
Eigen::MatrixXcd solve_toeplitz(const Matrix<S>& lags, const Eigen::MatrixXcd& wanted,
                                const Eigen::VectorXcd& factors);

}  // namespace sgot
