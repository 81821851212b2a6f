#include "bindings/common.hpp"

namespace fastfair::bindings {

void bind_spectral(py::module_&) {}

}  // namespace fastfair::bindings
