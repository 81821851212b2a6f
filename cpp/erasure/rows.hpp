// Rows of vectors that fall into classes, and the moves that treat each row alone.
#pragma once

#include <vector>

#include "core/dispatch.hpp"
#include "core/team.hpp"

namespace fastfair::erasure {

// A borrowed row-major matrix.
template <class Scalar>
struct Rows {
  Scalar* data;
  Node count;
  int width;

  Scalar* operator[](Offset row) const { return data + row * width; }
};

// Class c has the rows order[starts[c]], ..., order[starts[c + 1] - 1]. No row occurs twice.
struct Classes {
  std::span<Node> order;
  std::span<const Offset> starts;

  int count() const { return static_cast<int>(starts.size() - 1); }
  Offset size(int c) const { return starts[c + 1] - starts[c]; }
};

// out = points + steps[c] * moves - shifts[c] in each row of class c, then scaled to length 1 if
// `unit`. `sums` gets the sum of each class's new rows. `out` may be `points`.
template <Level>
void advance(const Team& team, Rows<const float> points, Rows<const float> moves,
             std::span<const Node> codes, std::span<const float> steps, Rows<const float> shifts,
             bool unit, Rows<float> out, Rows<double> sums);

// out = points @ maps[c] in each row of class c. `maps` stacks one square matrix for each class.
template <Level>
void map_classes(const Team& team, Rows<const float> points, Classes classes,
                 Rows<const float> maps, Rows<float> out);

}  // namespace fastfair::erasure
