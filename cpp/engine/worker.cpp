#include "engine/worker.hpp"

#include <algorithm>
#include <bit>

#include "engine/tile_costs.hpp"
#include "transport/strip_transport.hpp"

namespace sgot {
namespace {

Route route_of(Precision precision) {
  if (precision == Precision::kDouble) return kDoubleRoute;
  return precision == Precision::kSingle ? kSingleRoute : kScreenRoute;
}

template <class Real>
class DistanceWorker final : public Worker {
  using V = LanesOf<Real>;

 public:
  DistanceWorker(const Context& context, Precision precision, Sink& sink)
      : context_(context),
        metric_(context.metric),
        precision_(precision),
        sink_(sink),
        tiles_(metric_, precision, context.job, routes_),
        transport_(metric_, context.solvers, precision, routes_) {}

  void process(const Block& tile) override {
    const int lanes = round_up(tile.strip.size(), kLanesOf<Real>);
    const std::size_t plane = std::size_t{1} * (tile.is_paired ? 1 : tile.rows.size()) * lanes;
    const int blends = static_cast<int>(metric_.blends.size());
    Real* distances = distances_.reserve(blends * plane);
    const bool has_cutoffs = read_cutoffs(tile, lanes);
    radius_ = 0;
    tiles_.for_each_row(tile, true, [&](int k, Pairing pairing) {
      radius_ = std::max({radius_, tiles_.rows.radius(), tiles_.strip.radius()});
      const Real* cutoffs = has_cutoffs ? cutoffs_of_row(k, lanes) : nullptr;
      const auto rows = tile.is_paired ? tile.rows.indices : tile.rows.indices.subspan(k, 1);
      for (int blend = 0; blend < blends; ++blend) {
        tiles_.costs.blend(metric_.blends[blend]);
        transport_.solve({tiles_.rows, tiles_.strip, tiles_.costs, pairing, tile.first_lane(k),
                          cutoffs, blend, rows, tile.strip.indices},
                         distances + blend * plane + k * lanes);
      }
    });
    for (int blend = 0; blend < blends; ++blend) {
      deliver(tile, blend, widen(distances + blend * plane, plane), lanes);
    }
    if (precision_ == Precision::kSingle) repeat_closest(tile, plane, lanes);
    deliver_late(false);
  }

  void finish() override {
    deliver_late(true);
    if (exact_) exact_->finish();
  }

 private:
  bool read_cutoffs(const Block& tile, int lanes) {
    double* all = sink_cutoffs_.reserve(lanes + tile.rows.size());
    if (!sink_.write_cutoffs(tile.strip.indices, all)) return false;
    sink_.write_cutoffs(tile.rows.indices, all + lanes);
    std::transform(
        all, all + lanes + tile.rows.size(), cutoffs_.reserve(2 * lanes + tile.rows.size()) + lanes,
        [](double cutoff) {
          return static_cast<Real>(std::min<double>(cutoff, std::numeric_limits<Real>::max()));
        });
    return true;
  }

  // A pair is of interest if it is so to either of its members.
  const Real* cutoffs_of_row(int k, int lanes) {
    Real* out = cutoffs_.data();
    const V for_row(out[2 * lanes + k]);
    for (int lane = 0; lane < lanes; lane += kLanesOf<Real>) {
      store(out + lane, xsimd::max(for_row, load(out + lanes + lane)));
    }
    return out;
  }

  const double* widen(const Real* values, std::size_t count) {
    if constexpr (kIsSingle<Real>) {
      std::copy_n(values, count, widened_.reserve(count));
      return widened_.data();
    } else {
      return values;
    }
  }

