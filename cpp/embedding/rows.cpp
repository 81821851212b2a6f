#include "embedding/rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/random.hpp"

namespace fastfair {

std::span<const Entry> StoredRows::read(Node row, Scratch& scratch) const {
  scratch.entries.clear();
  for (Offset at = counts_.starts[row]; at < counts_.starts[row + 1]; ++at) {
    if (counts_.values[at] > 0)
      scratch.entries.push_back({counts_.columns[at], counts_.values[at]});
  }
  return scratch.entries;
}

SampledRows::SampledRows(const Walker& forward, const Walker& backward, const Plan& plan)
    : forward_(forward), backward_(backward), plan_(plan) {
  if (row_count() < forward.node_count()) {
    row_of_node_.assign(forward.node_count(), -1);
    for (Node row = 0; row < row_count(); ++row) row_of_node_[plan.nodes[row]] = row;
  }
  // Square roots of primes, as 64-bit fractions: their multiples spread evenly and independently.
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
void SampledRows::count_walks(const Walker& walker, Node start, int walk_count, std::uint64_t key,
                              Tally<float>& tally) const {
  Node trail[3][Walker::batch];
  std::uint64_t bits[Walker::batch];
  for (int first = 0; first < walk_count; first += Walker::batch) {
    const int count = std::min(Walker::batch, walk_count - first);
    std::fill_n(trail[0], count, start);
    for (int step = 1; step <= plan_.window * plan_.hop; ++step) {
      const std::uint64_t shift = random_bits(key, step);
      const std::uint64_t stride = step == 1 ? (~0ull / walk_count) ^ (strides_[0] >> 40)
                                   : step - 2 < std::ssize(strides_) ? strides_[step - 2]
                                                                     : random_bits(shift, 0);
      for (int walk = 0; walk < count; ++walk) bits[walk] = shift + (first + walk) * stride;
      Node* next = trail[step % 3];
      walker.step(count, step > 1 ? trail[(step - 2) % 3] : nullptr, trail[(step - 1) % 3], bits,
                  next);
      if (step % plan_.hop != 0) continue;
      tally.prefetch(next, count);
      const float weight = static_cast<float>(plan_.hop) / step;
      tally.add(next, count, [=](Offset) { return weight; });
    }
  }
}

std::span<const Entry> SampledRows::read(Node row, Scratch& scratch) const {
  const Node start = plan_.nodes[row], walk_count = plan_.walk_counts[row];
  const std::uint64_t key = random_bits(random_bits(plan_.seed, 1), row);
  scratch.tally.prepare(forward_.node_count());
  // A node with links in one direction only sends all its walks that way.
  const Node backward_count = &forward_ == &backward_ || backward_.degree(start) == 0 ? 0
                              : forward_.degree(start) == 0 ? walk_count
                                                            : walk_count / 2;
  count_walks(forward_, start, walk_count - backward_count, key, scratch.tally);
  count_walks(backward_, start, backward_count, ~key, scratch.tally);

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
