// One pass over a matrix that tells whether it can serve as an adjacency matrix as it is.
#pragma once

#include "core/team.hpp"
#include "core/types.hpp"

namespace fastfair::inputs {

struct Survey {
  bool canonical;  // columns rise within each row, and every value is positive and finite
  bool symmetric;
  Offset loops;
};

Survey survey(const Csr<float>& matrix, const Team& team);

}  // namespace fastfair::inputs
