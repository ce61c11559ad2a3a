#include "estimation/fit.hpp"

#include <string>
#include <vector>

#include "estimation/estimators.hpp"
#include "packing/folding.hpp"

namespace sgot {
namespace {

// Enough that threads seldom meet at the counter of tasks.
constexpr double kTaskFlops = 1e7;
constexpr double kDimensionOfLifting = 64;  // that of a fit which is about as much work

// `bounds` holds those of the record that is returned.
template <class S>
Record<S> record_of(const Trajectories<S>& data, Index series, std::vector<Index>& bounds) {
  const Index first = data.series_bounds[series], last = data.series_bounds[series + 1];
  const Index start = data.trial_bounds[first];
  bounds.clear();
  for (Index k = first; k <= last; ++k) bounds.push_back(data.trial_bounds[k] - start);
  return {data.samples + start * data.channels, data.channels, bounds, data.roundings[series],
          data.resolutions[series]};
}

template <class S>
class Fitter {
 public:
  Fitter(const Trajectories<S>& data, const FitSettings& settings, Job& job)
      : data_(data), settings_(settings), job_(job) {
    if (settings.fourier) features_.emplace(*settings.fourier);
  }

  std::shared_ptr<const Operator> fit(Index series) {
    series_ = series;
    Estimate estimate = this->estimate();
    const Index next = data_.trial_bounds[data_.series_bounds[series + 1]];
    prefetch(data_.samples + next * data_.channels,
             sizeof(S) * data_.channels * (data_.trial_bounds.back() - next));
    for (Complex& value : estimate.exponents) value /= settings_.dt;

    RawSpectra raw;
    raw.count = 1;
    raw.dim = static_cast<int>(estimate.right.rows());
    raw.rank = static_cast<int>(estimate.right.cols());
    raw.eigenvalues = estimate.exponents.data();
    raw.weights = estimate.masses.size() > 0 ? estimate.masses.data() : nullptr;
    raw.right = {estimate.right.data(), 0, 1, raw.dim};
    raw.left = {estimate.left.data(), 0, 1, raw.dim};
    raw.dt = &settings_.dt;
    raw.epsilon = kEpsilon;
    try {
      draft_.read(raw, 0);
    } catch (const BadItem& error) {
      refuse("gives a fit whose " + error.argument + " " + error.cause);
    }
    Operator packed = fold(draft_, settings_.dt);
    packed.findings = std::move(estimate.findings);
    return std::make_shared<const Operator>(std::move(packed));
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const { throw BadItem{series_, "", cause}; }

  Estimate estimate() {
    const Record<S> record = record_of(data_, series_, bounds_);
    try {
      if constexpr (kIsReal<S>) {
        if (features_)
          return estimate_in_features(record, lift(record, *features_, room_, job_), settings_, job_);
      }
      return settings_.identifies
                 ? estimate_by_identification(record, data_.paces[series_], settings_, job_)
                 : estimate_by_regression(record, std::min(1.0, data_.paces[series_]), settings_,
                                          job_);
    } catch (const BadRecord& error) {
      refuse(error.cause);
    } catch (const NoSpectrum&) {
      refuse("gives a defective fit, which has no spectrum; a huge jump at its end can do that");
    }
  }

  const Trajectories<S>& data_;
  const FitSettings& settings_;
  Job& job_;
  Index series_ = 0;
  std::vector<Index> bounds_;
  Draft draft_;
  std::optional<FourierFeatures> features_;
  SingleRows room_;
};

}  // namespace

template <class S>
Collection fit(const Trajectories<S>& data, const FitSettings& settings, Job& job) {
  Collection fitted;
  const Index count = std::ssize(data.series_bounds) - 1;
  fitted.items.resize(count);
  // Small factorisations run far below the peak rate, hence the generous allowance.
  const double dim =
      settings.fourier ? kDimensionOfLifting : 1.0 * data.channels * settings.window;
  const double flops =
      (settings.identifies ? 2e6 : 4e5) * count + 20 * dim * dim * data.trial_bounds.back();
  job.run_ranges(count, static_cast<Index>(kTaskFlops * count / flops), flops, [&] {
    return [&, fitter = std::make_shared<Fitter<S>>(data, settings, job)](Index begin, Index end) {
      for (Index series = begin; series < end; ++series) fitted.items[series] = fitter->fit(series);
      job.advance(end - begin);
    };
  });
  return fitted;
}

template <class S>
std::pair<std::vector<S>, std::vector<Index>> mend(const Trajectories<S>& data, Job& job) {
  std::vector<Index> bounds;
  try {
    Cleaned<S> cleaned = clean(record_of(data, 0, bounds), 0, job);
    std::vector<S> samples(cleaned.series.values.size());
    Eigen::Map<Matrix<S>>(samples.data(), data.channels, cleaned.series.samples()) =
        (cleaned.deviations.asDiagonal() * cleaned.series.values).colwise() + cleaned.offsets;
    return {std::move(samples), std::move(cleaned.series.bounds)};
  } catch (const BadRecord& error) {
    throw BadItem{0, "", error.cause};
  }
}

#define SGOT_INSTANTIATE(S)                                                  \
  template Collection fit(const Trajectories<S>&, const FitSettings&, Job&); \
  template std::pair<std::vector<S>, std::vector<Index>> mend(const Trajectories<S>&, Job&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
