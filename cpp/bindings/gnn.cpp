#include "bindings/common.hpp"
#include "gnn/layers.hpp"

namespace fastfair::bindings {
namespace {

bool has_shape(const Array<float>& array, Offset rows, Offset columns) {
  return array.ndim() == 2 && array.shape(0) == rows && array.shape(1) == columns;
}

gnn::Layers checked_layers(const Array<float>& inputs, const Array<float>& second,
                           Array<float>& hidden) {
  require(inputs.ndim() == 2 && second.ndim() == 2 && second.shape(1) % gnn::unit_multiple == 0 &&
              has_shape(hidden, inputs.shape(0), second.shape(1)),
          "the hidden layer does not fit the inputs and the weights");
  return {inputs.shape(0), inputs.shape(1), second.shape(1),      second.shape(0),
          inputs.data(),   second.data(),   hidden.mutable_data()};
}

Array<float> dense_forward(const Array<float>& inputs, const Array<float>& first,
                           const Array<float>& second, Array<float> hidden, int threads) {
  const auto layers = checked_layers(inputs, second, hidden);
  require(has_shape(first, layers.features, layers.units), "the first layer has another shape");
  Array<float> result({layers.nodes, layers.outputs});
  float* out = result.mutable_data();
  without_gil(threads, [&](const Team& team) {
    dispatch([&]<Level level>() { gnn::forward<level>(team, layers, first.data(), out); });
  });
  return result;
}

Array<float> dense_backward(const Array<float>& inputs, const Array<float>& gradient,
                            const Array<float>& second, Array<float> hidden, int threads) {
  const auto layers = checked_layers(inputs, second, hidden);
  require(has_shape(gradient, layers.nodes, layers.outputs), "the gradient has another shape");
  const Offset tasks = ceil_div(layers.nodes, gnn::nodes_per_task);
  Array<float> sums({tasks, layers.features + layers.outputs, layers.units});
  const auto out = mutable_view(sums);
  std::ranges::fill(out, 0.f);
  without_gil(threads, [&](const Team& team) {
    dispatch(
        [&]<Level level>() { gnn::backward<level>(team, layers, gradient.data(), out.data()); });
  });
  return sums;
}

}  // namespace

void bind_gnn(py::module_& module) {
  module.attr("UNIT_MULTIPLE") = gnn::unit_multiple;
  module.def("dense_forward", dense_forward, "inputs"_a, "first"_a, "second"_a,
             "hidden"_a.noconvert(), "threads"_a);
  module.def("dense_backward", dense_backward, "inputs"_a, "gradient"_a, "second"_a,
             "hidden"_a.noconvert(), "threads"_a);
}

}  // namespace fastfair::bindings
