#include "engine/engine.hpp"

#include <algorithm>
#include <memory>
#include <stdexcept>

#include "engine/schedule.hpp"
#include "engine/tile_costs.hpp"
#include "geometry/formulas.hpp"
#include "transport/strip_transport.hpp"

namespace sgot {
namespace {

// Enough to hide the overhead of a call to POT, which slows on larger batches.
constexpr std::size_t kBatchCosts = 5000;

class DistanceWorker {
 public:
  DistanceWorker(const Request& request, const Solvers& solvers, Sink& sink)
      : metric_(request.metric),
        job_(request.job),
        solvers_(solvers),
        sink_(sink),
        tiles_(metric_, job_),
        transport_(metric_, solvers.use_shortcuts) {}

  void process(const Block& tile) {
    const int lanes = round_up(tile.strip.size());
    const std::size_t plane = std::size_t{1} * tile.rows.size() * lanes;
    const int blends = static_cast<int>(metric_.blends.size());
    double* distances = distances_.reserve(blends * plane);
    double* cutoffs = cutoffs_.reserve(lanes);
    tiles_.for_each_row(tile, true, [&](int k, Pairing pairing) {
      const Index row = tile.rows.indices[k];
      const bool has_cutoffs = sink_.write_cutoffs(row, tile.strip.indices, cutoffs);
      const StripProblems problems{
          *tile.rows.operators[k],        tiles_.strip, tiles_.costs, pairing, tile.first_lane(k),
          has_cutoffs ? cutoffs : nullptr};
      for (int blend = 0; blend < blends; ++blend) {
        tiles_.costs.blend(metric_.blends[blend]);
        double* out = distances + blend * plane + k * lanes;
        for (const int lane : transport_.solve(problems, out, batch_)) {
          waiting_.push_back({blend, row, tile.strip.indices[lane]});
        }
      }
    });
    for (int blend = 0; blend < blends; ++blend) deliver(tile, blend, distances + blend * plane);
    if (batch_.costs.size() >= kBatchCosts) finish();
  }

  // Has the general solver settle the problems that are waiting for it.
  void finish() {
    if (waiting_.empty()) return;
    const std::vector<double> distances = solvers_.general(batch_, metric_.p);
    for (std::size_t k = 0; k < waiting_.size(); ++k) {
      const Pair& pair = waiting_[k];
      sink_.store({pair.blend, {&pair.row, 1}, {&pair.column, 1}, &distances.at(k), 1});
    }
    waiting_.clear();
    batch_ = {};
  }

 private:
  struct Pair {
    int blend;
    Index row, column;
  };

  void deliver(const Block& tile, int blend, const double* values) {
    const int lanes = round_up(tile.strip.size());
    int whole = 0;
    while (whole < tile.rows.size() && tile.first_lane(whole) == 0) ++whole;
    sink_.store({blend, tile.rows.indices.first(whole), tile.strip.indices, values, lanes});
    Index pairs = Index{whole} * tile.strip.size();
    for (int k = whole; k < tile.rows.size(); ++k) {
      const int first = tile.first_lane(k);
      sink_.store({blend, tile.rows.indices.subspan(k, 1), tile.strip.indices.subspan(first),
                   values + k * lanes + first, lanes});
      pairs += tile.strip.size() - first;
    }
    if (blend == 0) job_.advance(pairs);
  }

  const Metric& metric_;
  Job& job_;
  const Solvers& solvers_;
  Sink& sink_;
  TileCosts tiles_;
  StripTransport transport_;
  Scratch distances_, cutoffs_;
  TransportBatch batch_;
  std::vector<Pair> waiting_;
};

class CostWorker {
 public:
  CostWorker(const Request& request, Index pairs_per_row, Index rows, Index columns, double* out)
      : request_(request),
        pairs_per_row_(pairs_per_row),
        rows_(rows),
        columns_(columns),
        out_(out),
        tiles_(request.metric, request.job) {}

  void process(const Block& tile) {
    tiles_.for_each_row(tile, false, [&](int k, Pairing) {
      tiles_.costs.blend(request_.metric.blends[0]);
      for (int lane = 0; lane < tile.strip.size(); ++lane) {
        const Index pair = tile.rows.indices[k] * pairs_per_row_ + tile.strip.indices[lane];
        write(lane, std::ssize(tile.rows.operators[k]->atoms), out_ + pair * rows_ * columns_);
      }
    });
  }
  void finish() {}

