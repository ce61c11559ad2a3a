// The entry point, compiled once for each instruction set under that module's name.
#include "bindings/bindings.hpp"
#include "support/build_info.hpp"

PYBIND11_MODULE(SGOT_MODULE, module) {
  module.def("build_info", &sgot::build_info);
  module.def("runnable_instruction_sets", &sgot::runnable_instruction_sets);
  sgot::bind_spectra(module);
  sgot::bind_distances(module);
  sgot::bind_estimation(module);
}
