#include "gnn/layers.hpp"

#include "core/tile.hpp"

namespace fastfair::gnn {
namespace {

using Floats = Vector<float>;

constexpr Offset block_nodes = 96;  // whole tiles, whose hidden units fit the first cache

// A matrix, or with its strides swapped its transpose.
struct Factor {
  const float* data;
  Offset rows, columns, row_stride, column_stride;

  Factor transposed() const { return {data, columns, rows, column_stride, row_stride}; }
};

Factor rows_of(const float* data, Offset width, Offset begin, Offset end) {
  return {data + begin * width, end - begin, width, width, 1};
}

// Calls finish(place, vector) for each vector of left @ right, from row `top` on. `right` and `out`
// have `units` columns, and `place` is where in `out` the vector belongs.
template <int rows = tile_rows, class Finish>
inline void multiply(const Factor left, const float* right, Offset units, float* out, Finish finish,
                     Offset top = 0) {
  // Each step prefetches a part of a later tile of `left`. With 256 features and 32 units, the
  // layers otherwise take 1.5 times as long.
  const Offset pace = left.column_stride == 1 ? rows : left.column_stride;
  for (; top + rows <= left.rows; top += rows) {
    const float* later = left.data + std::min(top + 3 * rows, left.rows - rows) * left.row_stride;
    for (Offset unit = 0; unit < units; unit += 2 * lanes<float>) {
      Floats sums[rows][2] = {};
      for (Offset inner = 0; inner < left.columns; ++inner) {
        const float* factors = left.data + top * left.row_stride + inner * left.column_stride;
        __builtin_prefetch(later + inner * pace);
        const Floats low = load(right + inner * units + unit);
        const Floats high = load(right + inner * units + unit + lanes<float>);
#pragma GCC unroll 12
        for (int row = 0; row < rows; ++row) {
          sums[row][0] += factors[row * left.row_stride] * low;
          sums[row][1] += factors[row * left.row_stride] * high;
        }
      }
#pragma GCC unroll 12
      for (int row = 0; row < rows; ++row) {
        finish(out + (top + row) * units + unit, sums[row][0]);
        finish(out + (top + row) * units + unit + lanes<float>, sums[row][1]);
      }
    }
  }
  if constexpr (rows > 1) multiply<rows / 2>(left, right, units, out, finish, top);
}

// Calls body(task, begin, end) for each block of nodes, a task's blocks in order.
template <class Body>
void for_blocks(const Team& team, Offset nodes, Body body) {
  team.for_chunks(nodes, nodes_per_task, [&](Offset first, Offset last, int) {
    for (Offset begin = first; begin < last; begin += block_nodes) {
      body(first / nodes_per_task, begin, std::min(begin + block_nodes, last));
    }
  });
}

}  // namespace

template <>
void forward<this_level>(const Team& team, const Layers& layers, const float* first,
                         float* result) {
  for_blocks(team, layers.nodes, [=](Offset, Offset begin, Offset end) {
    const auto [nodes, features, units, outputs, inputs, second, hidden] = layers;
    // Written so that a NaN passes, and a run that diverges is noticed.
    multiply(rows_of(inputs, features, begin, end), first, units, hidden + begin * units,
             [](float* place, Floats sum) { store<float>(place, sum < 0 ? Floats{} : sum); });
    for (Offset output = 0; output < outputs; ++output) {
      for (Offset node = begin; node < end; ++node) {
        const float *values = hidden + node * units, *weights = second + output * units;
        Floats sum = {};
        for (Offset unit = 0; unit < units; unit += 2 * lanes<float>) {
          sum += load(values + unit) * load(weights + unit);
          sum += load(values + unit + lanes<float>) * load(weights + unit + lanes<float>);
        }
        const auto four = fold(sum);
        result[node * outputs + output] = (four[0] + four[2]) + (four[1] + four[3]);
      }
    }
  });
}

template <>
void backward<this_level>(const Team& team, const Layers& layers, const float* gradient,
                          float* sums) {
  const auto add = [](float* place, Floats sum) { store<float>(place, load(place) + sum); };
  const auto where_active = [](float* place, Floats sum) {
    store<float>(place, load(place) > 0 ? sum : Floats{});
  };
  for_blocks(team, layers.nodes, [=](Offset task, Offset begin, Offset end) {
    const auto [nodes, features, units, outputs, inputs, second, hidden] = layers;
    float *own = sums + task * (features + outputs) * units, *block = hidden + begin * units;
    const Factor incoming = rows_of(gradient, outputs, begin, end);
    multiply(incoming.transposed(), block, units, own + features * units, add);
    multiply(incoming, second, units, block, where_active);
    multiply(rows_of(inputs, features, begin, end).transposed(), block, units, own, add);
  });
}

}  // namespace fastfair::gnn
