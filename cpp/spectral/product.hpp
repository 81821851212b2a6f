// The product of a CSR matrix with a vector or a row-major block.
//
// One thread sums each row, in a fixed order, so the bytes do not depend on the thread count.
#pragma once

#include "core/dispatch.hpp"
#include "core/team.hpp"
#include "core/types.hpp"

namespace fastfair::spectral {

// out = scale * matrix * signal + carry * out. With carry == 0, out may start as garbage.
template <class Scalar>
struct Product {
  Csr<Scalar> matrix;
  const Scalar* signal;
  Scalar* out;  // does not overlap signal
  Offset width;
  Scalar scale = 1;
  Scalar carry = 0;
};

template <Level, class Scalar>
void multiply_rows(const Product<Scalar>& product, Node begin, Node end);

template <class Scalar>
void multiply(const Product<Scalar>& product, const Team& team);

}  // namespace fastfair::spectral
