// Optimal transport between classes in near-linear time: cut space into cells that hold the same
// share of every class, and solve each cell alone.
#pragma once

#include <cstdint>

#include "erasure/rows.hpp"

namespace fastfair::erasure {

// A cell is the same stretch of every class's part of the order.
struct Cells {
  Classes classes;
  Node count;

  // The members of class c in the cells [first, last). Classes round their bounds differently,
  // so that those with fewer members than there are cells do not all land in the same ones.
  std::span<Node> members(int c, Node first, Node last) const {
    const Offset rounding = Offset(count) * c / classes.count();
    const auto bound = [&](Node cell) { return (classes.size(c) * cell + rounding) / count; };
    return classes.order.subspan(classes.starts[c] + bound(first), bound(last) - bound(first));
  }
};

// Rearranges the order so that a cell's rows lie close together. Each range of cells is halved
// along its main axis, every class at its own median.
template <Level>
void partition(const Team& team, Rows<const float> points, Cells cells, std::uint64_t key);

// Each row draws a partner from every other class in its cell, and `moves` gets the way from the
// row to the mean of that company, weighted by the classes' shares. With more `draws`, their mean.
//
// Entropic transport plans, with the kernel exp(-squared distance / (blur * the cell's variance)),
// join the largest class, the hub, to each of the others. A row draws a hub row, which draws the
// rest of the company. So a company has one distribution, whichever class started it.
//
// The plans' marginals are random. Even ones would balance every neighbourhood better than chance
// does, and an attacker could bet against the neighbours whose class is known.
template <Level>
void transport(const Team& team, Rows<const float> points, Cells cells, float blur, int draws,
               std::uint64_t key, Rows<float> moves);

}  // namespace fastfair::erasure
