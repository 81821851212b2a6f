"""The graph that everything else starts from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fastfair._base.checks import counted
from fastfair._base.ids import IdIndex
from fastfair.io.graphs.edges import assemble
from fastfair.io.graphs.matrices import matrix_edges, ready_matrix
from fastfair.io.graphs.reading import read_edges, unwrapped
from fastfair.io.joins import ColumnSet, joined_column
from fastfair.io.options import ReadOptions


class Graph:
    """Nodes with ids and attributes, and the weighted edges between them.

    Rows are in the order of their ids, whatever the order of the edges; a networkx graph keeps its
    own node order. Without weights, repeats of an edge are one edge. With them, repeats of an
    ordered pair add up, and an undirected edge takes the larger of its two directions.

    Args:
        source: A path (delimited text, parquet, Matrix Market, npz, npy, GraphML, GML or GEXF), a
            pandas, polars or Arrow table, a SciPy matrix, an array or list of edges, a networkx
            graph, PyTorch Geometric data, or another Graph. A matrix is never changed, but the
            graph may share its memory.
        nodes: A path or table with a node id and attributes in each row, joined by id. Ids that
            are in no edge become isolated nodes. A bipartite graph also takes a dict of tables
            by side.
        directed: Keep the direction of the edges.
        bipartite: Sources and targets are different kinds of node, so user 1 is not item 1.
        columns: The source and target columns, by name or by position from 0.
        weight: The weight column or edge attribute, or False for no weights. By default it is the
            column named weight, or the third of exactly three unnamed columns.
        id_column: The node table's id column.
        header: Whether the edge file's first row holds column names.
        separator: What separates the edge file's fields; " " is any run of spaces and tabs.
        decimal: The decimal mark in the files, "." or ",".
        comment: The characters that start a comment line, or "" for none.
        encoding: The files' encoding, if not Unicode.

    Attributes:
        ids: The id of each row: int64 if all are integers, and otherwise Python objects.
        adjacency: A float32 `scipy.sparse.csr_array` with sorted columns and no stored zeros.
        sides: None, or for a bipartite graph 0 (source) or 1 (target) for each row.
        index: Finds rows by id.
    """

    adjacency: Any
    index: IdIndex
    _columns: list[ColumnSet]
    _notes: list[str]

    def __init__(
        self,
        source: Any,
        nodes: Any = None,
        directed: bool = False,
        bipartite: bool = False,
        *,
        columns: Sequence[str | int] | None = None,
        weight: str | int | bool | None = None,
        id_column: str | int | None = None,
        header: bool | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        comment: str | None = None,
        encoding: str | None = None,
    ) -> None:
        options = ReadOptions(
            bipartite=bool(bipartite),
            columns=columns,
            weight=weight,
            id_column=id_column,
            header=header,
            separator=separator,
            decimal=decimal,
            comment=comment,
            encoding=encoding,
        )
        self.directed = bool(directed)
        source = unwrapped(source)
        if sparse.issparse(source):
            self._read_matrix(source, nodes, options)
        else:
            self._read_edges(source, nodes, options)

    def _read_matrix(self, matrix: Any, nodes: Any, options: ReadOptions) -> None:
        as_it_is = not options.bipartite and options.weight is not False
        if as_it_is and (ready := ready_matrix(matrix, self.directed)):
            (self.adjacency, self._loops), self._repeats = ready, 0
            self.index = IdIndex(np.arange(matrix.shape[0]), origin="matrix")
        else:
            edges = matrix_edges(matrix, options)
            self.adjacency, self._loops, self._repeats = assemble(edges, self.directed)
            self.index = edges.index()
        self._columns, self._notes = [], []
        if nodes is not None:
            from fastfair.io.node_tables import matrix_columns

            self._columns = matrix_columns(nodes, self.index, options)

    def _read_edges(self, source: Any, nodes: Any, options: ReadOptions) -> None:
        if isinstance(source, Graph):
            if options.bipartite and not source.bipartite:
                raise ValueError("a Graph cannot become bipartite: read its source again")
            self.directed |= source.directed
            edges = replace(
                matrix_edges(source.adjacency, replace(options, bipartite=False)),
                ids=source.ids,
                sides=source.sides,
                side_names=source.side_names,
                columns=[replace(columns) for columns in source._columns],
                by_id=False,
                numbered=False,
            )
        else:
            edges = read_edges(source, options)
        if nodes is not None:
            from fastfair.io.node_tables import with_node_tables

            edges = with_node_tables(edges, nodes, options)
        self.adjacency, self._loops, self._repeats = assemble(edges, self.directed)
        self.index, self._columns, self._notes = edges.index(), edges.columns, edges.notes

    def __len__(self) -> int:
        return len(self.index)

    def __repr__(self) -> str:
        return f"Graph({self.summary().splitlines()[0]})"

    @property
    def ids(self) -> np.ndarray:
        return self.index.ids

    @property
    def sides(self) -> np.ndarray | None:
        return self.index.sides

    @property
    def side_names(self) -> tuple[str, ...]:
        """What the source and target sides are called, such as ("user", "item")."""
        return self.index.side_names

    @property
    def bipartite(self) -> bool:
        return self.sides is not None

    @property
    def edge_count(self) -> int:
        """The number of edges, self-loops included. An undirected edge counts once."""
        entries = self.adjacency.nnz
        return entries if self.directed else (entries + self._loops) // 2

    @cached_property
    def isolated(self) -> np.ndarray:
        """True for each node that has no edge to or from another node."""
        links = np.diff(self.adjacency.indptr).astype(np.int64)
        if self.directed:
            links += np.bincount(self.adjacency.indices, minlength=len(self))
        if self._loops:
            links -= (1 + self.directed) * (self.adjacency.diagonal() > 0)
        return links == 0

    @property
    def column_names(self) -> list[str]:
        """The attributes that the node table, or the source itself, has for the nodes."""
        return list(dict.fromkeys(name for columns in self._columns for name in columns.names))

    @property
    def follows_node_table(self) -> bool:
        """Whether the rows are in the order in which the node table, if any, lists them."""
        return all(np.all(np.diff(columns.join(self.index)) > 0) for columns in self._columns)

    def column(self, name: str) -> np.ndarray:
        """An attribute's values in row order: NaN or None where there is none."""
        return joined_column(self._columns, name, self.index)

    def summary(self) -> str:
        """What was read: counts in the first line, then anything that was left out."""
        nodes = counted(len(self), "node")
        if self.sides is not None:
            sizes = np.bincount(self.sides, minlength=2)
            nodes += f" ({sizes[0]:,} {self.side_names[0]}, {sizes[1]:,} {self.side_names[1]})"
        kind = "directed" if self.directed else "undirected"
        if np.any(self.adjacency.data != 1):
            kind += " weighted"
        counts = [
            nodes,
            counted(self.edge_count, f"{kind} edge"),
            counted(self._repeats, "merged repeat"),
            counted(self._loops, "self-loop"),
            counted(int(self.isolated.sum()), "isolated node"),
        ]
        return "\n".join([", ".join(counts), *self._notes])


def as_graph(source: Any) -> Graph:
    """`source` itself if it is a Graph, and otherwise the Graph that it holds."""
    return source if isinstance(source, Graph) else Graph(source)


def undirected_adjacency(graph: Graph) -> Any:
    """The adjacency matrix with each edge both ways, at the larger of its two weights."""
    return graph.adjacency.maximum(graph.adjacency.T) if graph.directed else graph.adjacency
