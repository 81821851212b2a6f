// Exact co-occurrence counts of a corpus of walks: a pair at distance k adds 1/k each way.
#pragma once

#include <vector>

#include "core/memory.hpp"
#include "core/team.hpp"
#include "core/types.hpp"

namespace fastfair {

// Room for some rows of a table, each sorted by column.
struct CountedRows {
  std::span<Offset> sizes;
  std::span<Node> columns;
  std::span<double> counts;
};

class Corpus {
 public:
  // `tokens` holds walks of `length` nodes, all below `node_count`; -1 is padding.
  Corpus(std::span<const Node> tokens, Offset length, Node node_count, const Team& team);

  Node node_count() const { return static_cast<Node>(starts_.size() - 1); }

  // Counts the given rows. Counts below `min_count` are dropped, except that a row with nothing
  // left keeps its largest count off the diagonal. All sizes are written, even if the entries
  // overflow.
  void count(std::span<const Node> rows, int window, double min_count, CountedRows out,
             const Team& team) const;

 private:
  std::span<const Node> tokens_;
  Offset length_;
  std::vector<Offset> starts_;  // node i's visits are visits_[starts_[i] .. starts_[i + 1])
  struct Visit {
    std::uint32_t walk, step;
  };
  LargeArray<Visit> visits_;
};

}  // namespace fastfair
