#include "search/exact.hpp"

#include <algorithm>
#include <utility>

#include "support/simd.hpp"

namespace sgot {
namespace {

// A pair takes this many times longer to settle than the screen saves on one.
constexpr Index kSettlingCost = 24;
// With fewer rows, the time goes into reading the columns, which the screen does too.
constexpr Index kFewestScreenedRows = 8;
// Settling goes in parts of this many pairs, to bound its memory.
constexpr Index kSettledAtOnce = 1 << 16;

// The spare places let the last bound lie clear of the k-th distance.
Index screened_places(Index k) { return k + 4 + k / 4; }

class ExactSearch {
 public:
  ExactSearch(const Request& request, const Solvers& solvers, Index k, bool is_mutual)
      : request_(request),
        context_{request.metric, solvers, request.job},
        k_(k),
        split_(request.x.size()),
        size_(split_ + (request.y ? request.y->size() : 0)),
        queries_(is_mutual ? size_ : split_) {}

  Neighbours scan(Precision precision, Index places) const {
    NeighbourSink sink(queries_, places);
    sweep(schedule(precision), context_, precision, sink);
    return std::move(sink).sorted();
  }

  bool gains_from_screen() const {
    const Index others = request_.y ? size_ - split_ : split_ / 2;
    return std::min(split_, others) >= kFewestScreenedRows &&
           split_ * others > kSettlingCost * k_ * queries_ && context_.solvers.use_shortcuts;
  }

  Neighbours screen_and_settle() {
    Neighbours lists = scan(Precision::kScreen, screened_places(k_));
    mark_company();
    const double resolution =
        least_single_distance(request_.metric, request_.metric.blends[0], request_.extent().radius);
    std::vector<Index> all(queries_), doubtful;
    std::vector<Neighbour> frontiers;
    for (Index query = 0; query < queries_; ++query) {
      all[query] = query;
      frontiers.push_back(lists[query].back());
    }
    settle(lists, all, resolution);
    for (const Index query : all) {
      Neighbour frontier = frontiers[query];
      frontier.distance = std::max(0.0, frontier.distance - resolution);
      if (frontier.exists() && frontier < lists[query][k_ - 1]) doubtful.push_back(query);
    }
    // Searching again loses the half that a symmetric sweep saves.
    if (2 * std::ssize(doubtful) > queries_) return scan(Precision::kDouble, k_);
    if (!doubtful.empty()) search_again(lists, doubtful);
    return lists;
  }

 private:
  const Operator& member(Index index) const {
    return index < split_ ? request_.x[index] : (*request_.y)[index - split_];
  }

  Schedule schedule(Precision precision) const {
    Members rows(request_.x), columns = request_.y ? Members(*request_.y, split_) : Members();
    if (request_.transposes()) std::swap(rows, columns);
    return {std::move(rows), std::move(columns), request_.y ? Layout::kCross : Layout::kTriangle,
            precision};
  }

  // A pair is settled with the row, the column and the solver that `pairwise` would give it, so
  // that the two agree to the last bit.
  void mark_company() {
    has_company_.assign(size_, false);
    const Schedule in_double = schedule(Precision::kDouble);
    for (const Range& strip : in_double.strips()) {
      for (const Index index : strip.indices) {
        has_company_[index] = strip.size() >= context_.solvers.fewest_for_lanes;
      }
    }
  }

  std::pair<Index, Index> row_and_column(Index a, Index b) const {
    const bool in_order =
        request_.y ? (a < b) != request_.transposes() : precedes(member(a), a, member(b), b);
    return in_order ? std::pair(a, b) : std::pair(b, a);
  }

