#include <cmath>
#include <utility>

#include "core/random.hpp"
#include "erasure/cells.hpp"
#include "erasure/dense.hpp"

namespace fastfair::erasure {
namespace {

struct Range {
  Node first, last;
  Node middle() const { return first + (last - first) / 2; }
};

// Power iteration on a sample, with each class centred: the axis must not be the one that
// separates the classes, or their halves would have nothing in common.
void main_axis(Rows<const float> points, Cells cells, Range range, std::uint64_t key, float* axis) {
  const int width = points.width;
  const double wanted = 128 * std::sqrt(std::min(256, range.last - range.first));
  const double share = wanted * cells.count / (double(points.count) * (range.last - range.first));
  std::vector<Block> samples(cells.classes.count());
  std::vector<float> next(width);
  std::vector<Node> rows;
  for (int c = 0; c < cells.classes.count(); ++c) {
    const auto members = cells.members(c, range.first, range.last);
    const auto size = static_cast<Offset>(members.size() * std::min(1.0, share));
    rows.clear();
    for (Offset at = 0; at < size; ++at) rows.push_back(members[at * members.size() / size]);
    gather(points, rows, samples[c]);
    centre(samples[c], next.data());
  }
  for (int k = 0; k < width; ++k) axis[k] = random_fraction(random_bits(key, k)) - 0.5f;
  for (int iteration = 0; iteration < 5; ++iteration) {
    std::fill(next.begin(), next.end(), 0.f);
    for (const Block& sample : samples)
      for (int row = 0; row < sample.rows; ++row)
        add_scaled(next.data(), dot(sample[row], axis, width), sample[row], width);
    const float length = std::sqrt(dot(next.data(), next.data(), width));
    if (!(length > 1e-15f)) break;
    for (int k = 0; k < width; ++k) axis[k] = next[k] / length;
  }
}

}  // namespace

template <>
void partition<this_level>(const Team& team, Rows<const float> points, Cells cells,
                           std::uint64_t key) {
  const int width = points.width, class_count = cells.classes.count();
  std::vector<Node> range_of(points.count, -1);  // -1 once a row's cell is settled
  std::vector<float> heights(points.count);
  std::vector<Range> ranges;
  if (cells.count > 1) ranges.push_back({0, cells.count});
  while (!ranges.empty()) {
    key = random_bits(key, 0);
    std::vector<float> axes(ranges.size() * width);
    std::fill(range_of.begin(), range_of.end(), -1);
    team.for_each(ranges.size(), [&](Offset r, int) {
      main_axis(points, cells, ranges[r], random_bits(key, r + 1), &axes[r * width]);
      for (int c = 0; c < class_count; ++c)
        for (const Node row : cells.members(c, ranges[r].first, ranges[r].last)) range_of[row] = r;
    });
    // In row order, which reads memory several times faster than going cell by cell.
    team.for_chunks(points.count, 4096, [&](Offset begin, Offset end, int) {
      for (Offset row = begin; row < end; ++row) {
        if (range_of[row] < 0) continue;
        const float height = dot(points[row], &axes[Offset(range_of[row]) * width], width);
        heights[row] = std::isnan(height) ? 0 : height;
      }
    });
    team.for_each(ranges.size() * class_count, [&](Offset task, int) {
      const Range range = ranges[task / class_count];
      const int c = task % class_count;
      const auto members = cells.members(c, range.first, range.last);
      std::vector<std::pair<float, Node>> ranked;
      ranked.reserve(members.size());
      for (const Node row : members) ranked.emplace_back(heights[row], row);
      const auto lower = cells.members(c, range.first, range.middle()).size();
      std::nth_element(ranked.begin(), ranked.begin() + lower, ranked.end());
      for (std::size_t at = 0; at < members.size(); ++at) members[at] = ranked[at].second;
    });
    std::vector<Range> halves;
    for (const Range range : ranges)
      for (const Range half : {Range{range.first, range.middle()}, {range.middle(), range.last}})
        if (half.last - half.first > 1) halves.push_back(half);
    ranges = std::move(halves);
  }
}

}  // namespace fastfair::erasure
