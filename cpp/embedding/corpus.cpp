#include "embedding/corpus.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "embedding/tally.hpp"

namespace fastfair {
namespace {

// Counts are whole numbers of this fraction of 1. Integer sums do not depend on their order, so the
// table is exactly symmetric; every distance up to 16 divides it.
constexpr std::uint64_t unit = 720720ull << 8;

// A set of columns that lists them in order without sorting: a bit for each, and a bit for each
// word of those.
class OrderedColumns {
 public:
  void prepare(Node column_count) {
    bits_.resize(ceil_div(column_count, 64));
    used_words_.resize(ceil_div(column_count, 64 * 64));
  }

  void insert(Node column) {
    bits_[column >> 6] |= 1ull << (column & 63);
    used_words_[column >> 12] |= 1ull << (column >> 6 & 63);
  }

  template <class Visit>
  void drain(Visit visit) {
    for (Node high = 0; high < std::ssize(used_words_); ++high) {
      for (std::uint64_t& used = used_words_[high]; used; used &= used - 1) {
        const Node word = high << 6 | std::countr_zero(used);
        for (std::uint64_t& bits = bits_[word]; bits; bits &= bits - 1) {
          visit(word << 6 | std::countr_zero(bits));
        }
      }
    }
  }

 private:
  std::vector<std::uint64_t> bits_, used_words_;
};

struct Scratch {
  Tally<std::uint64_t> tally;
  OrderedColumns order;
  std::vector<double> counts;
  CountedRows rows;
};

void finish_row(Node row, double min_count, Scratch& scratch) {
  Node largest = -1;
  std::uint64_t largest_units = 0;
  Offset kept = 0;
  auto keep = [&](Node column, std::uint64_t units) {
    scratch.counts[column] = static_cast<double>(units) / unit;
    scratch.order.insert(column);
    ++kept;
  };
  const double min_units = min_count * unit * (1 - 1e-12);  // 0.2 is not quite a fifth
  scratch.tally.drain([&](Node column, std::uint64_t units) {
    if (static_cast<double>(static_cast<std::int64_t>(units)) >= min_units) {
      keep(column, units);
    } else if (kept == 0 && column != row &&
               (units > largest_units || (units == largest_units && column < largest))) {
      largest = column;
      largest_units = units;
    }
  });
  if (kept == 0 && largest >= 0) keep(largest, largest_units);
  scratch.rows.sizes.push_back(kept);
  scratch.order.drain([&](Node column) {
    scratch.rows.columns.push_back(column);
    scratch.rows.counts.push_back(scratch.counts[column]);
  });
}

}  // namespace

// A counting sort of the visits by node. Each task sorts its own share of the walks.
Corpus::Corpus(std::span<const Node> tokens, Offset length, Node node_count, const Team& team)
    : tokens_(tokens), length_(length), starts_(node_count + Offset{1}) {
  const Offset walk_count = std::ssize(tokens) / length;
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
  visits_.reset(new Visit[total]);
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

std::vector<CountedRows> Corpus::count(std::span<const Node> rows, int window, double min_count,
                                       const Team& team) const {
  constexpr Offset rows_per_piece = 128, visits_ahead = 12;
  const Offset reach = std::min<Offset>(window, length_ - 1);
  std::vector<std::uint64_t> weights(reach + 1);
  for (Offset k = 1; k <= reach; ++k) weights[k] = std::max<std::uint64_t>(1, (unit + k / 2) / k);

  std::vector<CountedRows> pieces(ceil_div(std::ssize(rows), rows_per_piece));
  std::vector<Scratch> scratches(team.threads);
  team.for_chunks(std::ssize(rows), rows_per_piece, [&](Offset begin, Offset end, int worker) {
    Scratch& scratch = scratches[worker];
    scratch.tally.prepare(node_count());
    scratch.order.prepare(node_count());
    scratch.counts.resize(node_count());
    const std::uint64_t* weight = weights.data();
    for (const Node row : rows.subspan(begin, end - begin)) {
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
      finish_row(row, min_count, scratch);
    }
    pieces[begin / rows_per_piece] = scratch.rows;  // a copy of just the right size
    scratch.rows.sizes.clear();
    scratch.rows.columns.clear();
    scratch.rows.counts.clear();
  });
  return pieces;
}

}  // namespace fastfair
