// The entry point, compiled once for each instruction set under that module's name.
#include "bindings/bindings.hpp"
#include "support/build_info.hpp"
#include "support/lapack_source.hpp"

PYBIND11_MODULE(SGOT_MODULE, module) {
  sgot::set_lapack_source([](const char* name, const char* arguments) {
    const pybind11::gil_scoped_acquire gil;
    const auto find = pybind11::module_::import("sgot._native.lapack").attr("find_routine");
    return find(name, arguments).cast<pybind11::capsule>().get_pointer();
  });
  module.def("build_info", &sgot::build_info);
  module.def("runnable_instruction_sets", &sgot::runnable_instruction_sets);
  sgot::bind_spectra(module);
  sgot::bind_distances(module);
  sgot::bind_search(module);
  sgot::bind_estimation(module);
}
