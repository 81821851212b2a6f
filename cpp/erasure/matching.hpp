// Pairs the rows of one set with those of another, one to one, so that partners lie close.
//
// Both sets are halved at their medians along a shared axis, again and again, until a cell is
// small enough for an assignment problem. That takes time O(n d (log n + cell size)).
// Only utility depends on how close the partners are: any one-to-one pairing is safe.
#pragma once

#include <cstdint>

#include "core/dispatch.hpp"
#include "core/team.hpp"

namespace fastfair::erasure {

// A borrowed row-major matrix, and a list of its rows in which a row may occur more than once.
struct Rows {
  const float* data;
  int width;
  std::span<Node> list;

  const float* operator[](Offset place) const { return data + Offset(list[place]) * width; }
  Offset size() const { return static_cast<Offset>(list.size()); }
  Rows part(Offset begin, Offset end) const {
    return {data, width, list.subspan(begin, end - begin)};
  }
};

// Reorders both lists so that equal places hold partners. Each stretch between two `starts` is a
// problem of its own. In a cell, with each set centred, the sum of the distances is close to the
// least possible. The first splits of a large problem wait on memory, so they read only the
// `leading` columns.
template <Level>
void match(const Team& team, Rows left, Rows right, std::span<const Offset> starts, int cell_size,
           int leading);

}  // namespace fastfair::erasure
