#include "erasure/rows.hpp"

#include <cmath>

#include "erasure/dense.hpp"

namespace fastfair::erasure {

template <>
void advance<this_level>(const Team& team, Rows<const float> points, Rows<const float> moves,
                         std::span<const Node> codes, std::span<const float> steps,
                         Rows<const float> shifts, bool unit, Rows<float> out, Rows<double> sums) {
  constexpr Offset chunk = 4096;
  const int width = points.width;
  const Offset cells = Offset(sums.count) * width;
  // Each chunk has sums of its own, so that they add up in one order on any number of threads.
  std::vector<float> partial(ceil_div(points.count, chunk) * cells);
  team.for_chunks(points.count, chunk, [&](Offset begin, Offset end, int) {
    std::vector<float> row(width), own(cells);
    for (Offset at = begin; at < end; ++at) {
      const Node c = codes[at];
      const float *point = points[at], *shift = shifts[c];
      for (int k = 0; k < width; ++k) row[k] = point[k] - shift[k];
      if (steps[c] != 0) add_scaled(row.data(), steps[c], moves[at], width);
      const float square = unit ? dot(row.data(), row.data(), width) : 1;
      const float scale = square > 1e-30f ? 1 / std::sqrt(square) : 0;
      float* target = out[at];
      for (int k = 0; k < width; ++k) target[k] = scale * row[k];
      add_scaled(&own[Offset(c) * width], 1, target, width);
    }
    std::copy(own.begin(), own.end(), partial.begin() + begin / chunk * cells);
  });
  std::fill_n(sums.data, cells, 0);
  for (Offset first = 0; first < std::ssize(partial); first += cells)
    for (Offset at = 0; at < cells; ++at) sums.data[at] += partial[first + at];
}

template <>
void map_classes<this_level>(const Team& team, Rows<const float> points, Classes classes,
                             Rows<const float> maps, Rows<float> out) {
  const int width = points.width;
  Block map;
  std::vector<Block> before(team.threads), after(team.threads);
  for (int c = 0; c < classes.count(); ++c) {
    map.reset(width, width);
    for (int k = 0; k < width; ++k) std::copy_n(maps[Offset(c) * width + k], width, map[k]);
    team.for_chunks(classes.size(c), 192, [&](Offset begin, Offset end, int worker) {
      const auto rows = classes.order.subspan(classes.starts[c] + begin, end - begin);
      gather(points, rows, before[worker]);
      multiply(before[worker], map, after[worker]);
      for (Offset at = 0; at < end - begin; ++at)
        std::copy_n(after[worker][at], width, out[rows[at]]);
    });
  }
}

}  // namespace fastfair::erasure
