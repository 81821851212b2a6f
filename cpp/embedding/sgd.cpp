#include "embedding/sgd.hpp"

#include <atomic>
#include <thread>

#include "core/random.hpp"

namespace fastfair {

void train_rounds(const Table& table, std::span<float* const> centers,
                  std::span<float* const> contexts, int width, Objective objective,
                  const float* rates, Rounds rounds, std::span<double> losses, const Team& team) {
  const int blocks = table.layout.blocks(), own_blocks = table.last_block - table.first_block;
  const std::uint64_t key = random_bits(rounds.seed, 3);
  std::vector<float> scaled_rates;
  for (const float scale : rounds.rate_scales) {
    for (const float rate : std::span(rates, 3 * width)) scaled_rates.push_back(scale * rate);
  }
  // No barrier between rounds: a tile waits only for the two tiles that last used its blocks. They
  // were handed out before it, so they are running or done.
  std::vector<std::atomic<Offset>> rounds_done(own_blocks);

  team.for_each(std::ssize(rounds.rate_scales) * own_blocks, [&](Offset task, int) {
    const Offset round = task / own_blocks;
    const int own = static_cast<int>(task % own_blocks), row_block = table.first_block + own;
    const int last_user = (row_block + 1) % blocks - table.first_block;
    for (const int needed : {own, last_user}) {
      if (needed < 0 || needed >= own_blocks) continue;
      while (rounds_done[needed].load(std::memory_order_acquire) < round) std::this_thread::yield();
    }
    const int column_block = static_cast<int>((row_block + rounds.first + round) % blocks);
    const TileJob job{.strips = table.strips(row_block),
                      .column_block = column_block,
                      .zeros = table.zeros(column_block),
                      .centers = centers[own],
                      .contexts = contexts[column_block],
                      .width = width,
                      .objective = objective,
                      .rates = &scaled_rates[round * 3 * width],
                      .key = random_bits(key, (rounds.first + round) * blocks + row_block)};
    losses[own] += dispatch([&]<Level level>() { return train_tile<level>(job); });
    rounds_done[own].store(round + 1, std::memory_order_release);
  });
}

}  // namespace fastfair
