// Builds a canonical CSR matrix from a list of edges.
//
// Each edge is dropped into its row, and into its mirror image's row if the graph is undirected.
// Each row is then sorted and its repeats are merged. Sorting also orders the weights of repeats,
// so the sums do not depend on the order of the edges.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <memory>
#include <numeric>
#include <vector>

#include "core/team.hpp"
#include "core/types.hpp"

namespace fastfair::inputs {

// Ends are rows of the matrix. Weights are positive, and absent if the graph has none.
struct Edges {
  std::span<const Node> sources;
  std::span<const Node> targets;
  std::span<const float> weights;
};

// Without weights, any number of listings of a pair is one edge of weight 1. With them, listings
// of an ordered pair add up, and an undirected edge takes the larger of its two directions.
template <bool weighted>
class Assembly {
 public:
  Assembly(const Edges& edges, Node node_count, bool undirected, const Team& team)
      : starts_(Offset{node_count} + 1), merged_starts_(starts_.size()) {
    for_each_entry(edges, undirected, team, [&](Node row, Entry) { ++starts_[row + 1]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    entries_.reset(new Entry[starts_.back()]);
    std::vector<Offset> next = starts_;
    for_each_entry(edges, undirected, team,
                   [&](Node row, Entry entry) { entries_[next[row]++] = entry; });
    for_each_row(team, [&](Node row) { merged_starts_[row + 1] = merge_row(row); });
    std::partial_sum(merged_starts_.begin(), merged_starts_.end(), merged_starts_.begin());
  }

  std::span<const Offset> starts() const { return merged_starts_; }

  // The listings that repeated an earlier one in the same direction.
  Offset repeats() const { return repeats_; }

  void write(std::span<Node> columns, std::span<float> values, const Team& team) const {
    for_each_row(team, [&](Node row) {
      const Entry* entry = entries_.get() + starts_[row];
      for (Offset at = merged_starts_[row]; at < merged_starts_[row + 1]; ++at, ++entry) {
        columns[at] = column_of(*entry);
        values[at] = weight_of(*entry);
      }
    });
  }

 private:
  // From the top: the column, one bit that marks a mirror image, and the weight if there is one.
  using Entry = std::conditional_t<weighted, std::uint64_t, std::uint32_t>;
  static constexpr int weight_bits = weighted ? 32 : 0;
  static constexpr Offset task_size = 1 << 16;
  static constexpr Offset edges_per_round = 1 << 22;
  static constexpr Offset most_bands = 8;

  static Entry pack(Node column, bool mirrored, float weight) {
    const Entry key = Entry(column) << 1 | mirrored;
    return key << weight_bits | (weighted ? std::bit_cast<std::uint32_t>(weight) : 0);
  }
  static Node column_of(Entry entry) { return Node(entry >> (weight_bits + 1)); }
  static bool is_mirrored(Entry entry) { return entry >> weight_bits & 1; }
  static float weight_of(Entry entry) {
    return weighted ? std::bit_cast<float>(std::uint32_t(entry)) : 1.0f;
  }

  // Calls visit(row, entry). A band of rows belongs to one thread, which reads all the edges.
  template <class Visit>
  void for_each_entry(const Edges& edges, bool undirected, const Team& team, Visit visit) const {
    const Offset count = edges.sources.size();
    const Offset bands = std::min({Offset{team.threads}, most_bands, 1 + count / task_size});
    const auto height = std::uint32_t(ceil_div(starts_.size() - 1, bands));
    for (Offset begin = 0; begin < count; begin += edges_per_round) {
      team.for_each(bands, [&](Offset band, int) {
        const auto top = std::uint32_t(band * height);
        for (Offset edge = begin; edge < std::min(count, begin + edges_per_round); ++edge) {
          const Node source = edges.sources[edge], target = edges.targets[edge];
          const float weight = weighted ? edges.weights[edge] : 1.0f;
          if (std::uint32_t(source) - top < height) visit(source, pack(target, false, weight));
          if (undirected && source != target && std::uint32_t(target) - top < height) {
            visit(target, pack(source, true, weight));
          }
        }
      });
      if (team.check_interrupt) team.check_interrupt();
    }
  }

  // Calls visit(row) for every row that has entries, in tasks of about equal work.
  template <class Visit>
  void for_each_row(const Team& team, Visit visit) const {
    team.for_chunks(starts_.back(), task_size, [&](Offset begin, Offset end, int) {
      auto start = std::lower_bound(starts_.begin(), starts_.end(), begin);
      for (; *start < end; ++start) visit(Node(start - starts_.begin()));
    });
  }

  // Leaves the merged entries at the front of the row, and returns their number.
  Offset merge_row(Node row) {
    Entry* const first = entries_.get() + starts_[row];
    Entry* const last = entries_.get() + starts_[row + 1];
    if (!std::is_sorted(first, last)) std::sort(first, last);
    Entry* merged = first;
    Offset repeats = 0;
    for (const Entry* entry = first; entry != last;) {
      const Node column = column_of(*entry);
      double sums[2] = {0, 0};
      for (; entry != last && column_of(*entry) == column; ++entry) {
        repeats += !is_mirrored(*entry) && sums[0] > 0;
        sums[is_mirrored(*entry)] += weight_of(*entry);
      }
      *merged++ = pack(column, false, float(std::max(sums[0], sums[1])));
    }
    if (repeats) repeats_ += repeats;
    return merged - first;
  }

  std::vector<Offset> starts_;
  std::vector<Offset> merged_starts_;
  std::unique_ptr<Entry[]> entries_;
  std::atomic<Offset> repeats_{0};
};

}  // namespace fastfair::inputs
