// One thread's fits: from a record to its packed spectrum.
#pragma once

#include "estimation/estimators.hpp"
#include "packing/draft.hpp"

namespace sgot {

template <class S>
class Fitter {
 public:
  Fitter(const FitSettings& settings, Job& job);

  // Throws BadRecord.
  std::shared_ptr<const Operator> fit(const Record<S>& record, double pace, Overlap<S>& overlap);

 private:
  Estimate estimate(const Record<S>& record, double pace, Overlap<S>& overlap);

  const FitSettings& settings_;
  Job& job_;
  Draft draft_;
  std::optional<FourierFeatures> features_;
  SingleRows room_;
};

// Runs the work for `count` items, which fit `records` of `samples` samples in all.
// work(fitter, item) returns how many records it has fitted.
template <class S, class Work>
void run_fitters(Index count, Index records, double samples, int channels,
                 const FitSettings& settings, Job& job, Work work) {
  constexpr double kTaskFlops = 1e7;  // enough that threads seldom meet at the counter of tasks
  constexpr double kDimensionOfLifting = 64;  // that of a fit which is about as much work
  const double dim = settings.fourier ? kDimensionOfLifting : 1.0 * channels * settings.window;
  // Small factorisations run far below the peak rate, hence the generous allowance.
  const double flops = (settings.identifies ? 2e6 : 4e5) * records + 20 * dim * dim * samples;
  job.run_ranges(count, static_cast<Index>(kTaskFlops * count / flops), flops, [&] {
    return [&, fitter = std::make_shared<Fitter<S>>(settings, job)](Index begin, Index end) {
      Index done = 0;
      for (Index item = begin; item < end; ++item) done += work(*fitter, item);
      job.advance(done);
    };
  });
}

}  // namespace sgot
