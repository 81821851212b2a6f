// Rounds of averaging over neighbours: row i becomes stay * row i + (1 - stay) * their weighted
// mean.
//
// Columns never mix and one thread sums each row, in a fixed order. So the bytes depend neither on
// the threads nor on how the columns are shared among workers.
#pragma once

#include "core/dispatch.hpp"
#include "core/matrix.hpp"
#include "core/team.hpp"

namespace fastfair {

constexpr Offset halves_per_line = 32;  // rows are padded to whole cache lines

struct Averaging {
  Csr<float> links;
  const float* inverse_totals;  // of each row's weights
  const Half* signal;
  Half* out;
  Offset width;  // a multiple of halves_per_line
  float stay;
};

template <Level>
void average_rows(const Averaging& round, Node begin, Node end);

// One round for each of `stays`, from `signal` to `spare` and back in turn. Each mean takes in
// `slack` times the mean degree in further neighbours, of average weight, whose rows are zero.
void average(const Csr<float>& links, Half* signal, Half* spare, Offset width,
             std::span<const float> stays, float slack, const Team& team);

}  // namespace fastfair
