#include "packing/draft.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "spectrum/bases.hpp"
#include "support/transpose.hpp"

namespace sgot {
namespace {

// Values this many units of rounding apart are one value.
constexpr double kRoundings = 4;

const char* name_of(Side side) { return side == kRight ? "right" : "left"; }

double largest_part(Complex z) { return std::max(std::abs(z.real()), std::abs(z.imag())); }

Eigen::MatrixXcd gather(const Draft& draft, Side side, const std::vector<int>& columns) {
  Eigen::MatrixXcd matrix(draft.dim(), std::ssize(columns));
  for (int j = 0; j < matrix.cols(); ++j) {
    const VectorView source = draft.vector(side, columns[j]);
    for (int k = 0; k < matrix.rows(); ++k) matrix(k, j) = source[k];
  }
  return matrix;
}

void write_vector(const Complex* source, std::ptrdiff_t step, int dim, int stride, double* re) {
  double* im = re + stride;
  store(re + stride - kLanes, 0.0);
  store(im + stride - kLanes, 0.0);
  for (int k = 0; k < dim; ++k, source += step) re[k] = source->real(), im[k] = source->imag();
}

constexpr int kSquareColumns = kLanes / 2;

// Read as real numbers, a matrix stored by rows is the transpose of the draft's layout.
void write_from_rows(const StridedVectors& source, int dim, int rank, int stride, double* out) {
  for (int k = 0; k < dim; k += kLanes) {
    for (int next = 0; next < rank; next += kSquareColumns) {
      const int column = std::min(next, rank - kSquareColumns);
      const auto row = [&](int i) { return source.data + i * source.row_step + column; };
      Square square;
      for (int i = 0; i < kLanes; ++i) {
        square[i] = k + i < dim ? load(reinterpret_cast<const double*>(row(k + i))) : Lanes(0.0);
        if (k + i + kLanes < dim) prefetch(row(k + i + kLanes));
      }
      transpose(square);
      for (int i = 0; i < kLanes; ++i) {
        store(out + std::size_t{1} * (2 * column + i) * stride + k, square[i]);
      }
    }
  }
}

}  // namespace

void Draft::refuse(const char* argument, const std::string& cause) const {
  throw BadItem{item_, argument, cause};
}

void Draft::read(const RawSpectra& raw, Index item) {
  item_ = item;
  dim_ = raw.dim;
  stride_ = round_up(dim_);
  read_weights(raw, raw.rank_of(item));
  group_eigenvalues(raw);
  vectors_.reserve(offset(kLeft, rank()));
  read_vectors(kRight, raw.vectors(kRight, item));
  if (raw.left.data) {
    read_vectors(kLeft, raw.vectors(kLeft, item));
  } else {
    complete_left_side();
  }
  for (const Group& group : groups()) {
    if (group.columns.size() == 1) continue;
    orthonormalise(kRight, group.columns);
    orthonormalise(kLeft, group.columns);
  }
}

void Draft::read_weights(const RawSpectra& raw, int count) {
  weights_.assign(count, 1);
  if (!raw.weights) return;
  const std::span given(raw.weights + raw.start(item_), count);
  for (int k = 0; k < count; ++k) {
    if (!std::isfinite(given[k])) refuse("weights", "has NaN or inf at " + std::to_string(k));
    if (given[k] < 0) refuse("weights", "is negative at " + std::to_string(k));
  }
  const auto [smallest, largest] = std::minmax_element(given.begin(), given.end());
  if (*largest == 0) refuse("weights", "is all zero");
  if (*smallest == *largest) return;
  // Scaling by a power of two avoids overflow and rounds nothing.
  for (int k = 0; k < count; ++k) weights_[k] = std::scalbn(given[k], -std::ilogb(*largest));
}

void Draft::group_eigenvalues(const RawSpectra& raw) {
  const double tolerance = kRoundings * raw.epsilon;
  const double nyquist = std::numbers::pi / raw.dt_of(item_);  // NaN, and so unmet, without a dt
  const Complex* given = raw.eigenvalues + raw.start(item_);
  eigenvalues_.assign(given, given + rank());
  leaders_.resize(rank());
  for (int k = 0; k < rank(); ++k) {
    Complex& value = eigenvalues_[k];
    if (!std::isfinite(value.real()) || !std::isfinite(value.imag())) {
      refuse("eigenvalues", "has NaN or inf at " + std::to_string(k));
    }
    if (largest_part(value) > kLargestEigenvalue) {
      refuse("eigenvalues", "exceeds the limit of 1e300 at " + std::to_string(k));
    }
    if (std::abs(std::abs(value.imag()) / nyquist - 1) <= tolerance) value.imag(nyquist);

    // Equality within rounding is closed under chaining, so the order of the input is immaterial.
    leaders_[k] = k;
    for (int j = 0; raw.merge_repeated && j < k; ++j) {
      const double size = std::max(largest_part(value), largest_part(eigenvalues_[j]));
      if (largest_part(value - eigenvalues_[j]) > tolerance * size) continue;
      const auto [kept, merged] = std::minmax({leaders_[j], leaders_[k]});
      std::replace(leaders_.begin(), leaders_.begin() + k + 1, merged, kept);
    }
  }

  if (std::ssize(groups_) < rank()) groups_.resize(rank());
  group_count_ = 0;
  for (int leader = 0; leader < rank(); ++leader) {
    if (leaders_[leader] != leader) continue;
    Group& group = groups_[group_count_++];
    group.columns.clear();
    group.mass = 0;
    Complex drift = 0;
    for (int k = leader; k < rank(); ++k) {
      if (leaders_[k] != leader) continue;
      group.columns.push_back(k);
      group.mass += weights_[k];
      drift += eigenvalues_[k] - eigenvalues_[leader];
    }
    group.eigenvalue = eigenvalues_[leader] + drift / static_cast<double>(group.columns.size());
    group.at_nyquist = group.eigenvalue.imag() == nyquist;
  }
}

void Draft::read_vectors(Side side, const StridedVectors& source) {
  if (source.column_step == 1 && rank() >= kSquareColumns) {
    write_from_rows(source, dim_, rank(), stride_, vectors_.data() + offset(side, 0));
  } else {
    for (int column = 0; column < rank(); ++column) {
      write_vector(source.data + column * source.column_step, source.row_step, dim_, stride_,
                   vectors_.data() + offset(side, column));
    }
  }
  for (int column = 0; column < rank(); ++column) normalise(side, column);
}

void Draft::normalise(Side side, int column) {
  double* values = vectors_.data() + offset(side, column);
  Eigen::Map<Eigen::VectorXd, Eigen::AlignedMax> parts(values, 2 * stride_);
  double squared = parts.squaredNorm();
  if (!(squared > 1e-200 && squared < 1e200)) {
    const std::string where = " in column " + std::to_string(column);
    if (!parts.allFinite()) refuse(name_of(side), "has NaN or inf" + where);
    const double largest = parts.cwiseAbs().maxCoeff();
    if (largest == 0) refuse(name_of(side), "has a zero vector" + where);
    parts /= largest;
    squared = parts.squaredNorm();
  }
  // Unit vectors are left alone, so that a saved spectrum comes back bit for bit.
  if (std::abs(squared - 1) > kRoundings * kEpsilon) parts *= 1 / std::sqrt(squared);
}

void Draft::complete_left_side() {
  std::vector<int> columns(rank());
  std::iota(columns.begin(), columns.end(), 0);
  const auto dual = dual_basis(gather(*this, kRight, columns));
  if (!dual) refuse("right", "has linearly dependent columns, so they have no dual basis");
  read_vectors(kLeft, {dual->data(), 0, 1, dim_});
}

void Draft::orthonormalise(Side side, const std::vector<int>& columns) {
  const auto basis = orthonormal_basis(gather(*this, side, columns));
  if (!basis) {
    refuse(name_of(side), "has linearly dependent columns for the repeated eigenvalue at " +
                              std::to_string(columns[0]) + ": the operator is defective");
  }
  for (int j = 0; j < basis->cols(); ++j) {
    write_vector(&(*basis)(0, j), 1, dim_, stride_, vectors_.data() + offset(side, columns[j]));
  }
}

}  // namespace sgot
