#include "embedding/walker.hpp"

#include <algorithm>
#include <numeric>

#include "core/random.hpp"

namespace fastfair {

Walker::Walker(const Csr<float>& graph, bool undirected, double p, double q, const Team& team)
    : graph_(graph), undirected_(undirected), return_bias_(1 / p), outward_bias_(1 / q) {
  const float first = graph_.values.empty() ? 0 : graph_.values[0];
  int weighted = 0;
  for (const float weight : graph_.values) weighted |= weight != first;
  if (weighted) build_alias_tables(team);
  if (outward_bias_ != 1) build_filter(team);
}

Walker::Probe Walker::probe(Node from, Node to) const {
  const std::uint64_t hash = static_cast<std::uint32_t>(to) * 0x9E3779B97F4A7C15ull;
  return {&filter_[graph_.starts[from] + random_below(hash, degree(from))],
          static_cast<std::uint16_t>(1 << (hash >> 28 & 15) | 1 << (hash >> 24 & 15))};
}

void Walker::build_filter(const Team& team) {
  filter_ = large_array<std::uint16_t>(graph_.columns.size() + 1);
  team.for_chunks(node_count(), rows_per_task, [&](Offset begin, Offset end, int) {
    std::fill(&filter_[graph_.starts[begin]], &filter_[graph_.starts[end]], 0);
    for (Node node = begin; node < end; ++node) {
      for (const Node neighbor : graph_.columns.subspan(graph_.starts[node], degree(node))) {
        const Probe place = probe(node, neighbor);
        *place.word |= place.bits;
      }
    }
  });
}

void Walker::build_alias_tables(const Team& team) {
  cells_ = large_array<AliasCell>(graph_.values.size());
  row_weights_.resize(node_count());
  team.for_chunks(node_count(), rows_per_task, [&](Offset begin, Offset end, int) {
    std::vector<double> share;
    std::vector<Node> order;
    for (Offset node = begin; node < end; ++node) {
      const Offset first = graph_.starts[node];
      const auto weights = graph_.values.subspan(first, degree(node));
      const Node size = static_cast<Node>(weights.size());
      if (size == 0) continue;
      const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
      const float largest = *std::max_element(weights.begin(), weights.end());
      row_weights_[node] = {largest, static_cast<float>(largest / total)};

      // `order` lists the cells below the mean weight, then those above. A light cell is topped up
      // by the first heavy one, which joins the light ones once it has given enough away.
      share.resize(size);
      order.resize(size);
      AliasCell* cells = &cells_[first];
      Node heavy = 0, back = size - 1;
      for (Node cell = 0; cell < size; ++cell) {
        share[cell] = weights[cell] * (size / total);
        cells[cell] = {1, graph_.columns[first + cell], graph_.columns[first + cell]};
        order[heavy] = order[back] = cell;
        heavy += share[cell] < 1;
        back -= !(share[cell] < 1);
      }
      for (Node light = 0; light < heavy && heavy < size; ++light) {
        const Node taker = order[light], giver = order[heavy];
        cells[taker].own_share = static_cast<float>(share[taker]);
        cells[taker].alias = cells[giver].own;
        share[giver] -= 1 - share[taker];
        heavy += share[giver] < 1;
      }
    }
  });
}

void Walker::propose(int count, const Node* current, const std::uint64_t* bits, Node* next) const {
  const Offset* starts = graph_.starts.data();
  Offset edges[batch];
  auto advance = [&](const auto* table, auto choose) {
    for (int walk = 0; walk < count; ++walk) {
      edges[walk] = -1;
      if (current[walk] == dead_end) continue;
      const Offset first = starts[current[walk]], size = starts[current[walk] + 1] - first;
      if (size == 0) continue;
      edges[walk] = first + random_below(bits[walk], static_cast<std::uint32_t>(size));
      __builtin_prefetch(table + edges[walk]);
    }
    for (int walk = 0; walk < count; ++walk) {
      next[walk] = edges[walk] < 0 ? dead_end : choose(table[edges[walk]], bits[walk]);
      __builtin_prefetch(starts + 1 + next[walk]);
    }
  };
  if (cells_) {
    advance(cells_.get(), [](const AliasCell& cell, std::uint64_t draw) {
      const Node own = -Node{random_fraction(draw) < cell.own_share};  // a branch would mispredict
      return (cell.own & own) | (cell.alias & ~own);
    });
  } else {
    advance(graph_.columns.data(), [](Node neighbor, std::uint64_t) { return neighbor; });
  }
}

void Walker::step(int count, const Node* previous, const Node* current, const std::uint64_t* bits,
                  Node* next) const {
  if (previous && (return_bias_ != 1 || outward_bias_ != 1)) {
    step_second_order(count, previous, current, bits, next);
  } else {
    propose(count, current, bits, next);
  }
}

Offset Walker::find_edge(Node from, Node to) const {
  Offset edge = graph_.starts[from], size = degree(from);
  if (size == 0) return -1;
  for (; size > 1; size -= size / 2) edge += graph_.columns[edge + size / 2] <= to ? size / 2 : 0;
  return graph_.columns[edge] == to ? edge : -1;
}

// Rejection sampling, which is exact and needs no table over pairs of edges. A dart lands under a
// first-order proposal of height max(1, 1/q), or in an annex that holds the part of the return
// edge's 1/p above that height, so a small p does not make every other proposal fail.
void Walker::step_second_order(int count, const Node* previous, const Node* current,
                               const std::uint64_t* bits, Node* next) const {
  // Extreme p or q can reject nearly every dart, so the tries are limited. At q = 4, where a
  // quarter of them hit, one step in a million runs out.
  constexpr int patience = 48;
  const double height = std::max(1.0, outward_bias_), floor = std::min(1.0, outward_bias_);
  const double excess = std::max(0.0, return_bias_ - height);
  const double biases[] = {outward_bias_, return_bias_};
  const bool filtered = filter_ != nullptr;
  int pending[batch];
  Node from[batch], proposed[batch];
  std::uint64_t draws[batch];
  std::iota(pending, pending + count, 0);

  for (int attempt = 0; count > 0 && attempt < patience; ++attempt) {
    for (int slot = 0; slot < count; ++slot) {
      from[slot] = current[pending[slot]];
      draws[slot] = random_bits(bits[pending[slot]], attempt);
    }
    propose(count, from, draws, proposed);
    Probe probes[batch];
    for (int slot = 0; slot < count && filtered; ++slot) {
      probes[slot] = probe(std::max(0, previous[pending[slot]]), proposed[slot]);
      __builtin_prefetch(probes[slot].word);
    }
    int rejected = 0;
    for (int slot = 0; slot < count; ++slot) {
      const int walk = pending[slot];
      const Node back = previous[walk], here = from[slot], onward = proposed[slot];
      next[walk] = onward;
      if (onward == dead_end) continue;
      double annex = 0;
      if (excess > 0) {
        annex = excess * (cells_ ? row_weights_[here].largest_share : 1.0 / degree(here));
      }
      const double dart = random_double(random_bits(draws[slot], 0)) * (height + annex);
      const bool may_link = filtered && (probes[slot].bits & ~*probes[slot].word) == 0;
      bool accepted = dart < biases[onward == back];
      if (dart >= height) [[unlikely]] {
        const Offset edge = undirected_ && !cells_ ? 0 : find_edge(here, back);
        accepted = edge >= 0 && (!cells_ || (dart - height) * row_weights_[here].largest <
                                                annex * graph_.values[edge]);
        next[walk] = back;
      } else if (may_link & (dart >= floor) & (onward != back)) [[unlikely]] {
        if (find_edge(back, onward) >= 0) accepted = dart < 1;
      }
      pending[rejected] = walk;
      rejected += !accepted;
    }
    count = rejected;
  }
  for (int slot = 0; slot < count; ++slot) {
    const int walk = pending[slot];
    const Node back = previous[walk], here = current[walk];
    next[walk] = degree(back) < degree(here)
                     ? try_from_hub(back, here, random_bits(bits[walk], patience + 1))
                     : dead_end;
    if (next[walk] != dead_end) continue;
    next[walk] = scan_second_order(back, here, random_bits(bits[walk], patience));
  }
}

double Walker::bias(Node previous, Node next) const {
  return next == previous ? return_bias_ : find_edge(previous, next) >= 0 ? 1 : outward_bias_;
}

// One more dart, in a time that depends on the degree of `previous` and not on that of `current`.
// The proposal has the height max(bias, 1/q): a first-order draw of height 1/q, which the edges
// that rise above it may replace, as in the scan. Returns dead_end if the dart is rejected.
Node Walker::try_from_hub(Node previous, Node current, std::uint64_t bits) const {
  const std::uint64_t draw = random_bits(bits, 0), key = random_bits(bits, 1);
  Node chosen;
  propose(1, &current, &draw, &chosen);
  double total = outward_bias_ * (cells_ ? double{row_weights_[current].largest} /
                                               row_weights_[current].largest_share
                                         : double{graph_.values[0]} * degree(current));
  const auto offer = [&](Node node, double height) {
    const Offset edge = height > outward_bias_ ? find_edge(current, node) : -1;
    if (edge < 0) return;
    const double weight = (height - outward_bias_) * graph_.values[edge];
    total += weight;
    if (random_double(random_bits(key, edge)) * total <= weight) chosen = node;
  };
  offer(previous, return_bias_);
  for (const Node node : graph_.columns.subspan(graph_.starts[previous], degree(previous))) {
    if (node != previous) offer(node, 1);
  }
  const double dart = random_double(random_bits(bits, 2)) * outward_bias_;
  return dart < bias(previous, chosen) ? chosen : dead_end;
}

Node Walker::scan_second_order(Node previous, Node current, std::uint64_t bits) const {
  // Reservoir sampling: an edge replaces the choice so far with its share of the weight so far.
  Node chosen = dead_end;
  double total = 0;
  for (Offset edge = graph_.starts[current]; edge < graph_.starts[current + 1]; ++edge) {
    const Node neighbor = graph_.columns[edge];
    const double weight = bias(previous, neighbor) * graph_.values[edge];
    total += weight;
    if (random_double(random_bits(bits, edge)) * total <= weight) chosen = neighbor;
  }
  return chosen;
}

void random_walks(const Walker& walker, std::span<Node> walks, int length, std::uint64_t seed,
                  const Team& team) {
  const Offset walk_count = static_cast<Offset>(walks.size()) / length;
  const std::uint64_t key = random_bits(seed, 0);
  team.for_chunks(walk_count, Walker::batch, [&](Offset begin, Offset end, int) {
    const int count = static_cast<int>(end - begin);
    Node trail[3][Walker::batch];
    std::uint64_t bits[Walker::batch];
    Node* out = &walks[begin * length];
    for (int walk = 0; walk < count; ++walk) {
      out[Offset{walk} * length] = trail[0][walk] = (begin + walk) % walker.node_count();
    }
    for (int step = 1; step < length; ++step) {
      const std::uint64_t step_key = random_bits(key, step);
      for (int walk = 0; walk < count; ++walk) bits[walk] = random_bits(step_key, begin + walk);
      Node* next = trail[step % 3];
      walker.step(count, step > 1 ? trail[(step - 2) % 3] : nullptr, trail[(step - 1) % 3], bits,
                  next);
      for (int walk = 0; walk < count; ++walk) out[Offset{walk} * length + step] = next[walk];
    }
  });
}

}  // namespace fastfair
