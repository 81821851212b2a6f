// Queries lie across the SIMD lanes and a candidate's values are broadcast, so the candidates are
// read in place, in any order. A product is summed in the same order wherever it falls in a tile.
#include "recommending/products.hpp"

#include <cmath>
#include <numeric>
#include <vector>

#include "core/memory.hpp"
#include "core/vector.hpp"
#include "recommending/best.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace fastfair::recommending {
namespace {

using Floats = Vector<float>;
constexpr int width = lanes<float>;

// A tile's sums fill the registers, less a few for its operands.
constexpr int tile_rows = 6, tile_vectors = this_level == Level::avx512 ? 4 : 2;
constexpr int panel_size = tile_vectors * width;

// Queries in one task. Where they visit different cells, it takes many to fill the panels:
// 256 are three times as slow.
constexpr Offset task_size = 256, probing_task_size = 4096;
constexpr float rounding_allowance = 1.001f;  // a computed product may pass its exact bound

// A bit for each lane in which values >= floors.
inline std::uint64_t reaching(Floats values, Floats floors) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(values, floors, _CMP_GE_OQ);
#elif defined(__AVX__)
  return _mm256_movemask_ps(_mm256_cmp_ps(values, floors, _CMP_GE_OQ));
#elif defined(__x86_64__)
  return _mm_movemask_ps(_mm_cmpge_ps(values, floors));
#else
  std::uint64_t bits = 0;
  for (int lane = 0; lane < width; ++lane) bits |= (values[lane] >= floors[lane]) << lane;
  return bits;
#endif
}

// Searches for the queries [first, first + count), which it numbers from 0.
class Task {
 public:
  Task(const ProductSearch& search, Offset first, Offset count)
      : search_(search),
        first_(first),
        count_(count),
        keys_(count * search.k, no_key),
        panel_(large_array<float>(search.dim * panel_size)) {}

  void run() {
    if (search_.probe_count == 0) {
      visit_within_reach();
    } else {
      visit_probes(0, 1);  // the nearest cell sets a high floor for the others
      visit_probes(1, search_.probe_count);
    }
    for (Offset query = 0; query < count_; ++query) {
      const Offset place = (first_ + query) * search_.k;
      write_best(heap(query), search_.k, search_.best_rows + place, search_.best_products + place);
    }
  }

 private:
  std::span<Key> heap(Offset query) {
    return {keys_.data() + query * search_.k, keys_.data() + (query + 1) * search_.k};
  }
  const float* vector(Offset query) const {
    return search_.queries + (first_ + query) * search_.dim;
  }
  Offset cell_count() const { return std::ssize(search_.cell_starts) - 1; }

  void visit_within_reach() {
    std::vector<float> lengths(count_);
    for (Offset query = 0; query < count_; ++query) {
      const float* values = vector(query);
      lengths[query] = std::sqrt(std::inner_product(values, values + search_.dim, values, 0.0f));
    }
    std::vector<Offset> visitors;
    for (Offset cell = 0; cell < cell_count(); ++cell) {
      const float reach = search_.reaches[cell] * rounding_allowance;
      visitors.clear();
      for (Offset query = 0; query < count_; ++query) {
        if (lengths[query] * reach >= score_of(heap(query)[0])) visitors.push_back(query);
      }
      visit(cell, visitors);
    }
  }

  void visit_probes(Offset begin, Offset end) {
    std::vector<std::vector<Offset>> visitors(cell_count());
    for (Offset query = 0; query < count_; ++query) {
      const Node* probes = search_.probes + (first_ + query) * search_.probe_count;
      for (Offset probe = begin; probe < end; ++probe) visitors[probes[probe]].push_back(query);
    }
    for (Offset cell = 0; cell < cell_count(); ++cell) visit(cell, visitors[cell]);
  }

  void visit(Offset cell, std::span<const Offset> visitors) {
    const Offset begin = search_.cell_starts[cell], end = search_.cell_starts[cell + 1];
    for (std::size_t done = 0; done < visitors.size(); done += panel_size) {
      const std::size_t size = std::min<std::size_t>(panel_size, visitors.size() - done);
      scan<tile_vectors>(visitors.subspan(done, size),
                         search_.candidates.subspan(begin, end - begin));
    }
  }

