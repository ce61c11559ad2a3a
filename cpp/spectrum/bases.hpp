// Bases of eigenspaces.
#pragma once

#include <Eigen/Core>
#include <optional>

#include "spectrum/operator.hpp"

namespace sgot {

Eigen::MatrixXcd basis_of(const Operator& source, const Atom& atom, Side side);

// Both take unit columns, and give nothing if those are linearly dependent.
std::optional<Eigen::MatrixXcd> orthonormal_basis(const Eigen::MatrixXcd& columns);
// The L in the span of `columns` with L^H columns = I.
std::optional<Eigen::MatrixXcd> dual_basis(const Eigen::MatrixXcd& columns);

}  // namespace sgot
