// The GCN's two dense layers, relu(inputs first) second', a few nodes at a time so that their
// hidden units are still in the cache when the next step reads them.
#pragma once

#include "core/dispatch.hpp"
#include "core/team.hpp"

namespace fastfair::gnn {

constexpr Offset unit_multiple = 32;     // two of the widest vectors
constexpr Offset nodes_per_task = 2048;  // fixed, so that sums do not depend on the threads

// Row-major arrays. `units` is a multiple of unit_multiple.
struct Layers {
  Offset nodes, features, units, outputs;
  const float* inputs;  // (nodes, features)
  const float* second;  // (outputs, units)
  float* hidden;        // (nodes, units)
};

// Fills `hidden`, and `result` of shape (nodes, outputs). `first` is (features, units).
template <Level>
void forward(const Team& team, const Layers& layers, const float* first, float* result);

// From the gradient of `result`, and `hidden`, which it overwrites. Each task adds its nodes' part
// of the gradients of `first` and `second` to its own (features + outputs, units) block of `sums`.
template <Level>
void backward(const Team& team, const Layers& layers, const float* gradient, float* sums);

}  // namespace fastfair::gnn
