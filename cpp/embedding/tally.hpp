// The counts of one row of the co-occurrence table. Rows are built alone, so counting needs no
// shared hash table and no global sort.
#pragma once

#include <vector>

#include "core/types.hpp"

namespace fastfair {

template <class Count>
class alignas(cache_line) Tally {  // one per thread, on cache lines of its own
 public:
  void prepare(Node column_count) {
    counts_.resize(column_count + Offset{1});
    touched_.resize(column_count + Offset{2});
  }

  void prefetch(const Node* columns, Offset size) const {
    for (Offset k = 0; k < size; ++k) __builtin_prefetch(&counts_[columns[k] + 1], 1);
  }

  // Adds weight(k) > 0 to columns[k] for k < size. Column -1 is padding, and is dropped.
  template <class Weight>
  void add(const Node* columns, Offset size, Weight weight) {
    Count* counts = counts_.data() + 1;
    Node* touched = touched_.data() + touched_count_;
    for (Offset k = 0; k < size; ++k) {
      const Node column = columns[k];
      const Count count = counts[column];
      *touched = column;
      touched += count == 0;
      counts[column] = count + weight(k);
    }
    touched_count_ = touched - touched_.data();
  }

  // The columns counted, in order of first appearance. The padding's -1 may be among them.
  std::span<const Node> columns() const { return std::span(touched_).first(touched_count_); }
  Count operator[](Node column) const { return counts_[column + 1]; }

  // Calls visit(column, count) for each column counted, and empties the tally.
  template <class Visit>
  void drain(Visit visit) {
    Count* counts = counts_.data() + 1;
    for (const Node column : columns()) {
      if (column >= 0) visit(column, counts[column]);
      counts[column] = 0;
    }
    touched_count_ = 0;
  }

 private:
  std::vector<Count> counts_;
  std::vector<Node> touched_;
  Offset touched_count_ = 0;
};

}  // namespace fastfair
