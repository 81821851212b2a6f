#include "embedding/turning.hpp"

#include "core/memory.hpp"
#include "core/tile.hpp"

namespace fastfair {

static_assert(Turn::batch % tile_rows == 0);

template <Level, class Item>
void turn_rows(const Turn& turn, Matrix<Half> rows, const float* last, Matrix<Item> out,
               Offset begin, Offset end) {
  const Offset dim = turn.dim, stride = turn.padded;
  const auto scratch = large_array<float>(2 * Turn::batch * stride);
  float *const centred = scratch.get(), *const turned = centred + Turn::batch * stride;
  for (Offset first = begin; first < end; first += Turn::batch) {
    const Offset count = std::min(Turn::batch, end - first);
    for (Offset row = 0; row < Turn::batch; ++row) {  // a short batch repeats its last row
      const Half* source = rows.row(first + std::min(row, count - 1));
      float* target = centred + row * stride;
      for (Offset k = 0; k < dim; ++k) target[k] = widened(source[k]) - turn.mean[k];
    }
    for (Offset column = 0; column < stride; column += tile_columns) {
      const Offset panel = column / Turn::panel;
      const float* right = turn.panels.data() + panel * dim * Turn::panel + column % Turn::panel;
      for (Offset row = 0; row < count; row += tile_rows) {
        multiply_tile<Turn::panel>(centred + row * stride, stride, right, turn.depths[panel],
                                   turned + row * stride + column, stride);
      }
    }
    for (Offset row = 0; row < count; ++row) {
      float* source = turned + row * stride;
      if (last) source[dim - 1] = 0;
      // A single column would be left with nothing but its sign.
      float scale = dim > 1 ? inverse_length(source, stride) : 1;
      const float extra = last ? last[first + row] : 0;
      const float shrink = last ? 1 / __builtin_sqrtf((scale > 0) + extra * extra) : 1;
      scale *= shrink;
      Item* target = out.row(first + row);
      for (Offset k = 0; k < dim; ++k) assign(target[k], source[k] * scale);
      if (last) assign(target[dim - 1], extra * shrink);
    }
  }
}

template void turn_rows<this_level>(const Turn&, Matrix<Half>, const float*, Matrix<Half>, Offset,
                                    Offset);
template void turn_rows<this_level>(const Turn&, Matrix<Half>, const float*, Matrix<float>, Offset,
                                    Offset);

}  // namespace fastfair
