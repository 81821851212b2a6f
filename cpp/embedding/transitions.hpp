// Two reweightings of a graph's edges.
#pragma once

#include "core/team.hpp"
#include "core/types.hpp"

namespace fastfair {

// FairWalk: new `weights`, under which each group among a node's neighbours has the same total.
void balance_groups(const Csr<float>& graph, std::span<const Node> groups, std::span<float> weights,
                    const Team& team);

// The entries of stay * I + (1 - stay) * D^-1 A. Row i starts at graph.starts[i] + i, and its first
// entry is the diagonal one.
void lazy_transitions(const Csr<float>& graph, float stay, std::span<Node> columns,
                      std::span<float> values, const Team& team);

}  // namespace fastfair
