// A row of the result stays in registers, a panel of columns at a time, while the neighbours' rows
// stream past. A 32-bit lane holds two halves or four quarters, which are summed apart.
#include "embedding/averaging.hpp"

#include "core/vector.hpp"

namespace fastfair {
namespace {

using Floats = Vector<float>;
using Words = Vector<std::uint32_t>;

#define UNROLLED _Pragma("GCC unroll 8")

constexpr int panel_sums = 8;  // half of the registers of AVX2
constexpr std::uint32_t sign_bit = 0x80000000;
constexpr std::uint32_t smallest_quarter = 0x38000000, quarter_bits = 0x07F00000;  // as floats

// Vector `part` of the floats that the items from `source` on stand for.
template <class Item>
inline Floats unpack(const Item* source, int part) {
  constexpr int per_word = 4 / sizeof(Item), bits = 8 * sizeof(Item);
  const Words words = reinterpret_cast<Words>(load(source + part / per_word * lanes<Item>));
  const Words top = words << (32 - bits * (part % per_word + 1));
  if constexpr (per_word == 2) return reinterpret_cast<Floats>(top & 0xFFFF0000);
  const Words spread = reinterpret_cast<Words>(reinterpret_cast<Vector<std::int32_t>>(top) >> 4);
  return reinterpret_cast<Floats>((spread & (sign_bit | quarter_bits)) | smallest_quarter);
}

// The nearest item to each float, in the top bits of its lane.
template <class Item>
inline Words rounded(Floats values) {
  const Words bits = reinterpret_cast<Words>(values);
  if constexpr (sizeof(Item) == 2) return (bits + 0x8000) & 0xFFFF0000;
  const Words least = Words{} + smallest_quarter, most = least + quarter_bits;
  Words size = (bits & ~sign_bit) + 0x80000;
  size = size < least ? least : size;
  size = size > most ? most : size;
  return (bits & sign_bit) | (size & quarter_bits) << 4;
}

template <int count, class Item>
inline void pack(const Floats* parts, Item* target) {
  constexpr int per_word = 4 / sizeof(Item), bits = 8 * sizeof(Item);
  UNROLLED for (int first = 0; first < count; first += per_word) {
    Words words = {};
    UNROLLED for (int k = 0; k < per_word; ++k) {
      words |= rounded<Item>(parts[first + k]) >> (32 - bits * (k + 1));
    }
    store(target + first * lanes<float>, reinterpret_cast<Vector<Item>>(words));
  }
}

template <int count, class In, class Out>
inline void average_panel(const Averaging<In, Out>& job, Node row, Offset first, Offset lookahead) {
  const Node* columns = job.links.columns.data();
  const float* weights = job.links.values.data();
  const In* signal = job.signal + first;
  const Offset end = job.links.starts[row + 1];
  const float inverse_total = job.inverse_totals[row];

  Floats sums[count] = {};
  for (Offset entry = job.links.starts[row]; entry < end; ++entry) {
    const In* later = signal + columns[entry + lookahead] * job.width;
    for (int column = 0; column < count * lanes<float>; column += cache_line / sizeof(In)) {
      __builtin_prefetch(later + column);
    }
    const In* source = signal + columns[entry] * job.width;
    const float share = weights[entry] * inverse_total;
    UNROLLED for (int part = 0; part < count; ++part) sums[part] += share * unpack(source, part);
  }
  UNROLLED for (int part = 0; part < count; ++part) {
    sums[part] += job.stay * (unpack(signal + row * job.width, part) - sums[part]);
  }
  pack<count>(sums, job.out + row * job.width + first);
}

}  // namespace

template <Level, class In, class Out>
void average_rows(const Averaging<In, Out>& round, Node begin, Node end) {
  constexpr Offset panel = panel_sums * lanes<float>;
  const Averaging<In, Out> job = round;  // a copy that no store can alias
  // 12 kB at the default dim. With a quarter of that, a million nodes take 1.8 times as long.
  constexpr Offset entries_ahead = 96 / sizeof(In);
  const Offset safe_end = job.links.starts.back() - entries_ahead;
  for (Node row = begin; row < end; ++row) {
    const Offset lookahead = job.links.starts[row + 1] <= safe_end ? entries_ahead : 0;
    Offset first = 0;
    for (; first + panel <= job.width; first += panel) {
      average_panel<panel_sums>(job, row, first, lookahead);
    }
    if constexpr (panel > column_multiple) {
      if (first < job.width) average_panel<panel_sums / 2>(job, row, first, lookahead);
    }
  }
}

template void average_rows<this_level>(const Averaging<Half, Half>&, Node, Node);
template void average_rows<this_level>(const Averaging<Quarter, Quarter>&, Node, Node);
template void average_rows<this_level>(const Averaging<Quarter, Half>&, Node, Node);

template <>
void to_quarters<this_level>(const Half* halves, Quarter* out, Offset count) {
  for (Offset first = 0; first < count; first += lanes<Quarter>) {
    Floats parts[4];
    UNROLLED for (int part = 0; part < 4; ++part) parts[part] = unpack(halves + first, part);
    pack<4>(parts, out + first);
  }
}

}  // namespace fastfair
