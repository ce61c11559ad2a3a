#include "spectrum/bases.hpp"

#include <Eigen/QR>

#include "support/simd.hpp"

namespace sgot {
namespace {

using Eigen::MatrixXcd;

// Eigenvectors closer to dependence than this belong to a defective operator.
constexpr double kLeastIndependence = 1e-7;

// Q, or Q R^-H if `dual`, from the thin factorisation columns = QR.
std::optional<MatrixXcd> basis_from_qr(const MatrixXcd& columns, bool dual) {
  const Eigen::Index count = columns.cols();
  if (count > columns.rows()) return std::nullopt;
  const Eigen::HouseholderQR<MatrixXcd> qr(columns);
  if (qr.matrixQR().diagonal().cwiseAbs().minCoeff() < kLeastIndependence) return std::nullopt;
  MatrixXcd basis = MatrixXcd::Identity(columns.rows(), count);
  if (dual) {
    const MatrixXcd lower = qr.matrixQR().topRows(count).adjoint();
    lower.triangularView<Eigen::Lower>().solveInPlace(basis.topRows(count));
  }
  basis.applyOnTheLeft(qr.householderQ());
  return basis;
}

}  // namespace

MatrixXcd basis_of(const Operator& source, const Atom& atom, Side side) {
  MatrixXcd basis(source.dim, atom.multiplicity);
  for (int j = 0; j < atom.multiplicity; ++j) {
    const VectorView vector = source.vector(side, atom, j);
    for (int k = 0; k < source.dim; ++k) basis(k, j) = vector[k];
  }
  return basis;
}

std::optional<MatrixXcd> orthonormal_basis(const MatrixXcd& columns) {
  // An orthonormal basis is left alone, so that a saved spectrum comes back bit for bit.
  if ((columns.adjoint() * columns).eval().isIdentity(4 * kEpsilon)) return columns;
  return basis_from_qr(columns, false);
}

std::optional<MatrixXcd> dual_basis(const MatrixXcd& columns) {
  return basis_from_qr(columns, true);
}

}  // namespace sgot
