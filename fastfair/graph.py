"""The graph that everything else starts from."""

from typing import Any

import numpy as np
from scipy import sparse

from fastfair.ids import IdIndex
from fastfair.inputs.joins import ColumnSet, joined_column


class Graph:
    """Nodes with ids and attributes, and the weighted edges between them."""

    def __init__(
        self, source: Any, nodes: Any = None, directed: bool = False, bipartite: bool = False
    ) -> None:
        self.directed, self.bipartite = directed, bipartite
        self.sides: np.ndarray | None = None
        self._columns: list[ColumnSet] = []
        if sparse.issparse(source):
            matrix = sparse.csr_array(source, dtype=np.float32, copy=True)
            self.ids = np.arange(matrix.shape[0])
        else:
            from fastfair.inputs import read_table

            table = read_table(source)
            ends = np.concatenate([table[0].to_numpy(), table[1].to_numpy()])
            self.ids, codes = np.unique(ends, return_inverse=True)
            pairs = tuple(codes.astype(np.int32).reshape(2, -1))
            matrix = sparse.csr_array((np.ones(len(table), "f"), pairs), (len(self.ids),) * 2)
        self.adjacency = matrix if directed else matrix.maximum(matrix.T)
        self.adjacency.sum_duplicates()
        self.index = IdIndex(self.ids)
        if nodes is not None:
            from fastfair.inputs.node_tables import read_node_tables

            self._columns = read_node_tables(nodes, self.index)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def column_names(self) -> list[str]:
        return [name for columns in self._columns for name in columns.names]

    def column(self, name: str) -> np.ndarray:
        return joined_column(self._columns, name, self.index)

    @property
    def isolated(self) -> np.ndarray:
        return self.adjacency.sum(0) + self.adjacency.sum(1) == 0

    def summary(self) -> str:
        return f"{len(self):,} nodes, {self.adjacency.nnz:,} entries"


def as_graph(source: Any) -> Graph:
    """`source` itself if it is a Graph, and otherwise the Graph that it holds."""
    return source if isinstance(source, Graph) else Graph(source)
