#include "engine/sinks.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <type_traits>

#include "support/simd.hpp"

namespace sgot {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();

template <class Real>
Real narrow(double distance) {
  if (std::is_same_v<Real, float> && distance > std::numeric_limits<float>::max() &&
      distance <= kLargest) {
    throw std::invalid_argument("dtype: a distance is too large for float32; use float64");
  }
  return static_cast<Real>(distance);
}

}  // namespace

template <class Real>
void MatrixSink::write(const Distances& tile) const {
  Real* out = static_cast<Real*>(out_.data) + tile.blend * out_.blend_step;
  const auto rows = tile.rows, columns = tile.columns;
  const auto value = [values = tile.values, step = tile.row_step](std::size_t i, std::size_t j) {
    return narrow<Real>(values[i * step + j]);
  };
  // Each pass walks along whichever index is closer together in memory.
  const auto by_rows = [&](auto position) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Index later = rows[std::min(i + 1, rows.size() - 1)];
      for (std::size_t j = 0; j < columns.size(); ++j) {
        prefetch(out + position(later, columns[j]));
        out[position(rows[i], columns[j])] = value(i, j);
      }
    }
  };
  const auto write_plain = [&](std::ptrdiff_t row_step, std::ptrdiff_t column_step) {
    if (std::abs(column_step) <= std::abs(row_step)) {
      return by_rows([=](Index i, Index j) { return i * row_step + j * column_step; });
    }
    for (std::size_t j = 0; j < columns.size(); ++j) {
      Real* line = out + columns[j] * column_step;
      const Real* later = out + columns[std::min(j + 4, columns.size() - 1)] * column_step;
      for (std::size_t i = 0; i < rows.size(); ++i) {
        prefetch(later + rows[i] * row_step);
        line[rows[i] * row_step] = value(i, j);
      }
    }
  };
  if (form_ == kCondensed) {
    return by_rows([size = size_, step = out_.column_step](Index i, Index j) {
      const Index low = std::min(i, j), high = std::max(i, j);
      return (low * (2 * size - low - 3) / 2 + high - 1) * step;
    });
  }
  write_plain(out_.row_step, out_.column_step);
  if (form_ == kMirrored) write_plain(out_.column_step, out_.row_step);
}

void MatrixSink::store(const Distances& distances) {
  out_.single_precision ? write<float>(distances) : write<double>(distances);
}

}  // namespace sgot
