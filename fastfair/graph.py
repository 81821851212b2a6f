"""The graph that everything else starts from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fastfair._base.checks import counted
from fastfair.io.graphs.edges import EdgeList, assemble, counting_repeats
from fastfair.io.graphs.matrices import matrix_edges, ready_matrix
from fastfair.io.graphs.reading import read_edges, unwrapped
from fastfair.io.joins import column_names, joined_column
from fastfair.io.options import NodeTable, ReadOptions


class Graph:
    """Nodes with ids and attributes, and the weighted edges between them.

    Rows are in the order of their ids, whatever the order of the edges; a networkx graph keeps its
    own node order. Without weights, repeats of an edge are one edge. With them, repeats of an
    ordered pair add up, and an undirected edge takes the larger of its two directions.

    Args:
        source: A path (delimited text, parquet, JSON, an adjacency list, Matrix Market, MATLAB,
            npz, npy, GraphML, GML, GEXF or Pajek), a pandas, polars or Arrow table, a SciPy matrix,
            a tensor, an array or list of edges, a networkx graph, PyTorch Geometric data, or
            another Graph. A matrix is never changed, but the graph may share its memory.
        nodes: A path, table or `NodeTable` with a node id and attributes in each row, joined by
            id. Ids that are in no edge become isolated nodes. A bipartite graph also takes a dict
            of tables by side.
        directed: Keep the direction of the edges.
        bipartite: Sources and targets are different kinds of node, so user 1 is not item 1.
        columns: The source and target columns, by name or by position from 0.
        weight: The weight column or edge attribute, or False for no weights. By default it is the
            column named weight, or the third of exactly three unnamed columns.
        count_repeats: Weigh each edge by the number of rows that list it.
        id_column: The node table's id column, or False if its rows are in the order of the nodes.
        unknown: The value that stands for "unknown" in the nodes' columns, such as -1; a list of
            such values; or a dict of either by column.
        format: The edge file's format, if its name does not tell: "adjlist", "jsonl" and so on.
        header: Whether the edge file's first row holds column names.
        separator: What separates the edge file's fields; " " is any run of spaces and tabs.
        decimal: The decimal mark in the files, "." or ",".
        comment: The characters that start a comment line, or "" for none.
        encoding: The files' encoding, if not Unicode.
        quotes: False if a quotation mark in the files is an ordinary character.

    Attributes:
        ids: The id of each row: int64 if all are integers, and otherwise Python objects.
        adjacency: A float32 `scipy.sparse.csr_array` with sorted columns and no stored zeros.
        sides: None, or for a bipartite graph 0 (source) or 1 (target) for each row.
        index: Finds rows by id.
    """

    def __init__(
        self,
        source: Any,
        nodes: Any = None,
        directed: bool = False,
        bipartite: bool = False,
        *,
        columns: Sequence[str | int] | None = None,
        weight: str | int | bool | None = None,
        count_repeats: bool = False,
        id_column: str | int | bool | None = None,
        unknown: Any = None,
        format: str | None = None,
        header: bool | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        comment: str | None = None,
        encoding: str | None = None,
        quotes: bool = True,
    ) -> None:
        if count_repeats and weight not in (None, False):
            raise ValueError("count_repeats=True makes the weights, so it takes no weight=...")
        text: Any = {"decimal": decimal, "comment": comment, "encoding": encoding, "quotes": quotes}
        options = ReadOptions(
            bipartite=bool(bipartite),
            columns=columns,
            weight=False if count_repeats else weight,
            format=format,
            header=header,
            separator=separator,
            **text,
        )
        tables = NodeTable(nodes, id_column=id_column, unknown=unknown, **text)
        self.directed: bool = bool(directed) or (isinstance(source, Graph) and source.directed)
        source = unwrapped(source, options)
        if ready := ready_matrix(source, options, self.directed):  # only its nodes are needed
            edges = EdgeList(np.arange(source.shape[0]), np.empty(0), np.empty(0), origin="matrix")
        else:
            edges = _edges_of(source, options)
        edges.columns = [
            replace(c, unknown=c.unknown if unknown is None else unknown) for c in edges.columns
        ]
        if nodes is not None:
            from fastfair.io.node_tables import with_node_tables  # loads pyarrow

            edges = with_node_tables(edges, tables)
        if count_repeats:
            edges = counting_repeats(edges, self.directed)
        self.adjacency, self._loops, self._repeats = ready or assemble(edges, self.directed)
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
        return column_names(self._columns)

    @property
    def follows_node_table(self) -> bool:
        """Whether the rows are in the order in which the node table, if any, lists them."""
        return all(np.all(np.diff(columns.rows) > 0) for columns in self._columns)

    def column(self, name: str) -> np.ndarray:
        """An attribute's values in row order: NaN or None where there is none."""
        return joined_column(self._columns, name, self.index)

    def summary(self) -> str:
        """What was read: counts in the first line, then the columns used and what was left out."""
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
        joins = dict.fromkeys(columns.note for columns in self._columns if columns.note)
        return "\n".join([", ".join(counts), *self._notes, *joins])


def _edges_of(source: Any, options: ReadOptions) -> EdgeList:
    if sparse.issparse(source):
        return matrix_edges(source, options)
    if not isinstance(source, Graph):
        return read_edges(source, options)
    if options.bipartite and not source.bipartite:
        raise ValueError("a Graph cannot become bipartite: read its source again")
    return replace(
        matrix_edges(source.adjacency, replace(options, bipartite=False)),
        ids=source.ids,
        sides=source.sides,
        side_names=source.side_names,
        columns=source._columns,
        by_id=False,
        origin="matrix" if source.index.origin == "matrix" else "given",
    )


def as_graph(source: Any) -> Graph:
    """`source` itself if it is a Graph, and otherwise the Graph that it holds."""
    return source if isinstance(source, Graph) else Graph(source)


def undirected_adjacency(graph: Graph) -> sparse.csr_array:
    """The adjacency matrix with each edge both ways, at the larger of its two weights."""
    return graph.adjacency.maximum(graph.adjacency.T) if graph.directed else graph.adjacency
