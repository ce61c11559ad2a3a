#include "estimation/subspace/identification.hpp"

#include <cmath>
#include <utility>

#include "estimation/subspace/canonical.hpp"
#include "estimation/subspace/exact.hpp"
#include "estimation/subspace/free_decay.hpp"
#include "estimation/subspace/memory.hpp"
#include "estimation/subspace/time_scales.hpp"

namespace sgot {
namespace {

// A past holds this many values unless the series' memory asks for more, up to a limit that keeps
// the cubic work small.
constexpr int kUsualValues = 24, kMostValues = 128, kLeastHorizon = 3;
constexpr int kFairHorizon = 6;  // with fewer samples, slow modes blur however many the channels
constexpr int kWideHorizon = 8;  // many channels may have twice the values, to reach this
// A record needs the first number of samples for each of them, and loses little with the second.
constexpr int kPlacesPerValue = 5, kAmplePlaces = 30;
constexpr double kHorizonPerLag = 1.5;
// A mode that turns or decays by less than these within a horizon, in radians, is sought on a
// coarser scale: the first if the series has a long memory, the second in any case.
constexpr double kSlowIfLong = 6, kSlow = 0.5;
// A horizon this many times longer is tried for modes that decay by less than a factor e within it.
constexpr int kLongerHorizon = 4;
constexpr double kLastingDecay = 1;
constexpr double kSplitWidth = 1;  // in radians over the shorter horizon
// Noise hides the slow modes if their own shaking is less than this share of the innovations.
constexpr double kHiddenShare = 0.1, kRoundingMargin = 1e3;
constexpr double kToleratedBias = 0.03;
constexpr int kLeastBlock = 3, kUsualBlock = 8, kLargestBlock = 16;
constexpr Index kLeastBlocks = 150;

// The greatest count from 0 to `most` for which `fits` holds.
template <class Fits>
int greatest_that(int most, Fits fits) {
  int least = 0;
  while (least < most) {
    const int middle = (least + most + 1) / 2;
    fits(middle) ? least = middle : most = middle - 1;
  }
  return least;
}

template <class S>
class Identification {
 public:
  Identification(LaggedProducts<S>& products, const Inquiry& inquiry, bool is_finest, Plan& plan,
                 Job& job)
      : products_(products),
        series_(products.series()),
        inquiry_(inquiry),
        may_be_free_(is_finest && series_.inputs() == 0),
        plan_(plan),
        job_(job) {
    plan_ = {series_.outputs, {}, {}};
    const int channels = series_.channels();
    const int most = std::max({kMostValues / channels,
                               std::min(kWideHorizon, 2 * kMostValues / channels), kLeastHorizon});
    usual_ = std::max<int>(std::min(most, kFairHorizon),
                           static_cast<int>(divide_up(kUsualValues, channels)));
    longest_ = std::max(1, greatest_that(most, [&](int horizon) {
                          return series_.places(2 * horizon + 1) >=
                                 (kPlacesPerValue * channels + series_.inputs()) * horizon;
                        }));
    most_lags_ = greatest_that(
        most, [&](int lags) { return series_.places(lags + 1) >= lags * channels + 3; });
  }

  ModalSystem run() {
    if (inquiry_.feature_span > 0) return of_features();
    ModalSystem found = on_this_scale();
    if (found.route == Route::kFreeDecay) return found;
    if (found.route == Route::kExact) return verified(std::move(found));
    if (!is_band_slow()) {
      if (auto free = as_free_decay(found)) return *free;
    }
    const bool is_resolved = resolve_close_modes(found), is_extended = add_slow_modes(found);
    if (is_resolved || is_extended || is_band_slow()) {
      if (auto free = as_free_decay(found)) return *free;
    }
    return found;
  }

 private:
  // A few lags can predict a record to within rounding, yet blend slow modes that lie close.
  ModalSystem verified(ModalSystem found) {
    int lags = static_cast<int>(found.horizon);
    add_slow_modes(found);
    while (!follows_exactly(series_, found, job_)) {
      if (lags >= most_lags_) {
        ModalSystem start = found;
        start.innovation.setIdentity();  // any stretch may be fitted worse than it was predicted
        return as_free_decay(start).value_or(std::move(found));
      }
      if (auto other = exactly(lags = std::min(2 * lags, most_lags_)))
        add_slow_modes(found = *other);
    }
    return found;
  }

