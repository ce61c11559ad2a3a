// Counts of the pairs that took each route through the core.
//
// Every fast path has a slower one behind it that gives the same answer, so only these counts show
// that a fast path still runs.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace sgot {

enum Route {
  kDoubleRoute,
  kSingleRoute,
  kScreenRoute,
  kLanewiseRoute,
  kPrunedRoute,
  kProgrammeRoute,
  kSimplexRoute,
  kShortestPathsRoute,
  kPotRoute,
  kSvdRoute,
  kRoutes
};

inline constexpr const char* kRouteNames[kRoutes] = {
    "double",    "single",  "screen",         "lanewise", "pruned",
    "programme", "simplex", "shortest paths", "pot",      "svd"};

// Since the module was loaded.
inline std::array<std::atomic<std::int64_t>, kRoutes> route_totals{};

// One thread's counts, which join the totals when it is done.
class RouteCounts {
 public:
  RouteCounts() = default;
  RouteCounts(const RouteCounts&) = delete;
  ~RouteCounts() {
    for (int route = 0; route < kRoutes; ++route) {
      if (counts_[route]) route_totals[route].fetch_add(counts_[route], std::memory_order_relaxed);
    }
  }

  void add(Route route, std::int64_t pairs = 1) { counts_[route] += pairs; }

 private:
  std::array<std::int64_t, kRoutes> counts_{};
};

}  // namespace sgot
