// The innermost step of a dense product, for *.simd.cpp files.
#pragma once

#include "core/types.hpp"
#include "core/vector.hpp"

namespace fastfair {
namespace {

// A tile of sums, two vectors wide, fills three quarters of the registers.
constexpr int tile_rows = this_level == Level::avx512 ? 12 : 6;
constexpr int tile_columns = 2 * lanes<float>;

// One tile of left @ panel, over the first `depth` rows of `panel`, which are `panel_stride` apart.
template <Offset panel_stride>
inline void multiply_tile(const float* left, Offset left_stride, const float* panel, Offset depth,
                          float* out, Offset out_stride) {
  Vector<float> sums[tile_rows][2] = {};
  for (Offset k = 0; k < depth; ++k, panel += panel_stride) {
    const Vector<float> low = load(panel), high = load(panel + lanes<float>);
#pragma GCC unroll 12
    for (int row = 0; row < tile_rows; ++row) {
      sums[row][0] += left[row * left_stride + k] * low;
      sums[row][1] += left[row * left_stride + k] * high;
    }
  }
#pragma GCC unroll 12
  for (int row = 0; row < tile_rows; ++row) {
    store(out + row * out_stride, sums[row][0]);
    store(out + row * out_stride + lanes<float>, sums[row][1]);
  }
}

}  // namespace
}  // namespace fastfair
