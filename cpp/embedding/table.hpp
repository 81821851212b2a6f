// The co-occurrence table, cut into blocks x blocks tiles and stored in the order that SGD reads
// it.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "embedding/layout.hpp"
#include "embedding/rows.hpp"

namespace fastfair {

// A tile is a stream of steps. A step is up to `most_entries` entries of one row, as 32-bit words:
// a header (the row's slot and the number of entries), their column slots, then their goals.
namespace step {
constexpr int most_entries = 4;  // their scores fill one 16-byte vector
constexpr int size_bits = 4;
constexpr std::uint32_t header(Node slot, int size) {
  return std::uint32_t(slot) << size_bits | size;
}
constexpr Node slot(std::uint32_t header) { return static_cast<Node>(header >> size_bits); }
constexpr int size(std::uint32_t header) { return header & ((1 << size_bits) - 1); }
constexpr int words(std::uint32_t header) { return 1 + 2 * size(header); }
// A third as many zeros as entries, at three times the weight, learn as well as an equal number.
constexpr int zero_count(int entries) { return (entries + 2) / 3; }

// A goal holds an entry's target in its signed upper half and its weight in the lower.
constexpr float target_unit = 1.0f / 512;  // 16 bits then hold the logs of 1e-27 to 1e27
constexpr float weight_unit = 1.0f / 65535;
constexpr int overread = 4;  // words after the last step that a vector load may touch
}  // namespace step

// A count C has the target log(shift + C) and the weight min(1, C / x_max)^alpha.
struct Weighting {
  float shift, x_max, alpha;
};

class Table {
 public:
  // The steps of some consecutive rows of one block, grouped by column block.
  struct Strip {
    std::vector<std::uint32_t> words;
    std::vector<Offset> starts;
    Offset entry_count = 0;

    std::span<const std::uint32_t> tile(int column_block) const {
      return {words.data() + starts[column_block], words.data() + starts[column_block + 1]};
    }
  };

  // Holds the rows of blocks [first_block, last_block). Zeros are drawn by `popularity`.
  Table(const RowSource& source, Layout layout, int first_block, int last_block,
        Weighting weighting, std::span<const float> popularity, std::uint64_t seed,
        const Team& team);

  const Layout layout;
  const int first_block, last_block;

  std::span<const Strip> strips(int row_block) const {
    return std::span(strips_).subspan((row_block - first_block) * strips_per_block_,
                                      strips_per_block_);
  }
  // Slots of the block's columns, repeated by popularity and shuffled. The last `zero_margin`
  // repeat the first, so a reader may run that far past the end of the cycle.
  std::span<const Node> zeros(int column_block) const { return zeros_[column_block]; }
  static constexpr int zero_margin = 64;

  Offset entry_count() const;

 private:
  Offset rows_per_strip_, strips_per_block_;
  std::vector<Strip> strips_;
  std::vector<std::vector<Node>> zeros_;
};

}  // namespace fastfair
