#include <pybind11/stl.h>

#include <cstring>
#include <numeric>
#include <optional>

#include "bindings/common.hpp"
#include "recommending/paths.hpp"
#include "recommending/products.hpp"

namespace fastfair::bindings {
namespace {

using recommending::Ranker;
using RankedRows = std::pair<Array<Node>, Array<float>>;

RankedRows best_products(Array<float> queries, Array<Node> query_rows,
                         std::optional<CheckedCsr<float>> excluded, bool exclude_self,
                         Array<float> vectors, Array<float> scales, const CheckedCsr<float>& cells,
                         Array<float> reaches, Array<Node> probes, Offset k, int threads) {
  const Offset count = query_rows.size();
  require(queries.ndim() == 2 && vectors.ndim() == 2 && probes.ndim() == 2 &&
              queries.shape(0) == count && probes.shape(0) == count &&
              queries.shape(1) == vectors.shape(1) && scales.size() == vectors.shape(0) &&
              cells->column_count == vectors.shape(0) && reaches.size() == cells->row_count() &&
              k >= 1,
          "the shapes of a search do not match");
  require(all_within(view(probes), 0, cells->row_count()) &&
              (!excluded || all_within(view(query_rows), 0, (*excluded)->row_count())),
          "a probe or a query is out of range");
  Array<Node> rows({count, k});
  Array<float> products({count, k});
  const recommending::ProductSearch search{.dim = vectors.shape(1),
                                           .queries = queries.data(),
                                           .query_rows = view(query_rows),
                                           .excluded = excluded ? &**excluded : nullptr,
                                           .exclude_self = exclude_self,
                                           .vectors = vectors.data(),
                                           .scales = scales.data(),
                                           .candidates = cells->columns,
                                           .cell_starts = cells->starts,
                                           .reaches = reaches.data(),
                                           .probes = probes.data(),
                                           .probe_count = probes.shape(1),
                                           .k = k,
                                           .best_rows = rows.mutable_data(),
                                           .best_products = products.mutable_data()};
  without_gil(threads, [&](const Team& team) {
    dispatch([&]<Level level>() { recommending::search_products<level>(search, team); });
  });
  return {rows, products};
}

// A PathGraph that has been checked, and the arrays that keep it alive.
class Paths {
 public:
  Paths(CheckedCsr<float> links, Array<float> popularity, Array<float> vectors, Offset path_budget,
        Offset peer_count)
      : links_(links), popularity_(popularity), vectors_(vectors) {
    const Node count = links->row_count();
    require(links->column_count == count && popularity.size() == count && vectors.ndim() == 2 &&
                vectors.shape(0) == count && path_budget >= 1 && peer_count >= 1,
            "the shapes of a graph and its vectors do not match");
    graph_ = {*links, popularity.data(), vectors.data(), vectors.shape(1), path_budget, peer_count};
  }

  RankedRows best(Array<Node> queries, std::optional<Array<float>> weights, Array<Node> groups,
                  const CheckedCsr<float>& popular, Array<Node> lengths,
                  Array<Node> shortlist_lengths, int threads) const {
    const auto ranker = checked(queries, weights);
    const auto wanted = view(lengths), shortlisted = view(shortlist_lengths);
    require(groups.size() == links_->row_count() && popular->column_count == groups.size() &&
                popular->row_count() == lengths.size() &&
                all_within(view(groups), -1, popular->row_count()) &&
                all_within(wanted, 1, std::numeric_limits<Node>::max()) &&
                std::ranges::equal(wanted, shortlisted, std::less_equal{}),
            "the groups and their lengths do not match");
    const Offset width = std::accumulate(wanted.begin(), wanted.end(), Offset{0});
    Array<Node> nodes({Offset{queries.size()}, width});
    Array<float> scores({Offset{queries.size()}, width});
    const recommending::Lists lists{
        groups.data(), *popular, wanted, shortlisted, nodes.mutable_data(), scores.mutable_data()};
    without_gil(threads, [&](const Team& team) {
      recommending::best_links(graph_, ranker ? &*ranker : nullptr, view(queries), lists, team);
    });
    return {nodes, scores};
  }

  Array<float> describe(Array<Node> queries, std::optional<Array<float>> weights,
                        const CheckedCsr<float>& pairs, int threads) const {
    const auto ranker = checked(queries, weights);
    require(pairs->row_count() == queries.size() && pairs->column_count == links_->row_count(),
            "the pairs do not match the queries");
    Array<float> out(
        {Offset{std::ssize(pairs->columns)}, Offset{ranker ? 1 : recommending::feature_count}});
    float* values = out.mutable_data();
    without_gil(threads, [&](const Team& team) {
      recommending::describe_links(graph_, ranker ? &*ranker : nullptr, view(queries), *pairs,
                                   values, team);
    });
    return out;
  }

 private:
  std::optional<Ranker> checked(const Array<Node>& queries,
                                const std::optional<Array<float>>& weights) const {
    require(all_within(view(queries), 0, links_->row_count()), "a query is out of range");
    if (!weights) return std::nullopt;
    Ranker ranker;
    require(weights->nbytes() == sizeof ranker, "a ranker has another number of weights");
    std::memcpy(&ranker, weights->data(), sizeof ranker);
    return ranker;
  }

  CheckedCsr<float> links_;
  Array<float> popularity_, vectors_;
  recommending::PathGraph graph_;
};

}  // namespace

void bind_recommending(py::module_& module) {
  module.def("best_products", &best_products, "queries"_a, "query_rows"_a, "excluded"_a,
             "exclude_self"_a, "vectors"_a, "scales"_a, "cells"_a, "reaches"_a, "probes"_a, "k"_a,
             "threads"_a);
  py::class_<Paths>(module, "Paths")
      .def(py::init<CheckedCsr<float>, Array<float>, Array<float>, Offset, Offset>(), "links"_a,
           "popularity"_a, "vectors"_a, "path_budget"_a, "peer_count"_a)
      .def("best", &Paths::best, "queries"_a, "weights"_a, "groups"_a, "popular"_a, "lengths"_a,
           "shortlist_lengths"_a, "threads"_a)
      .def("describe", &Paths::describe, "queries"_a, "weights"_a, "pairs"_a, "threads"_a);
}

}  // namespace fastfair::bindings
