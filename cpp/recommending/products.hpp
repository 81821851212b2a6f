// For each query vector, the candidates of largest dot product. No product is stored: each is
// compared, still in its register, with the worst that its query has kept.
#pragma once

#include "core/dispatch.hpp"
#include "core/team.hpp"

namespace fastfair::recommending {

struct ProductSearch {
  Offset dim;
  const float* queries;              // a vector for each of `query_rows`
  std::span<const Node> query_rows;  // their rows in `excluded`
  const Csr<float>* excluded;        // with sorted columns, or null
  bool exclude_self;                 // whether query rows and candidates number the same nodes

  const float* vectors;
  const float* scales;  // for each row of `vectors`, a factor on its products
  std::span<const Node> candidates;

  // The candidates come in cells. With probe_count = 0 every query visits the cells in order,
  // but for those that cannot improve its list: reaches[cell] bounds the scaled vectors' lengths.
  // Otherwise it visits just the cells in its row of `probes`, which must all differ.
  std::span<const Offset> cell_starts;
  const float* reaches;
  const Node* probes;
  Offset probe_count;

  Offset k;
  Node* best_rows;  // (queries, k)
  float* best_products;
};

template <Level>
void search_products(const ProductSearch& search, const Team& team);

}  // namespace fastfair::recommending
