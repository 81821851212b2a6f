// Passes over blocks of weights: filling them, reading them out, and MONET's projection.
#pragma once

#include "core/dispatch.hpp"
#include "core/matrix.hpp"
#include "core/team.hpp"

namespace fastfair {

// Row k of `weights` belongs to nodes[k], or to none if that is -1.
struct Block {
  Matrix<float> weights;
  const Node* nodes;
};

// Uniform numbers in (-1, 1), each a function of the seed, its row and first_column + its column.
void fill_random(Matrix<Half> out, Offset first_column, std::uint64_t seed, const Team& team);

// Starts each block row with its node's row of `start`, scaled to length `norm`, and
// ends it with `tail`.
void spread(Matrix<Half> start, float norm, std::span<const float> tail,
            std::span<const Block> blocks, const Team& team);

// Sets each node's row of `out` to the sum of its rows in the two sets of blocks. Returns the
// largest magnitude written, which is NaN if any is.
template <class Item>
float add_up(std::span<const Block> centers, std::span<const Block> contexts, Matrix<Item> out,
             const Team& team);

// The same two, for some slots of one block. Magnitudes order as their bits do, with NaN above all
// others, so the largest is returned as bits.
template <Level>
void spread_slots(Matrix<Half> start, float norm, std::span<const float> tail, const Block& block,
                  Offset begin, Offset end);
template <Level, class Item>
std::int32_t add_slots(const Block& centers, const Block& contexts, Matrix<Item> out, Offset begin,
                       Offset end);

// sums (design columns x width, zeroed here) = design' * block
template <Level>
void block_overlaps(const Csr<double>& design, const Block& block, double* sums);

// block = block * diag(keep) - design * amounts, where amounts is design columns x width and
// `total` is room for one row
template <Level>
void block_subtract(const Csr<double>& design, const Block& block, const float* keep,
                    const double* amounts, double* total);

}  // namespace fastfair
