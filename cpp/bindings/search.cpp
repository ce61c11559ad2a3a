// Exact and approximate neighbours.
#include <algorithm>
#include <optional>

#include "bindings/jobs.hpp"
#include "search/exact.hpp"
#include "search/graph.hpp"

namespace sgot {
namespace {

py::tuple to_arrays(const Neighbours& found, Index k, Index offset) {
  py::array_t<double> distances({found.queries(), k});
  py::array_t<Index> indices({found.queries(), k});
  found.write(k, offset, distances.mutable_data(), indices.mutable_data());
  return py::make_tuple(distances, indices);
}

std::span<const Index> view_indices(const Contiguous<Index>& indices) {
  return {indices.data(), static_cast<std::size_t>(indices.size())};
}

bool are_within(const Contiguous<Index>& indices, Index least, Index end) {
  return std::ranges::all_of(view_indices(indices),
                             [=](Index at) { return at >= least && at < end; });
}

IndexTable view_table(const Contiguous<Index>& table, Index members) {
  require(table.ndim() == 2 && are_within(table, -1, members),
          "a table of indices is out of range");
  return {table.data(), table.shape(0), table.shape(1)};
}

// Checked once, since a query reads only a few of its rows.
struct Graph {
  Graph(const Contiguous<Index>& neighbours, Index links_each)
      : members(neighbours.ndim() == 2 ? neighbours.shape(0) : 0), width(links_each) {
    require(width > 0, "at least one link");
    const IndexTable table = view_table(neighbours, members);
    links.resize(members * width);
    const py::gil_scoped_release released;
    link(table, width, links.data());
  }

  Index members, width;
  std::vector<Index> links;
};

Call searching(const py::tuple& fields, Index k) {
  const Call call(fields);
  require(k >= 1 && call.metric.blends.size() == 1, "one eta and at least one neighbour");
  return call;
}

py::tuple run_nearest(const py::tuple& fields, Index k, Search search) {
  const Call call = searching(fields, k);
  const auto kernel = [&](const Request& request) {
    return nearest(request, call.solvers, k, search);
  };
  return to_arrays(call.run(kernel), k, call.y ? call.x.size() : 0);
}

// Improves the lists, and returns them as indices.
py::object run_join_groups(const py::tuple& fields, const Contiguous<Index>& members,
                           const Contiguous<Index>& starts, NeighbourSink& lists) {
  const Call call = searching(fields, 1);
  require(are_within(members, 0, call.x.size()) && starts.size() > 0 &&
              are_within(starts, 0, members.size() + 1) && lists.queries() == call.x.size(),
          "the groups are out of range");
  const Neighbours found = call.run([&](const Request& request) {
    join_groups(request, call.solvers, view_indices(members), view_indices(starts), lists);
    return lists.sorted();
  });
  return to_arrays(found, found.places(), 0)[1];
}

std::unique_ptr<NeighbourSink> make_lists(Index members, Index places) {
  require(members >= 0 && places >= 1, "at least one place");
  return std::make_unique<NeighbourSink>(members, places, true);
}

// The distances, the indices, and how many distances it took.
py::tuple run_walk(const py::tuple& fields, const Graph& graph, const Contiguous<Index>& seeds,
                   const std::optional<Contiguous<Index>>& selves, Index beam, Index k) {
  const Call call = searching(fields, k);
  const Walks walks{{graph.links.data(), graph.members, graph.width},
                    view_table(seeds, graph.members),
                    selves ? selves->data() : nullptr,
                    beam};
  require(
      call.y && call.y->size() == graph.members && walks.seeds.rows == call.x.size() && beam >= k &&
          (!selves || (selves->size() == call.x.size() && are_within(*selves, -1, graph.members))),
      "the walks do not fit the graph");
  std::atomic<Index> measured = 0;
  const auto kernel = [&](const Request& request) {
    return walk(request, call.solvers, walks, k, measured);
  };
  const py::tuple found = to_arrays(call.run(kernel), k, 0);
  return py::make_tuple(found[0], found[1], measured.load());
}

}  // namespace

void bind_search(py::module_& module) {
  using py::arg;
  py::enum_<Search>(module, "Search", py::module_local())
      .value("exact", Search::kExact)
      .value("mutual", Search::kMutual)
      .value("rough", Search::kRough);
  py::class_<Graph>(module, "Graph", py::module_local())
      .def(py::init<const Contiguous<Index>&, Index>(), arg("neighbours"), arg("links"));
  py::class_<NeighbourSink>(module, "Lists", py::module_local())
      .def(py::init(&make_lists), arg("members"), arg("places"));
  module.def("nearest", &run_nearest, arg("call"), arg("k"), arg("search"));
  module.def("join_groups", &run_join_groups, arg("call"), arg("members"), arg("starts"),
             arg("lists"));
  module.def("walk", &run_walk, arg("call"), arg("graph"), arg("seeds"), arg("selves"), arg("beam"),
             arg("k"));
}

}  // namespace sgot
