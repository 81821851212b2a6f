"""Generated graphs in which links follow a sensitive group and, apart from it, a community."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastfair._base.checks import whole_number
from fastfair._base.runtime import require_memory


class PlantedGraph(NamedTuple):
    """A symmetric 0/1 adjacency matrix, and each row's group and community as int32 codes."""

    adjacency: sparse.csr_array
    groups: np.ndarray
    communities: np.ndarray


def planted_graph(
    nodes: int,
    *,
    degree: float = 20,
    groups: Sequence[float] = (0.5, 0.5),
    homophily: float = 0.8,
    communities: int = 10,
    cohesion: float = 0.8,
    exponent: float = 2.5,
    seed: int = 0,
) -> PlantedGraph:
    """A graph with power-law degrees, whose groups and communities are independent.

    The group is what a fair embedding should hide, and the community what it should keep.

    Args:
        nodes: How many nodes.
        degree: The mean degree, before repeated edges and self-loops are dropped.
        groups: The relative size of each group.
        homophily: The chance that an edge is confined to its source's group.
        communities: How many communities, of about equal size.
        cohesion: The chance that an edge is confined to its source's community.
        exponent: Of the degree distribution's tail, above 2; `inf` gives even degrees.
        seed: The same seed gives the same graph.
    """
    nodes = whole_number("nodes", nodes, 2)
    communities = whole_number("communities", communities, 1, nodes)
    shares = np.asarray(groups, np.float64)
    if shares.ndim != 1 or not (len(shares) and np.all(np.isfinite(shares) & (shares > 0))):
        raise ValueError(f"groups must list a positive size for each group, not {groups!r}")
    if not (0 <= homophily <= 1 and 0 <= cohesion <= 1):
        raise ValueError(f"homophily and cohesion run from 0 to 1, not {homophily} and {cohesion}")
    if not (degree > 0 and exponent > 2):
        raise ValueError(f"degree must be above 0 and exponent above 2, not {degree}, {exponent}")
    require_memory(nodes * (20 * degree + 100), "this graph", "lower nodes or degree")

    rng = np.random.default_rng(seed)
    group = rng.choice(len(shares), nodes, p=shares / shares.sum()).astype(np.int32)
    community = rng.integers(communities, size=nodes, dtype=np.int32)
    weight = np.minimum((1 - rng.random(nodes)) ** (-1 / (exponent - 1)), np.sqrt(nodes))
    # Every node starts at least one edge, and is chosen as a target in proportion to its edges.
    started = 1 + rng.poisson(weight * (max(degree / 2 - 1, 0) / weight.mean()))
    sources = np.repeat(np.arange(nodes, dtype=np.int32), started)
    by_group = rng.random(len(sources), np.float32) < homophily
    by_community = rng.random(len(sources), np.float32) < cohesion
    targets = np.empty_like(sources)
    for edges, block in [
        (by_group & by_community, group.astype(np.int64) * communities + community),
        (by_group & ~by_community, group),
        (~by_group & by_community, community),
        (~by_group & ~by_community, np.zeros(nodes, np.int32)),
    ]:
        targets[edges] = _partners(sources[edges], block, started, rng)

    kept = sources != targets
    ends = (sources[kept], targets[kept])
    one_way = sparse.csr_array((np.ones(len(ends[0]), bool), ends), shape=(nodes, nodes))
    return PlantedGraph((one_way + one_way.T).astype(np.float32), group, community)


def _partners(
    sources: np.ndarray, block: np.ndarray, tickets: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each source a node of the same block, drawn in proportion to `tickets`."""
    order = np.argsort(block, kind="stable").astype(np.int32)
    urn = np.repeat(order, tickets[order])
    sizes = np.bincount(block, tickets).astype(np.int64)
    starts = np.cumsum(sizes) - sizes
    own = block[sources]
    return urn[starts[own] + rng.integers(sizes[own])]
