#include "embedding/transitions.hpp"

#include <limits>
#include <vector>

namespace fastfair {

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
        // A share that rounded to zero would take its edge out of the graph.
        weights[edge] =
            std::max<float>(graph.values[edge] / total(edge), std::numeric_limits<float>::min());
      }
      for (Offset edge = first; edge < last; ++edge) total(edge) = 0;
    }
  });
}

}  // namespace fastfair