  template <int vectors>
  void scan(std::span<const Offset> queries, std::span<const Node> rows) {
    if constexpr (vectors > 1) {
      if (queries.size() <= (vectors - 1) * width) return scan<vectors - 1>(queries, rows);
    }
    constexpr int size = vectors * width;
    const Offset dim = search_.dim, last = std::ssize(rows) - 1;
    float* panel = panel_.get();
    float floors[size];
    for (int lane = 0; lane < size; ++lane) {
      const bool used = lane < std::ssize(queries);
      const float* values = vector(queries[used ? lane : 0]);
      for (Offset d = 0; d < dim; ++d) panel[d * size + lane] = values[d];
      floors[lane] = used ? score_of(heap(queries[lane])[0]) : NAN;  // nothing reaches NaN
    }
    for (Offset top = 0; top <= last; top += tile_rows) {
      const float* values[tile_rows];
      for (int r = 0; r < tile_rows; ++r) {
        values[r] = search_.vectors + rows[std::min(top + r, last)] * dim;
        const float* ahead = search_.vectors + rows[std::min(top + tile_rows + r, last)] * dim;
        for (Offset d = 0; d < dim; d += floats_per_line) __builtin_prefetch(ahead + d);
      }
      float products[tile_rows][size];
      multiply<vectors>(values, products);
      for (int r = 0; r < tile_rows && top + r <= last; ++r) {
        const Node row = rows[top + r];
        const float scale = search_.scales[row];
        std::uint64_t hits = 0;
        for (int v = 0; v < vectors; ++v) {
          const int lane = v * width;
          hits |= reaching(load(products[r] + lane) * scale, load(floors + lane)) << lane;
        }
        for (; hits; hits &= hits - 1) {
          const int lane = std::countr_zero(hits);
          floors[lane] = offer(queries[lane], row, products[r][lane] * scale);
        }
      }
    }
  }

  // Not inlined, so that nothing else competes for the registers.
  template <int vectors>
  [[gnu::noinline]] void multiply(const float* const* values,
                                  float (*products)[vectors * width]) const {
    Floats sums[tile_rows][vectors] = {};
    const float* panel = panel_.get();
    for (Offset d = 0; d < search_.dim; ++d, panel += vectors * width) {
#pragma GCC unroll 6
      for (int r = 0; r < tile_rows; ++r) {
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) sums[r][v] += load(panel + v * width) * values[r][d];
      }
    }
#pragma GCC unroll 6
    for (int r = 0; r < tile_rows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) store(products[r] + v * width, sums[r][v]);
    }
  }

  // Returns the query's new floor.
  float offer(Offset query, Node row, float product) {
    const Key key = key_of(product, row);
    if (key > heap(query)[0] && !is_excluded(search_.query_rows[first_ + query], row)) {
      keep_if_better(heap(query), key);
    }
    return score_of(heap(query)[0]);
  }

  bool is_excluded(Node query_row, Node row) const {
    if (search_.exclude_self && row == query_row) return true;
    if (!search_.excluded) return false;
    const Offset* start = &search_.excluded->starts[query_row];
    const Node* column = search_.excluded->columns.data() + start[0];
    Offset size = start[1] - start[0];
    // Bisection without a branch to mispredict, which std::binary_search has.
    for (; size > 1; size -= size / 2) column += column[size / 2] <= row ? size / 2 : 0;
    return size && *column == row;
  }

  const ProductSearch& search_;
  const Offset first_, count_;
  std::vector<Key> keys_;
  LargeArray<float> panel_;  // (dim, queries)
};

}  // namespace

template <>
void search_products<this_level>(const ProductSearch& search, const Team& team) {
  const Offset count = std::ssize(search.query_rows);
  // No result depends on the tasks, so a few queries may be spread over all the threads.
  const Offset even_share = std::max<Offset>(1, ceil_div(count, team.threads * width)) * width;
  const Offset size = std::min(even_share, search.probe_count ? probing_task_size : task_size);
  team.for_chunks(count, size,
                  [&](Offset begin, Offset end, int) { Task(search, begin, end - begin).run(); });
}

}  // namespace fastfair::recommending
