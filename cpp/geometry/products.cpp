#include "geometry/products.hpp"

#include <algorithm>
#include <utility>

#include "geometry/precision.hpp"
#include "support/transpose.hpp"

namespace sgot {
namespace {

// Four rows of three vectors fill the sixteen registers of AVX2.
constexpr int kRows = 4;
// Lanewise, the rows need registers too.
constexpr int kLanewiseColumns = 2;
// The pace of the lookahead: slow enough for memory to keep up.
constexpr int kTermsPerLine = 32;
constexpr double kFlopsPerCheckpoint = 1e7;

// The part of a panel that stays in the first-level cache while the rows stream past.
int depth_for(int dim) {
  const int passes = (dim + kLongestSum - 1) / kLongestSum;
  return (dim + passes - 1) / passes;
}

// Adds `depth` terms to a block of sums in memory, or with !Continues writes them. Each call of
// add_term(sums) adds the next term. Single precision sums short runs apart, since the rounding of
// a long sum of like terms all goes one way.
template <class Real, bool Continues, int Columns, class AddTerm>
inline void accumulate(int depth, Real* out, std::ptrdiff_t row_step, int column_step,
                       AddTerm add_term) {
  using V = LanesOf<Real>;
  const auto for_each_sum = [&](auto action) {
    for (int i = 0; i < kRows; ++i) {
      for (int j = 0; j < Columns; ++j) action(i, j, out + i * row_step + j * column_step);
    }
  };
  V sums[kRows][Columns];
  if constexpr (kIsSingle<Real>) {
    const auto add_run = [&](V(&into)[kRows][Columns], int terms) {
      for_each_sum([&](int i, int j, Real*) { into[i][j] = V(0); });
      for (int k = 0; k < terms; ++k) add_term(into);
    };
    add_run(sums, std::min(depth, kShortRun));
    for (int done = kShortRun; done < depth; done += kShortRun) {
      V run[kRows][Columns];
      add_run(run, std::min(depth - done, kShortRun));
      for_each_sum([&](int i, int j, Real*) { sums[i][j] += run[i][j]; });
    }
    for_each_sum(
        [&](int i, int j, Real* at) { store(at, Continues ? load(at) + sums[i][j] : sums[i][j]); });
  } else {
    for_each_sum([&](int i, int j, Real* at) { sums[i][j] = Continues ? load(at) : V(0); });
    for (int k = 0; k < depth; ++k) add_term(sums);
    for_each_sum([&](int i, int j, Real* at) { store(at, sums[i][j]); });
  }
}

template <class Real, int Vectors, bool Continues>
void multiply_panel(std::span<const Real* const> rows, int start, int depth, const Real* panel,
                    Real* out, std::ptrdiff_t row_step) {
  constexpr int kStep = kLanesOf<Real>;
  for (std::size_t first = 0; first < rows.size(); first += kRows, out += kRows * row_step) {
    const Real* sources[kRows];
    for (int i = 0; i < kRows; ++i) sources[i] = rows[first + i] + start;
    const Real* line = panel;
    std::ptrdiff_t k = 0;
    accumulate<Real, Continues, Vectors>(depth, out, row_step, kStep, [&](auto& sums) {
      LanesOf<Real> columns[Vectors];
      for (int v = 0; v < Vectors; ++v) columns[v] = load(line + v * kStep);
      for (int i = 0; i < kRows; ++i) {
        const LanesOf<Real> factor(sources[i][k]);
        for (int v = 0; v < Vectors; ++v) sums[i][v] = xsimd::fma(factor, columns[v], sums[i][v]);
      }
      ++k, line += Vectors * kStep;
    });
  }
}

template <class Real>
constexpr decltype(&multiply_panel<Real, 1, false>) kKernels[Panels<Real>::kVectors][2] = {
    {multiply_panel<Real, 1, false>, multiply_panel<Real, 1, true>},
    {multiply_panel<Real, 2, false>, multiply_panel<Real, 2, true>},
    {multiply_panel<Real, 3, false>, multiply_panel<Real, 3, true>},
};

// A walk down one vector of a panel.
template <class Real>
struct Descent {
  const Real* at = nullptr;
  std::ptrdiff_t step = 0;

