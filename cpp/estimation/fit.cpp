#include "estimation/fit.hpp"

#include <vector>

#include "estimation/fitter.hpp"

namespace sgot {
namespace {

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

}  // namespace

template <class S>
Collection fit(const Trajectories<S>& data, const FitSettings& settings, Job& job) {
  Collection fitted;
  const Index count = std::ssize(data.series_bounds) - 1;
  fitted.items.resize(count);
  const auto fit_series = [&](Fitter<S>& fitter, Index series) {
    std::vector<Index> bounds;
    Overlap<S> alone;
    try {
      fitted.items[series] = fitter.fit(record_of(data, series, bounds), data.paces[series], alone);
    } catch (const BadRecord& error) {
      throw BadItem{series, "", error.cause};
    }
    const Index next = data.trial_bounds[data.series_bounds[series + 1]];
    prefetch(data.samples + next * data.channels,
             sizeof(S) * data.channels * (data.trial_bounds.back() - next));
    return 1;
  };
  run_fitters<S>(count, count, 1.0 * data.trial_bounds.back(), data.channels, settings, job,
                 fit_series);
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
