#include "embedding/rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/random.hpp"

namespace fastfair {

void StoredRows::read(std::span<const Node> rows, Scratch& scratch, const Visit& visit) const {
  for (Offset position = 0; position < std::ssize(rows); ++position) {
    scratch.entries.clear();
    const Node row = rows[position];
    for (Offset at = counts_.starts[row]; at < counts_.starts[row + 1]; ++at) {
      if (counts_.values[at] > 0)
        scratch.entries.push_back({counts_.columns[at], counts_.values[at]});
    }
    visit(position, scratch.entries);
  }
}

SampledRows::SampledRows(const Walker& forward, const Walker& backward, const Plan& plan)
    : forward_(forward), backward_(backward), plan_(plan) {
  if (row_count() < forward.node_count()) {
    row_of_node_.assign(forward.node_count(), -1);
    for (Node row = 0; row < row_count(); ++row) row_of_node_[plan.nodes[row]] = row;
  }
  // Square roots of primes, as 64-bit fractions: their multiples spread evenly and independently.
  // A double leaves the lowest bits zero, so the 24 that `random_fraction` reads are made random.
  for (const int prime : {2, 3, 7, 5, 11, 13, 19, 23}) {
    const double root = std::sqrt(prime);
    strides_.push_back(static_cast<std::uint64_t>((root - std::floor(root)) * 0x1p64) ^
                       (random_bits(0, prime) >> 40));
  }
}

Offset SampledRows::work() const {
  const auto walks = plan_.walk_counts;
  return std::reduce(walks.begin(), walks.end(), Offset{0}, std::plus<Offset>()) * plan_.window *
         plan_.hop;
}

// Walk w's random number at a step is a random shift plus w times a stride. Each walk alone is an
// ordinary random walk, but together they cover the neighbourhood evenly: the first step's counts
// are exact to within one walk, and the later ones less noisy than independent draws.
// Row k of `trails` is the batch after k steps; row 0 is given.
void SampledRows::walk(std::span<const Run> runs, bool backward, int count,
                       std::vector<Node>& trails) const {
  std::uint64_t bits[Walker::batch];
  for (int step = 1; count > 0 && step <= plan_.window * plan_.hop; ++step) {
    for (const Run& run : runs) {
      if (run.backward != backward) continue;
      const std::uint64_t shift = random_bits(run.key, step);
      const std::uint64_t stride = step == 1 ? (~0ull / run.all_walks) ^ (strides_[0] >> 40)
                                   : step - 2 < std::ssize(strides_) ? strides_[step - 2]
                                                                     : random_bits(shift, 0);
      for (int walk = 0; walk < run.count; ++walk) {
        bits[run.lane + walk] = shift + (run.first_walk + walk) * stride;
      }
    }
    Node* next = &trails[step * Walker::batch];
    (backward ? backward_ : forward_)
        .step(count, step > 1 ? next - 2 * Walker::batch : nullptr, next - Walker::batch, bits,
              next);
  }
}

// A row has too few walks to hide the wait for memory, so those of several rows step together.
void SampledRows::read(std::span<const Node> rows, Scratch& scratch, const Visit& visit) const {
  scratch.tally.prepare(forward_.node_count());
  for (auto& trails : scratch.trails) trails.resize((plan_.window * plan_.hop + 1) * Walker::batch);
  std::vector<Run> runs;
  int filled[2] = {};
  const auto visited = [&](const Run& run, int distance) {
    return &scratch.trails[run.backward][distance * plan_.hop * Walker::batch + run.lane];
  };
  const auto flush = [&] {
    for (const bool backward : {false, true}) {
      walk(runs, backward, std::exchange(filled[backward], 0), scratch.trails[backward]);
    }
    for (const Run& run : runs) {
      const Run& next = &run == &runs.back() ? run : (&run)[1];
      for (int distance = 1; distance <= plan_.window; ++distance) {
        scratch.tally.prefetch(visited(next, distance), next.count);
        const float weight = 1.0f / distance;
        scratch.tally.add(visited(run, distance), run.count, [=](Offset) { return weight; });
      }
      if (run.ends_row) visit(run.position, finish_row(rows[run.position], scratch));
    }
    runs.clear();
  };

  for (Offset position = 0; position < std::ssize(rows); ++position) {
    const Node row = rows[position], start = plan_.nodes[row];
    const std::uint64_t key = random_bits(random_bits(plan_.seed, 1), row);
    int left = plan_.walk_counts[row];
    // A node with links in one direction only sends all its walks that way.
    const int backward_count = &forward_ == &backward_ || backward_.degree(start) == 0 ? 0
                               : forward_.degree(start) == 0                           ? left
                                                                                       : left / 2;
    for (const bool backward : {false, true}) {
      const int all = backward ? left : left - backward_count;
      for (int first = 0; first < all;) {
        int& lane = filled[backward];
        const int count = std::min(all - first, Walker::batch - lane);
        std::fill_n(&scratch.trails[backward][lane], count, start);
        left -= count;
        runs.push_back(
            {position, backward, first, count, all, lane, backward ? ~key : key, left == 0});
        first += count;
        lane += count;
        if (lane == Walker::batch) flush();
      }
    }
  }
  flush();
}

std::span<const Entry> SampledRows::finish_row(Node row, Scratch& scratch) const {
  // Entries that reach min_count fill the buffer from the front, the others from the back.
  scratch.entries.resize(
      std::max(std::ssize(scratch.entries), std::ssize(scratch.tally.columns()) + 1));
  Entry* const front = scratch.entries.data();
  Entry* const back = front + std::ssize(scratch.tally.columns());
  Entry *kept = front, *dropped = back;
  const float scale = plan_.scale, min_count = plan_.min_count;
  scratch.tally.drain([&](Node node, float walks) {
    const Node column = row_of_node_.empty() ? node : row_of_node_[node];
    if (column < 0 || column == row) return;
    const float count = walks * scale;
    kept->column = dropped->column = column;
    kept->count = dropped->count = count;
    kept += count >= min_count;
    dropped -= count < min_count;
  });
  // A row is never pruned to nothing: its node would keep its random start.
  if (kept == front) return {dropped + 1, back + 1};
  return {front, kept};
}

}  // namespace fastfair
