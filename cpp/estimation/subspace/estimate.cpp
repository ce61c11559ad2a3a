// The default method, from a record to its modes.
#include <cmath>

#include "estimation/cleaning/onset.hpp"
#include "estimation/estimators.hpp"
#include "estimation/subspace/channels.hpp"
#include "estimation/subspace/components.hpp"
#include "estimation/subspace/identification.hpp"
#include "estimation/subspace/memory.hpp"
#include "estimation/subspace/time_scales.hpp"
#include "estimation/subspace/vectors.hpp"

namespace sgot {
namespace {

// The ridge of a driven system's left vectors, as a share of the states' energy. The second term
// steadies the covariance of a window that is long for its record.
constexpr double kFilterRidge = 3e-4, kShrinkage = 2;
// A spectrum needs an atom. That of white noise is a mode that is all but gone after a sample.
constexpr double kPlaceholderDecay = 3;
// A short record shows a system, and not one passing movement, if its slowest mode turns or decays
// by this many radians within it.
constexpr double kRadiansOfASystem = 25;
constexpr Index kFewestSamplesOfASystem = 32;
constexpr int kLagsForDecimals = 24;

template <class S>
class Estimator {
 public:
  // Without `loadings`, the series is yet to be projected.
  Estimator(const Record<S>& record, Cleaned<S> cleaned, Matrix<S> loadings, double pace,
            const FitSettings& settings, Job& job)
      : record_(record),
        pace_(pace),
        settings_(settings),
        job_(job),
        layout_{static_cast<int>(cleaned.offsets.size()) - settings.inputs - settings.carried,
                settings.inputs, settings.carried},
        cleaned_(std::move(cleaned)),
        series_(cleaned_.series),
        window_{settings.window, settings.stride},
        loadings_(std::move(loadings)) {}

  Estimate run(Overlap<S>& overlap) {
    require_steps(series_, std::max(1, settings_.feature_span));
    if (layout_.inputs == 0 && layout_.carried == 0) trim_quiet_starts(series_);
    LaggedProducts<S> products(
        series_, job_, overlap.blocks ? overlap.blocks->place(record_, cleaned_) : std::nullopt);
    if (loadings_.size() == 0) loadings_ = project(series_, products, layout_, job_);
    ModalSystem system = find_system(products, overlap);
    const Channels outputs = Channels::of(cleaned_, products, loadings_, 0, layout_.outputs);
    const Criteria criteria{settings_.rank,
                            Index{layout_.outputs} * window_.taps,
                            settings_.slowest / pace_,
                            fastest(),
                            series_.samples(),
                            kIsReal<S>,
                            layout_.carried > 0};
    const Selection chosen = select_modes(system, outputs.view(system), criteria);
    if (needs_regression(system, chosen)) return regressed();
    if (pace_ != 1) system.take_steps_of(pace_);

    // Features stand for the channels that they were made from.
    Findings findings = layout_.carried == 0 ? outputs.describe(system, chosen)
                                             : Channels::of(cleaned_, products, loadings_,
                                                            layout_.outputs, layout_.carried)
                                                   .describe(system, chosen);
    findings.missing = cleaned_.missing, findings.spikes = cleaned_.spikes;
    if (!settings_.with_errors) findings.errors.setConstant({NAN, NAN});
    Estimate estimate =
        chosen.modes.empty() ? placeholder(system, chosen) : spectrum(system, chosen, products);
    estimate.findings = findings.flatten();
    return estimate;
  }

 private:
  // In radians for each of the record's samples. Between two rates, only what both can show counts.
  double fastest() const {
    const double shown =
        pace_ == 1 ? INFINITY : (1 - 1e-9) * std::numbers::pi / std::max(1.0, pace_);
    return std::min(settings_.fastest / pace_, shown);
  }

  // Whether each output is constant but for one sample. Modes fitted to that would be rounding.
  bool has_only_impulses() const {
    if (series_.samples() < kFewestSamplesOfASystem) return false;
    for (Index channel = 0; channel < series_.outputs; ++channel) {
      const auto values = series_.values.row(channel);
      const S usual = values[0] == values[1] ? values[0] : values[2];
      int others = 0;
      for (Index t = 0; t < series_.samples(); ++t) {
        if (values[t] != usual && ++others > 1) return false;
      }
    }
    return true;
  }

  ModalSystem find_system(LaggedProducts<S>& products, Overlap<S>& overlap) {
    if (cleaned_.deviations.head(layout_.outputs).isZero(0) || has_only_impulses()) {
      return ModalSystem(Route::kExact, series_.outputs, 0);
    }
    if (layout_.carried == 0) drop_noise(series_, products, loadings_);
    allow_for_decimals(products);
    const Inquiry inquiry{settings_.feature_span, settings_.fastest / pace_, settings_.with_errors};
    std::optional<ModalSystem> found;
    // Gaps and a late onset leave fewer places than the guide's horizons may need.
    const bool is_whole = series_.trials() == 1 && series_.samples() == record_.bounds.back();
    if (overlap.guide && is_whole)
      found = follow_plan(products, *overlap.guide, settings_.with_errors, job_);
    if (!found) found = identify(products, inquiry, overlap.plan, job_);
    // A mode that is all but gone after a sample can have a size that overflows or vanishes.
    return found->with_modes(
        found->modes_where([&](int k) { return std::isnormal(found->power(k)); }));
  }

