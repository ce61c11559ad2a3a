// From arrays of eigenvalues and eigenvectors to packed operators, and back.
#pragma once

#include <cmath>
#include <cstddef>
#include <string>

#include "spectrum/operator.hpp"
#include "support/job.hpp"

namespace sgot {

// An (item, row, column) array with steps counted in elements.
struct StridedVectors {
  const Complex* data = nullptr;
  std::ptrdiff_t item_step = 0, row_step = 0, column_step = 0;
};

struct RawSpectra {
  Index count = 0;
  int dim = 0, rank = 0;
  // Where each item's columns begin, and the last ends, for items of unequal rank that lie side by
  // side in one matrix; null if each has `rank` columns in a matrix of its own.
  const Index* starts = nullptr;
  const Complex* eigenvalues = nullptr;
  const double* weights = nullptr;  // null for equal weights
  StridedVectors right, left;       // without left vectors, the dual basis is taken
  const double* dt = nullptr;       // null, or NaN, where unknown
  // Each item's findings, end to end, and where they begin and the last ends; null for none.
  const double* findings = nullptr;
  const Index* findings_starts = nullptr;
  double epsilon = 0;  // of the type that the eigenvalues were given in
  bool merge_repeated = true;
  bool check_duality = true;

  double dt_of(Index item) const { return dt ? dt[item] : std::nan(""); }
  Index start(Index item) const { return starts ? starts[item] : item * rank; }
  int rank_of(Index item) const { return static_cast<int>(start(item + 1) - start(item)); }
  StridedVectors vectors(Side side, Index item) const {
    StridedVectors view = side == kRight ? right : left;
    view.data += starts ? starts[item] * view.column_step : item * view.item_step;
    return view;
  }
};

struct BadItem {
  Index item;
  std::string argument, cause;
};

// Throws BadItem for the first item that is not a valid spectrum.
Collection pack(const RawSpectra& raw, Job& job);

// Writes an operator's unit vectors one after another, in input order. Returns the end.
Complex* unpack_vectors(const Operator& source, Side side, Complex* out);

}  // namespace sgot