  ModalSystem of_features() {
    if (most_lags_ > 0 && find_memory(products_, 1).exact_lags > 0) {
      if (auto exact = exactly(1)) return *exact;
    }
    const CanonicalAnalysis<S> analysis(products_, 1, inquiry_.feature_span, 1, job_);
    ModalSystem found = analysis.system(inquiry_.with_errors);
    if (inquiry_.feature_span > 1 || found.order() == 0) return found;
    // Features that are the whole state need no instrument, and one step tells more than two do.
    // Noise on them would show as a faster decay of the slowest mode (Hausman 1978).
    ModalSystem direct = analysis.system(inquiry_.with_errors, true);
    if (direct.order() == 0) return found;
    const double decay = -direct.exponents.real().maxCoeff();
    // Nor can the noise be more than the best prediction leaves, as in a map without any.
    const Eigen::VectorXd variances = products_.covariance(1).diagonal().real();
    const double noise = direct.innovation.diagonal().real().cwiseQuotient(variances).minCoeff();
    if (noise < kToleratedBias * decay) return direct;
    const double allowed =
        kToleratedBias * decay + 3 * std::abs(std::expm1(2 * decay)) / std::sqrt(series_.samples());
    return decay + found.exponents.real().maxCoeff() < allowed ? direct : found;
  }

  ModalSystem on_this_scale() {
    int wanted = 1, lags_needed = 0;
    bool seemed_exact = false;
    for (int lags = std::min(usual_, most_lags_); lags > 0; lags = std::min(2 * lags, most_lags_)) {
      Memory<S> memory = find_memory(products_, lags, burstiness_);
      if (memory.exact_lags > 0 && !std::exchange(seemed_exact, true)) {
        // Spare lags show the noise beside the modes.
        const int spared = std::min(most_lags_, std::max(lags, 2 * memory.exact_lags));
        if (auto exact = exactly(spared)) return *exact;
      }
      if (lags <= usual_) {
        burstiness_ = measure_burstiness(series_, memory.whitener(series_));
        memory.choose_lags(series_, burstiness_);
      }
      lags_needed = memory.lags;
      wanted = static_cast<int>(std::ceil(kHorizonPerLag * lags_needed));
      if (wanted <= lags || lags == most_lags_) break;
      // Tones have a memory without end, but least squares needs only a rough start.
      if (may_be_free_ && lags < longest_ && !is_band_slow()) {
        if (auto free = as_free_decay(analyse(lags).system(false))) return *free;
      }
    }
    has_long_memory_ = wanted > std::min(usual_, longest_);
    int horizon = std::min(longest_, std::max(usual_, wanted));
    std::optional<CanonicalAnalysis<S>> analysis(analyse(horizon));
    while (analysis->is_crowded() && horizon < longest_) {
      analysis.emplace(analyse(horizon = std::min(2 * horizon, longest_)));
    }
    // Chance correlations grow with the horizon, and can hide a short memory or blur its modes.
    const int order = analysis->order(), brief = std::max(2, wanted);
    const bool is_scarce = series_.samples() < kAmplePlaces * horizon * series_.channels();
    const bool is_autoregression = order == lags_needed * series_.outputs;
    if (3 * brief <= 2 * horizon && (order == 0 || is_scarce || is_autoregression)) {
      const CanonicalAnalysis<S> other = analyse(brief);
      if (other.order() > order || (is_autoregression && other.order() == order)) {
        ModalSystem found = other.system(inquiry_.with_errors);
        found.is_crowded = false;  // the longer horizon has had room for more
        settle_on(other, found);
        return found;
      }
    }
    ModalSystem found = analysis->system(inquiry_.with_errors);
    settle_on(*analysis, found);
    return found;
  }

  // Two lightly damped modes look like one until a horizon sees them beat. Tells whether it did.
  bool resolve_close_modes(ModalSystem& found) {
    const int longer =
        std::min<int>(longest_, kLongerHorizon * std::max<Index>(usual_, found.horizon));
    const auto lasting = [](const ModalSystem& system, Index horizon) {
      return system
          .exponents(system.modes_where([&](int k) {
            return system.exponents[k].imag() != 0 &&
                   -system.exponents[k].real() * horizon < kLastingDecay;
          }))
          .eval();
    };
    if (2 * longer < 3 * found.horizon || lasting(found, found.horizon).size() == 0 ||
        !find_memory(products_, std::min(longer, most_lags_), burstiness_).has_tail) {
      return false;
    }
    const CanonicalAnalysis<S> analysis = analyse(longer);
    if (analysis.order() < found.order()) return false;
    ModalSystem other = analysis.system(inquiry_.with_errors);
    // A nonlinear rhythm shows ever more harmonics as the horizon grows. Unlike the modes of a
    // linear system they tail off, and do not lie where one was seen before.
    const Eigen::VectorXcd before = lasting(found, longer), after = lasting(other, longer);
    const auto is_split = [&](Complex exponent) {
      return ((before.array() - exponent).abs() * found.horizon < kSplitWidth).any();
    };
    const bool is_gain = after.size() > before.size() || other.order() > found.order();
    const bool are_split = after.size() > before.size() && std::ranges::all_of(after, is_split);
    if (!are_split && !(is_gain && other.is_clear_cut)) return false;
    found = std::move(other);
    settle_on(analysis, found);
    return true;
  }

