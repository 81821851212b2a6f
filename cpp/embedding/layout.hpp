// How nodes are dealt into blocks, whose weights lie together in memory.
//
// Each run of `blocks` consecutive nodes gives one node to every block, in an order that changes
// from run to run. So blocks are even samples of the graph whatever pattern its numbering has.
#pragma once

#include "core/types.hpp"

namespace fastfair {

struct Layout {
  Node node_count;
  int block_bits;

  int blocks() const { return 1 << block_bits; }
  Node slots() const { return static_cast<Node>(ceil_div(node_count, blocks())); }  // in each block
  Node slot_of(Node node) const { return node >> block_bits; }
  int block_of(Node node) const { return (node ^ shuffle(slot_of(node))) & (blocks() - 1); }
  // At least node_count in the last slot of some blocks, which then holds no node.
  Node node_at(int block, Node slot) const {
    return slot << block_bits | ((block ^ shuffle(slot)) & (blocks() - 1));
  }

 private:
  static int shuffle(Node slot) {
    const std::uint32_t mixed = static_cast<std::uint32_t>(slot) * 0x9E3779B1u;
    return static_cast<int>(((mixed ^ mixed >> 15) * 0x85EBCA6Bu) >> 20);
  }
};

}  // namespace fastfair
