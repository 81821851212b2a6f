// Random walks: uniform, weighted, and by node2vec's second-order rule.
//
// A step is two dependent cache misses (the node's offsets, then one edge), so a batch of walks
// advances together and each miss is prefetched for the whole batch before any is used.
#pragma once

#include <vector>

#include "core/memory.hpp"
#include "core/team.hpp"
#include "core/types.hpp"

namespace fastfair {

constexpr Node dead_end = -1;

class Walker {
 public:
  static constexpr int batch = 256;  // more misses than a core can have in flight

  // Rows of `graph` are sorted and its weights positive. `undirected` promises a way back along
  // every edge.
  Walker(const Csr<float>& graph, bool undirected, double p, double q, const Team& team);

  Node node_count() const { return graph_.row_count(); }
  Offset degree(Node node) const { return graph_.starts[node + 1] - graph_.starts[node]; }

  // Moves `count` <= batch walks from `current` to `next`, each by its own random `bits`.
  // `previous` is null on the first step. A walk at a dead end stays there.
  void step(int count, const Node* previous, const Node* current, const std::uint64_t* bits,
            Node* next) const;

 private:
  // One cell of an alias table, which draws a weighted neighbour from one cache line.
  struct AliasCell {
    float own_share;
    Node own, alias;
  };

  void build_alias_tables(const Team& team);
  void propose(int count, const Node* current, const std::uint64_t* bits, Node* next) const;
  void step_second_order(int count, const Node* previous, const Node* current,
                         const std::uint64_t* bits, Node* next) const;
  double bias(Node previous, Node next) const;
  Node try_from_hub(Node previous, Node current, std::uint64_t bits) const;
  Node scan_second_order(Node previous, Node current, std::uint64_t bits) const;
  void build_filter(const Team& team);
  struct Probe {
    std::uint16_t* word;
    std::uint16_t bits;
  };
  Probe probe(Node from, Node to) const;
  Offset find_edge(Node from, Node to) const;  // -1 if there is none

  Csr<float> graph_;
  bool undirected_;
  double return_bias_, outward_bias_;  // 1/p and 1/q
  LargeArray<AliasCell> cells_;        // null when all weights are equal
  // For q != 1: a Bloom filter of each row's neighbours, 16 bits an edge, at the row's own offset.
  // It spares most of the searches for an edge that is not there.
  LargeArray<std::uint16_t> filter_;
  struct RowWeight {
    float largest, largest_share;
  };
  std::vector<RowWeight> row_weights_;
};

// Fills `walks` (count x length); walk w starts at node w mod n.
void random_walks(const Walker& walker, std::span<Node> walks, int length, std::uint64_t seed,
                  const Team& team);

}  // namespace fastfair
