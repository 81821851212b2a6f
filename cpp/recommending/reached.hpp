// The nodes that the paths from one query reach, and the sums over those paths.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "core/types.hpp"

namespace fastfair::recommending {
namespace {  // only paths.cpp includes this file

// Sums over the paths from the query u to one node v. A path of two steps is u - w - v, and one of
// three is u - w - x - v, where x is a peer of u. The degree of w is d.
struct alignas(32) Reached {
  float common = 0;        // 1: the number of common neighbours
  float damped = 0;        // 1 / sqrt(d), much as in Adamic-Adar
  float allocated = 0;     // 1 / d: resource allocation
  float weighted = 0;      // the same, times the weights of u -> w and w -> v
  float by_strangers = 0;  // three steps, where x is no neighbour of u
  float by_friends = 0;    // three steps, where it is one
  Node node = 0;
  enum : std::int32_t { stranger, follower, linked } tie = stranger;  // a follower has only v -> u

  // Orders the shortlist. A follower is as promising as many paths.
  float promise() const { return allocated + by_strangers + by_friends + (tie == follower); }
};

// Calls visit(sums, table[sums.node]) where passes(sums), which may grow stricter on the way. The
// table is far larger than the cache, so it is read ahead, and only where it may be needed.
template <class Value, class Passes, class Visit>
void look_up(std::span<const Reached> reached, const Value* table, Passes&& passes, Visit&& visit) {
  std::array<const Reached*, 64> batch;  // one at a time, a million nodes take 1.8 times as long
  for (auto next = reached.begin(); next != reached.end();) {
    std::size_t size = 0;
    for (; next != reached.end() && size < batch.size(); ++next) {
      batch[size] = &*next;
      size += passes(*next);
    }
    for (const Reached* sums : std::span(batch).first(size)) __builtin_prefetch(&table[sums->node]);
    for (const Reached* sums : std::span(batch).first(size)) visit(*sums, table[sums->node]);
  }
}

// The nodes reached from one query, in the order of arrival, with a hash table that stays in the
// cache however large the graph is.
class ReachedNodes {
 public:
  void clear(Offset most, Node node_count) {
    for (const Reached& old : all()) {
      for (auto slot = home(old.node); slots_[slot]; slot = (slot + 1) & mask_) slots_[slot] = 0;
    }
    std::fill_n(items_.begin(), count_, Reached{});
    count_ = 1;
    most = std::min<Offset>(most, node_count);
    if (std::ssize(items_) <= most) items_.resize(most + 1);

    // A small graph has a slot for each node. Otherwise, a nearly empty table rarely collides.
    const std::uint64_t size =
        std::bit_ceil<std::uint64_t>(std::min<Offset>(16 * most, node_count + 1));
    const bool hashed = size <= static_cast<std::uint64_t>(node_count);
    multiplier_ = hashed ? 0x9E3779B97F4A7C15ull : 1;
    shift_ = hashed ? 64 - std::countr_zero(size) : 0;
    mask_ = size - 1;
    if (slots_.size() < size) slots_.resize(size);
  }

  std::span<const Reached> all() const { return std::span(items_).subspan(1, count_ - 1); }

  const Reached& at(Node node) const { return items_[slots_[find(node)]]; }

  Reached& add(Node node) {
    Node& slot = slots_[find(node)];
    const bool is_new = slot == 0;  // too erratic for a branch
    slot |= static_cast<Node>(count_) & -Node{is_new};
    count_ += is_new;
    items_[slot].node = node;
    return items_[slot];
  }

 private:
  std::uint64_t home(Node node) const {
    return static_cast<std::uint64_t>(node) * multiplier_ >> shift_;
  }

  std::uint64_t find(Node node) const {
    std::uint64_t slot = home(node);
    // A product, so that there is one branch: is the slot taken, and by another node?
    while (Offset{slots_[slot]} * (items_[slots_[slot]].node ^ node) != 0) {
      slot = (slot + 1) & mask_;
    }
    return slot;
  }

  std::vector<Node> slots_;                // places in items_
  std::vector<Reached> items_{Reached{}};  // item 0 stands for every node that was not reached
  Offset count_ = 1;
  std::uint64_t multiplier_ = 1, shift_ = 0, mask_ = 0;
};

}  // namespace
}  // namespace fastfair::recommending
