// The integer roles and the sparse view that every kernel shares.
#pragma once

#include <cstdint>
#include <span>

namespace fastfair {

using Node = std::int32_t;    // a row or column number
using Offset = std::int64_t;  // a position in an array that may pass 2^31 items

// A borrowed CSR matrix. The bindings check its structure once, so kernels index it freely.
template <class Value>
struct Csr {
  std::span<const Offset> starts;
  std::span<const Node> columns;
  std::span<const Value> values;
  Node column_count;

  Node row_count() const { return static_cast<Node>(starts.size() - 1); }
};

constexpr Offset ceil_div(Offset total, Offset part) { return (total + part - 1) / part; }

}  // namespace fastfair
