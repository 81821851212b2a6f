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

// An 8-bit float: a sign, the last 4 bits of a float's exponent, and 3 bits of precision. So its
// magnitude is from 2^-15 to 1.875. Its rounding is white noise, which the next round averages
// away.
using Quarter = std::uint8_t;

constexpr Offset column_multiple = 64;  // rows of quarters are whole cache lines

// One round. A row of quarters holds its columns in an order of its own, which depends on the
// Level.
template <class In, class Out>
struct Averaging {
  Csr<float> links;
  const float* inverse_totals;  // of each row's weights
  const In* signal;
  Out* out;
  Offset width;
  float stay;
};

template <Level, class In, class Out>
void average_rows(const Averaging<In, Out>& round, Node begin, Node end);

template <Level>
void to_quarters(const Half* halves, Quarter* out, Offset count);

struct AveragingPlan {
  std::span<const float> stays;  // one for each round
  // Each mean takes in this many times the mean degree in further neighbours, of average weight,
  // whose rows are zero.
  float slack;
  bool coarse;  // every round reads quarters: half the traffic, for twice the arithmetic
};

// `width` is a multiple of column_multiple. `spare` is working room, as large as `signal`.
void average(const Csr<float>& links, Half* signal, Half* spare, Offset width, AveragingPlan plan,
             const Team& team);

}  // namespace fastfair
