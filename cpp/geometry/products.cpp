#include "geometry/products.hpp"

#include <algorithm>

#include "geometry/precision.hpp"
#include "support/transpose.hpp"

namespace sgot {
namespace {

// Four rows of three vectors fill the sixteen registers of AVX2.
constexpr int kRows = 4;
// Lanewise, the rows need registers too.
constexpr int kLanewiseColumns = 2;
// Both sides of this many terms stay in the first-level cache. Single precision keeps its longest
// sum.
template <class Real>
constexpr int kLanewiseDepth = kIsSingle<Real> ? kLongestSum : 16;
// The pace of the lookahead: slow enough for memory to keep up.
constexpr int kTermsPerLine = 32;
constexpr double kFlopsPerCheckpoint = 1e7;

// The part of a panel that stays in the first-level cache while the rows stream past.
int depth_for(int dim) {
  const int passes = (dim + kLongestSum - 1) / kLongestSum;
  return round_up((dim + passes - 1) / passes, kShortRun);
}

// Single precision sums its terms in runs, and needs a spare block to add those up.
template <class Real>
struct Runs {
  int length;
  Real* spare;
};

// Adds `depth` terms to a block of sums in memory, or with !Continues writes them. Each call of
// add_term(sums) adds the next term.
template <class Real, bool Continues, int Columns, class AddTerm>
XSIMD_INLINE void accumulate(int depth, Real* out, std::ptrdiff_t row_step, int column_step,
                             [[maybe_unused]] Runs<Real> runs, AddTerm add_term) {
  using V = LanesOf<Real>;
  const auto for_each_sum = [&](auto action) {
    for (int i = 0; i < kRows; ++i) {
      for (int j = 0; j < Columns; ++j) action(i, j, out + i * row_step + j * column_step);
    }
  };
  V sums[kRows][Columns];
  if constexpr (kIsSingle<Real>) {
    // The runs add up in memory. In registers, they would crowd out the operands.
    const auto total = [&](int i, int j, Real* at) {
      return Continues ? runs.spare + (i * Columns + j) * kLanesOf<Real> : at;
    };
    for (int done = 0; done < depth; done += runs.length) {
      for_each_sum([&](int i, int j, Real*) { sums[i][j] = V(0); });
      for (int left = std::min(depth - done, runs.length); left > 0; --left) add_term(sums);
      if (done > 0)
        for_each_sum([&](int i, int j, Real* at) { sums[i][j] += load(total(i, j, at)); });
      for_each_sum([&](int i, int j, Real* at) { store(total(i, j, at), sums[i][j]); });
    }
    if (Continues)
      for_each_sum([&](int i, int j, Real* at) { store(at, load(at) + load(total(i, j, at))); });
  } else {
    for_each_sum([&](int i, int j, Real* at) { sums[i][j] = Continues ? load(at) : V(0); });
    for (int k = 0; k < depth; ++k) add_term(sums);
    for_each_sum([&](int i, int j, Real* at) { store(at, sums[i][j]); });
  }
}

template <class Real, int Vectors, bool Continues>
void multiply_panel(std::span<const Real* const> rows, int start, int depth, const Real* panel,
                    Real* out, std::ptrdiff_t row_step, Runs<Real> runs) {
  constexpr int kStep = kLanesOf<Real>;
  for (std::size_t first = 0; first < rows.size(); first += kRows, out += kRows * row_step) {
    const Real* sources[kRows];
    for (int i = 0; i < kRows; ++i) sources[i] = rows[first + i] + start;
    const Real* line = panel;
    std::ptrdiff_t k = 0;
    accumulate<Real, Continues, Vectors>(depth, out, row_step, kStep, runs, [&](auto& sums) {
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

// Each side is [column][depth][lane].
template <class Real, bool Continues>
void multiply_lanes(const Real* rows, const Real* columns, int depth, Real* out,
                    std::ptrdiff_t row_step, int column_step, Runs<Real> runs) {
  constexpr int kColumnSize = kLanewiseDepth<Real> * kLanesOf<Real>;
  accumulate<Real, Continues, kLanewiseColumns>(
      depth, out, row_step, column_step, runs, [&](auto& sums) {
        LanesOf<Real> others[kLanewiseColumns];
        for (int j = 0; j < kLanewiseColumns; ++j) others[j] = load(columns + j * kColumnSize);
        for (int i = 0; i < kRows; ++i) {
          const LanesOf<Real> factor = load(rows + i * kColumnSize);
          for (int j = 0; j < kLanewiseColumns; ++j) {
            sums[i][j] = xsimd::fma(factor, others[j], sums[i][j]);
          }
        }
        rows += kLanesOf<Real>, columns += kLanesOf<Real>;
      });
}

// Copies as many columns as there are lanes of doubles into the rows of a panel.
template <class Real>
XSIMD_INLINE void transpose_columns(const double* const* sources, std::ptrdiff_t offset, int dim,
                                    Real* out, int width) {
  for (int k = 0; k < dim; k += kLanes) {
    Square square;
    for (int j = 0; j < kLanes; ++j) square[j] = load(sources[j] + offset + k);
    transpose(square);
    for (int j = 0; j < kLanes; ++j) {
      if (k + j < dim) square[j].store_unaligned(out + std::size_t{1} * (k + j) * width);
    }
  }
}

}  // namespace

template <class Real>
void Panels<Real>::pack(Operators operators, Side side) {
  const int count = static_cast<int>(operators.size());
  const int columns = operators[0]->shape.columns();
  operators_ = count;
  width_ = round_up(columns * count, kLanesOf<Real>);
  dim_ = operators[0]->dim;
  sources_.assign(width_, operators[0]->column(side, 0));
  for (int lane = 0; lane < count; ++lane) {
    const double* column = operators[lane]->column(side, 0);
    for (int j = 0; j < columns; ++j, column += operators[0]->stride) {
      sources_[j * count + lane] = column;
    }
  }
  Real* values = values_.reserve(std::size_t{1} * width_ * dim_);
  for (int j = 0; j < width_; j += kLanes) {
    const int start = j / kWidth * kWidth;
    transpose_columns(&sources_[j], 0, dim_, values + std::size_t{1} * start * dim_ + (j - start),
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
    narrowed = packed_.reserve(columns * stride);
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
Real* Products<Real>::reserve(int rows, int width, int column_step) {
  // An odd number of cache lines, so that the rows spread over all the sets of the cache.
  constexpr int kLine = kCacheLine / sizeof(Real);
  row_step_ = round_up(width, kLine) | kLine;
  column_step_ = column_step;
  if (kIsSingle<Real>) spare_.reserve(kRows * Panels<Real>::kWidth);
  return values_.reserve(rows * row_step_);
}

template <class Real>
void Products<Real>::multiply(Operators rows, Side side, const Panels<Real>& panels) {
  list_columns(rows, side);
  Real* values = reserve(static_cast<int>(sources_.size()), panels.width(), panels.operators());
  const int depth = depth_for(panels.dim());
  const bool is_long = 2.0 * sources_.size() * row_step_ * panels.dim() > kFlopsPerCheckpoint;
  for (int k = 0; k < panels.dim(); k += depth) {
    for (int j = 0; j < panels.width(); j += Panels<Real>::kWidth) {
      const int width = panels.width_at(j);
      if (ahead_) ahead_->fetch(std::ssize(sources_) * depth / kTermsPerLine);
      kKernels<Real>[width / kLanesOf<Real> - 1][k > 0](
          sources_, k, std::min(depth, panels.dim() - k),
          panels.panel(j) + std::size_t{1}* k* width, values + j, row_step_, {run_, spare_.data()});
    }
    if (is_long) job_.checkpoint();
  }
}

template <class Real>
void Products<Real>::interleave(Operators operators, Side side, int first, int k, int depth,
                                Real* out) {
  const Operator& model = *operators[0];
  const double* sources[kLanesOf<Real>];
  for (int lane = 0; lane < kLanesOf<Real>; ++lane) {
    const std::size_t at = std::min<std::size_t>(first + lane, operators.size() - 1);
    sources[lane] = operators[at]->column(side, 0) + k;
  }
  for (int j = 0; j < model.shape.columns(); ++j, out += kLanewiseDepth<Real> * kLanesOf<Real>) {
    if (ahead_) ahead_->fetch(depth * kLanesOf<Real> * sizeof(double) / kCacheLine);
    for (int lane = 0; lane < kLanesOf<Real>; lane += kLanes) {
      transpose_columns(sources + lane, std::ptrdiff_t{j} * model.stride, depth, out + lane,
                        kLanesOf<Real>);
    }
  }
}

template <class Real>
void Products<Real>::multiply_lanewise(Operators rows, Operators columns, Side side) {
  // The kernel has no edge cases, so both counts are rounded up. It ignores what it finds there.
  const int height = round_up(rows[0]->shape.columns(), kRows);
  const int width = round_up(columns[0]->shape.columns(), kLanewiseColumns);
  const int lanes = round_up(static_cast<int>(rows.size()), kLanesOf<Real>), dim = rows[0]->dim;
  constexpr std::size_t kColumnSize = kLanewiseDepth<Real> * kLanesOf<Real>;
  Real* values = reserve(height, width * lanes, lanes);
  Real* ours = packed_.reserve((height + width) * kColumnSize);
  Real* theirs = ours + height * kColumnSize;
  for (int lane = 0; lane < lanes; lane += kLanesOf<Real>) {
    for (int k = 0; k < dim; k += kLanewiseDepth<Real>) {
      const int depth = std::min(kLanewiseDepth<Real>, dim - k);
      interleave(rows, side, lane, k, depth, ours);
      interleave(columns, side, lane, k, depth, theirs);
      const auto kernel = k > 0 ? multiply_lanes<Real, true> : multiply_lanes<Real, false>;
      for (int i = 0; i < height; i += kRows) {
        for (int j = 0; j < width; j += kLanewiseColumns) {
          kernel(ours + i * kColumnSize, theirs + j * kColumnSize, depth,
                 values + i * row_step_ + j * lanes + lane, row_step_, lanes,
                 {run_, spare_.data()});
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
