#include "spectral/product.hpp"

#include <ranges>

namespace fastfair::spectral {

template <class Scalar>
void multiply(const Product<Scalar>& product, const Team& team) {
  // A task takes some 100 us, several times the start of a thread. Tasks hold equal numbers of
  // rows plus entries, so hubs do not unbalance them.
  constexpr Offset bytes_per_task = 4 << 20, overhead_bytes = 32;
  if (product.width == 0) return;
  const auto starts = product.matrix.starts;
  const Node rows = product.matrix.row_count();
  const Offset entry_bytes = product.width * Offset(sizeof(Scalar)) + overhead_bytes;
  const auto first_row_at = [&](Offset work) {
    const auto all = std::views::iota(Node{0}, rows);
    const auto is_before = [&](Node row) { return starts[row] + row < work; };
    return Node(std::ranges::partition_point(all, is_before) - all.begin());
  };
  team.for_chunks(starts.back() + rows, ceil_div(bytes_per_task, entry_bytes),
                  [&](Offset begin, Offset end, int) {
                    dispatch([&]<Level level>() {
                      multiply_rows<level>(product, first_row_at(begin), first_row_at(end));
                    });
                  });
}

template void multiply(const Product<float>&, const Team&);
template void multiply(const Product<double>&, const Team&);

}  // namespace fastfair::spectral
