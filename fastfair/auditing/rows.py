"""Reads an audit's inputs and joins them by id to one set of rows."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fastfair._base.ids import IdIndex
from fastfair._base.names import matching
from fastfair.attributes import Attribute, Attributes, read_attributes
from fastfair.embedding.alignment import rows_in_graph
from fastfair.embedding.model import Embedding
from fastfair.graph import Graph
from fastfair.io.files import is_path
from fastfair.io.vectors import read_indexed_vectors


def fingerprint(source: Any, *arrays: np.ndarray) -> dict[str, str]:
    """The name and SHA-256 of a file, or for data in memory the SHA-256 of `arrays`."""
    if is_path(source) and Path(source).is_file():
        with Path(source).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        return {"source": Path(source).name, "sha256": digest.hexdigest()}
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return {"source": "values as read", "sha256": digest.hexdigest()}


class Rows:
    """The audited nodes: those of the vectors, else of the graph, else those that `ids` returns.

    Attributes:
        vectors: A row for each node, or None.
        index: Their ids and sides.
        settings: What one of our own models was trained with.
        graph: The graph, or None.
    """

    def __init__(self, vectors: Any, graph: Any, nodes: Any, ids: Callable[[], Any]) -> None:
        if is_path(vectors) and Path(vectors).suffix == ".npz":
            with suppress(ValueError):  # another tool's archive, which is read below
                vectors = Embedding.load(vectors)
        index: IdIndex | None = None
        self.vectors: np.ndarray | None = None
        if vectors is not None:
            index, self.vectors = read_indexed_vectors(vectors)
        if graph is not None and not isinstance(graph, Graph):
            graph = Graph(graph, bipartite=index is not None and index.sides is not None)
        self.graph: Graph | None = graph
        self._nodes = nodes
        self._in_graph_order = graph is not None and (
            index is None or np.array_equal(index.ids, graph.ids)
        )
        if self._in_graph_order:
            index = graph.index
        elif index is None:
            index = IdIndex(ids() if self.vectors is None else np.arange(len(self.vectors)))
        assert index is not None
        if self.vectors is not None and len(self.vectors) != len(index):
            raise ValueError(
                f"the {len(self.vectors):,} vectors have no ids, so they must be in the order "
                f"of the graph's {len(index):,} nodes"
            )
        self.index: IdIndex = index
        self.settings = vectors.settings if isinstance(vectors, Embedding) else {}

    def __len__(self) -> int:
        return len(self.index)

    def attributes(self, spec: Any, kinds: Any = None) -> Attributes:
        """Anything that `sensitive` may be. An array is in the order of these rows."""
        graph = self.graph
        if graph is None or self._nodes is not None:
            return read_attributes(spec, self.index, kinds=kinds, nodes=self._nodes)
        if self._in_graph_order:
            return read_attributes(spec, graph, kinds=kinds)
        names = spec if isinstance(spec, list | tuple) else [spec]
        if not all(isinstance(name, str) and matching(graph.column_names, name) for name in names):
            return read_attributes(spec, self.index, kinds=kinds)
        _, there = rows_in_graph(self.index, graph)
        read = read_attributes(spec, graph, kinds=kinds)
        return Attributes((_moved(attribute, there) for attribute in read), len(self))


def _moved(attribute: Attribute, rows: np.ndarray) -> Attribute:
    """The attribute of `rows`, unknown where that is -1."""
    blank = -1 if attribute.kind == "groups" else np.nan
    values = np.where(rows >= 0, attribute.values[rows], blank)
    return replace(attribute, values=values, applies=(rows < 0) | attribute.applies[rows])
