// Builds a canonical CSR matrix from a list of edges.
//
// Writing each edge straight to its row would miss the cache every time. So entries first go to a
// few hundred bands of rows, and each band, now small enough for the cache, is radix sorted and
// merged alone. Both steps keep the order of the list, so repeats add up in the same order in a
// row and in its mirror image, and on any number of threads.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <numeric>
#include <utility>
#include <vector>

#include "core/team.hpp"
#include "core/types.hpp"

namespace fastfair::inputs {

// Ends are rows of the matrix. Weights are positive, and absent if the graph has none.
struct Edges {
  std::span<const Node> sources;
  std::span<const Node> targets;
  std::span<const float> weights;
  bool undirected;
};

// A key holds, from the top: the row, the column, and one bit that marks a mirror image.
struct PlainEntry {
  static constexpr bool weighted = false;
  std::uint64_t key;
};

struct [[gnu::packed]] WeightedEntry {
  static constexpr bool weighted = true;
  std::uint64_t key;
  float weight;
};

// Without weights, any number of listings of a pair is one edge of weight 1. With them, listings
// of an ordered pair add up, and an undirected edge takes the larger of its two directions.
template <class Entry>
class Assembly {
 public:
  // `entries` has room for each edge, twice if undirected. `starts` receives the row offsets.
  Assembly(const Edges& edges, std::span<Entry> entries, std::span<Offset> starts, const Team& team)
      : entries_(entries),
        starts_(starts),
        node_bits_(std::bit_width(starts.size() - 1)),
        band_shift_(node_bits_ - std::min({node_bits_, most_band_bits,
                                           int(std::bit_width(entries.size() / band_entries))})),
        bands_(((starts.size() - 1) >> band_shift_) + 1),
        band_starts_(bands_ + 1),
        merged_sizes_(bands_) {
    std::ranges::fill(starts, 0);
    distribute(edges, team);
    std::vector<std::vector<Entry>> scratch(team.threads);
    team.for_each(bands_, [&](Offset band, int worker) { merge_band(band, scratch[worker]); });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
  }

  // The listings that repeated an earlier one in the same direction.
  Offset repeats() const { return repeats_; }

  void write(std::span<Node> columns, std::span<float> values, const Team& team) const {
    team.for_each(bands_, [&](Offset band, int) {
      Offset at = starts_[band << band_shift_];
      for (const Entry& entry : entries_.subspan(band_starts_[band], merged_sizes_[band])) {
        columns[at] = Node(entry.key >> 1 & ((std::uint64_t{1} << node_bits_) - 1));
        values[at++] = weight_of(entry);
      }
    });
  }

 private:
  static constexpr int most_band_bits = 10;   // each band keeps a cache line open for writing
  static constexpr int most_digit_bits = 11;  // 16 kB of counters, in the first-level cache
  // Half a megabyte without weights. With bands 64 times as large, assembly takes twice as long.
  static constexpr Offset band_entries = 1 << 16;
  static constexpr Offset chunk_edges = 1 << 18;  // far more than a chunk's cursors, one for a band

  static float weight_of(const Entry& entry) {
    if constexpr (Entry::weighted) return entry.weight;
    return 1.0f;
  }

  // Calls visit(band, entry) for the edges in [begin, end) and their mirror images.
  template <class Visit>
  void for_each_entry(const Edges& edges, Offset begin, Offset end, Visit visit) const {
    const int node_bits = node_bits_, band_shift = band_shift_;
    for (Offset edge = begin; edge < end; ++edge) {
      const std::uint64_t source = edges.sources[edge], target = edges.targets[edge];
      Entry entry{};
      if constexpr (Entry::weighted) entry.weight = edges.weights[edge];
      entry.key = (source << node_bits | target) << 1;
      visit(source >> band_shift, entry);
      if (edges.undirected && source != target) {
        entry.key = (target << node_bits | source) << 1 | 1;
        visit(target >> band_shift, entry);
      }
    }
  }

  void distribute(const Edges& edges, const Team& team) {
    const Offset count = edges.sources.size(), chunks = ceil_div(count, chunk_edges);
    std::vector<Offset> places(chunks * bands_);
    team.for_chunks(count, chunk_edges, [&](Offset begin, Offset end, int) {
      Offset* const sizes = &places[begin / chunk_edges * bands_];
      for_each_entry(edges, begin, end, [&](Offset band, const Entry&) { ++sizes[band]; });
    });
    Offset total = 0;
    for (Offset band = 0; band < bands_; ++band) {
      for (Offset chunk = 0; chunk < chunks; ++chunk) {
        total += std::exchange(places[chunk * bands_ + band], total);
      }
      band_starts_[band + 1] = total;
    }
    team.for_chunks(count, chunk_edges, [&](Offset begin, Offset end, int) {
      Offset* const next = &places[begin / chunk_edges * bands_];
      for_each_entry(edges, begin, end,
                     [&](Offset band, const Entry& entry) { entries_[next[band]++] = entry; });
    });
  }

  // Sorts by row and column, and returns whichever of the two arrays then holds the entries.
  std::span<const Entry> sorted(std::span<Entry> from, std::span<Entry> to) const {
    const int bits = node_bits_ + band_shift_;
    const int digit_bits = int(ceil_div(bits, ceil_div(bits, most_digit_bits)));
    const std::uint64_t mask = (1 << digit_bits) - 1;
    for (int shift = 1; shift <= bits; shift += digit_bits) {
      std::array<Offset, 1 << most_digit_bits> next{};
      for (const Entry& entry : from) ++next[entry.key >> shift & mask];
      std::exclusive_scan(next.begin(), next.end(), next.begin(), Offset{0});
      for (const Entry& entry : from) to[next[entry.key >> shift & mask]++] = entry;
      std::swap(from, to);
    }
    return from;
  }

  // Leaves the merged entries at the front of the band, and each row's length in starts_.
  void merge_band(Offset band, std::vector<Entry>& scratch) {
    const Offset size = band_starts_[band + 1] - band_starts_[band];
    if (size == 0) return;
    if (Offset(scratch.size()) < size) scratch.resize(size);
    const auto own = entries_.subspan(band_starts_[band], size);
    const auto entries = sorted(own, std::span(scratch).first(size));
    Offset merged = 0, repeats = 0;
    for (Offset at = 0; at < size;) {
      Entry entry = entries[at];
      if (at + 1 == size || entries[at + 1].key >> 1 != entry.key >> 1) {
        ++at;
      } else {
        double sums[2] = {0, 0};
        for (; at < size && entries[at].key >> 1 == entry.key >> 1; ++at) {
          const bool mirrored = entries[at].key & 1;
          repeats += !mirrored && sums[0] > 0;
          sums[mirrored] += weight_of(entries[at]);
        }
        if constexpr (Entry::weighted) entry.weight = float(std::max(sums[0], sums[1]));
      }
      own[merged++] = entry;
      ++starts_[(entry.key >> (node_bits_ + 1)) + 1];
    }
    merged_sizes_[band] = merged;
    repeats_ += repeats;
  }

  std::span<Entry> entries_;
  std::span<Offset> starts_;
  const int node_bits_;
  const int band_shift_;
  const Offset bands_;
  std::vector<Offset> band_starts_;
  std::vector<Offset> merged_sizes_;
  std::atomic<Offset> repeats_{0};
};

}  // namespace fastfair::inputs
