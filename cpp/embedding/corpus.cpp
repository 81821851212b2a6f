#include "embedding/corpus.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <thread>
#include <utility>

#include "embedding/tally.hpp"

namespace fastfair {
namespace {

// Counts are whole numbers of this fraction of 1. Integer sums do not depend on their order, so the
// table is exactly symmetric; every distance up to 16 divides it.
constexpr std::int64_t unit = 720720ll << 8;

// A set of columns that lists them in order without sorting: a bit for each, and a bit for each
// word of those.
class OrderedColumns {
 public:
  void prepare(Node column_count) {
    bits_.resize(ceil_div(column_count, 64));
    used_words_.resize(ceil_div(column_count, 64 * 64));
  }

  void insert_if(bool wanted, Node column) {
    bits_[column >> 6] |= std::uint64_t{wanted} << (column & 63);
    used_words_[column >> 12] |= std::uint64_t{wanted} << (column >> 6 & 63);
  }

  template <class Visit>
  void drain(Visit visit) {
    for (Node high = 0; high < std::ssize(used_words_); ++high) {
      for (auto used = std::exchange(used_words_[high], 0); used; used &= used - 1) {
        const Node word = high << 6 | std::countr_zero(used);
        for (auto bits = std::exchange(bits_[word], 0); bits; bits &= bits - 1) {
          visit(word << 6 | std::countr_zero(bits));
        }
      }
    }
  }

