#include "bindings/common.hpp"

namespace fastfair::bindings {

void bind_embedding(py::module_&) {}

}  // namespace fastfair::bindings
