// Shortlists the nodes that a query reaches, and ranks them.
#include "recommending/paths.hpp"

#include <numeric>
#include <optional>
#include <vector>

#include "recommending/surroundings.hpp"

namespace fastfair::recommending {
namespace {

constexpr Offset task_size = 64;         // queries, of some 10 us or more each
constexpr float just_under = 0.999999f;  // a tie may still win, by its lower node
// 1 place in 16 of a shortlist goes by popularity alone. With none, or 1 in 4, recall at 10 was up
// to 0.003 lower on three real graphs.
constexpr Offset popular_share = 16;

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
