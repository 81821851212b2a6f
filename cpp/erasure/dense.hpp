// Small dense algebra for the *.simd.cpp files. `bench.kernels` races the product against BLAS.
#pragma once

#include <algorithm>
#include <vector>

#include "core/memory.hpp"
#include "core/tile.hpp"

namespace fastfair::erasure {
namespace {

using Floats = Vector<float>;
constexpr int lane_count = lanes<float>;

constexpr Offset round_up(Offset size, Offset step) { return ceil_div(size, step) * step; }

template <class Combine>
inline float combine_lanes(Floats values, Combine combine) {
  const auto four = fold(values, combine);
  return combine(combine(four[0], four[2]), combine(four[1], four[3]));
}

inline float total(Floats values) { return combine_lanes(values, plus); }

inline float largest(Floats values) {
  return combine_lanes(values, [](auto a, auto b) { return a > b ? a : b; });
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

// A matrix with room for whole tiles, whose values start uninitialised. It keeps its memory when it
// is given a new shape.
struct Block {
  int rows = 0, columns = 0, padded_columns = 0, stride = 0;
  LargeArray<float> values;
  Offset room = 0;

  void reshape(int new_rows, int new_columns) {
    rows = new_rows, columns = new_columns;
    padded_columns = static_cast<int>(round_up(columns, tile_columns));
    // A stride that is a multiple of 64 would crowd a column into a few cache sets.
    stride = padded_columns + (padded_columns % 64 ? 0 : floats_per_line);
    const Offset size = Offset(rows + tile_rows) * stride;
    if (size > room) values = large_array<float>(room = size);
  }
  float* operator[](Offset row) { return values.get() + row * stride; }
  const float* operator[](Offset row) const { return values.get() + row * stride; }
};

// product = left @ right'. `panels` is room for the transpose, a tile's columns in each row.
inline void multiply(Block& left, const Block& right, Block& panels, Block& product) {
  const int depth = left.columns;
  std::fill(left[left.rows], left[left.rows + tile_rows], 0.f);  // the last tile reads these rows
  product.reshape(left.rows, right.rows);
  panels.reshape(product.padded_columns / tile_columns, depth * tile_columns);
  for (int first = 0; first < right.rows; first += tile_columns) {
    float* next = panels[first / tile_columns];
    for (int k = 0; k < depth; ++k) {
      for (int row = first; row < first + tile_columns; ++row)
        *next++ = row < right.rows ? right[row][k] : 0;
    }
  }
  constexpr int band = 8 * tile_rows;  // rows of `left`, which stay in the cache as the panels pass
  for (int top = 0; top < left.rows; top += band) {
    for (int column = 0; column < right.rows; column += tile_columns) {
      for (int row = top; row < std::min(left.rows, top + band); row += tile_rows) {
        multiply_tile<tile_columns>(left[row], left.stride, panels[column / tile_columns], depth,
                                    product[row] + column, product.stride);
      }
    }
  }
}

}  // namespace
}  // namespace fastfair::erasure
