#include <pybind11/stl.h>

#include <optional>
#include <tuple>

#include "bindings/common.hpp"
#include "inputs/assembly.hpp"
#include "inputs/survey.hpp"

namespace fastfair::bindings {
namespace {

using Assembled = std::tuple<Array<Offset>, Array<Node>, Array<float>, Offset>;

template <bool weighted>
Assembled assemble(const inputs::Edges& edges, Node node_count, bool undirected, int threads) {
  const auto assembly = without_gil(threads, [&](const Team& team) {
    return std::make_unique<inputs::Assembly<weighted>>(edges, node_count, undirected, team);
  });
  const auto starts = assembly->starts();
  Array<Node> columns(starts.back());
  Array<float> values(starts.back());
  const auto column_view = mutable_view(columns);
  const auto value_view = mutable_view(values);
  without_gil(threads, [&](const Team& team) { assembly->write(column_view, value_view, team); });
  return {Array<Offset>(starts.size(), starts.data()), columns, values, assembly->repeats()};
}

bool all_below(std::span<const Node> nodes, Node count) {
  std::uint32_t outside = 0;
  for (const std::uint32_t node : nodes) outside |= node >= std::uint32_t(count);
  return !outside;
}

}  // namespace

void bind_inputs(py::module_& module) {
  module.def(
      "survey_matrix",
      [](const CheckedCsr<float>& matrix, int threads) {
        const auto found =
            without_gil(threads, [&](const Team& team) { return inputs::survey(*matrix, team); });
        return std::tuple{found.canonical, found.symmetric, found.loops};
      },
      "matrix"_a, "threads"_a,
      "Whether the matrix is canonical, whether it is symmetric, and its diagonal entries' count.");
  module.def(
      "assemble_edges",
      [](Array<Node> sources, Array<Node> targets, std::optional<Array<float>> weights,
         Node node_count, bool undirected, int threads) {
        const inputs::Edges edges{view(sources), view(targets),
                                  weights ? view(*weights) : std::span<const float>{}};
        require(targets.size() == sources.size() && (!weights || weights->size() == sources.size()),
                "sources, targets and weights must have one length");
        require(node_count >= 0 && all_below(edges.sources, node_count) &&
                    all_below(edges.targets, node_count),
                "an edge's end is out of range");
        return (weights ? assemble<true> : assemble<false>)(edges, node_count, undirected, threads);
      },
      "sources"_a, "targets"_a, "weights"_a, "node_count"_a, "undirected"_a, "threads"_a,
      "Row offsets, columns and values of the edges' matrix, and the number of repeats merged.");
}

}  // namespace fastfair::bindings
