#include "embedding/blocks.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "core/random.hpp"

namespace fastfair {

void fill_random(Matrix<Half> out, Offset first_column, std::uint64_t seed, const Team& team) {
  constexpr Offset per_draw = 4;  // 16 bits are plenty for a starting value
  const std::uint64_t key = random_bits(seed, 4);
  team.for_chunks(out.rows, rows_per_task, [&](Offset begin, Offset end, int) {
    const Offset first_draw = first_column / per_draw;
    std::vector<std::int16_t> parts(out.width + 2 * per_draw);
    for (Offset row = begin; row < end; ++row) {
      const std::uint64_t row_key = random_bits(key, row);
      for (Offset draw = 0; (draw + 1) * per_draw <= std::ssize(parts); ++draw) {
        const std::uint64_t bits = random_bits(row_key, first_draw + draw);
        std::memcpy(&parts[draw * per_draw], &bits, sizeof bits);
      }
      const std::int16_t* part = &parts[first_column % per_draw];
      Half* target = out.row(row);
      for (Offset k = 0; k < out.width; ++k) assign(target[k], (part[k] + 0.5f) / 32768);
    }
  });
}

namespace {

// By slots, not by blocks: the same slots of all blocks are adjacent rows of a matrix of nodes.
// Calls visit(block, first slot, last slot, worker).
template <class Visit>
void for_slots(std::span<const Block> blocks, const Team& team, Visit visit) {
  const Offset slots = blocks.empty() ? 0 : blocks[0].weights.rows;
  constexpr Offset slots_per_task = 64;  // few, since a task visits them in every block
  team.for_chunks(slots, slots_per_task, [&](Offset begin, Offset end, int worker) {
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      visit(block, begin, end, worker);
    }
  });
}

}  // namespace

void spread(Matrix<Half> start, float norm, std::span<const float> tail,
            std::span<const Block> blocks, const Team& team) {
  for_slots(blocks, team, [&](std::size_t block, Offset begin, Offset end, int) {
    dispatch(
        [&]<Level level>() { spread_slots<level>(start, norm, tail, blocks[block], begin, end); });
  });
}

template <class Item>
float add_up(std::span<const Block> centers, std::span<const Block> contexts, Matrix<Item> out,
             const Team& team) {
  std::vector<std::int32_t> largest(team.threads);
  for_slots(centers, team, [&](std::size_t block, Offset begin, Offset end, int worker) {
    const std::int32_t found = dispatch([&]<Level level>() {
      return add_slots<level>(centers[block], contexts[block], out, begin, end);
    });
    if (found > largest[worker]) largest[worker] = found;
  });
  return std::bit_cast<float>(std::ranges::max(largest));
}

template float add_up(std::span<const Block>, std::span<const Block>, Matrix<float>, const Team&);
template float add_up(std::span<const Block>, std::span<const Block>, Matrix<Half>, const Team&);

}  // namespace fastfair
