// A reweighting of a graph's edges.
#pragma once

#include "core/team.hpp"
#include "core/types.hpp"

namespace fastfair {

// FairWalk: new `weights`, under which each group among a node's neighbours has the same total.
void balance_groups(const Csr<float>& graph, std::span<const Node> groups, std::span<float> weights,
                    const Team& team);

}  // namespace fastfair
