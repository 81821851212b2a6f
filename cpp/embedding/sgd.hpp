// Stochastic gradient descent on the tiles of a Table.
//
// A node has a centre row and a context row of `width` floats, and the score of a pair is their dot
// product. Biases and the metadata term are ordinary columns of those rows; a column whose rate is
// zero, such as the 1 that faces a bias, never changes.
#pragma once

#include "core/dispatch.hpp"
#include "embedding/table.hpp"

namespace fastfair {

struct Objective {
  bool logistic;      // DeepWalk's loss; otherwise GloVe's weighted squares
  bool adagrad;       // each row is then followed by `width` sums of squared gradients
  float zero_weight;  // of the sampled zeros, relative to the entries; 0 draws none
  float clip;  // a squared error pulls no harder than one of this size, which keeps SGD stable
};

struct TileJob {
  std::span<const Table::Strip> strips;
  int column_block;
  std::span<const Node> zeros;
  float *centers, *contexts;  // the tile's two blocks
  int width;
  Objective objective;
  // Three rows of `width`: the centres' learning rates, the contexts', and the weight decay for one
  // pair. To save arithmetic, a step charges all its pairs' decay to its centre and first context.
  const float* rates;
  std::uint64_t key;
};

// Returns the summed loss of the tile's pairs, each taken just before its update.
template <Level>
double train_tile(const TileJob& job);

// In round r of an epoch, row block b meets column block (b + r) mod blocks. The tiles of a round
// share no row and no column, so the result does not depend on which thread runs which.
struct Rounds {
  Offset first;                        // counted from the start of training
  std::span<const float> rate_scales;  // one for each round to run
  std::uint64_t seed;
};

// `centers` and `losses` have one item for each of the table's row blocks, and `contexts` one for
// every block; those that the rounds do not reach may be null.
void train_rounds(const Table& table, std::span<float* const> centers,
                  std::span<float* const> contexts, int width, Objective objective,
                  const float* rates, Rounds rounds, std::span<double> losses, const Team& team);

}  // namespace fastfair
