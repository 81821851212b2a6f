"""Lines a graph up with vectors whose rows may be other nodes, or in another order."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fastfair._base.ids import IdIndex, sample
from fastfair.graph import Graph


@dataclass(frozen=True)
class Rows:
    """The parts of a model that an update replaces."""

    index: IdIndex
    vectors: np.ndarray
    isolated: np.ndarray
    turnover: float
    notes: tuple[str, ...]


def graph_rows(index: IdIndex, source: Any, name: str = "the graph") -> tuple[Graph, np.ndarray]:
    """The graph that `source` holds, and the row in `index` of each of its nodes, or -1."""
    bipartite = index.sides is not None
    graph = source if isinstance(source, Graph) else Graph(source, bipartite=bipartite)
    if graph.bipartite != bipartite:
        raise ValueError(f"{name} must be read like the model's, with {bipartite=}")
    rows = index.rows_of(graph.index)
    if len(rows) and rows.max() < 0:
        raise ValueError(
            f"{name} shares no node with the model: its ids look like {sample(graph.ids)} "
            f"and the model's like {sample(index.ids)}"
        )
    return graph, rows


def rows_in_graph(index: IdIndex, source: Any) -> tuple[Graph, np.ndarray]:
    """The converse of `graph_rows`: the graph, and its row for each node of `index`, or -1."""
    graph, rows = graph_rows(index, source)
    converse = np.full(len(index), -1)
    converse[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
    return graph, converse


def links_between(index: IdIndex, source: Any) -> sparse.csr_array:
    """A graph's links between the rows of `index`. A matrix of that size is in row order."""
    shape = (len(index), len(index))
    if sparse.issparse(source) and source.shape == shape:
        return Graph(source, directed=True).adjacency
    graph, rows = graph_rows(index, source)
    if np.array_equal(rows, np.arange(len(index))):
        return graph.adjacency
    ends = rows[np.stack(graph.adjacency.tocoo().coords)]
    ends = ends[:, ends.min(axis=0) >= 0]
    return sparse.csr_array((np.ones(ends.shape[1], bool), tuple(ends)), shape)
