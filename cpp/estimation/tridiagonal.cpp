#include "estimation/tridiagonal.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cstdint>
#include <limits>
#include <random>
#include <utility>

#include "support/simd.hpp"

namespace sgot {
namespace {

using Counts = xsimd::batch<std::int64_t>;

// The recurrence for the minors waits on itself, so three trial points cost no more than one.
constexpr int kPoints = 3;
// With couplings this far below rounding, the minors of that many rows cannot underflow.
constexpr double kLeastSquaredCoupling = 1e-34;
constexpr Eigen::Index kRowsPerScaling = 8;
constexpr double kLargestResidual = 16 * kEpsilon;
constexpr int kMostIterations = 5;

// The eigenvalues that have `below` others under them. As many eigenvalues lie under x as the
// leading minors of T - x change sign.
Lanes locate(const Tridiagonal& matrix, Counts below) {
  const Eigen::Index size = matrix.diagonal.size();
  Lanes low(0.0);
  for (double step = 1.0 / (kPoints + 1); step > kEpsilon / 8; step /= kPoints + 1) {
    Lanes point[kPoints], minor[kPoints], before[kPoints];
    Counts spare[kPoints];
    for (int v = 0; v < kPoints; ++v) {
      point[v] = low + (v + 1) * step, minor[v] = 1.0, before[v] = 0.0, spare[v] = below;
    }
    for (Eigen::Index i = 0; i < size; ++i) {
      const double coupling =
          std::max(matrix.couplings[i] * matrix.couplings[i], kLeastSquaredCoupling);
      for (int v = 0; v < kPoints; ++v) {
        if (i % kRowsPerScaling == 0 && i > 0) {
          const Lanes scale = 1.0 / (xsimd::abs(minor[v]) + xsimd::abs(before[v]));
          minor[v] *= scale, before[v] *= scale;
        }
        const Lanes next =
            xsimd::fms(matrix.diagonal[i] - point[v], minor[v], coupling * before[v]);
        spare[v] -= xsimd::bitwise_cast<std::int64_t>(
            xsimd::bitwise_cast<std::uint64_t>(next ^ minor[v]) >> 63);
        before[v] = minor[v], minor[v] = next;
      }
    }
    for (int v = 0; v < kPoints; ++v) {
      low = xsimd::select(xsimd::batch_bool_cast<double>(spare[v] >= 0), point[v], low);
    }
  }
  return low;
}

// Inverse iteration on all the vectors together, which are the rows of a matrix.
class InverseIteration {
 public:
  InverseIteration(const Tridiagonal& matrix, int count)
      : matrix_(matrix),
        count_(count),
        size_(matrix.diagonal.size()),
        values_(matrix.values(Eigen::VectorXi::NullaryExpr(
            round_up(count),
            [count](Eigen::Index k) { return std::min(static_cast<int>(k), count - 1); }))),
        reciprocals_(round_up(count), size_),
        vectors_(Eigen::MatrixXd::Zero(round_up(count), size_)) {
    std::minstd_rand random;
    for (Eigen::Index i = 0; i < size_; ++i) {
      for (int k = 0; k < count; ++k) vectors_(k, i) = 0x1p-30 * static_cast<int>(random()) - 1;
    }
    for (int lane = 0; lane < count; lane += kLanes) factorise(lane);
  }

  // Empty if the iteration does not settle.
  Eigen::MatrixXd run() && {
    for (int iteration = 0; iteration < kMostIterations; ++iteration) {
      for (int lane = 0; lane < count_; lane += kLanes) solve(lane), normalise(lane);
      for (int k = 0; k + 1 < count_; ++k) remove_from_later(k);
      bool is_settled = iteration > 0;
      for (int lane = 0; lane < count_; lane += kLanes) {
        // A vector that has lost most of its length to the others is not yet orthogonal to them.
        const LaneMask is_apart = normalise(lane) > 0.1;
        is_settled = is_settled && xsimd::all((is_apart & has_small_residual(lane)) |
                                              (count_from(lane) >= Lanes(count_)));
      }
      if (is_settled) return std::move(vectors_);
    }
    return {};
  }

 private:
  Lanes entry(int lane, Eigen::Index i) const { return load(&vectors_(lane, i)); }

