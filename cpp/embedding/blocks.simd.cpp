// Plain loops, which the compiler vectorises for each level. Sums are kept in double precision: the
// guarantee is about a mean over millions of rows.
#include "embedding/blocks.hpp"

#include "core/vector.hpp"

namespace fastfair {

template <>
void block_overlaps<this_level>(const Csr<double>& design, const Block& block, double* sums) {
  const Offset width = block.weights.width;
  std::memset(sums, 0, design.column_count * width * sizeof(double));
  for (Offset slot = 0; slot < block.weights.rows; ++slot) {
    const Node node = block.nodes[slot];
    if (node < 0) continue;
    const float* row = block.weights.row(slot);
    for (Offset at = design.starts[node]; at < design.starts[node + 1]; ++at) {
      const double value = design.values[at];
      double* sum = sums + design.columns[at] * width;
      for (Offset column = 0; column < width; ++column) sum[column] += value * row[column];
    }
  }
}

template <>
void block_subtract<this_level>(const Csr<double>& design, const Block& block, const float* keep,
                                const double* amounts, double* total) {
  const Offset width = block.weights.width;
  for (Offset slot = 0; slot < block.weights.rows; ++slot) {
    const Node node = block.nodes[slot];
    if (node < 0) continue;
    const Offset first = design.starts[node], last = design.starts[node + 1];
    const double* removed = total;
    if (last == first + 1 && design.values[first] == 1) {  // a member of one group
      removed = amounts + design.columns[first] * width;
    } else {
      std::memset(total, 0, width * sizeof(double));
      for (Offset at = first; at < last; ++at) {
        const double value = design.values[at], *amount = amounts + design.columns[at] * width;
        for (Offset column = 0; column < width; ++column) total[column] += value * amount[column];
      }
    }
    float* row = block.weights.row(slot);
    for (Offset column = 0; column < width; ++column) {
      row[column] = row[column] * keep[column] - static_cast<float>(removed[column]);
    }
  }
}

}  // namespace fastfair
