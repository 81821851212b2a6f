// A row of the result stays in registers, a panel of columns at a time, while the neighbours' rows
// stream past. A 32-bit lane holds two halves, which are summed apart and packed again at the end.
#include "embedding/averaging.hpp"

#include "core/vector.hpp"

namespace fastfair {
namespace {

using Floats = Vector<float>;
using Words = Vector<std::uint32_t>;

constexpr int panel_vectors = 4;  // two sums each: half of the registers of AVX2
constexpr Offset entries_ahead =
    16;  // 64 lines at the default dim, about what a core has in flight

inline Words load_words(const Half* source) { return reinterpret_cast<Words>(load(source)); }
inline Floats lower(Words words) { return reinterpret_cast<Floats>(words << 16); }
inline Floats upper(Words words) { return reinterpret_cast<Floats>(words & 0xFFFF0000); }
inline Words rounded(Floats values) { return reinterpret_cast<Words>(values) + 0x8000; }

template <int count>
inline void average_panel(const Averaging& job, Node row, Offset first, Offset lookahead) {
  const Node* columns = job.links.columns.data();
  const float* weights = job.links.values.data();
  const Half* signal = job.signal + first;
  const Offset end = job.links.starts[row + 1];
  const float inverse_total = job.inverse_totals[row];

  Floats lows[count] = {}, highs[count] = {};
  for (Offset entry = job.links.starts[row]; entry < end; ++entry) {
    const Half* later = signal + columns[entry + lookahead] * job.width;
    for (int column = 0; column < count * lanes<Half>; column += halves_per_line) {
      __builtin_prefetch(later + column);
    }
    const Half* source = signal + columns[entry] * job.width;
    const float share = weights[entry] * inverse_total;
#pragma GCC unroll 4
    for (int part = 0; part < count; ++part) {
      const Words words = load_words(source + part * lanes<Half>);
      lows[part] += share * lower(words);
      highs[part] += share * upper(words);
    }
  }
#pragma GCC unroll 4
  for (int part = 0; part < count; ++part) {
    const Offset place = row * job.width + first + part * lanes<Half>;
    const Words own = load_words(job.signal + place);
    const Words low = rounded(lows[part] + job.stay * (lower(own) - lows[part]));
    const Words high = rounded(highs[part] + job.stay * (upper(own) - highs[part]));
    store(job.out + place, reinterpret_cast<Vector<Half>>(low >> 16 | (high & 0xFFFF0000)));
  }
}

}  // namespace

template <>
void average_rows<this_level>(const Averaging& round, Node begin, Node end) {
  const Averaging job = round;  // a copy that no store can alias
  const Offset safe_end = job.links.starts.back() - entries_ahead;
  for (Node row = begin; row < end; ++row) {
    const Offset lookahead = job.links.starts[row + 1] <= safe_end ? entries_ahead : 0;
    Offset first = 0;
    for (; first + panel_vectors * lanes<Half> <= job.width; first += panel_vectors * lanes<Half>) {
      average_panel<panel_vectors>(job, row, first, lookahead);
    }
    for (; first + 2 * lanes<Half> <= job.width; first += 2 * lanes<Half>) {
      average_panel<2>(job, row, first, lookahead);
    }
    if (first < job.width) average_panel<1>(job, row, first, lookahead);
  }
}

}  // namespace fastfair