  void deliver(const Block& tile, int blend, const double* values, int lanes) {
    int whole = 0;
    while (whole < tile.rows.size() && tile.first_lane(whole) == 0) ++whole;
    sink_.store({blend, tile.rows.indices.first(whole), tile.strip.indices, values, lanes});
    Index pairs = tile.is_paired ? whole : Index{whole} * tile.strip.size();
    for (int k = whole; k < tile.rows.size(); ++k) {
      const int first = tile.first_lane(k);
      sink_.store({blend, tile.rows.indices.subspan(k, 1), tile.strip.indices.subspan(first),
                   values + k * lanes + first, lanes});
      pairs += tile.strip.size() - first;
    }
    if (blend > 0) return;
    if (context_.reports_pairs) context_.job.advance(pairs);
    routes_.add(route_of(precision_), pairs);
    if (tile.is_paired) routes_.add(kLanewiseRoute, pairs);
  }

  void deliver_late(bool all) {
    for (const auto& [pair, distance] : transport_.take_late(all)) {
      sink_.store({pair.blend, {&pair.row, 1}, {&pair.column, 1}, &distance, 1});
    }
  }

  // Has the pairs that are too close for single precision measured again in double. Copies then
  // come to exactly 0.
  void repeat_closest(const Block& tile, std::size_t plane, int lanes) {
    least_.clear();
    for (const Blend blend : metric_.blends) {
      least_.push_back(static_cast<Real>(least_single_distance(metric_, blend, radius_)));
    }
    for (int k = 0; k * std::size_t{1} * lanes < plane; ++k) {
      close_rows_.clear();
      close_columns_.clear();
      for (int first = 0; first < lanes; first += kLanesOf<Real>) {
        std::uint64_t close = 0;
        for (std::size_t blend = 0; blend < least_.size(); ++blend) {
          close |=
              (load(distances_.data() + blend * plane + k * lanes + first) < least_[blend]).mask();
        }
        for (; close; close &= close - 1) {
          const int lane = first + std::countr_zero(close), row = tile.is_paired ? lane : k;
          if (lane < tile.first_lane(k) || lane >= tile.strip.size()) continue;
          close_rows_.add(*tile.rows.operators[row], tile.rows.indices[row]);
          close_columns_.add(*tile.strip.operators[lane], tile.strip.indices[lane]);
        }
      }
      if (close_columns_.size() == 0) continue;
      if (!exact_) exact_ = make_worker(context_.quiet(), Precision::kDouble, sink_);
      const Range rows = close_rows_.all().slice(0, tile.is_paired ? close_rows_.size() : 1);
      exact_->process({rows, close_columns_.all(), Block::kOffDiagonal, tile.is_paired});
    }
  }

  const Context context_;
  const Metric& metric_;
  const Precision precision_;
  Sink& sink_;
  RouteCounts routes_;
  TileCosts<Real> tiles_;
  StripTransport<Real> transport_;
  ScratchOf<Real> distances_;
  ScratchOf<Real> cutoffs_;  // the present row's, then the strip's own, then the rows' own
  Scratch sink_cutoffs_, widened_;
  double radius_ = 0;  // of the present tile
  std::vector<Real> least_;
  Members close_rows_, close_columns_;
  std::unique_ptr<Worker> exact_;
};

}  // namespace

std::unique_ptr<Worker> make_worker(const Context& context, Precision precision, Sink& sink) {
  if (precision == Precision::kDouble) {
    return std::make_unique<DistanceWorker<double>>(context, precision, sink);
  }
  return std::make_unique<DistanceWorker<float>>(context, precision, sink);
}

void run_task(const Schedule& schedule, Index task, Job& job, Worker& worker, Tiles& tiles) {
  schedule.tiles_of(task, tiles);
  for (Block& tile : tiles.blocks) {
    if (&tile != &tiles.blocks.back()) tile.next = &tile + 1;
    if (&tile != tiles.blocks.data()) job.checkpoint();
    worker.process(tile);
  }
  worker.finish();
}

void sweep(const Schedule& schedule, Job& job,
           const std::function<std::unique_ptr<Worker>()>& make) {
  job.run(schedule.tasks(), schedule.flops(), [&] {
    return [&, worker = std::shared_ptr(make()), tiles = Tiles()](Index task) mutable {
      run_task(schedule, task, job, *worker, tiles);
    };
  });
}

}  // namespace sgot
