// A few eigenpairs of a symmetric tridiagonal matrix whose eigenvalues lie between 0 and 1.
//
// Each wanted eigenvalue has a lane. LAPACK takes them one at a time, and waits on every division.
#pragma once

#include <Eigen/Core>
#include <vector>

namespace sgot {

struct Tridiagonal {
  Eigen::VectorXd diagonal;
  Eigen::VectorXd couplings;              // of each row with the one before; the first is zero
  mutable std::vector<double> leading{};  // those of the largest eigenvalues that are known

  // The eigenvalues at these places, counted from the largest.
  Eigen::VectorXd values(const Eigen::VectorXi& places) const;
  // Orthonormal eigenvectors of the largest eigenvalues, as rows; zero rows fill whole lanes.
  Eigen::MatrixXd leading_vectors(int count) const;
};

}  // namespace sgot
