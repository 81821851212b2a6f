"""A real graph, replayed so that it changes every night."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

import fastfair as ff

NIGHTS = 20
EDGES_A_NIGHT = 0.02
NODES_A_NIGHT = 0.002  # arrive, and as many leave; their edges change on top of the others
# How the edges change. In "growth", 1.7% appear and 0.3% vanish. In "drift", 2% give way to those
# of another graph, in which each node has the place of another of its group. In "moves", 1% of the
# nodes trade all their links with another of their group; in "one group moves", all are in one.
SCENARIOS = ("growth", "drift", "moves", "one group moves")


@dataclass(frozen=True)
class Night:
    """A graph, its nodes' groups, and pairs of its rows whose link is real and never shown."""

    graph: ff.Graph
    groups: np.ndarray
    hidden: np.ndarray


def replay(adjacency, groups, scenario, seed=0):
    """Yields the graph of the first day, and then that after each night."""
    rng, count = np.random.default_rng(seed), len(groups)
    edges = rng.permutation(np.transpose(sparse.triu(adjacency, 1).nonzero()))
    hidden, edges = np.split(edges, [len(edges) // 10])
    arrives, leaves = (rng.random(count) / NODES_A_NIGHT for _ in range(2))
    arrives[arrives > NIGHTS] = 0
    holder, other = np.arange(count), np.arange(count)
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    for group in members:
        other[group] = rng.permutation(group)
    first, last = 0.0, 0.72 if scenario == "growth" else 1.0
    for night in range(NIGHTS + 1):
        if night and scenario == "growth":
            changed = EDGES_A_NIGHT * (last - first)
            first, last = first + 0.15 * changed, last + 0.85 * changed
        elif night and scenario == "drift":
            for pairs in edges, hidden:
                part = np.array_split(pairs, round(1 / EDGES_A_NIGHT))[night]
                part[:] = other[part]
        elif night:
            for group in members if scenario == "moves" else [max(members, key=len)]:
                among = len(group) if scenario == "moves" else count
                movers = rng.choice(group, round(EDGES_A_NIGHT / 2 * among), replace=False)
                holder[movers] = holder[np.roll(movers, 1)]
        present = (arrives <= night) & (leaves > night)
        ids, rows = np.flatnonzero(present), np.cumsum(present) - 1
        both = holder[edges[int(first * len(edges)) : int(last * len(edges))]], holder[hidden]
        shown, unseen = (pairs[present[pairs].all(axis=1)] for pairs in both)
        graph = ff.Graph(shown, pa.table({"id": ids}))
        unseen = rows[unseen]
        yield Night(graph, groups[ids], unseen[~graph.isolated[unseen].any(axis=1)])
