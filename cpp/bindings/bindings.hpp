// What the binding files share. They make array views, release the GIL and call a kernel once.
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <stdexcept>

#include "support/job.hpp"

namespace sgot {

namespace py = pybind11;

template <class T>
using Contiguous = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
py::array_t<T> to_array(const std::vector<T>& values) {
  return py::array_t<T>(std::ssize(values), values.data());
}

// A job that Ctrl-C cancels, and that reports to `progress` unless that is None.
inline Job python_job(int threads, py::handle progress = py::none()) {
  return Job(threads, [progress](Index done) {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!progress.is_none()) progress(done);
  });
}

// The Python layer words the errors that users see; these checks only keep memory safe.
inline void require(bool condition, const char* what) {
  if (!condition) throw std::invalid_argument(what);
}

void bind_spectra(py::module_& module);
void bind_distances(py::module_& module);
void bind_search(py::module_& module);
void bind_estimation(py::module_& module);

}  // namespace sgot
