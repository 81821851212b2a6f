// Symmetry is tested without a transpose. An entry and its mirror image hash alike; hashes are
// added above the diagonal and subtracted below it. A symmetric matrix sums to zero, and any other
// does so with a chance of about 2^-64.
#include "inputs/survey.hpp"

#include <atomic>
#include <bit>
#include <limits>

#include "core/random.hpp"

namespace fastfair::inputs {
namespace {

// Large enough that a small matrix is done before a thread could start.
constexpr Offset entries_per_task = 1 << 17;

struct Tally {
  std::uint64_t balance = 0;
  Offset loops = 0;
  bool flawed = false;
};

Tally tally_entries(const Csr<float>& matrix, Offset begin, Offset end) {
  constexpr auto largest = std::bit_cast<std::uint32_t>(std::numeric_limits<float>::max());
  const auto& starts = matrix.starts;
  Tally tally;
  Node row = Node(std::upper_bound(starts.begin(), starts.end(), begin) - starts.begin() - 1);
  Node previous = begin > starts[row] ? matrix.columns[begin - 1] : -1;
  for (Offset entry = begin; entry < end; ++row, previous = -1) {
    for (const Offset stop = std::min(end, starts[row + 1]); entry < stop; ++entry) {
      const Node column = matrix.columns[entry];
      const auto bits = std::bit_cast<std::uint32_t>(matrix.values[entry]);
      const auto pair = std::uint64_t(std::min(row, column)) << 32 | std::max(row, column);
      tally.balance += random_bits(pair, bits) * std::uint64_t((row < column) - (column < row));
      tally.loops += row == column;
      tally.flawed |= (column <= previous) | (bits - 1 >= largest);
      previous = column;
    }
  }
  return tally;
}

}  // namespace

Survey survey(const Csr<float>& matrix, const Team& team) {
  std::atomic<std::uint64_t> balance{0};
  std::atomic<Offset> loops{0};
  std::atomic<bool> flawed{false};
  team.for_chunks(matrix.columns.size(), entries_per_task, [&](Offset begin, Offset end, int) {
    const Tally tally = tally_entries(matrix, begin, end);
    balance += tally.balance;
    loops += tally.loops;
    if (tally.flawed) flawed = true;
  });
  return {!flawed, balance == 0, loops};
}

}  // namespace fastfair::inputs