  // Tells whether the coarser scale changed anything.
  bool add_slow_modes(ModalSystem& found) {
    // Without noise to hide it, even a mode that barely moves is known from a few samples.
    const double noise = found.innovation.trace().real();
    const bool is_clean = noise < kRoundingMargin * series_.least_variance();
    const double limit = has_long_memory_ ? kSlowIfLong : kSlow;
    const ModalSystem slow = found.with_modes(found.modes_where(
        [&](int k) { return std::abs(found.exponents[k]) * found.horizon < limit; }));
    const double shaking =
        times_adjoint(times(slow.shapes, slow.drive), slow.shapes).trace().real();
    const bool is_hidden = slow.order() > 0 && (is_clean || shaking < kHiddenShare * noise);
    const bool is_needed = is_hidden || is_band_slow();
    if (!is_needed && !(has_long_memory_ && slow.order() > 0)) return false;
    const Index most =
        std::min(series_.longest() / (2 * usual_),
                 series_.samples() / std::max<Index>(kLeastBlocks, 20 * series_.channels()));
    const int block = static_cast<int>(
        std::min(most, std::clamp<Index>(found.horizon / 8, kUsualBlock, kLargestBlock)));
    if (block < kLeastBlock) return false;
    const Series<S> means = block_means(series_, block);
    LaggedProducts<S> products(means, job_);
    const Inquiry coarser{0, inquiry_.fastest * block, inquiry_.with_errors};
    Plan of_means;
    ModalSystem coarse = Identification(products, coarser, false, of_means, job_).run();
    const bool is_preferred = is_needed && (has_long_memory_ || found.route == Route::kExact);
    if (!(is_needed || coarse.is_clear_cut) ||
        !merge_time_scales(found, std::move(coarse), block, is_preferred)) {
      return false;
    }
    if (plan_.scales.empty() || of_means.scales.empty()) {
      plan_.scales.clear();
    } else {
      of_means.scales[0].block = block, of_means.scales[0].is_preferred = is_preferred;
      plan_.scales.insert(plan_.scales.end(), of_means.scales.begin(), of_means.scales.end());
    }
    return true;
  }

  void settle_on(const CanonicalAnalysis<S>& analysis, const ModalSystem& found) {
    plan_.scales = {
        {static_cast<int>(found.horizon), analysis.order(), burstiness_, found.is_crowded}};
  }

  // A faint mode in such a band may show on a coarser scale alone.
  bool is_band_slow() const { return inquiry_.fastest * usual_ < kSlowIfLong; }

  CanonicalAnalysis<S> analyse(int horizon) { return {products_, horizon, 1, burstiness_, job_}; }

  std::optional<ModalSystem> exactly(int lags) const {
    return series_.inputs() == 0 ? identify_exactly(series_, lags) : std::nullopt;
  }

  std::optional<ModalSystem> as_free_decay(const ModalSystem& start) {
    auto free = may_be_free_ ? fit_free_decay(series_, start, job_) : std::nullopt;
    if (free) plan_.scales.clear(), plan_.start = free;
    return free;
  }

  LaggedProducts<S>& products_;
  const Series<S>& series_;
  const Inquiry& inquiry_;
  const bool may_be_free_;
  Plan& plan_;
  Job& job_;
  int usual_, longest_, most_lags_;
  double burstiness_ = 1;
  bool has_long_memory_ = false;  // longer than the usual horizon
};

}  // namespace

template <class S>
ModalSystem identify(LaggedProducts<S>& products, const Inquiry& inquiry, Plan& plan, Job& job) {
  return Identification<S>(products, inquiry, true, plan, job).run();
}

#define SGOT_INSTANTIATE(S) \
  template ModalSystem identify(LaggedProducts<S>&, const Inquiry&, Plan&, Job&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
