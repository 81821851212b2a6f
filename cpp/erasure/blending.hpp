// Seats that blend a row with its team, in one pass over the rows.
#pragma once

#include "core/dispatch.hpp"
#include "core/team.hpp"

namespace fastfair::erasure {

// Row t of `teams` holds the weights of team t's members, which add up to 1. The seat of a member
// whose `team_of` is t lies the share `blend` of the way from its row to the team's mean. A mean is
// shorter than its parts, so the seat's distance from `centre` is set to the same blend of theirs.
template <Level>
void blend_rows(const Team& threads, const float* points, const Csr<float>& teams,
                std::span<const Node> team_of, std::span<const float> centre, float blend,
                float* seats);

}  // namespace fastfair::erasure