 private:
  std::vector<std::uint64_t> bits_, used_words_;
};

// A thread's working memory, and the rows that it has counted but not yet handed in.
struct Scratch {
  Tally<std::int64_t> tally;
  OrderedColumns order;
  std::vector<Node> columns;
  std::vector<double> counts;
  Offset size = 0;
};

// Appends the tally's entries to the scratch rows, and returns their number.
Offset finish_row(Node row, double min_count, Scratch& scratch) {
  const double min_units = min_count * unit * (1 - 1e-12);  // 0.2 is not quite a fifth
  const Tally<std::int64_t>& tally = scratch.tally;
  Offset kept = 0;
  for (const Node column : tally.columns()) {
    const bool keep = column >= 0 && static_cast<double>(tally[column]) >= min_units;
    scratch.order.insert_if(keep, std::max(0, column));
    kept += keep;
  }
  if (kept == 0) {
    Node largest = -1;
    for (const Node column : tally.columns()) {
      if (column < 0 || column == row) continue;
      if (largest < 0 || std::pair(tally[column], largest) > std::pair(tally[largest], column)) {
        largest = column;
      }
    }
    kept = largest >= 0;
    scratch.order.insert_if(kept, std::max(0, largest));
  }
  if (std::ssize(scratch.columns) < scratch.size + kept) {
    scratch.columns.resize(2 * (scratch.size + kept));
    scratch.counts.resize(scratch.columns.size());
  }
  Node* next_column = scratch.columns.data() + scratch.size;
  double* next_count = scratch.counts.data() + scratch.size;
  scratch.order.drain([&](Node column) {
    *next_column++ = column;
    *next_count++ = static_cast<double>(tally[column]) / unit;
  });
  scratch.tally.drain([](Node, std::int64_t) {});
  scratch.size += kept;
  return kept;
}

}  // namespace

// A counting sort of the visits by node. Each task sorts its own share of the walks.
Corpus::Corpus(std::span<const Node> tokens, Offset length, Node node_count, const Team& team)
    : tokens_(tokens), length_(length), starts_(node_count + Offset{1}) {
  const Offset walk_count = std::ssize(tokens) / length;
  // A share of 2^24 tokens keeps Ctrl-C prompt. But each has 8 bytes of cursors for every node, and
  // together they may take one byte for every token.
  const Offset wanted_shares = std::max<Offset>(team.threads, std::ssize(tokens) >> 24);
  const Offset affordable_shares = 1 + std::ssize(tokens) / 8 / (node_count + Offset{1});
  const Offset share = ceil_div(walk_count + 1, std::min(wanted_shares, affordable_shares));
  std::vector<std::vector<Offset>> cursors(ceil_div(walk_count, share));
  team.for_chunks(walk_count, share, [&](Offset begin, Offset end, int) {
    auto& counts = cursors[begin / share];
    counts.resize(node_count);
    for (const Node node : tokens.subspan(begin * length, (end - begin) * length)) {
      if (node >= 0) ++counts[node];
    }
  });
  Offset total = 0;
  for (Node node = 0; node < node_count; ++node) {
    for (auto& cursor : cursors) total += std::exchange(cursor[node], total);
    starts_[node + 1] = total;
  }
  visits_ = large_array<Visit>(total);
  team.for_chunks(walk_count, share, [&](Offset begin, Offset end, int) {
    auto& cursor = cursors[begin / share];
    for (Offset walk = begin; walk < end; ++walk) {
      for (Offset step = 0; step < length; ++step) {
        const Node node = tokens[walk * length + step];
        if (node >= 0) visits_[cursor[node]++] = {std::uint32_t(walk), std::uint32_t(step)};
      }
    }
  });
}

void Corpus::count(std::span<const Node> rows, int window, double min_count, CountedRows out,
                   const Team& team) const {
  // A piece is held until its turn comes, so it is short. Without reading ahead, counting 20
  // million tokens takes four times as long; 48 visits are no faster than 12.
  constexpr Offset rows_per_piece = 32, visits_ahead = 12;
  const Offset reach = std::min<Offset>(window, length_ - 1);
  std::vector<std::int64_t> weights(reach + 1);
  for (Offset k = 1; k <= reach; ++k) weights[k] = (unit + k / 2) / k;

  // Pieces claim their place in the output in order, each waiting for the one that started before.
  std::atomic<Offset> placed_rows{0};
  std::atomic<bool> abandoned{false};
  Offset placed_entries = 0;
  std::vector<Scratch> scratches(team.threads);
  auto count_piece = [&](Offset begin, Offset end, Scratch& scratch) {
    scratch.tally.prepare(node_count());
    scratch.order.prepare(node_count());
    const std::int64_t* weight = weights.data();
    for (Offset index = begin; index < end; ++index) {
      const Node row = rows[index];
      for (Offset at = starts_[row]; at < starts_[row + 1]; ++at) {
        const Visit later = visits_[std::min(at + visits_ahead, starts_.back() - 1)];
        const Node* later_walk = &tokens_[later.walk * length_];
        __builtin_prefetch(later_walk + std::max<Offset>(0, later.step - reach));
        __builtin_prefetch(later_walk + std::min<Offset>(length_, later.step + reach));

        const Offset step = visits_[at].step;
        const Node* here = &tokens_[visits_[at].walk * length_ + step];
        const Offset before = std::min(reach, step), after = std::min(reach, length_ - 1 - step);
        scratch.tally.add(here - before, before, [=](Offset k) { return weight[before - k]; });
        scratch.tally.add(here + 1, after, [=](Offset k) { return weight[k + 1]; });
      }
      out.sizes[index] = finish_row(row, min_count, scratch);
    }
  };
  team.for_chunks(std::ssize(rows), rows_per_piece, [&](Offset begin, Offset end, int worker) {
    Scratch& scratch = scratches[worker];
    try {
      count_piece(begin, end, scratch);
    } catch (...) {
      abandoned = true;
      throw;
    }
    while (placed_rows != begin) {
      if (abandoned) return;
      std::this_thread::yield();
    }
    const Offset size = std::exchange(scratch.size, 0), first = placed_entries;
    placed_entries += size;
    placed_rows = end;
    if (first + size > std::ssize(out.columns)) return;
    std::copy_n(scratch.columns.data(), size, out.columns.data() + first);
    std::copy_n(scratch.counts.data(), size, out.counts.data() + first);
  });
}

}  // namespace fastfair