  // T - shift = L D L^T. The shift stands a little off, so that it favours no one member of a
  // repeated eigenvalue.
  void factorise(int lane) {
    const Lanes shift = load(&values_[lane]) + kEpsilon, least(kEpsilon / 16);
    Lanes reciprocal(0.0);
    for (Eigen::Index i = 0; i < size_; ++i) {
      const double coupling = matrix_.couplings[i];
      const Lanes pivot = (matrix_.diagonal[i] - shift) - coupling * coupling * reciprocal;
      reciprocal = 1.0 / xsimd::select(xsimd::abs(pivot) < least, least, pivot);
      store(&reciprocals_(lane, i), reciprocal);
    }
  }

  void solve(int lane) {
    Lanes carried(0.0);
    for (Eigen::Index i = 0; i < size_; ++i) {
      carried = (entry(lane, i) - matrix_.couplings[i] * carried) * load(&reciprocals_(lane, i));
      store(&vectors_(lane, i), carried);
    }
    for (Eigen::Index i = size_ - 2; i >= 0; --i) {
      carried = entry(lane, i) - matrix_.couplings[i + 1] * load(&reciprocals_(lane, i)) * carried;
      store(&vectors_(lane, i), carried);
    }
  }

  // Returns the squared lengths before.
  Lanes normalise(int lane) {
    Lanes squared(std::numeric_limits<double>::min());
    for (Eigen::Index i = 0; i < size_; ++i) squared += entry(lane, i) * entry(lane, i);
    const Lanes scale = 1.0 / xsimd::sqrt(squared);
    for (Eigen::Index i = 0; i < size_; ++i) store(&vectors_(lane, i), scale * entry(lane, i));
    return squared;
  }

  void remove_from_later(int k) {
    for (int lane = (k + 1) / kLanes * kLanes; lane < count_; lane += kLanes) {
      Lanes overlap(0.0);
      double squared = 0;
      for (Eigen::Index i = 0; i < size_; ++i) {
        overlap += vectors_(k, i) * entry(lane, i);
        squared += vectors_(k, i) * vectors_(k, i);
      }
      overlap = xsimd::select(count_from(lane) > Lanes(k), overlap / squared, Lanes(0.0));
      for (Eigen::Index i = 0; i < size_; ++i) {
        store(&vectors_(lane, i), entry(lane, i) - vectors_(k, i) * overlap);
      }
    }
  }

  LaneMask has_small_residual(int lane) const {
    Lanes squared(0.0);
    for (Eigen::Index i = 0; i < size_; ++i) {
      Lanes row = (matrix_.diagonal[i] - load(&values_[lane])) * entry(lane, i);
      if (i > 0) row += matrix_.couplings[i] * entry(lane, i - 1);
      if (i + 1 < size_) row += matrix_.couplings[i + 1] * entry(lane, i + 1);
      squared += row * row;
    }
    return squared <= kLargestResidual * kLargestResidual;
  }

  const Tridiagonal& matrix_;
  const int count_;
  const Eigen::Index size_;
  const Eigen::VectorXd values_;
  Eigen::MatrixXd reciprocals_, vectors_;  // with rows of zeros up to whole lanes
};

}  // namespace

Eigen::VectorXd Tridiagonal::values(const Eigen::VectorXi& places) const {
  Eigen::VectorXd found(places.size());
  for (Eigen::Index first = 0; first < places.size(); first += kLanes) {
    const Eigen::Index count = std::min<Eigen::Index>(kLanes, places.size() - first);
    const auto wanted = places.segment(first, count);
    if (wanted.maxCoeff() < std::ssize(leading)) {
      for (int k = 0; k < count; ++k) found[first + k] = leading[wanted[k]];
      continue;
    }
    std::int64_t below[kLanes] = {};
    for (int k = 0; k < count; ++k) below[k] = diagonal.size() - 1 - places[first + k];
    double located[kLanes];
    store(located, locate(*this, Counts::load_unaligned(below)));
    std::copy_n(located, count, &found[first]);
    for (int k = 0; k < count && wanted[k] == std::ssize(leading); ++k)
      leading.push_back(located[k]);
  }
  return found;
}

Eigen::MatrixXd Tridiagonal::leading_vectors(int count) const {
  // The iteration would mix the axes of a diagonal matrix, and with them the zeros of its data.
  if (!couplings.isZero(0)) {
    if (Eigen::MatrixXd few = InverseIteration(*this, count).run(); few.size() > 0) return few;
  }
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> all;
  all.computeFromTridiagonal(diagonal, couplings.tail(couplings.size() - 1));
  Eigen::MatrixXd rows = Eigen::MatrixXd::Zero(round_up(count), diagonal.size());
  rows.topRows(count) = all.eigenvectors().rightCols(count).rowwise().reverse().transpose();
  return rows;
}

}  // namespace sgot