 private:
  void write(int lane, Index rows, double* out) {
    if (request_.metric.p == 1) return tiles_.costs.gather(lane, out, columns_);
    const Index columns = std::ssize(tiles_.strip[lane].atoms);
    double* matrix = matrix_.reserve(rows * columns);
    tiles_.costs.gather(lane, matrix, columns);
    raise(matrix, rows * columns, request_.metric.p, matrix);
    for (Index i = 0; i < rows; ++i) std::copy_n(matrix + i * columns, columns, out + i * columns_);
  }

  const Request& request_;
  const Index pairs_per_row_, rows_, columns_;
  double* const out_;
  TileCosts tiles_;
  Scratch matrix_;
};

void check_range(const Collection& collection, const Metric& metric) {
  const double scale = std::max(metric.real_scale, metric.imag_scale);
  if (scale <= 1) return;
  for (const auto& item : collection.items) {
    if (scale * item->radius > kLargestEigenvalue) {
      throw std::invalid_argument("eigen_scaling takes an eigenvalue past the limit of 1e300");
    }
  }
}

template <class Worker, class... Arguments>
void sweep(const Collection& rows, const Collection& columns, Layout layout, const Request& request,
           Arguments&... arguments) {
  check_range(rows, request.metric);
  check_range(columns, request.metric);
  const Schedule schedule(rows, columns, layout);
  request.job.run(schedule.tasks(), schedule.flops(), [&] {
    return [&, worker = std::make_shared<Worker>(request, arguments...),
            tiles = std::vector<Block>()](Index task) mutable {
      schedule.tiles_of(task, tiles);
      for (const Block& tile : tiles) {
        if (&tile != tiles.data()) request.job.checkpoint();
        worker->process(tile);
      }
      worker->finish();
    };
  });
}

// The lanes are filled from the columns, so the larger collection goes there.
bool transposes(const Request& request) {
  return request.y && request.x.size() > request.y->size();
}

void sweep_all_pairs(const Request& request, const Solvers& solvers, Sink& sink) {
  const Collection& y = request.y ? *request.y : request.x;
  const bool transposed = transposes(request);
  sweep<DistanceWorker>(transposed ? y : request.x, transposed ? request.x : y,
                        request.y ? Layout::kCross : Layout::kTriangle, request, solvers, sink);
}

// This is the first touch of a new matrix's pages. Threads do it apart, for in the sweep they would
// all fault on the same ones.
void write_diagonal(const Request& request, Sink& sink) {
  constexpr Index kRowsPerTask = 256;
  check_range(request.x, request.metric);  // a refused job must leave the output untouched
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

void pairwise(const Request& request, const Solvers& solvers, OutputArray out, bool condensed) {
  if (transposes(request)) std::swap(out.row_step, out.column_step);
  const auto within = condensed ? MatrixSink::kCondensed : MatrixSink::kMirrored;
  MatrixSink sink(out, request.y ? MatrixSink::kPlain : within, request.x.size());
  if (!request.y && !condensed) write_diagonal(request, sink);
  sweep_all_pairs(request, solvers, sink);
}

void paired(const Request& request, const Solvers& solvers, OutputArray out) {
  out.column_step = 0;
  MatrixSink sink(out, MatrixSink::kPlain, 0);
  sweep<DistanceWorker>(request.x, *request.y, Layout::kPaired, request, solvers, sink);
}

void nearest(const Request& request, const Solvers& solvers, Index k, double* distances,
             Index* indices) {
  NeighbourSink sink(request.x.size(), k, !transposes(request), !request.y || transposes(request));
  sweep_all_pairs(request, solvers, sink);
  sink.finish(distances, indices);
}

void cost_matrices(const Request& request, bool paired, Index rows, Index columns, double* out) {
  const Index pairs_per_row = paired ? 0 : request.y->size();
  sweep<CostWorker>(request.x, *request.y, paired ? Layout::kPaired : Layout::kCross, request,
                    pairs_per_row, rows, columns, out);
}

}  // namespace sgot
