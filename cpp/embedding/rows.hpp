// Where the rows of a co-occurrence table come from: a matrix, or walks made on demand.
#pragma once

#include <functional>
#include <vector>

#include "embedding/tally.hpp"
#include "embedding/walker.hpp"

namespace fastfair {

struct Entry {
  Node column;
  float count;
};

class RowSource {
 public:
  // A thread's working memory.
  struct Scratch {
    Tally<float> tally;
    std::vector<Entry> entries;
    std::vector<Node> trails[2];
  };
  // Takes the position of a row among those asked for, and its positive entries.
  using Visit = std::function<void(Offset, std::span<const Entry>)>;

  virtual ~RowSource() = default;
  virtual Node row_count() const = 0;
  // The entries or walk steps that reading all rows takes.
  virtual Offset work() const = 0;
  // Visits the rows in order.
  virtual void read(std::span<const Node> rows, Scratch& scratch, const Visit& visit) const = 0;
};

class StoredRows final : public RowSource {
 public:
  explicit StoredRows(const Csr<float>& counts) : counts_(counts) {}
  Node row_count() const override { return counts_.row_count(); }
  Offset work() const override { return counts_.starts.back(); }
  void read(std::span<const Node> rows, Scratch& scratch, const Visit& visit) const override;

 private:
  Csr<float> counts_;
};

// The window around a visit to a node is a short walk that leaves it in each direction. So a row
// can be counted from walks that start at its own node, and no corpus is ever held. A node's
// returns to itself say nothing of its place among the others, and are left out.
class SampledRows final : public RowSource {
 public:
  struct Plan {
    std::span<const Node> nodes;        // the graph node of each row; other nodes are skipped
    std::span<const Node> walk_counts;  // how many walks leave each row's node
    float scale;                        // how many of the corpus's windows one walk stands for
    int window;
    int hop;  // graph steps per counted step: 2 stays on one side of a bipartite graph
    float min_count;
    std::uint64_t seed;
  };

  // `backward` walks the reversed graph; for an undirected one it is `forward` itself.
  SampledRows(const Walker& forward, const Walker& backward, const Plan& plan);
  Node row_count() const override { return static_cast<Node>(plan_.nodes.size()); }
  Offset work() const override;
  void read(std::span<const Node> rows, Scratch& scratch, const Visit& visit) const override;

 private:
  // Consecutive walks that leave one row's node in one direction.
  struct Run {
    Offset position;  // of the row
    bool backward;
    int first_walk, count, all_walks;
    int lane;  // of its first walk in the batch
    std::uint64_t key;
    bool ends_row;
  };

  void walk(std::span<const Run> runs, bool backward, int count, std::vector<Node>& trails) const;
  std::span<const Entry> finish_row(Node row, Scratch& scratch) const;

  const Walker &forward_, &backward_;
  Plan plan_;
  std::vector<Node> row_of_node_;  // -1 for a skipped node; empty when rows are nodes
  std::vector<std::uint64_t> strides_;
};

}  // namespace fastfair
