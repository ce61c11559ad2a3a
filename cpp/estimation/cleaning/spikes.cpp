#include "estimation/cleaning/spikes.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace sgot {
namespace {

// Gaussian steps reach 6.5 times their mean size once in five million.
constexpr double kSpikeHeight = 6.5;
// A pulse of more samples may be the signal, such as a heartbeat, unless it is far higher still.
constexpr double kGlitchHeight = 100;
constexpr Index kWidestSpike = 3, kWidestGlitch = 16, kNeighbourhood = 12;

class Trial {
 public:
  Trial(const double* values, Index spacing, Index length)
      : values_(values), spacing_(spacing), length_(length) {}

  double step(Index t) const { return std::abs(at(t) - at(t - 1)); }

  // Whether the samples from `first` to below `end` are a spike of at least this height, and this
  // many usual steps.
  bool is_spike(Index first, Index end, double least, double steps) const {
    double before = at(first - 1), after = at(end);
    // With a neighbour on one side only, a fast decay looks the same, but for its next step.
    const double next_step = std::isnan(before) ? step(end + 1) : step(first - 1);
    const bool is_at_edge = std::isnan(before) || std::isnan(after);
    if (std::isnan(before)) before = after;
    if (std::isnan(after)) after = before;
    double height = INFINITY;
    for (Index t = first; t < end; ++t) {
      const double off = std::abs(at(t) - (before / 2 + after / 2));
      if (!(off > least)) return false;
      height = std::min(height, off);
    }
    if (kSpikeHeight * (is_at_edge ? next_step : std::abs(after - before) / 2) > height)
      return false;
    // Pulses on a flat line, such as counts of events, are the signal itself.
    const double usual = usual_step(first, end);
    return usual > 0 && height > steps * usual;
  }

 private:
  double at(Index t) const { return t < 0 || t >= length_ ? NAN : values_[t * spacing_]; }

  // The upper quartile of the steps on both sides, or 0 if there are too few to tell.
  double usual_step(Index first, Index end) const {
    std::array<double, 2 * kNeighbourhood> steps;
    Index count = 0;
    for (Index k = 1; k <= kNeighbourhood; ++k) {
      for (const double size : {step(first - k), step(end + k)}) {
        if (!std::isnan(size)) steps[count++] = size;
      }
    }
    if (count < kNeighbourhood / 2) return 0;
    const auto quartile = steps.begin() + 3 * count / 4;
    std::nth_element(steps.begin(), quartile, steps.begin() + count);
    return *quartile;
  }

  const double* values_;
  Index spacing_, length_;
};

}  // namespace

bool may_hold_spikes(double mean_step, double greatest_step) {
  return greatest_step > kSpikeHeight * mean_step;
}

std::vector<Index> find_spikes(const double* values, Index spacing, std::span<const Index> bounds,
                               double mean_step) {
  const double least = kSpikeHeight * mean_step;
  std::vector<Index> found;
  for (std::size_t k = 0; k + 1 < bounds.size(); ++k) {
    const Index length = bounds[k + 1] - bounds[k];
    const double* const start = values + bounds[k] * spacing;
    const Trial trial(start, spacing, length);
    for (Index t = 0; t < length; ++t) {
      if (t > 0 && std::abs(start[t * spacing] - start[(t - 1) * spacing]) <= least) continue;
      // A run of one value can be a logger's mark for "no reading", however long it is.
      Index flat = t + 1;
      while (flat < length && start[flat * spacing] == start[t * spacing]) ++flat;
      for (Index end = flat; end <= std::min(length, std::max(flat, t + kWidestGlitch)); ++end) {
        const bool is_brief = end - t <= kWidestSpike;
        if (!trial.is_spike(t, end, least, is_brief ? kSpikeHeight : kGlitchHeight)) continue;
        for (; t < end; ++t) found.push_back(bounds[k] + t);
        break;
      }
    }
  }
  return found;
}

}  // namespace sgot
