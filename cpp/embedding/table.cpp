#include "embedding/table.hpp"

#include <bit>
#include <memory>

#include "core/random.hpp"

namespace fastfair {
namespace {

// Building a strip is one task, so costly rows make for short strips: Ctrl-C stays prompt. Cheap
// rows are limited too, since a thread holds its strip twice more while it builds it.
Offset rows_per_strip(const RowSource& source) {
  return std::clamp<Offset>((1 << 21) / (1 + source.work() / source.row_count()), 1, 512);
}

template <class Item>
void shuffle(std::span<Item> items, std::uint64_t key) {
  for (std::uint32_t left = items.size(); left > 1; --left) {
    std::swap(items[left - 1], items[random_below(random_bits(key, left), left)]);
  }
}

// A logarithm and a power cost more than counting an entry, and few distinct counts occur.
class GoalCache {
 public:
  explicit GoalCache(Weighting weighting) : weighting_(weighting) {}

  std::uint32_t operator()(float count) {
    Known& known = known_[std::bit_cast<std::uint32_t>(count) * 0x9E3779B1u >> (32 - index_bits)];
    if (known.count != count) known = {count, goal(count)};
    return known.goal;
  }

 private:
  std::uint32_t goal(float count) const {
    const float target = std::log(weighting_.shift + count) / step::target_unit;
    const float weight = std::pow(std::min(1.0f, count / weighting_.x_max), weighting_.alpha);
    return std::uint32_t(std::lrint(std::clamp(target, -32767.0f, 32767.0f))) << 16 |
           std::uint32_t(std::lrint(std::max(1.0f, weight / step::weight_unit)));
  }

  static constexpr int index_bits = 11;  // 16 kB, which stays in the first-level cache
  struct Known {
    float count = -1;
    std::uint32_t goal = 0;
  };
  Weighting weighting_;
  Known known_[1 << index_bits];
};

// Deals one row at a time into a step stream per column block.
class StripWriter {
 public:
  StripWriter(Layout layout, Weighting weighting)
      : layout_(layout), goal_(weighting), streams_(layout.blocks()) {}

  void add_row(Node slot, std::span<const Entry> entries) {
    for (const Entry& entry : entries) {
      Stream& stream = streams_[layout_.block_of(entry.column)];
      stream.push_back({slot, layout_.slot_of(entry.column), goal_(entry.count)});
    }
  }

  Table::Strip finish() {
    Table::Strip strip;
    for (const Stream& stream : streams_) strip.entry_count += stream.size();
    words_.resize(std::max<std::size_t>(words_.size(), 3 * strip.entry_count + step::overread));
    std::uint32_t* out = words_.data();
    strip.starts.push_back(0);
    for (Stream& stream : streams_) {
      const Cell *cell = stream.data(), *end = cell + stream.size();
      while (cell < end) {
        int size = 1;
        while (size < step::most_entries && cell + size < end && cell[size].row == cell->row)
          ++size;
        *out++ = step::header(cell->row, size);
        for (int k = 0; k < size; ++k) {
          out[k] = cell[k].column;
          out[size + k] = cell[k].goal;
        }
        out += 2 * size;
        cell += size;
      }
      strip.starts.push_back(out - words_.data());
      stream.clear();
    }
    strip.words.assign(words_.data(), out + step::overread);
    return strip;
  }

  RowSource::Scratch scratch;

 private:
  struct Cell {
    Node row, column;
    std::uint32_t goal;
  };
  using Stream = std::vector<Cell>;
  Layout layout_;
  GoalCache goal_;
  std::vector<Stream> streams_;
  std::vector<std::uint32_t> words_;
};

std::vector<Node> draw_zeros(Layout layout, int block, std::span<const float> popularity,
                             std::uint64_t key) {
  constexpr double draws_per_column = 4;  // so that a column of a quarter the mean weight is drawn
  auto weight = [&](Node slot) {
    const Node node = layout.node_at(block, slot);
    return node < layout.node_count ? popularity[node] : 0.0f;
  };
  double total = 0;
  for (Node slot = 0; slot < layout.slots(); ++slot) total += weight(slot);
  std::vector<Node> zeros;
  if (!(total > 0)) return zeros;

  constexpr double fewest_draws = 16 * Table::zero_margin;  // the cycle must outlast its margin
  const double draws_per_weight = std::max(fewest_draws, draws_per_column * layout.slots()) / total;
  double owed = 0.5;
  for (Node slot = 0; slot < layout.slots(); ++slot) {
    for (owed += weight(slot) * draws_per_weight; owed >= 1; --owed) zeros.push_back(slot);
  }
  shuffle(std::span(zeros), key);
  for (int at = 0; at < Table::zero_margin; ++at) zeros.push_back(zeros[at]);
  return zeros;
}

}  // namespace

Table::Table(const RowSource& source, Layout layout, int first_block, int last_block,
             Weighting weighting, std::span<const float> popularity, std::uint64_t seed,
             const Team& team)
    : layout(layout),
      first_block(first_block),
      last_block(last_block),
      rows_per_strip_(rows_per_strip(source)),
      strips_per_block_(ceil_div(layout.slots(), rows_per_strip_)),
      strips_((last_block - first_block) * strips_per_block_),
      zeros_(layout.blocks()) {
  const std::uint64_t key = random_bits(seed, 2);
  std::vector<std::unique_ptr<StripWriter>> writers(team.threads);
  team.for_each(std::ssize(strips_), [&](Offset task, int worker) {
    if (!writers[worker]) writers[worker] = std::make_unique<StripWriter>(layout, weighting);
    StripWriter& writer = *writers[worker];
    const int block = first_block + static_cast<int>(task / strips_per_block_);
    const Offset first_slot = task % strips_per_block_ * rows_per_strip_;
    const Offset last_slot = std::min<Offset>(first_slot + rows_per_strip_, layout.slots());
    std::vector<Node> rows;  // only the last slot can be without a node
    for (Node slot = first_slot; slot < last_slot; ++slot) {
      if (const Node row = layout.node_at(block, slot); row < layout.node_count)
        rows.push_back(row);
    }
    source.read(rows, writer.scratch, [&](Offset position, std::span<const Entry> entries) {
      writer.add_row(first_slot + position, entries);
    });
    strips_[task] = writer.finish();
  });
  team.for_each(layout.blocks(), [&](Offset block, int) {
    zeros_[block] = draw_zeros(layout, block, popularity, random_bits(key, block));
  });
}

Offset Table::entry_count() const {
  Offset total = 0;
  for (const Strip& strip : strips_) total += strip.entry_count;
  return total;
}

}  // namespace fastfair
