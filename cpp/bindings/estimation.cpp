// Fitting trajectories.
#include <algorithm>
#include <span>

#include "bindings/bindings.hpp"
#include "estimation/fit.hpp"

namespace sgot {
namespace {

std::span<const Index> view_bounds(const Contiguous<Index>& bounds, Index least_step, Index end) {
  const std::span view(bounds.data(), bounds.size());
  const auto too_close = [&](Index a, Index b) { return b - a < least_step; };
  require(view.size() > 1 && view.front() == 0 && view.back() == end &&
              std::ranges::adjacent_find(view, too_close) == view.end(),
          "the bounds do not fit the samples");
  return view;
}

template <class S>
Collection fit_samples(const Contiguous<S>& samples, const Contiguous<Index>& trial_bounds,
                       const Contiguous<Index>& series_bounds,
                       const Contiguous<double>& resolutions, const Contiguous<double>& bandwidths,
                       int window, int stride, std::optional<int> rank, std::optional<double> ridge,
                       double dt, int threads, py::handle progress) {
  require(samples.ndim() == 2 && samples.size() > 0 && window > 0 && stride > 0, "nothing to fit");
  require(resolutions.size() + 1 == series_bounds.size() && bandwidths.size() == resolutions.size(),
          "one resolution and bandwidth per series");
  const Trajectories<S> trajectories{
      samples.data(),
      static_cast<int>(samples.shape(1)),
      view_bounds(trial_bounds, Index{window - 1} * stride + 2, samples.shape(0)),
      view_bounds(series_bounds, 1, trial_bounds.size() - 1),
      resolutions.data(),
      bandwidths.data()};
  Job job = python_job(threads, progress);
  const py::gil_scoped_release released;
  return fit(trajectories, {window, stride, rank, ridge, dt}, job);
}

}  // namespace

void bind_estimation(py::module_& module) {
  module.def("fit_real", &fit_samples<double>);
  module.def("fit_complex", &fit_samples<Complex>);
}

}  // namespace sgot
