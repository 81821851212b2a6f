// Plain loops, which the compiler vectorises for each level. Sums are kept in double precision: the
// guarantee is about a mean over millions of rows.
#include "embedding/blocks.hpp"

#include "core/vector.hpp"

namespace fastfair {

template <>
void spread_slots<this_level>(Matrix<Half> start, float norm, std::span<const float> tail,
                              const Block& block, Offset begin, Offset end) {
  const Offset width = start.width;
  for (Offset slot = begin; slot < end; ++slot) {
    float* out = block.weights.row(slot);
    std::memcpy(out + width, tail.data(), tail.size_bytes());
    if (block.nodes[slot] < 0) {
      std::memset(out, 0, width * sizeof(float));
      continue;
    }
    const Half* source = start.row(block.nodes[slot]);
    for (Offset column = 0; column < width; ++column) out[column] = widened(source[column]);
    const float scale = norm * inverse_length(out, width);
    for (Offset column = 0; column < width; ++column) out[column] *= scale;
  }
}

template <Level, class Item>
std::int32_t add_slots(const Block& centers, const Block& contexts, Matrix<Item> out, Offset begin,
                       Offset end) {
  std::int32_t largest = 0;
  for (Offset slot = begin; slot < end; ++slot) {
    if (centers.nodes[slot] < 0) continue;
    const float *center = centers.weights.row(slot), *context = contexts.weights.row(slot);
    Item* sum = out.row(centers.nodes[slot]);
    for (Offset column = 0; column < out.width; ++column) {
      const float value = center[column] + context[column];
      largest = std::max(largest, std::bit_cast<std::int32_t>(value) & 0x7FFFFFFF);
      assign(sum[column], value);
    }
  }
  return largest;
}

template std::int32_t add_slots<this_level>(const Block&, const Block&, Matrix<float>, Offset,
                                            Offset);
template std::int32_t add_slots<this_level>(const Block&, const Block&, Matrix<Half>, Offset,
                                            Offset);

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
