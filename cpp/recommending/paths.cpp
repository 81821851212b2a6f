#include "recommending/paths.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "recommending/best.hpp"

namespace fastfair::recommending {
namespace {

using Features = std::array<float, feature_count>;

constexpr Offset task_size = 64;
constexpr float just_under = 0.999999f;  // a tie may still win, by its lower node
constexpr Offset most_prefetched = 256;  // links of one node; the processor follows a longer row
constexpr Offset popular_share = 16;     // 1 place in 16 of a shortlist goes by popularity alone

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

float dot(const float* first, const float* second, Offset dim) {
  constexpr int ways = 16;  // separate sums, which the compiler may vectorise
  float sums[ways] = {};
  Offset d = 0;
  for (; d + ways <= dim; d += ways) {
    for (int way = 0; way < ways; ++way) sums[way] += first[d + way] * second[d + way];
  }
  for (; d < dim; ++d) sums[0] += first[d] * second[d];
  return std::accumulate(sums, sums + ways, 0.0f);
}

float score(const Ranker& ranker, const Features& features) {
  float hidden[hidden_count];
  for (int h = 0; h < hidden_count; ++h) {
    float sum = ranker.bias[h];
#pragma GCC unroll 16
    for (int f = 0; f < feature_count; ++f) sum += features[f] * ranker.hidden[f][h];
    hidden[h] = sum > 0 ? sum : 0;
  }
  return ranker.constant + dot(hidden, ranker.output, hidden_count) +
         dot(features.data(), ranker.direct, feature_count);
}

// Calls visit(sums, table[sums.node]) where passes(sums), which may grow stricter on the way. The
// table is far larger than the cache, so it is read ahead, and only where it may be needed.
template <class Value, class Passes, class Visit>
void look_up(std::span<const Reached> reached, const Value* table, Passes&& passes, Visit&& visit) {
  std::array<const Reached*, 64> batch;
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
    for (Offset d = 0; d < graph_.dim; d += 16) __builtin_prefetch(vector(node) + d);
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
      for (Offset entry = first / 16 * 16; entry < first + std::min(size, most_prefetched);
           entry += 16) {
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

// Calls body(surroundings, position of the query) for each query, once they are explored.
template <class Body>
void for_queries(const PathGraph& graph, std::span<const Node> queries, const Team& team,
                 Body&& body) {
  std::vector<std::optional<Surroundings>> workers(team.threads);
  team.for_chunks(std::ssize(queries), task_size, [&](Offset begin, Offset end, int worker) {
    Surroundings& around = workers[worker] ? *workers[worker] : workers[worker].emplace(graph);
    for (Offset query = begin; query < end; ++query) {
      around.explore(queries[query]);
      body(around, query);
    }
  });
}

// Gives the empty places of a shortlist to the popular nodes that it lacks.
void add_popular(const Surroundings& around, std::span<const Node> popular,
                 std::span<Key> shortlist, Key floor) {
  auto next = popular.begin();
  for (Key& key : shortlist) {
    for (; key == no_key && next != popular.end(); ++next) {
      const Reached& sums = around.at(*next);
      const bool listed = sums.promise() > 0 && key_of(sums.promise(), *next) >= floor;
      if (sums.tie != Reached::linked && !listed) key = key_of(0, *next);
    }
  }
}

}  // namespace

void best_links(const PathGraph& graph, const Ranker* ranker, std::span<const Node> queries,
                const Lists& lists, const Team& team) {
  const Offset group_count = std::ssize(lists.lengths);
  const Offset width = std::accumulate(lists.lengths.begin(), lists.lengths.end(), Offset{0});
  std::vector<Offset> starts{0}, by_paths;
  for (const Offset length : lists.shortlist_lengths) {
    starts.push_back(starts.back() + length);
    by_paths.push_back(length - length / popular_share);
  }
  for_queries(graph, queries, team, [&](const Surroundings& around, Offset query) {
    std::vector<Key> keys(starts.back(), no_key);
    // Most nodes fail the lowest floor of any group, which spares looking up their own.
    float floor = 0;
    Offset until_new_floor = group_count;
    const auto passes = [&](const Reached& sums) {
      return (sums.promise() > floor) & (sums.tie != Reached::linked);
    };
    look_up(around.reached(), lists.groups, passes, [&](const Reached& sums, Node group) {
      if (group < 0) return;
      keep_if_better(std::span(keys).subspan(starts[group], by_paths[group]),
                     key_of(sums.promise(), sums.node));
      if (--until_new_floor > 0) return;
      until_new_floor = group_count;
      Key lowest = keys[0];
      for (Offset g = 1; g < group_count; ++g) lowest = std::min(lowest, keys[starts[g]]);
      floor = std::max(0.0f, just_under * score_of(lowest));
    });
    Offset place = query * width;
    for (Offset group = 0; group < group_count; place += lists.lengths[group++]) {
      const auto shortlist = std::span(keys).subspan(starts[group], lists.shortlist_lengths[group]);
      const Offset* range = &lists.popular.starts[group];
      add_popular(around, lists.popular.columns.subspan(range[0], range[1] - range[0]), shortlist,
                  shortlist[0]);
      if (ranker) {
        for (const Key key : shortlist) {
          if (key != no_key) around.prefetch(node_of(key));
        }
        for (Key& key : shortlist) {
          if (key != no_key)
            key = key_of(score(*ranker, around.features(node_of(key))), node_of(key));
        }
      }
      write_best(shortlist, lists.lengths[group], lists.nodes + place, lists.scores + place);
    }
  });
}

void describe_links(const PathGraph& graph, const Ranker* ranker, std::span<const Node> queries,
                    const Csr<float>& pairs, float* out, const Team& team) {
  for_queries(graph, queries, team, [&](const Surroundings& around, Offset query) {
    for (Offset entry = pairs.starts[query]; entry < pairs.starts[query + 1]; ++entry) {
      const Features features = around.features(pairs.columns[entry]);
      if (ranker) {
        out[entry] = score(*ranker, features);
      } else {
        std::copy(features.begin(), features.end(), out + entry * feature_count);
      }
    }
  });
}

}  // namespace fastfair::recommending
