"""Reads an audit's inputs and joins them by id to one set of rows."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fastfair._base.ids import IdIndex, id_array, sample
from fastfair._base.names import IDS, find_any, matching
from fastfair.attributes import Attributes, read_attributes
from fastfair.embedding.alignment import rows_in_graph
from fastfair.embedding.model import Embedding
from fastfair.graph import Graph
from fastfair.io.files import is_path
from fastfair.io.node_tables import listed_nodes
from fastfair.io.specs import is_pandas, is_table
from fastfair.io.vectors import read_vectors


def fingerprint(source: Any, *arrays: np.ndarray | sparse.csr_array) -> dict[str, str]:
    """The name and SHA-256 of a file, or for data in memory the SHA-256 of `arrays`.

    Of a sparse matrix only the places of its entries count.
    """
    if is_path(source) and Path(source).is_file():
        with Path(source).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        return {"source": Path(source).name, "sha256": digest.hexdigest()}
    digest = hashlib.sha256()
    for array in arrays:
        for part in (array,) if isinstance(array, np.ndarray) else (array.indptr, array.indices):
            digest.update(np.ascontiguousarray(part).data)
    return {"source": "values as read", "sha256": digest.hexdigest()}


def is_file(spec: Any) -> bool:
    """Whether this names a file, and not a column."""
    return is_path(spec) and (not isinstance(spec, str) or Path(spec).is_file())


def _index_of(spec: Any, nodes: Any) -> IdIndex:
    """The nodes that a column is about, when there are neither vectors nor a graph to say."""
    if isinstance(spec, Mapping):
        first = next(iter(spec.values()), 0)
        by_name = isinstance(first, Mapping) or np.ndim(first) > 0
        return _index_of(first, nodes) if by_name else IdIndex(id_array(spec))
    if is_table(spec) and find_any(list(map(str, spec.columns)), IDS) is not None:
        nodes = spec
    elif is_pandas(spec):
        return IdIndex(id_array(spec.index))
    if is_file(spec) or nodes is not None:
        return listed_nodes(spec if is_file(spec) else nodes)
    if isinstance(spec, str):
        raise ValueError(f"{spec!r} is not a file, and there is no node table to look in")
    return IdIndex.by_position(len(spec))


class NodeRows:
    """The audited nodes: those of the vectors, else of the graph, else those of `column`.

    Attributes:
        vectors: A row for each node, or None.
        index: Their ids and sides.
        settings: What one of our own models was trained with.
        graph: The graph, or None.
    """

    def __init__(self, vectors: Any, graph: Any, nodes: Any, column: Any) -> None:
        if is_path(vectors) and Path(vectors).suffix == ".npz":
            with suppress(ValueError):  # another tool's archive, which is read below
                vectors = Embedding.load(vectors)
        self.settings = vectors.settings if isinstance(vectors, Embedding) else {}
        index: IdIndex | None = None
        self.vectors: np.ndarray | None = None
        if vectors is not None:
            index, self.vectors, *_ = read_vectors(vectors)
        if graph is not None and not isinstance(graph, Graph):
            graph = Graph(graph, bipartite=index is not None and index.sides is not None)
        self.graph: Graph | None = graph
        self._nodes = nodes

        if graph is not None and (index is None or np.array_equal(index.ids, graph.ids)):
            self.index: IdIndex = graph.index
        elif index is not None:
            self.index = index
        elif self.vectors is not None:
            self.index = IdIndex.by_position(len(self.vectors))
        else:
            self.index = _index_of(column, nodes)
        if self.vectors is not None and len(self.vectors) != len(self):
            raise ValueError(
                f"the {len(self.vectors):,} vectors have no ids, so they must be in the order "
                f"of the graph's {len(self):,} nodes"
            )

    def __len__(self) -> int:
        return len(self.index)

    def aligned(self, source: Any) -> np.ndarray:
        """Other vectors of the same nodes, in the order of these rows."""
        index, vectors, *_ = read_vectors(source)
        if index is None or self.index.origin == "positions":
            if len(vectors) != len(self):
                raise ValueError(f"the baseline has {len(vectors):,} vectors, not {len(self):,}")
            return vectors
        if (there := index.rows_of(self.index)).min() < 0:
            missing = sample(self.index.ids[there < 0])
            raise ValueError(f"the baseline has no vector for the nodes {missing}")
        return vectors[there]

    def attributes(self, spec: Any, kinds: Any = None, either: Any = None) -> Attributes:
        """Anything that `sensitive` may be. An array is in the order of these rows."""
        graph, read = self.graph, partial(read_attributes, spec, kinds=kinds, either=either)
        if graph is None or self._nodes is not None:
            return read(self.index, nodes=self._nodes)
        if self.index is graph.index:
            return read(graph)
        names = spec if isinstance(spec, list | tuple) else [spec]
        if not all(isinstance(name, str) and matching(graph.column_names, name) for name in names):
            return read(self.index)
        _, there = rows_in_graph(self.index, graph)
        return Attributes((attribute.take_or_blank(there) for attribute in read(graph)), len(self))
