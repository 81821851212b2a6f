#include "recommending/paths.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "core/memory.hpp"
#include "recommending/best.hpp"

namespace fastfair::recommending {
namespace {

using Features = std::array<float, feature_count>;

constexpr Offset task_size = 64;
constexpr Offset popular_share = 16;  // 1 place in 16 of a shortlist goes by popularity alone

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

// One thread's view of the graph from one query at a time.
class Surroundings {
 public:
  explicit Surroundings(const PathGraph& graph)
      : graph_(graph), links_(graph.links), places_(large_array<Node>(links_.row_count())) {
    std::fill_n(places_.get(), links_.row_count(), 0);
  }

  void explore(Node query) {
    for (const Reached& old : reached()) places_[old.node] = 0;
    std::fill_n(reached_.begin(), std::min<Offset>(count_, std::ssize(reached_)), Reached{});
    const Offset most =
        std::min<Offset>(links_.row_count(), 1 + degree(query) + 2 * graph_.path_budget);
    if (std::ssize(reached_) <= most) reached_.resize(most + 1);
    query_ = query;
    count_ = 1;
    take_two_steps();
    take_third_step();
  }

  std::span<const Reached> reached() const {
    return count_ > 1 ? std::span(reached_).subspan(1, count_ - 1) : std::span<const Reached>();
  }

  const Reached& at(Node node) const { return reached_[places_[node]]; }

  void prefetch(Node node) const {
    for (Offset d = 0; d < graph_.dim; d += 16) __builtin_prefetch(vector(node) + d);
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
    Node* places = places_.get();
    Reached* reached = reached_.data();
    Node count = count_;
    for (Offset entry = first; entry < first + size; ++entry) {
      const Node next = links_.columns[entry];
      const bool is_new = places[next] == 0;  // too erratic for a branch
      const Node place = places[next] | (count & -Node{is_new});
      count += is_new;
      places[next] = place;
      reached[place].node = next;
      add(reached[place], links_.values[entry]);
    }
    count_ = count;
    return size;
  }

  void prefetch_links(Node node) const {
    const Offset first = links_.starts[node], size = std::min<Offset>(degree(node), 48);
    for (Offset entry = first; entry < first + size; entry += 16) {
      __builtin_prefetch(&links_.columns[entry]);
      __builtin_prefetch(&links_.values[entry]);
    }
  }

  void take_two_steps() {
    places_[query_] = count_++;
    reached_[1].node = query_;
    step_from(query_, degree(query_), [](Reached& neighbour, float weight) {
      neighbour.tie = weight > 0 ? Reached::linked : Reached::follower;
    });
    reached_[1].tie = Reached::linked;

    // A neighbour with few links says the most, so hubs come last and may be left out.
    keys_.clear();
    const Offset first = links_.starts[query_];
    for (Node place = 0; place < degree(query_); ++place) {
      const Node neighbour = links_.columns[first + place];
      prefetch_links(neighbour);
      keys_.push_back(key_of(-static_cast<float>(degree(neighbour)), place));
    }
    std::sort(keys_.begin(), keys_.end(), std::greater{});
    Offset budget = graph_.path_budget;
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
    float best = 0;
    for (const Reached& sums : reached().subspan(1)) {
      if (sums.tie != Reached::linked) best = std::max(best, sums.allocated);
      if (sums.common == 0) continue;
      const float likeness = sums.allocated / std::sqrt(graph_.popularity[sums.node] + 1);
      keep_if_better(keys_, key_of(likeness, sums.node));
    }
    log_best_ = std::log(best + 0.003f);
    std::erase(keys_, no_key);
    std::sort(keys_.begin(), keys_.end(), std::greater{});
    for (const Key key : keys_) prefetch_links(node_of(key));
    Offset budget = graph_.path_budget;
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
  LargeArray<Node> places_;  // of each node in reached_, or 0
  std::vector<Reached>
      reached_;  // item 0 stands for every node not reached, and item 1 is the query
  Node count_ = 1, query_ = 0;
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
    for (const Reached& sums : around.reached()) {
      const Node group = lists.groups[sums.node];
      if (group < 0 || sums.tie == Reached::linked || !(sums.promise() > 0)) continue;
      keep_if_better(std::span(keys).subspan(starts[group], by_paths[group]),
                     key_of(sums.promise(), sums.node));
    }
    Offset place = query * width;
    for (Offset group = 0; group < group_count; place += lists.lengths[group++]) {
      if (lists.lengths[group] == 0) continue;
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
