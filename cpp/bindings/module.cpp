#include "bindings/common.hpp"
#include "core/dispatch.hpp"

namespace fastfair::bindings {
namespace {

template <class Value>
void bind_csr(py::module_& module, const char* name) {
  py::class_<CheckedCsr<Value>>(module, name)
      .def(py::init<Array<Offset>, Array<Node>, Array<Value>, Node>(), "starts"_a, "columns"_a,
           "values"_a, "column_count"_a);
}

void bind_levels(py::module_& module) {
  module.def("best_simd_level", [] { return static_cast<int>(best_level()); });
  module.def("simd_level", [] { return static_cast<int>(active_level()); });
  module.def(
      "set_simd_level",
      [](int level) {
        require(level >= 0, "SIMD levels start at 0");
        set_active_level(static_cast<Level>(level));
      },
      "level"_a);
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  bind_levels(module);
  bind_csr<float>(module, "Csr32");
  bind_csr<double>(module, "Csr64");
  bind_erasure(module);
  bind_gnn(module);
  bind_inputs(module);
  bind_recommending(module);
  bind_smoothing(module);
  bind_spectral(module);
  bind_walks(module);
  bind_training(module);
}

}  // namespace fastfair::bindings
