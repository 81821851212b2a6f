#include "embedding/blocks.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "core/random.hpp"

namespace fastfair {

void fill_random(Matrix out, Offset first_column, std::uint64_t seed, const Team& team) {
  constexpr Offset per_draw = 4;  // 16 bits are plenty for a starting value
  const std::uint64_t key = random_bits(seed, 4);
  team.for_chunks(out.rows, 1024, [&](Offset begin, Offset end, int) {
    const Offset first_draw = first_column / per_draw;
    std::vector<std::int16_t> parts(out.width + 2 * per_draw);
    for (Offset row = begin; row < end; ++row) {
      const std::uint64_t row_key = random_bits(key, row);
      for (Offset draw = 0; (draw + 1) * per_draw <= std::ssize(parts); ++draw) {
        const std::uint64_t bits = random_bits(row_key, first_draw + draw);
        std::memcpy(&parts[draw * per_draw], &bits, sizeof bits);
      }
      std::transform(&parts[first_column % per_draw], &parts[first_column % per_draw] + out.width,
                     out.row(row), [](std::int16_t part) { return (part + 0.5f) / 32768; });
    }
  });
}

void spread(Matrix start, const float* mean, float norm, std::span<const float> tail,
            std::span<const Block> blocks, const Team& team) {
  team.for_each(std::ssize(blocks), [&](Offset task, int) {
    const Block& block = blocks[task];
    for (Offset slot = 0; slot < block.weights.rows; ++slot) {
      float* out = block.weights.row(slot);
      std::copy(tail.begin(), tail.end(), out + start.width);
      if (block.nodes[slot] < 0) {
        std::fill_n(out, start.width, 0.0f);
        continue;
      }
      const float* source = start.row(block.nodes[slot]);
      std::transform(source, source + start.width, mean, out, std::minus<>());
      const float squares = std::transform_reduce(out, out + start.width, out, 0.0f);
      const float scale = squares > 0 ? norm / std::sqrt(squares) : 0;
      std::transform(out, out + start.width, out, [=](float x) { return x * scale; });
    }
  });
}

float add_up(std::span<const Block> centers, std::span<const Block> contexts, Matrix out,
             const Team& team) {
  // By slots, not by blocks: the same slots of all blocks are adjacent rows of `out`.
  const Offset slots = centers.empty() ? 0 : centers[0].weights.rows;
  // Magnitudes order as their bits do, with NaN above all others.
  std::vector<std::int32_t> largest(team.threads);
  team.for_chunks(slots, 128, [&](Offset begin, Offset end, int worker) {
    std::int32_t top = largest[worker];
    for (std::size_t block = 0; block < centers.size(); ++block) {
      for (Offset slot = begin; slot < end; ++slot) {
        const Node node = centers[block].nodes[slot];
        if (node < 0) continue;
        const float* center = centers[block].weights.row(slot);
        const float* context = contexts[block].weights.row(slot);
        float* sum = out.row(node);
        for (Offset column = 0; column < out.width; ++column) {
          const float value = center[column] + context[column];
          top = std::max(top, std::bit_cast<std::int32_t>(value) & 0x7FFFFFFF);
          sum[column] = value;
        }
      }
    }
    largest[worker] = top;
  });
  return std::bit_cast<float>(std::ranges::max(largest));
}

}  // namespace fastfair
