// Walks, and the counts that come from them.
#include "bindings/common.hpp"
#include "embedding/corpus.hpp"
#include "embedding/rows.hpp"
#include "embedding/transitions.hpp"

namespace fastfair::bindings {
namespace {

using Graph = CheckedCsr<float>;

const Csr<float>& square(const Graph& graph) {
  require(graph->row_count() == graph->column_count, "the matrix must be square");
  return *graph;
}

void bind_transitions(py::module_& module) {
  module.def(
      "balance_groups",
      [](const Graph& graph, const Array<Node>& groups, int threads) {
        const Node size = square(graph).row_count();
        require(groups.size() == size && all_within(view(groups), 0, size), "bad group codes");
        Array<float> weights(graph->values.size());
        const auto out = mutable_view(weights);
        without_gil(threads,
                    [&](const Team& team) { balance_groups(*graph, view(groups), out, team); });
        return weights;
      },
      "graph"_a, "groups"_a, "threads"_a);
}

void bind_walker(py::module_& module) {
  py::class_<Walker>(module, "Walker")
      .def(py::init([](const Graph& graph, double p, double q, int threads, bool undirected) {
             return without_gil(threads, [&](const Team& team) {
               return Walker(square(graph), undirected, p, q, team);
             });
           }),
           py::keep_alive<1, 2>(), "graph"_a, "p"_a, "q"_a, "threads"_a, "undirected"_a = false)
      .def(
          "fill",
          [](const Walker& walker, Array<Node> walks, std::uint64_t seed, int threads) {
            require(walks.ndim() == 2 && walks.shape(1) > 0 && walker.node_count() > 0,
                    "walks need a length and a graph with nodes");
            without_gil(threads, [&](const Team& team) {
              random_walks(walker, mutable_view(walks), walks.shape(1), seed, team);
            });
          },
          "walks"_a.noconvert(), "seed"_a, "threads"_a);
}

void bind_row_sources(py::module_& module) {
  py::class_<RowSource>(module, "RowSource")
      .def(
          "row",
          [](const RowSource& source, Node row) {
            require(row >= 0 && row < source.row_count(), "no such row");
            RowSource::Scratch scratch;
            py::dict counts;
            source.read({&row, 1}, scratch, [&](Offset, std::span<const Entry> entries) {
              for (const Entry& entry : entries) counts[py::int_(entry.column)] = entry.count;
            });
            return counts;
          },
          "row"_a);
  py::class_<StoredRows, RowSource>(module, "StoredRows")
      .def(py::init([](const Graph& counts) { return StoredRows(square(counts)); }),
           py::keep_alive<1, 2>(), "counts"_a);
  py::class_<SampledRows, RowSource>(module, "SampledRows")
      .def(py::init([](const Walker& forward, const Walker& backward, const Array<Node>& nodes,
                       const Array<Node>& walk_counts, float scale, int window, int hop,
                       float min_count, std::uint64_t seed) {
             require(forward.node_count() == backward.node_count() &&
                         nodes.size() == walk_counts.size() &&
                         all_within(view(nodes), 0, forward.node_count()) && hop >= 1 &&
                         window >= 1 && Offset{window} * hop < 1 << 20 &&
                         all_within(view(walk_counts), 1, 1 << 30),
                     "the plan does not fit the graph");
             return SampledRows(
                 forward, backward,
                 {view(nodes), view(walk_counts), scale, window, hop, min_count, seed});
           }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>(),
           py::keep_alive<1, 5>(), "forward"_a, "backward"_a, "nodes"_a.noconvert(),
           "walk_counts"_a.noconvert(), "scale"_a, "window"_a, "hop"_a, "min_count"_a, "seed"_a);
}

void bind_corpus(py::module_& module) {
  py::class_<Corpus>(module, "Corpus")
      .def(py::init([](const Array<Node>& walks, Node node_count, int threads) {
             require(walks.ndim() == 2 && walks.shape(1) > 0 && node_count >= 0 &&
                         std::max(walks.shape(0), walks.shape(1)) < Offset{1} << 32,
                     "walks must be a matrix with fewer than 2^32 rows and columns");
             return without_gil(threads, [&](const Team& team) {
               require(all_within(view(walks), -1, node_count), "a walk leaves the graph");
               return Corpus(view(walks), walks.shape(1), node_count, team);
             });
           }),
           py::keep_alive<1, 2>(), "walks"_a.noconvert(), "node_count"_a, "threads"_a)
      .def(
          "count",
          [](const Corpus& corpus, const Array<Node>& rows, int window, double min_count,
             Array<Node> columns, Array<double> counts, int threads) {
            require(window >= 1 && all_within(view(rows), 0, corpus.node_count()) &&
                        columns.size() == counts.size(),
                    "no such row or window");
            Array<Offset> sizes(rows.size());
            const CountedRows out{mutable_view(sizes), mutable_view(columns), mutable_view(counts)};
            without_gil(threads, [&](const Team& team) {
              corpus.count(view(rows), window, min_count, out, team);
            });
            return sizes;
          },
          "rows"_a, "window"_a, "min_count"_a, "columns"_a.noconvert(), "counts"_a.noconvert(),
          "threads"_a);
}

}  // namespace

void bind_walks(py::module_& module) {
  bind_transitions(module);
  bind_walker(module);
  bind_row_sources(module);
  bind_corpus(module);
}

}  // namespace fastfair::bindings
