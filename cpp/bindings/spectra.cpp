// Packed collections: building them, and reading them back.
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <span>

#include "bindings/bindings.hpp"
#include "packing/packing.hpp"

namespace sgot {
namespace {

// pybind11's own casts would ask NumPy for a conversion even where none is needed.
template <class T, int Layout>
std::optional<py::array_t<T, Layout>> array_or_none(py::handle value) {
  using Array = py::array_t<T, Layout>;
  if (value.is_none()) return std::nullopt;
  return Array::check_(value) ? py::reinterpret_borrow<Array>(value) : value.cast<Array>();
}

StridedVectors view_vectors(const py::array& vectors, const RawSpectra& raw) {
  const auto rows = vectors.ndim() - 2;
  require(vectors.size() == raw.count * raw.dim * raw.rank && (rows == 0 || rows == 1) &&
              vectors.shape(rows) == raw.dim && vectors.shape(rows + 1) == raw.rank,
          "the vectors do not fit the eigenvalues");
  const auto step = [&](py::ssize_t axis) { return vectors.strides(axis) / vectors.itemsize(); };
  return {static_cast<const Complex*>(vectors.data()), step(0), step(rows), step(rows + 1)};
}

// The arrays are those of one spectrum, of a stack of them, or with `starts` of several side by
// side.
Collection pack_arrays(
    py::handle eigenvalues_given, py::handle right_given, py::handle left_given,
    const std::optional<Contiguous<double>>& weights, const std::optional<Contiguous<double>>& dt,
    const std::optional<Contiguous<Index>>& starts, double epsilon, bool merge_repeated,
    bool check_duality, int threads,
    const std::optional<std::pair<Contiguous<double>, Contiguous<Index>>>& findings) {
  constexpr int kAny = py::array::forcecast, kRowMajor = kAny | py::array::c_style;
  const auto eigenvalues = array_or_none<Complex, kRowMajor>(eigenvalues_given).value();
  const auto right = array_or_none<Complex, kAny>(right_given).value();
  const auto left = array_or_none<Complex, kAny>(left_given);
  require(right.ndim() >= 2 && right.size() > 0, "nothing to pack");
  RawSpectra raw;
  raw.rank = static_cast<int>(right.shape(right.ndim() - 1));
  raw.dim = static_cast<int>(right.shape(right.ndim() - 2));
  raw.count = eigenvalues.size() / raw.rank;
  raw.eigenvalues = eigenvalues.data();
  raw.right = view_vectors(right, raw);
  if (left) raw.left = view_vectors(*left, raw);
  require(!weights || weights->size() == eigenvalues.size(), "one weight per eigenvalue");
  if (weights) raw.weights = weights->data();
  if (starts) {
    const std::span bounds(starts->data(), starts->size());
    require(raw.count == 1 && bounds.size() > 1 && bounds.front() == 0 &&
                bounds.back() == raw.rank &&
                std::ranges::adjacent_find(bounds, std::greater_equal()) == bounds.end(),
            "the ranks do not fit the eigenvalues");
    raw.starts = bounds.data();
    raw.count = std::ssize(bounds) - 1;
    raw.rank = static_cast<int>(raw.rank / raw.count);
  }
  require(!dt || dt->size() == raw.count, "one dt per item");
  if (dt) raw.dt = dt->data();
  if (findings) {
    const std::span bounds(findings->second.data(), findings->second.size());
    require(std::ssize(bounds) == raw.count + 1 && bounds.front() == 0 &&
                bounds.back() == findings->first.size() && std::ranges::is_sorted(bounds),
            "the findings do not fit their sizes");
    raw.findings = findings->first.data(), raw.findings_starts = bounds.data();
  }
  raw.epsilon = epsilon;
  raw.merge_repeated = merge_repeated;
  raw.check_duality = check_duality;
  Job job = python_job(threads);
  const py::gil_scoped_release released;
  return pack(raw, job);
}

template <class T, class Read>
py::array_t<T> per_item(const Collection& source, Read read) {
  py::array_t<T> out(source.size());
  std::transform(source.items.begin(), source.items.end(), out.mutable_data(),
                 [&](const auto& item) { return static_cast<T>(read(*item)); });
  return out;
}

// An array with a row for each mode of each item; write(item, out) returns the end of its part.
template <class T, class Write>
py::array_t<T> per_mode(const Collection& source, std::vector<py::ssize_t> row_shape, Write write) {
  py::ssize_t modes = 0;
  for (const auto& item : source.items) modes += std::ssize(item->modes);
  row_shape.insert(row_shape.begin(), modes);
  py::array_t<T> result(row_shape);
  T* out = result.mutable_data();
  for (const auto& item : source.items) out = write(*item, out);
  return result;
}

int dimension(const Collection& source) { return source.size() ? source[0].dim : 0; }

py::array_t<Complex> list_eigenvalues(const Collection& source) {
  return per_mode<Complex>(source, {}, [](const Operator& item, Complex* out) {
    for (const Mode& mode : item.modes) *out++ = item.eigenvalue(item.atoms[mode.atom]);
    return out;
  });
}

py::array_t<double> list_weights(const Collection& source) {
  return per_mode<double>(source, {}, [](const Operator& item, double* out) {
    for (const Mode& mode : item.modes) *out++ = mode.weight;
    return out;
  });
}

template <Side side>
py::array_t<Complex> list_vectors(const Collection& source) {
  return per_mode<Complex>(source, {dimension(source)}, [](const Operator& item, Complex* out) {
    return unpack_vectors(item, side, out);
  });
}

py::array_t<double> list_findings(const Collection& source) {
  std::size_t size = 0;
  for (const auto& item : source.items) size += item->findings.size();
  py::array_t<double> result(static_cast<py::ssize_t>(size));
  double* out = result.mutable_data();
  for (const auto& item : source.items) out = std::ranges::copy(item->findings, out).out;
  return result;
}

Collection take(const Collection& source, const Contiguous<Index>& indices) {
  Collection taken;
  for (Index k = 0; k < indices.size(); ++k) {
    taken.items.push_back(source.items.at(indices.data()[k]));
  }
  return taken;
}

Collection join(const py::iterable& parts) {
  Collection joined;
  for (const py::handle part : parts) {
    const auto& items = part.cast<const Collection&>().items;
    require(items.empty() || joined.items.empty() || items[0]->dim == joined[0].dim,
            "the dimensions differ");
    joined.items.insert(joined.items.end(), items.begin(), items.end());
  }
  return joined;
}

// (least, greatest), with 0 standing for an unknown dt.
std::pair<double, double> dt_range(const Collection& source) {
  double least = std::numeric_limits<double>::infinity(), greatest = 0;
  for (const auto& item : source.items) {
    const double dt = std::isnan(item->dt) ? 0 : item->dt;
    least = std::min(least, dt), greatest = std::max(greatest, dt);
  }
  return {least, greatest};
}

// The eigenvalue, share of the mass and multiplicity of each atom of each item.
py::tuple list_atoms(const Collection& source) {
  std::vector<Complex> eigenvalues;
  std::vector<double> masses;
  std::vector<Index> multiplicities;
  for (const auto& item : source.items) {
    for (const Atom& atom : item->atoms) {
      eigenvalues.push_back(item->eigenvalue(atom));
      masses.push_back(atom.mass / item->total_mass);
      multiplicities.push_back(atom.multiplicity);
    }
  }
  return py::make_tuple(to_array(eigenvalues), to_array(masses), to_array(multiplicities));
}

}  // namespace

void bind_spectra(py::module_& module) {
  static const py::handle bad_item = py::exception<BadItem>(module, "BadItem").release();
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const BadItem& error) {
      py::set_error(bad_item, py::make_tuple(error.item, error.argument, error.cause));
    }
  });

  py::class_<Collection>(module, "Collection", py::module_local())
      .def("__len__", &Collection::size)
      .def("take", &take)
      .def("dt_range", &dt_range)
      .def("atoms", &list_atoms)
      .def("dim", &dimension)
      .def("dts",
           [](const Collection& c) { return per_item<double>(c, std::mem_fn(&Operator::dt)); })
      .def("ranks",
           [](const Collection& c) {
             return per_item<Index>(c, [](const Operator& item) { return item.modes.size(); });
           })
      .def("atom_counts",
           [](const Collection& c) {
             return per_item<Index>(c, [](const Operator& item) { return item.atoms.size(); });
           })
      .def("are_real",
           [](const Collection& c) {
             return per_item<bool>(c, [](const Operator& item) { return item.shape.closed; });
           })
      .def("findings_sizes",
           [](const Collection& c) {
             return per_item<Index>(c, [](const Operator& item) { return item.findings.size(); });
           })
      .def("findings", &list_findings)
      .def("eigenvalues", &list_eigenvalues)
      .def("weights", &list_weights)
      .def("right", &list_vectors<kRight>)
      .def("left", &list_vectors<kLeft>);

  module.def("join", &join);
  module.def("pack", &pack_arrays, py::arg("eigenvalues"), py::arg("right"), py::arg("left"),
             py::arg("weights"), py::arg("dt"), py::arg("starts"), py::arg("epsilon"),
             py::arg("merge_repeated"), py::arg("check_duality"), py::arg("threads"),
             py::arg("findings") = py::none());
}

}  // namespace sgot
