"""Random walks on a graph."""

from typing import Any

import numpy as np
from scipy import sparse

from fastfair import _core
from fastfair._base import native
from fastfair._base.runtime import require_memory, thread_count
from fastfair.attributes import read_attributes
from fastfair.embedding.settings import Settings
from fastfair.graph import Graph, as_graph


def walk_weights(graph: Graph, fairwalk: Any, threads: int) -> sparse.csr_array:
    """The adjacency matrix, with FairWalk's weights if `fairwalk` names some groups."""
    adjacency = graph.adjacency
    if fairwalk is None:
        return adjacency
    codes, _ = read_attributes(fairwalk, graph, kinds="groups").intersections()
    groups = np.unique(codes, return_inverse=True)[1].astype(np.int32)  # unknown is a group too
    weights = _core.balance_groups(native.csr32(adjacency), groups, threads)
    return sparse.csr_array((weights, adjacency.indices, adjacency.indptr), adjacency.shape)


def random_walks(
    graph: Any,
    walks_per_node: int = 10,
    length: int = 40,
    p: float = 1.0,
    q: float = 1.0,
    seed: int = 0,
    *,
    fairwalk: Any = None,
    threads: int | None = None,
) -> np.ndarray:
    """Random walks that follow edges in proportion to their weights.

    Args:
        graph: A Graph, or anything that `Graph` takes.
        walks_per_node: How many walks start at each node.
        length: Nodes in each walk, its start included.
        p: node2vec's return parameter: a step back has its weight divided by p.
        q: node2vec's in-out parameter: a step to a node that the previous one has no edge to has
            its weight divided by q.
        seed: The same seed gives the same walks on any number of threads.
        fairwalk: Groups, given like `sensitive`. Each group among a node's neighbours is then
            equally likely to be next (FairWalk).
        threads: By default, every core.

    Returns:
        An int32 array of rows of `graph.ids`, of shape (walks_per_node * n, length). Walk w starts
        at row w % n. After a dead end it holds -1.
    """
    how = Settings(walks_per_node=walks_per_node, p=p, q=q, seed=seed)
    length = Settings.checked("length", length)  # 1 will do here
    threads, graph = thread_count(threads), as_graph(graph)
    shape = (how.walks_per_node * len(graph), length)
    require_memory(4 * shape[0] * length, "this corpus", "lower walks_per_node or length")
    weights = native.csr32(walk_weights(graph, fairwalk, threads))
    walker = _core.Walker(weights, how.p, how.q, threads, undirected=not graph.directed)
    walks = np.empty(shape, np.int32)
    walker.fill(walks, how.seed, threads)
    return walks
