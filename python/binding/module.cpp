#include "common.hpp"
#include "posenc/instruction_set.hpp"

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace posenc::python;
  // PyTorch keeps its operators, and the Ropes that they have used, until after this module is gone.
  nb::set_leak_warnings(false);
  module.def("instruction_set", posenc::instruction_set, "The kernels that this CPU runs, such as 'avx2' or 'neon'.");
  // A class comes before any that has one of it as a default.
  bind_scaling(module);
  bind_cache(module);
  bind_rope(module);
  bind_analysis(module);
  bind_search(module);
  bind_absolute(module);
  bind_relative(module);
  bind_multimodal(module);
  bind_models(module);
  bind_readers(module);
  bind_diagnose(module);
}
