#include "estimation/fit.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "estimation/modes.hpp"
#include "packing/folding.hpp"

namespace sgot {
namespace {

// A resampled series has a coarse resolution, but its multipliers are still known this well.
constexpr double kMultiplierResolution = 1e-6;
// Enough that threads seldom meet at the counter of tasks.
constexpr double kTaskFlops = 1e7;

template <class S>
class Fitter {
 public:
  Fitter(const Trajectories<S>& data, const FitSettings& settings, Job& job)
      : data_(data), settings_(settings), job_(job) {}

  std::shared_ptr<const Operator> fit(Index series) {
    series_ = series;
    const double resolution = data_.resolutions[series];
    const RegressionSettings regression{settings_.rank, settings_.ridge, resolution,
                                        data_.bandwidths[series], settings_.stride};
    const LowRankOperator<S> fitted = regress(embed(), regression, job_);
    const Index next = data_.trial_bounds[data_.series_bounds[series + 1]];
    prefetch(data_.samples + next * data_.channels,
             sizeof(S) * data_.channels * (data_.trial_bounds.back() - next));
    Modes modes;
    try {
      modes = find_modes(fitted, std::min(resolution, kMultiplierResolution));
    } catch (const NoSpectrum&) {
      refuse("gives a defective fit, which has no spectrum; a huge jump at its end can do that");
    }
    if (modes.multipliers.size() == 0) {
      refuse("has no dynamics to fit: no sample says anything about the next");
    }
    for (Complex& value : modes.multipliers) {
      // std::log takes great pains near the unit circle, for digits that no multiplier has.
      value = Complex(std::log(std::norm(value)) / 2, std::arg(value)) / settings_.dt;
    }

    RawSpectra raw;
    raw.count = 1;
    raw.dim = static_cast<int>(modes.right.rows());
    raw.rank = static_cast<int>(modes.right.cols());
    raw.eigenvalues = modes.multipliers.data();
    raw.right = {modes.right.data(), 0, 1, raw.dim};
    raw.left = {modes.left.data(), 0, 1, raw.dim};
    raw.dt = &settings_.dt;
    raw.epsilon = kEpsilon;
    try {
      draft_.read(raw, 0);
    } catch (const BadItem& error) {
      refuse("gives a fit whose " + error.argument + " " + error.cause);
    }
    return std::make_shared<const Operator>(fold(draft_, settings_.dt));
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const { throw BadItem{series_, "", cause}; }

  Embedding<S> embed() {
    const Index first = data_.series_bounds[series_], last = data_.series_bounds[series_ + 1];
    const Index start = data_.trial_bounds[first];
    bounds_.clear();
    for (Index k = first; k <= last; ++k) bounds_.push_back(data_.trial_bounds[k] - start);
    const Eigen::Map<const Vector<S>> values(data_.samples + start * data_.channels,
                                             bounds_.back() * data_.channels);
    return {in_safe_range(values), bounds_, data_.channels, settings_.window,
            settings_.window == 1 ? 1 : settings_.stride};
  }

  // The samples, or a rescaled copy if products of them could overflow or underflow.
  const S* in_safe_range(const Eigen::Map<const Vector<S>>& values) {
    if (const double energy = values.squaredNorm(); energy > 1e-60 && energy < 1e60) {
      return values.data();
    }
    for (Index k = 0; k < values.size(); ++k) {
      if (std::isfinite(std::abs(values[k]))) continue;
      const Index sample = k / data_.channels;
      const auto trial = std::ranges::upper_bound(bounds_, sample) - bounds_.begin() - 1;
      refuse("has NaN or inf at sample " + std::to_string(sample - bounds_[trial]) +
             (bounds_.size() > 2 ? " of trial " + std::to_string(trial) : "") + ", channel " +
             std::to_string(k % data_.channels));
    }
    const double largest = values.cwiseAbs().maxCoeff();
    if (largest == 0) refuse("is all zeros");
    rescaled_ = values.unaryExpr([&](S value) { return value / largest; });
    return rescaled_.data();
  }

  const Trajectories<S>& data_;
  const FitSettings& settings_;
  Job& job_;
  Index series_ = 0;
  std::vector<Index> bounds_;
  Vector<S> rescaled_;
  Draft draft_;
};

}  // namespace

template <class S>
Collection fit(const Trajectories<S>& data, const FitSettings& settings, Job& job) {
  Collection fitted;
  const Index count = std::ssize(data.series_bounds) - 1;
  fitted.items.resize(count);
  // Small factorisations run far below the peak rate, hence the generous allowance.
  const double dim = 1.0 * data.channels * settings.window;
  const double flops = 4e5 * count + 20 * dim * dim * data.trial_bounds.back();
  job.run_ranges(count, static_cast<Index>(kTaskFlops * count / flops), flops, [&] {
    return [&, fitter = std::make_shared<Fitter<S>>(data, settings, job)](Index begin, Index end) {
      for (Index series = begin; series < end; ++series) fitted.items[series] = fitter->fit(series);
      job.advance(end - begin);
    };
  });
  return fitted;
}

template Collection fit(const Trajectories<double>&, const FitSettings&, Job&);
template Collection fit(const Trajectories<Complex>&, const FitSettings&, Job&);

}  // namespace sgot
