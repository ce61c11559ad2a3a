// Anchors are fitted first, each on its own. They lie so close that every sample of the windows
// between two of them is in one or the other. Those windows share their lagged products and, where
// the two anchors found the same kind of system, do without a search of their own.
#include "estimation/windows.hpp"

#include "estimation/fitter.hpp"

namespace sgot {
namespace {

constexpr Index kWidestSpacing = 32;  // of the anchors; more would save little and idle threads
// A window sums this many blocks, and about a block of its own samples at the ends.
constexpr Index kBlocksInWindow = 20;
// Shorter blocks cost more to keep than to compute.
constexpr Index kShortestBlock = 48;
constexpr Index kLeastSharers = 4;  // likewise blocks that lie in fewer windows
// A task takes a few intervals between anchors, which share blocks too, if that leaves ample tasks.
// Their number does not depend on the threads', so neither does any rounding.
constexpr Index kMostIntervals = 4, kAmpleTasks = 16;

template <class S>
class WindowFitting {
 public:
  WindowFitting(const Trajectories<S>& trial, Index length, Index hop, const FitSettings& settings,
                Job& job)
      : trial_(trial),
        bounds_{0, length},
        hop_(hop),
        count_((trial.trial_bounds.back() - length) / hop + 1),
        spacing_(std::clamp<Index>(length / hop, 1, kWidestSpacing)),
        settings_(settings),
        job_(job),
        fits_(count_),
        causes_(count_) {}

  WindowFits run() && {
    const Index intervals = divide_up(count_ - 1, spacing_);
    std::vector<Plan> plans(intervals + 1);
    in_parallel(intervals + 1, intervals + 1, [&](Fitter<S>& fitter, Index k) {
      Overlap<S> alone;
      fit(fitter, anchor(k), alone);
      if (spacing_ > 1) plans[k] = std::move(alone.plan);
      return Index{1};
    });
    if (const Index between = count_ - intervals - 1; between > 0) {
      const Index each = std::clamp<Index>(intervals / kAmpleTasks, 1, kMostIntervals);
      in_parallel(divide_up(intervals, each), between, [&](Fitter<S>& fitter, Index task) {
        const Index begin = task * each, end = std::min(intervals, begin + each);
        SharedBlocks<S> blocks(samples_of(anchor(begin)), length() / kBlocksInWindow, job_);
        const bool shares = blocks.block_length() >= kShortestBlock && spacing_ >= kLeastSharers;
        for (Index k = begin; k < end; ++k) {
          fit_between(fitter, shares ? &blocks : nullptr, {anchor(k), plans[k]},
                      {anchor(k + 1), plans[k + 1]});
        }
        return anchor(end) - anchor(begin) - (end - begin);
      });
    }
    WindowFits result;
    for (Index window = 0; window < count_; ++window) {
      if (fits_[window]) {
        result.fitted.items.push_back(std::move(fits_[window]));
      } else {
        if (result.failed.empty()) result.cause = causes_[window];
        result.failed.push_back(window);
      }
    }
    return result;
  }

 private:
  struct Anchor {
    Index window;
    const Plan& plan;
  };

  Index length() const { return bounds_[1]; }
  Index anchor(Index k) const { return std::min(k * spacing_, count_ - 1); }
  const S* samples_of(Index window) const {
    return trial_.samples + window * hop_ * trial_.channels;
  }

  void in_parallel(Index items, Index windows, std::function<Index(Fitter<S>&, Index)> work) {
    run_fitters<S>(items, windows, 1.0 * windows * length(), trial_.channels, settings_, job_,
                   work);
  }

  // Where the anchors differ, the window halfway becomes one too.
  void fit_between(Fitter<S>& fitter, SharedBlocks<S>* blocks, Anchor left, Anchor right) {
    if (right.window - left.window < 2) return;
    const std::optional<Plan> early = plan_between(left.plan, right.plan);
    const std::optional<Plan> late = plan_between(right.plan, left.plan);
    const Index middle = (left.window + right.window) / 2;
    if (!early || !late) {
      Overlap<S> overlap{blocks};
      fit(fitter, middle, overlap);
      fit_between(fitter, blocks, left, {middle, overlap.plan});
      fit_between(fitter, blocks, {middle, overlap.plan}, right);
      return;
    }
    for (Index window = left.window + 1; window < right.window; ++window) {
      Overlap<S> overlap{blocks, window <= middle ? &*early : &*late};
      fit(fitter, window, overlap);
    }
  }

  void fit(Fitter<S>& fitter, Index window, Overlap<S>& overlap) {
    const Record<S> record{samples_of(window), trial_.channels, bounds_, *trial_.roundings,
                           *trial_.resolutions};
    try {
      fits_[window] = fitter.fit(record, *trial_.paces, overlap);
    } catch (const BadRecord& error) {
      causes_[window] = error.cause, overlap.plan = {};
    }
  }

  const Trajectories<S>& trial_;
  const Index bounds_[2], hop_, count_, spacing_;
  const FitSettings& settings_;
  Job& job_;
  std::vector<std::shared_ptr<const Operator>> fits_;
  std::vector<std::string> causes_;
};

}  // namespace

template <class S>
WindowFits fit_windows(const Trajectories<S>& trial, Index length, Index hop,
                       const FitSettings& settings, Job& job) {
  return WindowFitting<S>(trial, length, hop, settings, job).run();
}

#define SGOT_INSTANTIATE(S) \
  template WindowFits fit_windows(const Trajectories<S>&, Index, Index, const FitSettings&, Job&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
