// The best few of a stream of scored nodes. They are the top of a total order (score, then lower
// node), so they do not depend on the order of the stream.
#pragma once

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>

#include "core/types.hpp"

namespace fastfair::recommending {
namespace {  // SIMD sources include this file: see core/vector.hpp

// Larger for a larger score and, among equal scores, for a lower node.
using Key = std::int64_t;

constexpr std::int32_t in_float_order(std::int32_t bits) {  // its own inverse
  return bits ^ ((bits >> 31) & 0x7FFFFFFF);
}

constexpr Key key_of(float score, Node node) {
  const float positive_zero = score + 0.0f;
  return Key{in_float_order(std::bit_cast<std::int32_t>(positive_zero))} << 32 |
         (0xFFFFFFFFu - static_cast<std::uint32_t>(node));
}

constexpr float score_of(Key key) {
  return std::bit_cast<float>(in_float_order(static_cast<std::int32_t>(key >> 32)));
}

constexpr Node node_of(Key key) { return static_cast<Node>(~key); }

constexpr Key no_key = key_of(-std::numeric_limits<float>::infinity(), -1);

// `heap` starts full of no_key and has its worst key first, which `key` replaces if it is better.
inline void keep_if_better(std::span<Key> heap, Key key) {
  if (heap.empty() || key <= heap[0]) return;
  std::size_t hole = 0;
  for (std::size_t child = 1; child < heap.size(); child = 2 * hole + 1) {
    child += heap[std::min(child + 1, heap.size() - 1)] < heap[child];
    if (key <= heap[child]) break;
    heap[hole] = heap[child];
    hole = child;
  }
  heap[hole] = key;
}

// Writes the first `count` keys, best first. An empty place has node -1 and score -infinity.
inline void write_best(std::span<Key> keys, Offset count, Node* nodes, float* scores) {
  std::partial_sort(keys.begin(), keys.begin() + count, keys.end(), std::greater{});
  for (Offset place = 0; place < count; ++place) {
    nodes[place] = node_of(keys[place]);
    scores[place] = score_of(keys[place]);
  }
}

}  // namespace
}  // namespace fastfair::recommending
