// How a call over collections reaches its kernel.
#pragma once

#include "bindings/bindings.hpp"
#include "engine/engine.hpp"

namespace sgot {

inline Solvers make_solvers(py::handle general, bool use_shortcuts) {
  const auto solve = [general](const TransportBatch& batch, double p) {
    const py::gil_scoped_acquire gil;
    const Contiguous<double> distances =
        general(to_array(batch.costs), to_array(batch.supplies), to_array(batch.demands),
                to_array(batch.rows), to_array(batch.columns), p);
    return std::vector<double>(distances.data(), distances.data() + distances.size());
  };
  return {solve, use_shortcuts};
}

inline void require_one_dimension(const Collection& x, const Collection* y) {
  require(!y || !x.size() || !y->size() || x[0].dim == (*y)[0].dim, "the dimensions differ");
}

// Runs kernel(request) without the GIL.
template <class Kernel>
auto run(const Collection& x, const Collection* y, const Metric& metric, int threads,
         py::handle progress, Kernel kernel) {
  require_one_dimension(x, y);
  Job job = python_job(threads, progress);
  const py::gil_scoped_release released;
  const Request request{x, y, metric, job};
  request.check_range();
  return kernel(request);
}

// The fields of the Python layer's `Call`, a named tuple.
class Call {
 public:
  explicit Call(const py::tuple& fields)
      : x(fields[0].cast<const Collection&>()),
        y(fields[1].cast<const Collection*>()),
        metric(fields[2].cast<const Metric&>()),
        solvers(make_solvers(py::object(fields[3]), fields[4].cast<bool>())),
        precision(fields[5].cast<bool>() ? Precision::kSingle : Precision::kDouble),
        threads_(fields[6].cast<int>()),
        progress_(py::object(fields[7])) {}

  template <class Kernel>
  auto run(Kernel kernel) const {
    return sgot::run(x, y, metric, threads_, progress_, kernel);
  }

  const Collection& x;
  const Collection* const y;
  const Metric& metric;
  const Solvers solvers;
  const Precision precision;

 private:
  const int threads_;
  const py::handle progress_;
};

}  // namespace sgot