  // Where rounding to a few decimals is the only noise, it is not white, and must not be fitted.
  void allow_for_decimals(LaggedProducts<S>& products) {
    double step = INFINITY;
    for (int k = 0; k < layout_.outputs; ++k) {
      if (cleaned_.deviations[k] > 0) step = std::min(step, cleaned_.steps[k]);
    }
    const int lags = std::max(1, kLagsForDecimals / series_.channels());
    if (step > 0 && series_.places(lags + 1) > 4 * kLagsForDecimals &&
        find_memory(products, lags).variance < step * step / 4 + 3 * series_.least_variance()) {
      series_.resolution = std::max(series_.resolution, step / 2);
    }
  }

  Estimate spectrum(const ModalSystem& system, const Selection& chosen,
                    LaggedProducts<S>& products) {
    const bool drifts = !chosen.drifts.empty() && system.route == Route::kDriven;
    // A drift would swell the energy that the filters' ridge is a share of.
    if (drifts) remove_trends(series_);
    if (pace_ != 1 && system.route == Route::kDriven) series_ = interpolated(series_, pace_);
    if (drifts || pace_ != 1) products.forget();
    const double samples = static_cast<double>(series_.samples());
    const double ridge = settings_.ridge.value_or(
        kFilterRidge + kShrinkage * window_.taps * series_.outputs / (samples * samples));
    const ModalSystem kept = system.with_modes(chosen.modes);
    Modes modes = eigenvectors(kept, products, loadings_, units(), window_, ridge);
    return {kept.exponents, std::move(modes.right), std::move(modes.left), chosen.masses, {}};
  }

  // Of each standardised output, in the channels in which angles are measured.
  Eigen::VectorXd units() const {
    Eigen::VectorXd units = cleaned_.deviations.head(layout_.outputs);
    for (std::size_t k = 0; k < settings_.scales.size(); ++k) units[k] /= settings_.scales[k];
    // A mode that lives in one channel must keep a vector, however small that channel's unit.
    const Eigen::ArrayXd shares = units / units.maxCoeff();
    return (units.array() > 0).select(shares.max(1e-60), 0);
  }

  Estimate placeholder(const ModalSystem& system, const Selection& chosen) const {
    const bool is_still = system.route == Route::kExact || !chosen.drifts.empty();
    const Eigen::VectorXcd exponents =
        Eigen::VectorXcd::Constant(1, is_still ? 0 : -kPlaceholderDecay);
    const Eigen::MatrixXcd right =
        right_vectors(exponents, Eigen::MatrixXcd::Ones(layout_.outputs, 1), window_);
    return {exponents, right, right, {}, {}};
  }

  // A short movement has no stationary system behind it, and a polynomial has only drift. The
  // regression describes both, offsets and all.
  bool needs_regression(const ModalSystem& system, const Selection& chosen) const {
    if (!settings_.may_regress || pace_ != 1 || cleaned_.missing > 0) return false;
    const Index shortest = Index{window_.taps - 1} * window_.stride + 2;
    for (std::size_t k = 0; k + 1 < record_.bounds.size(); ++k) {
      if (record_.bounds[k + 1] - record_.bounds[k] < shortest) return false;
    }
    if (system.route == Route::kExact) return chosen.modes.empty() && !chosen.drifts.empty();
    if (!settings_.is_short) return false;
    return series_.samples() < kFewestSamplesOfASystem ||
           (system.exponents.array().abs() * series_.samples() < kRadiansOfASystem).any();
  }

  Estimate regressed() const {
    Estimate estimate = estimate_by_regression(record_, 1, settings_, job_);
    estimate.findings =
        Findings{Route::kRegression, static_cast<int>(estimate.exponents.size())}.flatten();
    return estimate;
  }

  const Record<S>& record_;
  const double pace_;
  const FitSettings& settings_;
  Job& job_;
  const Layout layout_;
  Cleaned<S> cleaned_;
  Series<S>& series_;
  const Window window_;
  Matrix<S> loadings_;
};

}  // namespace

template <class S>
Estimate estimate_by_identification(const Record<S>& record, double pace,
                                    const FitSettings& settings, Overlap<S>& overlap, Job& job) {
  const int watched = settings.carried > 0 ? 0 : record.channels - settings.inputs;
  return Estimator<S>(record, clean(record, watched, job), {}, pace, settings, job).run(overlap);
}

Estimate estimate_in_features(const Record<double>& record, Lifted lifted,
                              const FitSettings& settings, Job& job) {
  Overlap<double> alone;
  return Estimator<double>(record, std::move(lifted.cleaned), std::move(lifted.loadings), 1,
                           settings, job)
      .run(alone);
}

#define SGOT_INSTANTIATE(S)                                                                  \
  template Estimate estimate_by_identification(const Record<S>&, double, const FitSettings&, \
                                               Overlap<S>&, Job&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
