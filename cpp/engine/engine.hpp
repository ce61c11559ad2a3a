// The jobs that fill an array, over collections of one dimension.
#pragma once

#include "engine/worker.hpp"

namespace sgot {

struct Request {
  const Collection& x;
  const Collection* y;  // null for the pairs within x
  const Metric& metric;
  Job& job;

  // The lanes are filled from the columns, so the larger collection goes there.
  bool transposes() const { return y && x.size() > y->size(); }
  Extent extent() const;
  // Refuses eigenvalues that the metric scales out of range.
  void check_range() const;
  // The precision asked for, or double where single will not do.
  Precision usable(Precision wanted) const {
    return wanted != Precision::kDouble && fits_single(metric, extent()) ? wanted
                                                                         : Precision::kDouble;
  }
};

void pairwise(const Request& request, const Solvers& solvers, Precision precision, OutputArray out,
              bool condensed);

// Writes a C-ordered array of (blends, x).
void paired(const Request& request, const Solvers& solvers, Precision precision, double* out);

// The costs, to the power p, between the atoms of each pair, into a C-ordered array of
// (x, y, rows, columns), or (x, rows, columns) if paired. Entries past a pair's own atoms are left
// unwritten.
void cost_matrices(const Request& request, bool paired, Index rows, Index columns, double* out);

}  // namespace sgot
