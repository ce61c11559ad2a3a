#include "estimation/hermitian.hpp"

#include <algorithm>
#include <limits>

#include "support/simd.hpp"

namespace sgot {
namespace {

// Up to this size, finding every eigenvalue is faster than finding a few.
constexpr int kLargestForAll = 16;
// Bisection waits on a chain of divisions, in whose shadow this many vectors cost nothing more.
constexpr int kVectors = 3;

// Bisection on Sturm counts, with a lane for each wanted eigenvalue of a matrix whose eigenvalues
// lie between 0 and 1. LAPACK's takes them one at a time, and is eight times slower.
void bisect(const Eigen::VectorXd& diagonal, const Eigen::VectorXd& couplings, const double* below,
            double* out) {
  Lanes middle[kVectors];
  std::fill_n(middle, kVectors, Lanes(0.5));
  for (double step = 0.25; step > kEpsilon / 16; step /= 2) {
    Lanes pivot[kVectors], count[kVectors];
    for (int v = 0; v < kVectors; ++v) pivot[v] = 1.0, count[v] = 0.0;
    for (Eigen::Index i = 0; i < diagonal.size(); ++i) {
      for (int v = 0; v < kVectors; ++v) {
        pivot[v] = (diagonal[i] - middle[v]) - couplings[i] / pivot[v];
        count[v] += xsimd::select(pivot[v] < 0.0, Lanes(1.0), Lanes(0.0));
      }
    }
    for (int v = 0; v < kVectors; ++v) {
      middle[v] += xsimd::select(count[v] > load(below + v * kLanes), Lanes(-step), Lanes(step));
    }
  }
  for (int v = 0; v < kVectors; ++v) store(out + v * kLanes, middle[v]);
}

}  // namespace

template <class S>
HermitianEigen<S>::HermitianEigen(const Matrix<S>& matrix)
    : scale_(std::max(std::real(matrix.trace()), std::numeric_limits<double>::min())),
      reduction_(matrix * (1 / scale_)),
      diagonal_(reduction_.diagonal()),
      off_diagonal_(reduction_.subDiagonal()) {}

template <class S>
Eigen::VectorXd HermitianEigen<S>::values(const Eigen::VectorXi& places) const {
  const int size = static_cast<int>(diagonal_.size()), count = static_cast<int>(places.size());
  const Eigen::VectorXi below = size - 1 - places.array();
  if (size <= kLargestForAll) {
    Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> all;
    all.computeFromTridiagonal(diagonal_, off_diagonal_, Eigen::EigenvaluesOnly);
    return scale_ * all.eigenvalues()(below).cwiseMax(0);
  }
  // No coupling may be zero, or a zero pivot would give 0 / 0.
  Eigen::VectorXd couplings = Eigen::VectorXd::Zero(size);
  couplings.tail(size - 1) = off_diagonal_.cwiseAbs2().cwiseMax(1e-100);
  Eigen::VectorXd found = Eigen::VectorXd::Zero(round_up(count, kVectors * kLanes));
  found.head(count) = below.cast<double>();
  for (int k = 0; k < count; k += kVectors * kLanes) {
    bisect(diagonal_, couplings, &found[k], &found[k]);
  }
  return scale_ * found.head(count);
}

template <class S>
Matrix<S> HermitianEigen<S>::leading_vectors(int count) const {
  Eigen::MatrixXd ascending;
  if (diagonal_.size() > kLargestForAll) {
    const Eigen::VectorXd wanted =
        values(Eigen::VectorXi::LinSpaced(count, 0, count - 1).reverse());
    ascending = tridiagonal_eigenvectors(diagonal_, off_diagonal_, wanted / scale_);
  }
  if (ascending.size() == 0) {
    Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> all;
    ascending =
        all.computeFromTridiagonal(diagonal_, off_diagonal_).eigenvectors().rightCols(count);
  }
  Matrix<S> vectors = ascending.rowwise().reverse().template cast<S>();
  const auto& packed = reduction_.packedMatrix();
  const Vector<S> scales = reduction_.householderCoefficients().conjugate();
  // One reflection at a time: Eigen's blocked product costs more than it saves on a few columns.
  Vector<S> work(count);
  for (Eigen::Index k = diagonal_.size() - 2, rest = 1; k >= 0; --k, ++rest) {
    vectors.bottomRows(rest).applyHouseholderOnTheLeft(packed.col(k).tail(rest - 1), scales[k],
                                                       work.data());
  }
  return vectors;
}

template class HermitianEigen<double>;
template class HermitianEigen<std::complex<double>>;

}  // namespace sgot
