// From a fitted low-rank operator to its multipliers and eigenvectors.
#pragma once

#include "estimation/regression/regression.hpp"

namespace sgot {

// Slowest to decay first, and without the kernel.
struct Modes {
  Eigen::VectorXcd multipliers;
  Eigen::MatrixXcd right, left;
};

// Thrown where no operator near the fitted one can be diagonalised.
struct NoSpectrum {};

// Multipliers within `resolution` of zero, or of each other, count as equal to it.
template <class S>
Modes find_modes(const LowRankOperator<S>& fitted, double resolution);

// Those of a square matrix, with left^H right = I.
template <class S>
Modes modes_of_matrix(const Matrix<S>& matrix, double resolution);

Eigen::VectorXcd exponents_of(const Eigen::VectorXcd& multipliers);

}  // namespace sgot
