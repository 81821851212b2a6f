// The integer roles and the sparse view that every kernel shares.
#pragma once

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <span>

namespace fastfair {

using Node = std::int32_t;    // a row or column number
using Offset = std::int64_t;  // a position in an array that may pass 2^31 items

constexpr int cache_line = 64, floats_per_line = cache_line / sizeof(float);

// A borrowed CSR matrix. The bindings check its structure once, so kernels index it freely.
template <class Value>
struct Csr {
  std::span<const Offset> starts;
  std::span<const Node> columns;
  std::span<const Value> values;
  Node column_count;

  Node row_count() const { return static_cast<Node>(starts.size() - 1); }

  // The first row with at least `work` rows and entries before it. Tasks that are cut by this
  // measure stay even, whatever the hubs.
  Node row_after(Offset work) const {
    const auto all = std::views::iota(Node{0}, row_count());
    const auto is_before = [&](Node row) { return starts[row] + row < work; };
    return Node(std::ranges::partition_point(all, is_before) - all.begin());
  }
};

constexpr Offset ceil_div(Offset total, Offset part) { return (total + part - 1) / part; }

}  // namespace fastfair
