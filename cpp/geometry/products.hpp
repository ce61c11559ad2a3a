// All inner products between two groups of operators, as one real matrix product.
//
// For slots a + ib and c + id, the four real products ac, ad, bc and bd give the inner product with
// both c + id and its conjugate. The kernel is our own, not Eigen's, because it reads one operand
// in place and the other from panels that are packed once for thousands of products.
#pragma once

#include <utility>
#include <vector>

#include "geometry/lookahead.hpp"
#include "geometry/precision.hpp"
#include "spectrum/operator.hpp"
#include "support/job.hpp"
#include "support/simd.hpp"

namespace sgot {

// One side's columns of operators of one shape, ordered [column][operator] so that neighbouring
// products belong to neighbouring operators, and cut into panels as wide as the kernel.
template <class Real>
class Panels {
 public:
  static constexpr int kVectors = 3;
  static constexpr int kWidth = kVectors * kLanesOf<Real>;

  void pack(Operators operators, Side side);

  int operators() const { return operators_; }
  int width() const { return width_; }
  int dim() const { return dim_; }
  // The panel whose first column is `start`, as [dim][width_at(start)].
  const Real* panel(int start) const { return values_.data() + std::size_t{1} * start * dim_; }
  int width_at(int start) const { return std::min(kWidth, width_ - start); }

 private:
  int operators_ = 0, width_ = 0, dim_ = 0;
  std::vector<const double*> sources_;
  ScratchOf<Real> values_;
};

// The products of one row operator, or of one in each lane, with every operator of the panels.
template <class Real>
struct ProductBlock {
  const Real* values;
  std::ptrdiff_t row_step;
  int column_step;

  const Real* at(int row_column, int panel_column) const {
    return values + row_column * row_step + panel_column * column_step;
  }

  // The inner product of row slot i with slot j of the operator in a lane, or with its conjugate:
  // its real and imaginary parts. For a vector type, those of the lanes from there on.
  template <class Number>
  std::pair<Number, Number> lanes_at(const Shape& rows, int i, const Shape& columns, int j,
                                     int lane, bool crossed) const {
    const Real* ac = at(rows.column_of(i), columns.column_of(j)) + lane;
    const auto read = [ac](bool exists, std::ptrdiff_t offset) -> Number {
      if constexpr (std::is_floating_point_v<Number>) {
        return exists ? ac[offset] : 0;
      } else {
        return exists ? load(ac + offset) : Number(0);
      }
    };
    const bool has_b = i >= rows.real_slots, has_d = j >= columns.real_slots;
    const Number sign(crossed ? -1 : 1);
    const Number ad = sign * read(has_d, column_step), bc = read(has_b, row_step);
    const Number bd = sign * read(has_b && has_d, row_step + column_step);
    return {read(true, 0) + bd, ad - bc};
  }
  Complex at(const Shape& rows, int i, const Shape& columns, int j, int lane, bool crossed) const {
    const auto [re, im] = lanes_at<double>(rows, i, columns, j, lane, crossed);
    return {re, im};
  }
};

// In double, both ways of multiplying add the same terms in the same order, and so agree to the
// last bit.
template <class Real>
class Products {
 public:
  explicit Products(Job& job, Precision precision = Precision::kDouble, Lookahead* ahead = nullptr)
      : job_(job), ahead_(ahead), run_(precision == Precision::kSingle ? kShortRun : kLongestSum) {}

  // Every row with every operator of the panels.
  void multiply(Operators rows, Side side, const Panels<Real>& panels);

  // Row k with column k, in lane k. Each side has one shape.
  void multiply_lanewise(Operators rows, Operators columns, Side side);

  // The block of the row operator whose columns follow `columns_before` of the other rows'.
  ProductBlock<Real> block(int columns_before) const {
    return {values_.data() + columns_before * row_step_, row_step_, column_step_};
  }

 private:
  void list_columns(Operators rows, Side side);
  Real* reserve(int rows, int width, int column_step);
  // Writes terms k and on of one vector of operators, as [column][term][lane].
  void interleave(Operators operators, Side side, int first, int k, int depth, Real* out);

  Job& job_;
  Lookahead* ahead_;
  int run_;
  std::vector<const Real*> sources_;
  ScratchOf<Real> values_, packed_, spare_;
  std::ptrdiff_t row_step_ = 0;
  int column_step_ = 0;
};

}  // namespace sgot
