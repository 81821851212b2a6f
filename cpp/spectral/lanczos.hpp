// The Lanczos recurrence, run for each column of a block on its own:
//   beta[j] q[j+1] = A q[j] - alpha[j] q[j] - beta[j-1] q[j-1].
// The columns share only the passes over the matrix. Sums over the nodes are taken in fixed
// chunks, so the bytes do not depend on the thread count.
#pragma once

#include "core/team.hpp"
#include "core/types.hpp"

namespace fastfair::spectral {

// Blocks are row-major (nodes, width); coefficients have one entry for each column.
struct LanczosStep {
  const double* previous;
  const double* current;
  const double* previous_beta;
  double* next;
  double* alpha;
  double* beta;
};

// A column that has exhausted its invariant subspace gets beta = 0, and stays zero from then on.
// The matrix is symmetric, with a norm of about 1.
void lanczos_step(const Csr<double>& matrix, Offset width, const LanczosStep& step,
                  const Team& team);

}  // namespace fastfair::spectral