  Descent() = default;
  // Past the last column it repeats that one, which saves the kernel an edge case.
  Descent(const Panels<Real>& panels, int column, int lane, int k) {
    const int place = std::min(column, panels.columns() - 1) * panels.spacing() + lane;
    const int start = place - place % Panels<Real>::kWidth;
    step = panels.width_at(start);
    at = panels.panel(start) + (place - start) + k * step;
  }
  LanesOf<Real> next() { return load(std::exchange(at, at + step)); }
};

template <class Real, bool Continues>
void multiply_lanes(Descent<Real> (&rows)[kRows], Descent<Real> (&columns)[kLanewiseColumns],
                    int depth, Real* out, std::ptrdiff_t row_step, int column_step) {
  accumulate<Real, Continues, kLanewiseColumns>(depth, out, row_step, column_step, [&](auto& sums) {
    LanesOf<Real> others[kLanewiseColumns];
    for (int j = 0; j < kLanewiseColumns; ++j) others[j] = columns[j].next();
    for (int i = 0; i < kRows; ++i) {
      const LanesOf<Real> factor = rows[i].next();
      for (int j = 0; j < kLanewiseColumns; ++j) {
        sums[i][j] = xsimd::fma(factor, others[j], sums[i][j]);
      }
    }
  });
}

// Copies as many columns as there are lanes of doubles into the rows of a panel.
template <class Real>
void transpose_columns(const double* const* sources, int dim, Real* out, int width) {
  for (int k = 0; k < dim; k += kLanes) {
    Square square;
    for (int j = 0; j < kLanes; ++j) square[j] = load(sources[j] + k);
    transpose(square);
    for (int j = 0; j < kLanes; ++j) {
      if (k + j < dim) square[j].store_unaligned(out + std::size_t{1} * (k + j) * width);
    }
  }
}

}  // namespace

template <class Real>
void Panels<Real>::pack(Operators operators, Side side, bool whole_vectors) {
  const int count = static_cast<int>(operators.size());
  columns_ = operators[0]->shape.columns();
  spacing_ = whole_vectors ? round_up(count, kLanesOf<Real>) : count;
  width_ = round_up(columns_ * spacing_, kLanesOf<Real>);
  dim_ = operators[0]->dim;
  sources_.assign(width_, operators[0]->column(side, 0));
  for (int lane = 0; lane < count; ++lane) {
    const double* column = operators[lane]->column(side, 0);
    for (int j = 0; j < columns_; ++j, column += operators[0]->stride) {
      sources_[j * spacing_ + lane] = column;
    }
  }
  Real* values = values_.reserve(std::size_t{1} * width_ * dim_);
  for (int j = 0; j < width_; j += kLanes) {
    const int start = j / kWidth * kWidth;
    transpose_columns(&sources_[j], dim_, values + std::size_t{1} * start * dim_ + (j - start),
                      width_at(start));
  }
}

template <class Real>
void Products<Real>::list_columns(Operators rows, Side side) {
  const std::size_t stride = rows[0]->stride;
  Real* narrowed = nullptr;
  if constexpr (kIsSingle<Real>) {
    std::size_t columns = 0;
    for (const Operator* row : rows) columns += row->shape.columns();
    narrowed = narrowed_.reserve(columns * stride);
  }
  sources_.clear();
  for (const Operator* row : rows) {
    const Real* first = narrowed;
    if constexpr (kIsSingle<Real>) {
      narrowed = std::copy_n(row->column(side, 0), row->shape.columns() * stride, narrowed);
    } else {
      first = row->column(side, 0);
    }
    for (int i = 0; i < row->shape.columns(); ++i) sources_.push_back(first + i * stride);
  }
  sources_.resize(round_up(static_cast<int>(sources_.size()), kRows), sources_.back());
}

template <class Real>
Real* Products<Real>::reserve(int rows, int width, const Panels<Real>& panels) {
  // An odd number of cache lines, so that the rows spread over all the sets of the cache.
  constexpr int kLine = kCacheLine / sizeof(Real);
  row_step_ = round_up(width, kLine) | kLine;
  column_step_ = panels.spacing();
  return values_.reserve(rows * row_step_);
}

template <class Real>
void Products<Real>::multiply(Operators rows, Side side, const Panels<Real>& panels) {
  list_columns(rows, side);
  Real* values = reserve(static_cast<int>(sources_.size()), panels.width(), panels);
  const int depth = depth_for(panels.dim());
  const bool is_long = 2.0 * sources_.size() * row_step_ * panels.dim() > kFlopsPerCheckpoint;
  for (int k = 0; k < panels.dim(); k += depth) {
    for (int j = 0; j < panels.width(); j += Panels<Real>::kWidth) {
      const int width = panels.width_at(j);
      if (ahead_) ahead_->fetch(std::ssize(sources_) * depth / kTermsPerLine);
      kKernels<Real>[width / kLanesOf<Real> - 1][k > 0](
          sources_, k, std::min(depth, panels.dim() - k),
          panels.panel(j) + std::size_t{1}* k* width, values + j, row_step_);
    }
    if (is_long) job_.checkpoint();
  }
}

template <class Real>
void Products<Real>::multiply_lanewise(const Panels<Real>& rows, const Panels<Real>& panels) {
  Real* values = reserve(round_up(rows.columns(), kRows),
                         round_up(panels.columns(), kLanewiseColumns) * panels.spacing(), panels);
  const int depth = depth_for(panels.dim());
  for (int lane = 0; lane < panels.spacing(); lane += kLanesOf<Real>) {
    for (int k = 0; k < panels.dim(); k += depth) {
      const int terms = std::min(depth, panels.dim() - k);
      for (int i = 0; i < rows.columns(); i += kRows) {
        for (int j = 0; j < panels.columns(); j += kLanewiseColumns) {
          Descent<Real> ours[kRows], theirs[kLanewiseColumns];
          for (int n = 0; n < kRows; ++n) ours[n] = {rows, i + n, lane, k};
          for (int n = 0; n < kLanewiseColumns; ++n) theirs[n] = {panels, j + n, lane, k};
          if (ahead_) ahead_->fetch(2 * terms);
          Real* out = values + i * row_step_ + j * column_step_ + lane;
          k > 0 ? multiply_lanes<Real, true>(ours, theirs, terms, out, row_step_, column_step_)
                : multiply_lanes<Real, false>(ours, theirs, terms, out, row_step_, column_step_);
        }
      }
    }
  }
}

template class Panels<float>;
template class Panels<double>;
template class Products<float>;
template class Products<double>;

}  // namespace sgot
