#include "spectral/product.hpp"

namespace fastfair::spectral {

template <class Scalar>
void multiply(const Product<Scalar>& product, const Team& team) {
  // A task takes some 100 us, several times the start of a thread. Beside its row of the signal, an
  // entry has a fixed cost, which decides the time of a narrow block.
  constexpr Offset bytes_per_task = 4 << 20, overhead_bytes = 32;
  if (product.width == 0) return;
  const Csr<Scalar>& matrix = product.matrix;
  const Offset entry_bytes = product.width * Offset(sizeof(Scalar)) + overhead_bytes;
  const Offset work = matrix.starts.back() + matrix.row_count();
  team.for_chunks(work, ceil_div(bytes_per_task, entry_bytes), [&](Offset begin, Offset end, int) {
    dispatch([&]<Level level>() {
      multiply_rows<level>(product, matrix.row_after(begin), matrix.row_after(end));
    });
  });
}

template void multiply(const Product<float>&, const Team&);
template void multiply(const Product<double>&, const Team&);

}  // namespace fastfair::spectral
