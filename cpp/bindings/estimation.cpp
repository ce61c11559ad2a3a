// Fitting trajectories, and following a fitted system along one.
#include <algorithm>
#include <span>

#include "bindings/bindings.hpp"
#include "estimation/fit.hpp"
#include "estimation/tracking.hpp"
#include "estimation/windows.hpp"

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

// `quality` has three rows: each series' rounding, resolution and pace.
template <class S>
Trajectories<S> view_trajectories(const Contiguous<S>& samples,
                                  const Contiguous<Index>& trial_bounds,
                                  const Contiguous<Index>& series_bounds,
                                  const Contiguous<double>& quality, Index shortest) {
  const Index count = series_bounds.size() - 1;
  require(samples.ndim() == 2 && samples.size() > 0, "nothing to fit");
  require(quality.size() == 3 * count, "one rounding, resolution and pace per series");
  return {samples.data(),
          static_cast<int>(samples.shape(1)),
          view_bounds(trial_bounds, shortest, samples.shape(0)),
          view_bounds(series_bounds, 1, trial_bounds.size() - 1),
          quality.data(),
          quality.data() + count,
          quality.data() + 2 * count};
}

Index shortest_trial(const FitSettings& settings) {
  return settings.identifies ? 1 : Index{settings.window - 1} * settings.stride + 2;
}

void check_settings(const FitSettings& settings, int channels, bool is_real) {
  const auto& map = settings.fourier;
  const int outputs = channels + (map ? map->count() : 0) - settings.inputs - settings.carried;
  require(settings.window > 0 && settings.stride > 0 && settings.rank.value_or(1) > 0 &&
              outputs > 0 &&
              std::min({settings.inputs, settings.carried, settings.feature_span}) >= 0 &&
              (settings.scales.empty() || std::ssize(settings.scales) == outputs),
          "the settings do not fit the samples");
  require(
      !map || (is_real && settings.inputs == 0 && settings.carried == channels &&
               std::ssize(map->scales) == channels && map->dim() == Index{channels} * map->window),
      "the features do not fit the samples");
}

void set_fourier_map(FitSettings& settings, int window, int stride,
                     const Contiguous<double>& scales, const Contiguous<double>& centre,
                     const Contiguous<double>& frequencies, const Contiguous<double>& phases) {
  require(window > 0 && stride > 0 && frequencies.size() > 0 &&
              frequencies.size() == centre.size() * phases.size(),
          "the frequencies do not fit the features");
  const auto copy = [](const Contiguous<double>& values) {
    return std::vector(values.data(), values.data() + values.size());
  };
  settings.fourier = {window, stride, copy(scales), copy(centre), copy(phases), copy(frequencies)};
}

template <class S>
Collection fit_samples(const Contiguous<S>& samples, const Contiguous<Index>& trial_bounds,
                       const Contiguous<Index>& series_bounds, const Contiguous<double>& quality,
                       const FitSettings settings, int threads, py::handle progress) {
  const auto trajectories =
      view_trajectories(samples, trial_bounds, series_bounds, quality, shortest_trial(settings));
  check_settings(settings, trajectories.channels, std::is_same_v<S, double>);
  Job job = python_job(threads, progress);
  const py::gil_scoped_release released;
  return fit(trajectories, settings, job);
}

// The spectra, the numbers of the windows that have none, and why the first of those has none.
template <class S>
py::tuple fit_windows_of(const Contiguous<S>& samples, const Contiguous<Index>& trial_bounds,
                         const Contiguous<Index>& series_bounds, const Contiguous<double>& quality,
                         const FitSettings settings, int threads, py::handle progress, Index length,
                         Index hop) {
  const auto trial = view_trajectories(samples, trial_bounds, series_bounds, quality, length);
  require(trial_bounds.size() == 2 && length >= shortest_trial(settings) && hop > 0,
          "the windows do not fit the samples");
  check_settings(settings, trial.channels, std::is_same_v<S, double>);
  Job job = python_job(threads, progress);
  WindowFits fits = [&] {
    const py::gil_scoped_release released;
    return fit_windows(trial, length, hop, settings, job);
  }();
  return py::make_tuple(std::move(fits.fitted), to_array(fits.failed), fits.cause);
}

template <class S>
py::tuple mend_samples(const Contiguous<S>& samples, const Contiguous<Index>& trial_bounds,
                       const Contiguous<Index>& series_bounds, const Contiguous<double>& quality) {
  const auto trajectories = view_trajectories(samples, trial_bounds, series_bounds, quality, 1);
  Job job = python_job(1);
  const auto [values, bounds] = [&] {
    const py::gil_scoped_release released;
    return mend(trajectories, job);
  }();
  return py::make_tuple(to_array(values), to_array(bounds));
}

py::array_t<Complex> track_states(const Contiguous<Complex>& samples,
                                  const Contiguous<Complex>& multipliers,
                                  const Contiguous<Complex>& shapes,
                                  const Contiguous<Complex>& drive,
                                  const Contiguous<double>& priors, const Contiguous<double>& noise,
                                  int slopes) {
  const int states = static_cast<int>(multipliers.size()),
            channels = static_cast<int>(noise.size());
  require(samples.ndim() == 2 && samples.shape(1) == channels &&
              shapes.size() == Index{states} * channels && drive.size() == Index{states} * states &&
              priors.size() == states && slopes >= 0 && 2 * slopes <= states,
          "the model does not fit the samples");
  const Index count = samples.shape(0);
  py::array_t<Complex> predicted({count, Index{states}});
  Complex* const out = predicted.mutable_data();
  Job job = python_job(1);
  {
    const py::gil_scoped_release released;
    track({states, channels, slopes, multipliers.data(), shapes.data(), drive.data(), priors.data(),
           noise.data()},
          samples.data(), count, out, job);
  }
  return predicted;
}

}  // namespace

void bind_estimation(py::module_& module) {
  py::class_<FitSettings>(module, "FitSettings", py::module_local())
      .def(py::init<>())
      .def("set_fourier_map", &set_fourier_map)
      .def_readwrite("identifies", &FitSettings::identifies)
      .def_readwrite("window", &FitSettings::window)
      .def_readwrite("stride", &FitSettings::stride)
      .def_readwrite("rank", &FitSettings::rank)
      .def_readwrite("ridge", &FitSettings::ridge)
      .def_readwrite("dt", &FitSettings::dt)
      .def_readwrite("inputs", &FitSettings::inputs)
      .def_readwrite("carried", &FitSettings::carried)
      .def_readwrite("feature_span", &FitSettings::feature_span)
      .def_readwrite("slowest", &FitSettings::slowest)
      .def_readwrite("fastest", &FitSettings::fastest)
      .def_readwrite("scales", &FitSettings::scales)
      .def_readwrite("with_errors", &FitSettings::with_errors)
      .def_readwrite("may_regress", &FitSettings::may_regress)
      .def_readwrite("is_short", &FitSettings::is_short);
  module.def("fit_real", &fit_samples<double>);
  module.def("fit_complex", &fit_samples<Complex>);
  module.def("fit_windows_real", &fit_windows_of<double>);
  module.def("fit_windows_complex", &fit_windows_of<Complex>);
  module.def("mend_real", &mend_samples<double>);
  module.def("mend_complex", &mend_samples<Complex>);
  module.def("track", &track_states, py::arg("samples"), py::kw_only(), py::arg("multipliers"),
             py::arg("shapes"), py::arg("drive"), py::arg("priors"), py::arg("noise"),
             py::arg("slopes"));
}

}  // namespace sgot
