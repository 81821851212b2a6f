// Follows the paths of two and three steps from a query, and describes its pairs by them.
#pragma once

#include <cmath>
#include <numeric>

#include "recommending/best.hpp"
#include "recommending/paths.hpp"
#include "recommending/reached.hpp"

namespace fastfair::recommending {
namespace {  // only paths.cpp includes this file

using Features = std::array<float, feature_count>;

constexpr Offset most_prefetched = 256;  // links of one node; the processor follows a longer row

inline float dot(const float* first, const float* second, Offset dim) {
  constexpr int ways = 16;  // separate sums, which the compiler may vectorise
  float sums[ways] = {};
  Offset d = 0;
  for (; d + ways <= dim; d += ways) {
    for (int way = 0; way < ways; ++way) sums[way] += first[d + way] * second[d + way];
  }
  for (; d < dim; ++d) sums[0] += first[d] * second[d];
  return std::accumulate(sums, sums + ways, 0.0f);
}

// One thread's view of the graph from one query at a time.
class Surroundings {
 public:
  explicit Surroundings(const PathGraph& graph) : graph_(graph), links_(graph.links) {}

  void explore(Node query) {
    reached_.clear(1 + degree(query) + graph_.path_budget * 3 / 2, links_.row_count());
    query_ = query;
    take_two_steps();
    take_third_step();
  }

  std::span<const Reached> reached() const { return reached_.all().subspan(1); }  // but the query

  const Reached& at(Node node) const { return reached_.at(node); }

  // GCC drops a call to a function that only prefetches.
  [[gnu::always_inline]] void prefetch(Node node) const {
    for (Offset d = 0; d < graph_.dim; d += floats_per_line) __builtin_prefetch(vector(node) + d);
    __builtin_prefetch(vector(node + 1) - 1);  // a row may straddle one more cache line
    __builtin_prefetch(&graph_.popularity[node]);
  }

  // The floors under the logarithms are about the least that one path adds.
  Features features(Node node) const {
    const Reached& paths = at(node);
    return {std::log(paths.allocated + 0.003f),
            dot(vector(query_), vector(node), graph_.dim),
            std::log(graph_.popularity[node] + 0.5f),
            std::log(paths.by_strangers + 0.0003f),
            std::log(paths.by_friends + 0.0003f),
            std::log(paths.common + 0.3f),
            std::log(paths.damped + 0.03f),
            std::log(paths.weighted + 0.003f),
            static_cast<float>(paths.tie == Reached::follower),
            static_cast<float>(paths.common == 0),
            log_degree_,
            log_best_};
  }

 private:
  Offset degree(Node node) const { return links_.starts[node + 1] - links_.starts[node]; }
  const float* vector(Node node) const { return graph_.vectors + node * graph_.dim; }

  // Calls add(sums of v, weight of node -> v) for the first neighbours v, and returns their number.
  template <class Add>
  Offset step_from(Node node, Offset most, Add&& add) {
    const Offset first = links_.starts[node], size = std::min(degree(node), most);
    for (Offset entry = first; entry < first + size; ++entry) {
      add(reached_.add(links_.columns[entry]), links_.values[entry]);
    }
    return size;
  }

  // Sorts the keys and asks memory for their nodes' links, all at once, as far as a budget goes.
  template <class NodeOfKey>
  void line_up(Offset budget, NodeOfKey&& node) {
    std::sort(keys_.begin(), keys_.end(), std::greater{});
    for (auto key = keys_.begin(); key != keys_.end() && budget > 0; ++key) {
      const Offset first = links_.starts[node(*key)], size = std::min(degree(node(*key)), budget);
      for (Offset entry = first / floats_per_line * floats_per_line;
           entry < first + std::min(size, most_prefetched); entry += floats_per_line) {
        __builtin_prefetch(&links_.columns[entry]);
        __builtin_prefetch(&links_.values[entry]);
      }
      budget -= size;
    }
  }

  void take_two_steps() {
    Reached& self = reached_.add(query_);
    step_from(query_, degree(query_), [](Reached& neighbour, float weight) {
      neighbour.tie = weight > 0 ? Reached::linked : Reached::follower;
    });
    self.tie = Reached::linked;

    // A neighbour with few links says the most, so hubs come last and may be left out.
    keys_.clear();
    const Offset first = links_.starts[query_];
    for (Node place = 0; place < degree(query_); ++place) {
      keys_.push_back(key_of(-static_cast<float>(degree(links_.columns[first + place])), place));
    }
    Offset budget = graph_.path_budget;
    line_up(budget, [&](Key key) { return links_.columns[first + node_of(key)]; });
    for (const Key key : keys_) {
      const Offset entry = first + node_of(key);
      const float share = -1 / score_of(key), root = std::sqrt(share);
      const float weighted = share * links_.values[entry];
      budget -= step_from(links_.columns[entry], budget, [=](Reached& sums, float weight) {
        sums.common += 1;
        sums.damped += root;
        sums.allocated += share;
        sums.weighted += weighted * weight;
      });
      if (budget == 0) break;
    }
    log_degree_ = std::log(degree(query_) + 0.5f);
  }

  void take_third_step() {
    keys_.assign(graph_.peer_count, no_key);
    float best = 0, floor = 0;
    const auto passes = [&](const Reached& sums) {
      best = std::max(best, sums.allocated * (sums.tie != Reached::linked));
      return sums.allocated > floor;  // it bounds the likeness
    };
    look_up(reached(), graph_.popularity, passes, [&](const Reached& sums, float popularity) {
      keep_if_better(keys_, key_of(sums.allocated / std::sqrt(popularity + 1), sums.node));
      floor = std::max(floor, score_of(keys_[0]));
    });
    log_best_ = std::log(best + 0.003f);
    std::erase(keys_, no_key);
    Offset budget = graph_.path_budget / 2;
    line_up(budget, node_of);
    for (const Key key : keys_) {
      const Node peer = node_of(key);
      const float share = score_of(key) / std::sqrt(degree(peer) + 1.0f);
      const auto sum =
          at(peer).tie == Reached::stranger ? &Reached::by_strangers : &Reached::by_friends;
      budget -= step_from(peer, budget,
                          [=](Reached& sums, float weight) { sums.*sum += share * weight; });
      if (budget == 0) break;
    }
  }

  const PathGraph& graph_;
  const Csr<float>& links_;
  ReachedNodes reached_;
  Node query_ = 0;
  float log_degree_ = 0, log_best_ = 0;
  std::vector<Key> keys_;
};

}  // namespace
}  // namespace fastfair::recommending
