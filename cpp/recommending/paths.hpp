// Scores the links that a node lacks by the short paths that leave it.
//
// A pair's features depend on the graph and the pair alone, so a pair has the same score in a list
// as on its own. The paths followed from one node are limited, which bounds the cost of a hub.
#pragma once

#include "core/team.hpp"

namespace fastfair::recommending {

constexpr int feature_count = 12, hidden_count = 16;

struct PathGraph {
  // Holds every edge both ways. Entry (u, v) is the weight of u -> v, or 0 if there is only v -> u.
  Csr<float> links;
  const float* popularity;  // the number of links to each node
  const float* vectors;     // of unit length
  Offset dim;
  Offset path_budget;  // paths of two steps from one node; half as many of three
  Offset peer_count;   // the nodes most like it, from which the third step is taken
};

// score = direct . x + output . relu(hidden x + bias) + constant
struct Ranker {
  float hidden[feature_count][hidden_count];
  float bias[hidden_count], output[hidden_count], direct[feature_count], constant;
};

// Each group of candidates has a list of its own. The nodes that the most paths reach make its
// shortlist, with the most popular ones, and only those are scored.
struct Lists {
  const Node* groups;  // of each node; -1 keeps it off the lists
  Csr<float> popular;  // row g holds the nodes of group g, the most popular first
  std::span<const Node> lengths, shortlist_lengths;  // of each group
  Node* nodes;                                       // (queries, sum of lengths)
  float* scores;
};

// Without a ranker, the lists are the shortlists' own tops.
void best_links(const PathGraph& graph, const Ranker* ranker, std::span<const Node> queries,
                const Lists& lists, const Team& team);

// For each entry of `pairs`, whose row i holds targets for queries[i], its score or, without a
// ranker, its features.
void describe_links(const PathGraph& graph, const Ranker* ranker, std::span<const Node> queries,
                    const Csr<float>& pairs, float* out, const Team& team);

}  // namespace fastfair::recommending
