#include "engine/engine.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "engine/tile_costs.hpp"
#include "geometry/formulas.hpp"

namespace sgot {
namespace {

class CostWorker final : public Worker {
 public:
  CostWorker(const Request& request, Index pairs_per_row, Index rows, Index columns, double* out)
      : request_(request),
        pairs_per_row_(pairs_per_row),
        rows_(rows),
        columns_(columns),
        out_(out),
        tiles_(request.metric, Precision::kDouble, request.job, routes_) {}

  void process(const Block& tile) override {
    tiles_.for_each_row(tile, false, [&](int k, Pairing) {
      tiles_.costs.blend(request_.metric.blends[0]);
      for (int lane = 0; lane < tile.strip.size(); ++lane) {
        const Index pair = tile.rows.indices[k] * pairs_per_row_ + tile.strip.indices[lane];
        write(lane, out_ + pair * rows_ * columns_);
      }
    });
  }
  void finish() override {}

 private:
  void write(int lane, double* out) {
    if (request_.metric.p == 1) return tiles_.costs.gather(lane, out, columns_);
    const Index rows = std::ssize(tiles_.rows[lane].atoms);
    const Index columns = std::ssize(tiles_.strip[lane].atoms);
    double* matrix = matrix_.reserve(rows * columns);
    tiles_.costs.gather(lane, matrix, columns);
    raise(matrix, rows * columns, request_.metric.p, matrix);
    for (Index i = 0; i < rows; ++i) std::copy_n(matrix + i * columns, columns, out + i * columns_);
  }

  const Request& request_;
  const Index pairs_per_row_, rows_, columns_;
  double* const out_;
  RouteCounts routes_;
  TileCosts<double> tiles_;
  Scratch matrix_;
};

// This is the first touch of a new matrix's pages. Threads do it apart, for in the sweep they would
// all fault on the same ones.
void write_diagonal(const Request& request, Sink& sink) {
  constexpr Index kRowsPerTask = 256;
  const Index size = request.x.size();
  const auto write = [&](Index begin, Index end) {
    const double zero = 0;
    for (Index i = begin; i < end; ++i) {
      for (int blend = 0; blend < std::ssize(request.metric.blends); ++blend) {
        sink.store({blend, {&i, 1}, {&i, 1}, &zero, 1});
      }
    }
  };
  request.job.run_ranges(size, kRowsPerTask, 8.0 * size * size, [&] { return write; });
}

}  // namespace

Extent Request::extent() const {
  Extent extent;
  for (const auto& item : x.items) extent.add(*item);
  for (Index k = 0; y && k < y->size(); ++k) extent.add((*y)[k]);
  return extent;
}

void Request::check_range() const {
  const double scale = std::max(metric.real_scale, metric.imag_scale);
  if (scale > 1 && scale * extent().radius > kLargestEigenvalue) {
    throw std::invalid_argument("eigen_scaling takes an eigenvalue past the limit of 1e300");
  }
}

void pairwise(const Request& request, const Solvers& solvers, Precision precision, OutputArray out,
              bool condensed) {
  precision = request.usable(precision);
  Members rows(request.x), columns = request.y ? Members(*request.y) : Members();
  if (request.transposes()) std::swap(rows, columns), std::swap(out.row_step, out.column_step);
  const auto within = condensed ? MatrixSink::kCondensed : MatrixSink::kMirrored;
  MatrixSink sink(out, request.y ? MatrixSink::kPlain : within, request.x.size());
  if (!request.y && !condensed) write_diagonal(request, sink);
  const Layout layout = request.y ? Layout::kCross : Layout::kTriangle;
  sweep({std::move(rows), std::move(columns), layout, precision},
        {request.metric, solvers, request.job}, precision, sink);
}

void paired(const Request& request, const Solvers& solvers, Precision precision, double* out) {
  precision = request.usable(precision);
  PairedSink sink(out, request.x.size());
  sweep({Members(request.x), Members(*request.y), Layout::kPaired, precision},
        {request.metric, solvers, request.job}, precision, sink);
}

void cost_matrices(const Request& request, bool paired, Index rows, Index columns, double* out) {
  const Index pairs_per_row = paired ? 0 : request.y->size();
  const Layout layout = paired ? Layout::kPaired : Layout::kCross;
  sweep({Members(request.x), Members(*request.y), layout, Precision::kDouble}, request.job,
        [&] { return std::make_unique<CostWorker>(request, pairs_per_row, rows, columns, out); });
}

}  // namespace sgot
