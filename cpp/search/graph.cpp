#include "search/graph.hpp"

#include <algorithm>
#include <utility>

namespace sgot {
namespace {

// A step of a walk gathers this many candidates, so that they fill some vectors.
constexpr Index kCandidatesPerStep = 64;
constexpr Index kWalksPerTask = 16;
// The rough work of one distance, which only decides whether threads are worth starting.
constexpr double kPairFlops = 1e4;

// One query's nearest so far, in order.
class Beam final : public Sink {
 public:
  struct Entry {
    Neighbour neighbour;
    bool is_expanded;
  };

  explicit Beam(Index width) : width_(width) {}

  void store(const Distances& tile) override {
    for (std::size_t j = 0; j < tile.columns.size(); ++j) {
      const Neighbour found{tile.values[j], tile.columns[j]};
      if (!(found < last())) continue;
      if (std::ssize(entries) == width_) entries.pop_back();
      const auto place =
          std::ranges::find_if(entries, [&](const Entry& e) { return found < e.neighbour; });
      entries.insert(place, {found, false});
    }
  }
  bool write_cutoffs(std::span<const Index> indices, double* out) const override {
    std::fill_n(out, indices.size(), last().distance);
    return true;
  }

  std::vector<Entry> entries;

 private:
  Neighbour last() const {
    return std::ssize(entries) < width_ ? Neighbour() : entries.back().neighbour;
  }

  const Index width_;
};

class Walker {
 public:
  Walker(const Request& request, const Solvers& solvers, const Walks& walks)
      : request_(request),
        walks_(walks),
        beam_(walks.beam),
        worker_(
            make_worker({request.metric, solvers, request.job, false}, Precision::kDouble, beam_)),
        is_seen_(request.y->size()) {}

  // Returns the number of distances that it took.
  Index walk(Index query, std::span<Neighbour> out) {
    beam_.entries.clear();
    if (walks_.selves) see(walks_.selves[query]);
    gather(walks_.seeds[query]);
    while (!candidates_.empty()) {
      measure(query);
      for (Beam::Entry& entry : beam_.entries) {
        if (std::ssize(candidates_) >= kCandidatesPerStep) break;
        if (!std::exchange(entry.is_expanded, true)) gather(walks_.links[entry.neighbour.index]);
      }
    }
    for (std::size_t k = 0; k < std::min(out.size(), beam_.entries.size()); ++k) {
      out[k] = beam_.entries[k].neighbour;
    }
    const Index count = std::ssize(seen_);
    for (const Index index : seen_) is_seen_[index] = false;
    seen_.clear();
    return count;
  }

 private:
  // Returns whether the member is new to this walk.
  bool see(Index index) {
    if (index < 0 || is_seen_[index]) return false;
    is_seen_[index] = true;
    seen_.push_back(index);
    return true;
  }

  void gather(std::span<const Index> indices) {
    for (const Index index : indices) {
      if (see(index)) candidates_.emplace_back(0, index);
    }
  }

  void measure(Index query) {
    const Collection& members = *request_.y;
    for (auto& [key, index] : candidates_) key = members[index].shape.key();
    std::ranges::sort(candidates_);
    strips_.clear();
    for (const auto& [key, index] : candidates_) strips_.add(members[index], index);
    const Operator* row = &request_.x[query];
    for (Index start = 0, end = 0; start < strips_.size(); start = end) {
      while (end < strips_.size() && are_alike(*strips_.operators[end], *strips_.operators[start]))
        ++end;
      worker_->process({{{&row, 1}, {&query, 1}}, strips_.all().slice(start, end - start)});
    }
    worker_->finish();
    candidates_.clear();
    request_.job.checkpoint();
  }

  const Request& request_;
  const Walks& walks_;
  Beam beam_;
  std::unique_ptr<Worker> worker_;
  std::vector<bool> is_seen_;
  std::vector<Index> seen_;
  std::vector<std::pair<std::uint64_t, Index>> candidates_;  // with the keys of their shapes
  Members strips_;
};

}  // namespace

void join_groups(const Request& request, const Solvers& solvers, std::span<const Index> members,
                 std::span<const Index> starts, NeighbourSink& sink) {
  const Precision precision = request.usable(Precision::kScreen);
  const Context context{request.metric, solvers, request.job};
  const double flops = kPairFlops * std::ssize(members) * std::ssize(members) / std::ssize(starts);
  request.job.run(std::ssize(starts) - 1, flops, [&] {
    return [&, worker = std::shared_ptr(make_worker(context, precision, sink)),
            tiles = Tiles()](Index group) mutable {
      Members rows;
      for (Index at = starts[group]; at < starts[group + 1]; ++at) {
        rows.add(request.x[members[at]], members[at]);
      }
      const Schedule schedule(std::move(rows), {}, Layout::kTriangle, precision);
      for (Index task = 0; task < schedule.tasks(); ++task) {
        run_task(schedule, task, request.job, *worker, tiles);
      }
    };
  });
}

void link(IndexTable neighbours, Index width, Index* links) {
  std::fill_n(links, neighbours.rows * width, -1);
  std::vector<Index> counts(neighbours.rows);
  const auto add = [&](Index from, Index to) {
    Index *begin = links + from * width, *end = begin + counts[from];
    if (counts[from] < width && std::find(begin, end, to) == end) *end = to, ++counts[from];
  };
  for (Index member = 0; member < neighbours.rows; ++member) {
    for (const Index other : neighbours[member]) {
      if (other >= 0) add(member, other);
    }
  }
  for (Index place = 0; place < neighbours.width; ++place) {
    for (Index member = 0; member < neighbours.rows; ++member) {
      if (const Index other = neighbours[member][place]; other >= 0) add(other, member);
    }
  }
}

Neighbours walk(const Request& request, const Solvers& solvers, const Walks& walks, Index k,
                std::atomic<Index>& measured) {
  const Index queries = request.x.size();
  Neighbours found(queries, k);
  const double flops = kPairFlops * queries * walks.beam * walks.links.width;
  request.job.run_ranges(queries, kWalksPerTask, flops, [&] {
    return [&, walker = std::make_shared<Walker>(request, solvers, walks)](Index begin, Index end) {
      for (Index query = begin; query < end; ++query) measured += walker->walk(query, found[query]);
      request.job.advance(end - begin);
    };
  });
  return found;
}

}  // namespace sgot
