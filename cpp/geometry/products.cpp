#include "geometry/products.hpp"

#include <algorithm>

#include "support/transpose.hpp"

namespace sgot {
namespace {

// Four rows of three vectors fill the sixteen registers of AVX2.
constexpr int kRows = 4;
// The part of a panel that stays in the first-level cache while the rows stream past.
constexpr int kDepth = 3072 / Panels::kWidth;
constexpr double kFlopsPerCheckpoint = 1e7;

template <int Vectors, bool Accumulate>
void multiply_panel(std::span<const double* const> rows, int start, int depth, const double* panel,
                    double* out, std::ptrdiff_t row_step) {
  for (std::size_t first = 0; first < rows.size(); first += kRows, out += kRows * row_step) {
    const double* sources[kRows];
    Lanes sums[kRows][Vectors];
    for (int i = 0; i < kRows; ++i) {
      sources[i] = rows[first + i] + start;
      for (int v = 0; v < Vectors; ++v) {
        sums[i][v] = Accumulate ? load(out + i * row_step + v * kLanes) : Lanes(0.0);
      }
    }
    const double* line = panel;
    for (int k = 0; k < depth; ++k, line += Vectors * kLanes) {
      Lanes columns[Vectors];
      for (int v = 0; v < Vectors; ++v) columns[v] = load(line + v * kLanes);
      for (int i = 0; i < kRows; ++i) {
        const Lanes factor(sources[i][k]);
        for (int v = 0; v < Vectors; ++v) sums[i][v] = xsimd::fma(factor, columns[v], sums[i][v]);
      }
    }
    for (int i = 0; i < kRows; ++i) {
      for (int v = 0; v < Vectors; ++v) store(out + i * row_step + v * kLanes, sums[i][v]);
    }
  }
}

using Kernel = decltype(&multiply_panel<1, false>);
constexpr Kernel kKernels[Panels::kVectors][2] = {
    {multiply_panel<1, false>, multiply_panel<1, true>},
    {multiply_panel<2, false>, multiply_panel<2, true>},
    {multiply_panel<3, false>, multiply_panel<3, true>},
};

// Copies kLanes columns into the rows of a panel.
void transpose_columns(const double* const* sources, int dim, double* out, int width) {
  for (int k = 0; k < dim; k += kLanes) {
    Square square;
    for (int j = 0; j < kLanes; ++j) square[j] = load(sources[j] + k);
    transpose(square);
    for (int j = 0; j < kLanes; ++j) {
      if (k + j < dim) store(out + std::size_t{1} * (k + j) * width, square[j]);
    }
  }
}

}  // namespace

void Panels::pack(Operators operators, Side side) {
  const int columns = operators[0]->shape.columns();
  operators_ = static_cast<int>(operators.size());
  width_ = round_up(columns * operators_);
  dim_ = operators[0]->dim;
  sources_.assign(width_, operators[0]->column(side, 0));
  for (int lane = 0; lane < operators_; ++lane) {
    for (int j = 0; j < columns; ++j) {
      sources_[j * operators_ + lane] = operators[lane]->column(side, j);
    }
  }
  double* values = values_.reserve(std::size_t{1} * width_ * dim_);
  for (int j = 0; j < width_; j += kLanes) {
    const int start = j / kWidth * kWidth;
    transpose_columns(&sources_[j], dim_, values + std::size_t{1} * start * dim_ + (j - start),
                      width_at(start));
  }
}

void Products::multiply(Operators rows, Side side, const Panels& panels) {
  sources_.clear();
  for (const Operator* row : rows) {
    for (int i = 0; i < row->shape.columns(); ++i) sources_.push_back(row->column(side, i));
  }
  sources_.resize(round_up(static_cast<int>(sources_.size()), kRows), sources_.back());
  // An odd number of cache lines, so that the rows spread over all the sets of the cache.
  row_step_ = round_up(panels.width(), 8) | 8;
  column_step_ = panels.operators();
  double* values = values_.reserve(sources_.size() * row_step_);

  const int passes = (panels.dim() + kDepth - 1) / kDepth;
  const int depth = (panels.dim() + passes - 1) / passes;
  const bool is_long = 2.0 * sources_.size() * row_step_ * panels.dim() > kFlopsPerCheckpoint;
  for (int k = 0; k < panels.dim(); k += depth) {
    for (int j = 0; j < panels.width(); j += Panels::kWidth) {
      const int width = panels.width_at(j);
      kKernels[width / kLanes - 1][k > 0](sources_, k, std::min(depth, panels.dim() - k),
                                          panels.panel(j) + std::size_t{1} * k * width, values + j,
                                          row_step_);
    }
    if (is_long) job_.checkpoint();
  }
}

}  // namespace sgot
