#include "embedding/turning.hpp"

namespace fastfair {

Turn::Turn(const float* matrix, const float* mean, Offset dim)
    : mean(mean),
      dim(dim),
      padded(ceil_div(dim, panel) * panel),
      panels(dim * padded),
      depths(padded / panel) {
  for (Offset row = 0; row < dim; ++row) {
    for (Offset column = 0; column < dim; ++column) {
      const float value = matrix[row * dim + column];
      panels[(column / panel * dim + row) * panel + column % panel] = value;
      if (value != 0) depths[column / panel] = row + 1;
    }
  }
}

}  // namespace fastfair
