// Distances, costs and angles between packed collections.
#include <algorithm>
#include <cmath>

#include "bindings/jobs.hpp"
#include "engine/gradient.hpp"
#include "geometry/principal_angles.hpp"
#include "support/routes.hpp"

namespace sgot {
namespace {

Metric make_metric(const std::vector<std::pair<double, double>>& weights, double p, double q,
                   Grassmann grassmann, double real_scale, double imag_scale, double martin_floor) {
  require(!weights.empty(), "at least one eta is needed");
  Metric metric{{}, p, q, grassmann, real_scale, imag_scale, martin_floor};
  for (const auto& [eigenvalue, subspace] : weights)
    metric.blends.push_back({eigenvalue, subspace});
  return metric;
}

OutputArray view_output(py::array& out, const Metric& metric, Index rows, Index columns) {
  const bool single = py::isinstance<py::array_t<float>>(out);
  require((single || py::isinstance<py::array_t<double>>(out)) && out.ndim() == 3 &&
              out.shape(0) == std::ssize(metric.blends) && out.shape(1) == rows &&
              out.shape(2) == columns,
          "the output array does not fit the job");
  const auto step = [&](int axis) { return out.strides(axis) / out.itemsize(); };
  return {out.mutable_data(), single, step(0), step(1), step(2)};
}

void run_pairwise(const py::tuple& fields, py::array out, bool condensed) {
  const Call call(fields);
  require(!(condensed && call.y), "only one collection has a condensed form");
  const Index n = call.x.size();
  const OutputArray view = condensed
                               ? view_output(out, call.metric, 1, n * (n - 1) / 2)
                               : view_output(out, call.metric, n, call.y ? call.y->size() : n);
  call.run([&](const Request& request) {
    pairwise(request, call.solvers, call.precision, view, condensed);
  });
}

py::array_t<double> run_paired(const py::tuple& fields) {
  const Call call(fields);
  require(call.y && call.x.size() == call.y->size(), "the lengths differ");
  py::array_t<double> out({std::ssize(call.metric.blends), call.x.size()});
  double* data = out.mutable_data();
  call.run([&](const Request& request) { paired(request, call.solvers, call.precision, data); });
  return out;
}

double run_distance(const Collection& a, const Collection& b, const Metric& metric,
                    py::handle general, bool use_shortcuts) {
  require(a.size() == 1 && b.size() == 1 && metric.blends.size() == 1, "one pair and one eta");
  double distance = 0;
  run(a, &b, metric, 1, py::none(), [&](const Request& request) {
    paired(request, make_solvers(general, use_shortcuts), Precision::kDouble, &distance);
  });
  return distance;
}

py::dict count_routes() {
  py::dict counts;
  for (int route = 0; route < kRoutes; ++route)
    counts[kRouteNames[route]] = route_totals[route].load();
  return counts;
}

void run_cost_matrices(const Collection& x, const Collection& y, const Metric& metric, int threads,
                       py::array_t<double, py::array::c_style> out, bool paired) {
  const auto holds = [&](const Collection& side, int axis) {
    return std::ranges::all_of(
        side.items, [&](const auto& item) { return std::ssize(item->atoms) <= out.shape(axis); });
  };
  require(out.ndim() == 4 && out.shape(0) == x.size() && out.shape(1) == (paired ? 1 : y.size()) &&
              (!paired || x.size() == y.size()) && holds(x, 2) && holds(y, 3),
          "the output array does not fit the job");
  const Index rows = out.shape(2), columns = out.shape(3);
  double* data = out.mutable_data();
  run(x, &y, metric, threads, py::none(),
      [&](const Request& request) { cost_matrices(request, paired, rows, columns, data); });
}

// The principal angles between one atom of each of two single operators.
std::vector<double> atom_angles(const Collection& a, Index i, const Collection& b, Index j) {
  require_one_dimension(a, &b);
  const Operator &first = *a.items.at(0), &second = *b.items.at(0);
  std::vector<double> radians;
  for (const Angle& angle :
       principal_angles(first, first.checked_atom(i), second, second.checked_atom(j))) {
    radians.push_back(std::atan2(std::sqrt(angle.sine_squared), std::sqrt(angle.cosine_squared)));
  }
  return radians;
}

// The links' costs, and the gradients by x's eigenvalues, right and left vectors, a mode to a row.
py::tuple run_gradient(const Collection& x, const Collection& y, const Metric& metric,
                       const Contiguous<Index>& ends, const Contiguous<double>& masses,
                       const Contiguous<double>& scales) {
  const Index count = masses.size();
  require(ends.size() == 4 * count && scales.size() == count && x.size() > 0,
          "four indices and a scale per link");
  py::ssize_t modes = 0;
  for (const auto& item : x.items) modes += std::ssize(item->modes);
  py::array_t<double> costs(count);
  py::array_t<Complex> eigenvalues(modes), vectors({py::ssize_t{2}, modes, py::ssize_t{x[0].dim}});
  const Gradient out{costs.mutable_data(), eigenvalues.mutable_data(), vectors.mutable_data()};
  run(x, &y, metric, 1, py::none(), [&](const Request& request) {
    differentiate(request, {count, ends.data(), masses.data(), scales.data()}, out);
  });
  return py::make_tuple(costs, eigenvalues, vectors);
}

}  // namespace

void bind_distances(py::module_& module) {
  py::enum_<Grassmann>(module, "Grassmann", py::module_local())
      .value("chordal", Grassmann::kChordal)
      .value("geodesic", Grassmann::kGeodesic)
      .value("procrustes", Grassmann::kProcrustes)
      .value("martin", Grassmann::kMartin);
  py::class_<Metric>(module, "Metric", py::module_local()).def(py::init(&make_metric));
  module.def("pairwise", &run_pairwise, py::arg("call"), py::arg("out"), py::arg("condensed"));
  module.def("paired", &run_paired);
  module.def("distance", &run_distance);
  module.def("count_routes", &count_routes);
  module.def("cost_matrices", &run_cost_matrices);
  module.def("gradient", &run_gradient);
  module.def("atom_angles", &atom_angles);
}

}  // namespace sgot
