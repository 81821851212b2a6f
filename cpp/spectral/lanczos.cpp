#include "spectral/lanczos.hpp"

#include <cmath>
#include <vector>

#include "spectral/product.hpp"

namespace fastfair::spectral {
namespace {

constexpr double exhausted_beta = 1e-12;  // what rounding leaves once the Krylov space is complete
constexpr Offset tiles_per_task = 2048;   // fixed, so that sums round alike on any threads

// Sets next[i] = update(i, factor of i's column), and sums next[i] * partner[i] by column.
// The block is walked in tiles of whole rows, so the inner loop vectorises at any width.
template <class Update>
std::vector<double> update_and_sum(Offset size, Offset width, const double* factors, double* next,
                                   const double* partner, const Team& team, Update update) {
  const Offset tile = width * ceil_div(64, width), chunk = tile * tiles_per_task;
  std::vector<double> tiled(tile), partial(ceil_div(size, chunk) * tile);
  for (Offset lane = 0; lane < tile; ++lane) tiled[lane] = factors[lane % width];
  team.for_chunks(size, chunk, [&](Offset begin, Offset end, int) {
    std::vector<double> sums(tile);
    for (Offset first = begin; first < end; first += tile) {
      const Offset count = std::min(tile, end - first);
      for (Offset lane = 0; lane < count; ++lane) {
        next[first + lane] = update(first + lane, tiled[lane]);
      }
      if (!partner) continue;
      for (Offset lane = 0; lane < count; ++lane) {
        sums[lane] += next[first + lane] * partner[first + lane];
      }
    }
    std::ranges::copy(sums, partial.begin() + begin / chunk * tile);
  });
  std::vector<double> totals(width);
  for (std::size_t place = 0; place < partial.size(); ++place) {
    totals[place % width] += partial[place];
  }
  return totals;
}

}  // namespace

void lanczos_step(const Csr<double>& matrix, Offset width, const LanczosStep& step,
                  const Team& team) {
  const Offset size = matrix.row_count() * width;
  double* const next = step.next;
  const auto subtract = [next](const double* block) {
    return
        [next, block](Offset place, double factor) { return next[place] - factor * block[place]; };
  };
  multiply(Product<double>{matrix, step.current, next, width}, team);
  // Taking away the previous vector before measuring alpha is Paige's stable order.
  const auto alpha = update_and_sum(size, width, step.previous_beta, next, step.current, team,
                                    subtract(step.previous));
  auto scales = update_and_sum(size, width, alpha.data(), next, next, team, subtract(step.current));
  for (Offset column = 0; column < width; ++column) {
    const double norm = std::sqrt(scales[column]);
    step.alpha[column] = alpha[column];
    step.beta[column] = norm > exhausted_beta ? norm : 0;
    scales[column] = norm > exhausted_beta ? 1 / norm : 0;
  }
  update_and_sum(size, width, scales.data(), next, nullptr, team,
                 [next](Offset place, double factor) { return next[place] * factor; });
}

}  // namespace fastfair::spectral
