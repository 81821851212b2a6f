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
# nodes trade all their links with another of their group. In "one group moves", all are in one, and
# in "circles move", each group's come from the tenth of it that is closest to one of its members.
# In "mixed moves" they trade with a node of any group.
SCENARIOS = ("growth", "drift", "moves", "mixed moves", "one group moves", "circles move")


@dataclass(frozen=True)
class Night:
    """A graph, its nodes' groups, and pairs of its rows whose link is real and never shown."""

    graph: ff.Graph
    groups: np.ndarray
    hidden: np.ndarray


def circle(adjacency, group, rng):
    """The tenth of a group that short walks from a random member of it are likeliest to reach."""
    degrees, visits = adjacency.sum(axis=1).clip(1), np.zeros(adjacency.shape[0])
    visits[rng.choice(group[degrees[group] >= np.median(degrees[group])])] = 1
    for _ in range(6):
        visits += adjacency @ visits / degrees
    return group[np.argsort(-visits[group])[: len(group) // 10]]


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
    trading = [(group, len(group)) for group in members]
    if scenario == "mixed moves":
        trading = [(np.arange(count), count)]
    elif scenario == "one group moves":
        trading = [(max(members, key=len), count)]
    elif scenario == "circles move":
        trading = [(circle(adjacency, group, rng), len(group)) for group in members]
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
            for group, among in trading:
                movers = rng.choice(group, round(EDGES_A_NIGHT / 2 * among), replace=False)
                holder[movers] = holder[np.roll(movers, 1)]
        present = (arrives <= night) & (leaves > night)
        ids, rows = np.flatnonzero(present), np.cumsum(present) - 1
        both = holder[edges[int(first * len(edges)) : int(last * len(edges))]], holder[hidden]
        shown, unseen = (pairs[present[pairs].all(axis=1)] for pairs in both)
        graph = ff.Graph(shown, pa.table({"id": ids}))
        unseen = rows[unseen]
        yield Night(graph, groups[ids], unseen[~graph.isolated[unseen].any(axis=1)])
