#include "estimation/cleaning/onset.hpp"

namespace sgot {
namespace {

// Fewer samples than the first can lie still by chance. The second lets the blow itself pass.
constexpr Index kShortestLead = 5, kBlow = 2, kResponse = 64;
// In variances of the lead: the first sample of a response, and the mean square of those after it.
constexpr double kFirstJump = 20, kLoudness = 50;
// A lead with this share of the whole record's variance is not quiet.
constexpr double kLoudLead = 0.2;

template <class S>
Index find_onset(const Series<S>& series, int trial) {
  const auto values = series.values.middleCols(series.bounds[trial], series.length(trial));
  Vector<S> level = values.col(0);
  double squares = 0;
  for (Index t = 1; t + kBlow + kResponse <= values.cols(); ++t) {
    const double jump = (values.col(t) - level).squaredNorm();
    if (t >= kShortestLead) {
      const double variance = squares / (t - 1) + series.least_variance();
      if (variance > kLoudLead * series.channels()) break;
      if (jump > kFirstJump * variance) {
        // What follows must swing about, which a step to a new level or a lone pulse does not.
        const auto response = values.middleCols(t + kBlow, kResponse);
        const Vector<S> mean =
            sum_of_columns(response.data(), series.channels(), kResponse) / kResponse;
        if (response.squaredNorm() / kResponse - mean.squaredNorm() > kLoudness * variance)
          return t + kBlow;
      }
    }
    squares += jump * t / (t + 1);
    level += (values.col(t) - level) / (t + 1.0);
  }
  return 0;
}

}  // namespace

template <class S>
void trim_quiet_starts(Series<S>& series) {
  std::vector<Index> bounds{0};
  for (int trial = 0; trial < series.trials(); ++trial) {
    const Index first = series.bounds[trial] + find_onset(series, trial),
                end = series.bounds[trial + 1];
    for (Index t = first; first > bounds.back() && t < end; ++t) {
      series.values.col(bounds.back() + t - first) = series.values.col(t);
    }
    bounds.push_back(bounds.back() + end - first);
  }
  series.values.conservativeResize(Eigen::NoChange, bounds.back());
  series.bounds = std::move(bounds);
}

#define SGOT_INSTANTIATE(S) template void trim_quiet_starts(Series<S>&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
