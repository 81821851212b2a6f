// Small dense algebra for the *.simd.cpp files. `bench.kernels` races the product against BLAS.
#pragma once

#include <algorithm>
#include <vector>

#include "core/types.hpp"
#include "core/vector.hpp"

namespace fastfair::erasure {
namespace {

using Floats = Vector<float>;
constexpr int lane_count = lanes<float>;
constexpr int tile_rows = 6, tile_columns = 2 * lane_count;  // 12 sums, which stay in registers

constexpr Offset round_up(Offset size, Offset step) { return ceil_div(size, step) * step; }

// Combines the lanes by halves, in log(lanes) steps.
template <class Lanes, class Combine>
inline float fold(Lanes values, Combine combine) {
  if constexpr (sizeof values == 2 * sizeof(float)) {
    return combine(values[0], values[1]);
  } else {
    typename VectorOf<float, sizeof values / 2>::type halves[2];
    std::memcpy(halves, &values, sizeof values);
    return fold(combine(halves[0], halves[1]), combine);
  }
}

inline float total(Floats values) {
  return fold(values, [](auto a, auto b) { return a + b; });
}

inline float largest(Floats values) {
  return fold(values, [](auto a, auto b) { return a > b ? a : b; });
}

inline float dot(const float* left, const float* right, int size) {
  Floats even{}, odd{};
  int at = 0;
  for (; at + tile_columns <= size; at += tile_columns) {
    even += load(left + at) * load(right + at);
    odd += load(left + at + lane_count) * load(right + at + lane_count);
  }
  float sum = total(even + odd);
  for (; at < size; ++at) sum += left[at] * right[at];
  return sum;
}

inline void add_scaled(float* __restrict sum, float factor, const float* __restrict row, int size) {
  for (int at = 0; at < size; ++at) sum[at] += factor * row[at];
}

// How far ahead scattered rows are prefetched. Without it, blending takes 1.4 times as long; three
// times as far is no faster.
constexpr int rows_ahead = 12;

inline void prefetch(const float* row, int size) {
  for (int at = 0; at < size; at += floats_per_line) __builtin_prefetch(row + at);
}

// A matrix padded with zeros to whole tiles. It keeps its memory when it is given a new shape.
struct Block {
  int rows = 0, columns = 0, padded_columns = 0, stride = 0;
  std::vector<float> values;

  void reset(int new_rows, int new_columns) {
    rows = new_rows, columns = new_columns;
    padded_columns = static_cast<int>(round_up(columns, tile_columns));
    // A stride that is a multiple of 64 would crowd a column into a few cache sets.
    stride = padded_columns + (padded_columns % 64 ? 0 : floats_per_line);
    values.assign(Offset(rows + tile_rows) * stride, 0);
  }
  float* operator[](Offset row) { return values.data() + row * stride; }
  const float* operator[](Offset row) const { return values.data() + row * stride; }
};

// product = left @ right.
inline void multiply(const Block& left, const Block& right, Block& product) {
  product.reset(left.rows, right.columns);
  const Offset across = left.stride;
  constexpr int slab = 128;  // rows of `right` at a time, so that its strip stays in L1
  for (int first = 0; first < right.rows; first += slab) {
    const int last = std::min(right.rows, first + slab);
    for (int column = 0; column < right.padded_columns; column += tile_columns) {
      for (int row = 0; row < product.rows; row += tile_rows) {
        Floats low[tile_rows], high[tile_rows];
#pragma GCC unroll 6
        for (int r = 0; r < tile_rows; ++r) {
          low[r] = load(product[row + r] + column);
          high[r] = load(product[row + r] + column + lane_count);
        }
        const float* factors = left[row] + first;
        const float* strip = right[first] + column;
        for (int k = first; k < last; ++k, ++factors, strip += right.stride) {
          const Floats strip_low = load(strip), strip_high = load(strip + lane_count);
#pragma GCC unroll 6
          for (int r = 0; r < tile_rows; ++r) {
            low[r] += factors[r * across] * strip_low;
            high[r] += factors[r * across] * strip_high;
          }
        }
#pragma GCC unroll 6
        for (int r = 0; r < tile_rows; ++r) {
          store(product[row + r] + column, low[r]);
          store(product[row + r] + column + lane_count, high[r]);
        }
      }
    }
  }
}

inline void transpose(const Block& source, Block& target) {
  target.reset(source.columns, source.rows);
  for (int first = 0; first < source.rows; first += floats_per_line) {
    const int last = std::min(source.rows, first + floats_per_line);
    for (int column = 0; column < source.columns; ++column)
      for (int row = first; row < last; ++row) target[column][row] = source[row][column];
  }
}

}  // namespace
}  // namespace fastfair::erasure
