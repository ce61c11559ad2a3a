// A spectrum on its way from the caller's arrays to its packed form: checked, with unit vectors.
#pragma once

#include <span>
#include <vector>

#include "packing/packing.hpp"
#include "spectrum/operator.hpp"
#include "support/simd.hpp"

namespace sgot {

class Draft {
 public:
  // The columns that share one eigenvalue, in input order.
  struct Group {
    std::vector<int> columns;
    Complex eigenvalue;
    double mass;
    bool at_nyquist;  // a negative multiplier, whose mass is split between its two logarithms
  };

  // Throws BadItem. The memory of the previous spectrum is reused.
  void read(const RawSpectra& raw, Index item);

  int dim() const { return dim_; }
  int stride() const { return stride_; }
  int rank() const { return static_cast<int>(weights_.size()); }
  double weight(int column) const { return weights_[column]; }
  std::span<const Group> groups() const { return {groups_.data(), group_count_}; }
  VectorView vector(Side side, int column) const {
    const double* re = vectors_.data() + offset(side, column);
    return {re, re + stride_};
  }

 private:
  std::size_t offset(Side side, int column) const {
    return 2 * static_cast<std::size_t>(side * rank() + column) * stride_;
  }
  [[noreturn]] void refuse(const char* argument, const std::string& cause) const;
  void read_weights(const RawSpectra& raw, int count);
  void read_vectors(Side side, const StridedVectors& source);
  void normalise(Side side, int column);
  void group_eigenvalues(const RawSpectra& raw);
  void complete_left_side();
  void orthonormalise(Side side, const std::vector<int>& columns);

  Index item_ = 0;
  int dim_ = 0, stride_ = 0;
  std::vector<double> weights_;
  std::vector<Complex> eigenvalues_;
  std::vector<int> leaders_;
  std::vector<Group> groups_;
  std::size_t group_count_ = 0;
  Scratch vectors_;  // [side][column][real, imaginary][stride]
};

}  // namespace sgot
