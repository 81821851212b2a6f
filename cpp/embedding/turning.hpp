// Whitening's pass over the rows: each becomes (row - mean) * turn, scaled to length 1.
//
// Widening, centring, the product and the scaling share one visit to the row, and its bytes do not
// depend on which other rows go with it. BLAS offers neither; `bench.kernels` times both.
#pragma once

#include <vector>

#include "core/dispatch.hpp"
#include "core/matrix.hpp"
#include "core/team.hpp"

namespace fastfair {

// A square matrix, stored in panels of columns so that a panel stays in the first-level cache.
struct Turn {
  static constexpr Offset panel = 32;  // two of the widest vectors
  // Rows turned together. With one panel, they fit the first-level cache at the default dim.
  static constexpr Offset batch = 48;

  Turn(const float* matrix, const float* mean, Offset dim);

  const float* mean;
  Offset dim, padded;
  std::vector<float> panels;   // panel p has `dim` rows of `panel` columns, from p * dim * panel
  std::vector<Offset> depths;  // each panel is zero from this row on, as in a triangular matrix
};

// `out` may be `rows` itself. If `last` is not null, the last column is given up for it: the others
// are scaled to length 1, the row's item of `last` is appended, and the whole is scaled again.
template <Level, class Item>
void turn_rows(const Turn& turn, Matrix<Half> rows, const float* last, Matrix<Item> out,
               Offset begin, Offset end);

template <class Item>
void turn_all(const Turn& turn, Matrix<Half> rows, const float* last, Matrix<Item> out,
              const Team& team) {
  constexpr Offset products_per_task = 1 << 22;  // some 50 us
  const Offset batches = ceil_div(products_per_task, Turn::batch * turn.dim * turn.padded);
  team.for_chunks(rows.rows, batches * Turn::batch, [&](Offset begin, Offset end, int) {
    dispatch([&]<Level level>() { turn_rows<level>(turn, rows, last, out, begin, end); });
  });
}

}  // namespace fastfair
