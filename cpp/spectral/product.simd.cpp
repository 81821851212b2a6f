// A row of the result stays in registers, a panel of columns at a time, while the signal's rows
// stream past. The rows that later entries will need are prefetched.
#include "spectral/product.hpp"

#include <type_traits>

#include "core/vector.hpp"

namespace fastfair::spectral {
namespace {

constexpr int panel_vectors = 8;          // half of the registers of AVX2
constexpr Offset cached_bytes = 1 << 20;  // a smaller signal gains nothing from prefetches
// How far ahead a block's rows are prefetched. With a quarter of it, 8 columns of a million nodes
// take 1.7 times as long; twice as much gains nothing.
constexpr Offset lines_ahead = 192;
constexpr Offset entries_ahead = 48;  // for a single column, where 8 to 192 are about as fast

template <class Scalar>
bool is_far(const Product<Scalar>& product) {
  return product.matrix.column_count * product.width * Offset(sizeof(Scalar)) > cached_bytes;
}

// Columns [first, first + width) of one row, as `count` vectors of `bytes`. The last vector is
// moved back to end with the panel, so a ragged width needs no scalar tail.
template <class Scalar, int bytes, int count>
inline void sum_panel(const Product<Scalar>& product, Node row, Offset first, Offset width,
                      Offset lookahead) {
  using Part = typename VectorOf<Scalar, bytes>::type;
  constexpr int step = bytes / sizeof(Scalar);
  const auto place = [&](int part) { return part + 1 < count ? part * step : width - step; };
  const auto read = [](const Scalar* source) {
    Part value;
    std::memcpy(&value, source, bytes);
    return value;
  };
  const Node* columns = product.matrix.columns.data();
  const Scalar* values = product.matrix.values.data();
  const Scalar* signal = product.signal + first;
  const Offset stride = product.width, end = product.matrix.starts[row + 1];

  Part sums[count] = {};
  for (Offset entry = product.matrix.starts[row]; entry < end; ++entry) {
    if (lookahead) {
      const Scalar* later = signal + columns[entry + lookahead] * stride;
      for (int byte = 0; byte < (count - 1) * bytes + 1; byte += cache_line) {
        __builtin_prefetch(later + byte / sizeof(Scalar));
      }
      __builtin_prefetch(later + width - 1);
    }
    const Scalar* source = signal + columns[entry] * stride;
    const Scalar value = values[entry];
#pragma GCC unroll 16
    for (int part = 0; part < count; ++part) sums[part] += value * read(source + place(part));
  }

  // Every read of `out` comes before the first write, because the last two vectors may overlap.
  Scalar* out = product.out + row * stride + first;
  const Scalar scale = product.scale, carry = product.carry;
#pragma GCC unroll 16
  for (int part = 0; part < count; ++part) {
    sums[part] *= scale;
    if (carry != 0) sums[part] += carry * read(out + place(part));
  }
#pragma GCC unroll 16
  for (int part = 0; part < count; ++part) {
    const Part sum = sums[part];
    std::memcpy(out + place(part), &sum, bytes);
  }
}

// Whole panels, then a last one of `count` vectors that starts at column `last`.
template <class Scalar, int bytes, int count>
void sum_rows(const Product<Scalar> product, Node begin, Node end, Offset last) {
  constexpr Offset panel = panel_vectors * lanes<Scalar>;
  const Offset row_bytes = product.width * sizeof(Scalar);
  const Offset row_lines = ceil_div(row_bytes + 1, cache_line);
  const Offset distance = is_far(product) ? 4 + lines_ahead / row_lines : 0;  // wide rows too
  const Offset safe_end = product.matrix.starts.back() - distance;
  for (Node row = begin; row < end; ++row) {
    const Offset lookahead = product.matrix.starts[row + 1] <= safe_end ? distance : 0;
    if constexpr (bytes == vector_bytes) {
      for (Offset first = 0; first < last; first += panel) {
        sum_panel<Scalar, bytes, panel_vectors>(product, row, first, panel, lookahead);
      }
    }
    sum_panel<Scalar, bytes, count>(product, row, last, product.width - last, lookahead);
  }
}

// Finds the widest vector that fits columns [last, width), then the fewest that cover them.
template <class Scalar, int bytes = vector_bytes, int count = 1>
void choose_shape(const Product<Scalar>& product, Node begin, Node end, Offset last) {
  const Offset remaining = (product.width - last) * sizeof(Scalar);
  if constexpr (count == 1 && bytes > 2 * sizeof(Scalar)) {
    if (remaining < bytes) return choose_shape<Scalar, bytes / 2>(product, begin, end, last);
  }
  if constexpr (count < (bytes == vector_bytes ? panel_vectors + 1 : 2)) {
    if (remaining > count * bytes) {
      return choose_shape<Scalar, bytes, count + 1>(product, begin, end, last);
    }
  }
  sum_rows<Scalar, bytes, count>(product, begin, end, last);
}

// A single column. Far from the cache it is bound by latency, and is summed with prefetches. In
// the cache it is bound by mispredicted row ends, so entries are taken four at a time and those
// past the row's end are masked out: most rows of a sparse graph then take one round.
template <class Scalar>
void sum_vector(const Product<Scalar> product, Node begin, Node end) {
  using Four = typename VectorOf<Scalar, 4 * sizeof(Scalar)>::type;
  const Node* columns = product.matrix.columns.data();
  const Scalar *values = product.matrix.values.data(), *signal = product.signal;
  const bool far = is_far(product);
  const Offset safe_end = product.matrix.starts.back() - entries_ahead;
  for (Node row = begin; row < end; ++row) {
    Offset entry = product.matrix.starts[row];
    const Offset stop = product.matrix.starts[row + 1];
    Scalar sum = 0;
    if (stop > safe_end) {
      for (; entry < stop; ++entry) sum += values[entry] * signal[columns[entry]];
    } else if (far) {
      for (; entry < stop; ++entry) {
        __builtin_prefetch(signal + columns[entry + entries_ahead]);
        sum += values[entry] * signal[columns[entry]];
      }
    } else {
      Four sums = {};
      using Mask = decltype(sums < sums);
      using Lane = std::remove_cvref_t<decltype(Mask{}[0])>;
      do {
        const Node* at = columns + entry;
        Four terms;
        std::memcpy(&terms, values + entry, sizeof terms);
        terms *= Four{signal[at[0]], signal[at[1]], signal[at[2]], signal[at[3]]};
        sums += Four(Mask(terms) & (Mask{0, 1, 2, 3} < Lane(stop - entry)));
        entry += 4;
      } while (entry < stop);
      sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    }
    sum *= product.scale;
    product.out[row] = product.carry != 0 ? sum + product.carry * product.out[row] : sum;
  }
}

}  // namespace

template <Level, class Scalar>
void multiply_rows(const Product<Scalar>& product, Node begin, Node end) {
  if (product.width == 1) return sum_vector(product, begin, end);
  // The last panel keeps at least one whole vector, so it never reaches into the one before.
  constexpr Offset panel = panel_vectors * lanes<Scalar>;
  const Offset spare = product.width - lanes<Scalar>;
  choose_shape(product, begin, end, spare > 0 ? spare / panel * panel : 0);
}

template void multiply_rows<this_level>(const Product<float>&, Node, Node);
template void multiply_rows<this_level>(const Product<double>&, Node, Node);

}  // namespace fastfair::spectral
