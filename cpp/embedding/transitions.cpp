#include "embedding/transitions.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace fastfair {

namespace {
constexpr Offset rows_per_task = 2048;
}

void balance_groups(const Csr<float>& graph, std::span<const Node> groups, std::span<float> weights,
                    const Team& team) {
  std::vector<std::vector<double>> totals(team.threads);
  team.for_chunks(graph.row_count(), rows_per_task, [&](Offset begin, Offset end, int worker) {
    totals[worker].resize(groups.size());
    auto total = [&](Offset edge) -> double& {
      return totals[worker][groups[graph.columns[edge]]];
    };
    for (Offset node = begin; node < end; ++node) {
      const Offset first = graph.starts[node], last = graph.starts[node + 1];
      for (Offset edge = first; edge < last; ++edge) total(edge) += graph.values[edge];
      for (Offset edge = first; edge < last; ++edge) {
        weights[edge] = static_cast<float>(graph.values[edge] / total(edge));
      }
      for (Offset edge = first; edge < last; ++edge) total(edge) = 0;
    }
  });
}

void lazy_transitions(const Csr<float>& graph, float stay, std::span<Node> columns,
                      std::span<float> values, const Team& team) {
  team.for_chunks(graph.row_count(), rows_per_task, [&](Offset begin, Offset end, int) {
    for (Offset node = begin; node < end; ++node) {
      const Offset first = graph.starts[node], size = graph.starts[node + 1] - first;
      const float* weights = graph.values.data() + first;
      const double total = std::reduce(weights, weights + size, 0.0,
                                       [](double left, double right) { return left + right; });
      const double scale = total > 0 ? (1 - stay) / total : 0;
      const Offset out = first + node;
      columns[out] = static_cast<Node>(node);
      values[out] = total > 0 ? stay : 1;
      std::copy_n(graph.columns.data() + first, size, columns.data() + out + 1);
      for (Offset k = 0; k < size; ++k)
        values[out + 1 + k] = static_cast<float>(weights[k] * scale);
    }
  });
}

}  // namespace fastfair