  // Replaces bounds by distances.
  void measure(const std::vector<std::pair<Index, Neighbour*>>& pairs) const {
    // Near members mostly list each other, so a pair that comes twice is measured once.
    std::vector<std::pair<std::pair<Index, Index>, Neighbour*>> sorted;
    for (const auto& [query, found] : pairs)
      sorted.emplace_back(row_and_column(query, found->index), found);
    std::ranges::sort(sorted, {}, [](const auto& entry) { return entry.first; });
    const auto is_repeat = [&](Index k) { return k > 0 && sorted[k].first == sorted[k - 1].first; };
    std::vector<double> distances(pairs.size());
    PairedSink sink(distances.data(), std::ssize(pairs));
    Members rows[2], columns[2];
    for (Index k = 0; k < std::ssize(sorted); ++k) {
      if (is_repeat(k)) continue;
      const auto [row, column] = sorted[k].first;
      rows[has_company_[column]].add(member(row), k);
      columns[has_company_[column]].add(member(column), k);
    }
    for (const bool in_lanes : {false, true}) {
      Solvers solvers = context_.solvers;
      solvers.fewest_for_lanes = in_lanes ? 1 : std::numeric_limits<int>::max();
      sweep({std::move(rows[in_lanes]), std::move(columns[in_lanes]), Layout::kPaired,
             Precision::kDouble},
            {request_.metric, solvers, request_.job, false}, Precision::kDouble, sink);
    }
    for (Index k = 0; k < std::ssize(sorted); ++k) {
      sorted[k].second->distance = is_repeat(k) ? sorted[k - 1].second->distance : distances[k];
    }
  }

  // Measures each query's first k, then those whose bounds still leave them a chance.
  void settle(Neighbours& lists, std::span<const Index> queries, double resolution) const {
    const std::size_t part_size = divide_up(kSettledAtOnce, k_);
    std::vector<std::pair<Index, Neighbour*>> pairs;
    for (std::size_t start = 0; start < queries.size(); start += part_size) {
      const auto part = queries.subspan(start, std::min(part_size, queries.size() - start));
      pairs.clear();
      for (const Index query : part) {
        for (Neighbour& found : lists[query].first(k_)) {
          if (found.exists()) pairs.emplace_back(query, &found);
        }
      }
      measure(pairs);
      pairs.clear();
      for (const Index query : part) {
        const double reach =
            std::ranges::max(lists[query].first(k_), {}, &Neighbour::distance).distance;
        for (Neighbour& found : lists[query].subspan(k_)) {
          if (found.distance - resolution > reach) found = {};
          if (found.exists()) pairs.emplace_back(query, &found);
        }
      }
      measure(pairs);
      for (const Index query : part) std::sort(lists[query].begin(), lists[query].end());
    }
  }

  void search_again(Neighbours& lists, std::span<const Index> doubtful) const {
    // Numbered apart from the members, the queries find themselves too, and so get one more place.
    const Index count = std::ssize(doubtful);
    NeighbourSink sink(count, lists.places() + 1);
    Members sides[2];
    for (Index k = 0; k < count; ++k) sides[doubtful[k] >= split_].add(member(doubtful[k]), k);
    for (const bool is_y : {false, true}) {
      if (sides[is_y].size() == 0) continue;
      Members others =
          is_y || !request_.y ? Members(request_.x, count) : Members(*request_.y, count + split_);
      sweep({std::move(sides[is_y]), std::move(others), Layout::kCross, Precision::kDouble},
            context_.quiet(), Precision::kDouble, sink);
    }
    Neighbours again = std::move(sink).sorted();
    for (Index k = 0; k < count; ++k) {
      const auto list = lists[doubtful[k]];
      auto next = list.begin();
      for (Neighbour found : again[k]) {
        if (found.exists()) found.index -= count;
        if (found.index != doubtful[k] && next != list.end()) *next++ = found;
      }
    }
    settle(lists, doubtful, kInfinity);
  }

  const Request& request_;
  const Context context_;
  const Index k_, split_, size_, queries_;
  std::vector<bool> has_company_;
};

}  // namespace

Neighbours nearest(const Request& request, const Solvers& solvers, Index k, Search search) {
  ExactSearch job(request, solvers, k, search == Search::kMutual);
  if (search == Search::kRough) return job.scan(request.usable(Precision::kScreen), k);
  const bool screens =
      job.gains_from_screen() && request.usable(Precision::kScreen) == Precision::kScreen;
  return screens ? job.screen_and_settle() : job.scan(Precision::kDouble, k);
}

}  // namespace sgot
