// The jobs that the core runs over collections of one dimension.
#pragma once

#include "engine/sinks.hpp"
#include "geometry/metric.hpp"
#include "spectrum/operator.hpp"
#include "support/job.hpp"
#include "transport/general_solver.hpp"

namespace sgot {

struct Request {
  const Collection& x;
  const Collection* y;  // null for the pairs within x
  const Metric& metric;
  Job& job;
};

void pairwise(const Request& request, const Solvers& solvers, OutputArray out, bool condensed);

// Writes along out.row_step.
void paired(const Request& request, const Solvers& solvers, OutputArray out);

// For each of x, its k nearest in y, or among the rest of x, as (x, k) arrays.
void nearest(const Request& request, const Solvers& solvers, Index k, double* distances,
             Index* indices);

// The costs, to the power p, between the atoms of each pair, into a C-ordered array of
// (x, y, rows, columns), or (x, rows, columns) if paired. Entries past a pair's own atoms are left
// unwritten.
void cost_matrices(const Request& request, bool paired, Index rows, Index columns, double* out);

}  // namespace sgot
