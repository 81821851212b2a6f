#include "bindings/common.hpp"

namespace fastfair::bindings {

void bind_erasure(py::module_&) {}

}  // namespace fastfair::bindings
