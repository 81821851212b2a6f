"""Vectors that know their nodes: looking them up, finding their neighbours, and exporting them."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from fastfair._base.ids import IdIndex, id_array, sample
from fastfair._base.runtime import optional_library
from fastfair.embedding.alignment import links_between
from fastfair.io.export import write_vectors
from fastfair.io.outputs import PathLike
from fastfair.linalg.neighbors import nearest


class UnknownNodeError(KeyError, ValueError):
    """No node has the id: a failed lookup, and bad input."""

    __str__ = ValueError.__str__


def _is_several(nodes: Any) -> bool:
    """A tuple is one id, as in networkx; lists, arrays, ranges and the like hold several."""
    return isinstance(nodes, Iterable) and not isinstance(nodes, str | bytes | tuple | frozenset)


class NodeVectors:
    """A vector for each node.

    Attributes:
        vectors: A float32 array with a row for each node.
        sides: For a bipartite graph, 0 in the source side's rows and 1 in the target side's.
        index: Finds rows by id: `model.index.row(id)`, `model.index.rows(ids)`.
        linkless: True in the rows that were made from features alone, which `erase` must know.
            None if there are none, or once they are hidden.
    """

    def __init__(self, index: IdIndex, vectors: np.ndarray) -> None:
        self.index, self.vectors = index, np.asarray(vectors, np.float32)
        self.linkless: np.ndarray | None = None
        self.sides, self.side_names = index.sides, index.side_names
        if self.vectors.ndim != 2 or len(self.vectors) != len(index):
            shape = self.vectors.shape
            raise ValueError(f"{len(index):,} ids need as many rows of vectors, not {shape=}")

    @property
    def ids(self) -> np.ndarray:
        """The node ids, in row order."""
        return self.index.ids

    @ids.setter
    def ids(self, ids: Iterable[Any]) -> None:
        self.index = NodeVectors(IdIndex(ids, self.sides, self.side_names), self.vectors).index

    @property
    def dim(self) -> int:
        """The length of each vector."""
        return self.vectors.shape[1]

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.ids.tolist())

    def __contains__(self, node: Hashable) -> bool:
        sides = [None] if self.sides is None else [0, 1, None]
        return any(self.index.rows([node], side)[0] >= 0 for side in sides)

    def __getitem__(self, nodes: Any) -> np.ndarray:
        rows = self._rows(nodes)
        return self.vectors[rows] if _is_several(nodes) else self.vectors[rows[0]]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.vectors.astype(dtype or np.float32, copy=bool(copy))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} nodes in {self.dim:,} dimensions>"

    def _rows(self, nodes: Any) -> np.ndarray:
        wanted = id_array(nodes if _is_several(nodes) else [nodes])
        rows = self.index.rows(wanted)
        if (rows < 0).any():
            raise UnknownNodeError(
                f"no node has the id {sample(wanted[rows < 0])}; ids look like {sample(self.ids)}"
            )
        return rows

    def neighbors(
        self,
        node: Any = None,
        k: int = 10,
        *,
        exclude: Any = None,
        side: str | int | None = None,
        exact: bool = True,
        threads: int | None = None,
    ) -> Any:
        """The k nodes of largest cosine, in bounded memory. To suggest links, use `recommend`.

        Isolated nodes have no neighbours and are nobody's, so a list can be shorter than k.

        Args:
            node: One id, a list of ids, or None for every node.
            k: The length of each list.
            exclude: A graph, or anything that `Graph` takes, whose links are left off the lists.
            side: List only this side of a bipartite graph, such as the items for a user.
            exact: False makes many lists much faster, and misses about 3% of the neighbours.
            threads: The number of threads; by default, every core.

        Returns:
            For one id, a list of (id, cosine), best first. Otherwise a dict of the columns "node",
            "rank", "neighbor" and "cosine", ready for a data frame. Where a bipartite graph's side
            would be in doubt, the list has pairs (side, id) and the dict has columns for the sides.
        """
        chosen = None if side is None else np.flatnonzero(self.sides == self.index.side(side))
        queries = np.arange(len(self)) if node is None else self._rows(node)
        rows, cosines = nearest(
            self.vectors,
            k,
            queries=queries,
            candidates=chosen,
            exclude=None if exclude is None else links_between(self.index, exclude),
            threads=threads,
            exact=exact,
            progress=True,
        )
        places, ranks = np.nonzero(rows >= 0)
        queries, rows, cosines = queries[places], rows[places, ranks], cosines[places, ranks]
        if node is not None and not _is_several(node):
            names = self.ids[rows].tolist()
            if side is None and (sides := self.named_sides(rows)) is not None:
                names = list(zip(sides, names, strict=True))
            return list(zip(names, cosines.tolist(), strict=True))
        columns = {
            "node": self.ids[queries],
            "node_side": self.named_sides(queries),
            "rank": ranks + 1,
            "neighbor": self.ids[rows],
            "neighbor_side": self.named_sides(rows),
            "cosine": cosines,
        }
        return {name: column for name, column in columns.items() if column is not None}

    def named_sides(self, rows: Any = slice(None)) -> np.ndarray | None:
        """The name of each row's side, or None unless the model holds two sides."""
        return self.index.named_sides(rows)

    def to_frame(self) -> Any:
        """A pandas data frame indexed by id (and side), with the columns v0, v1, ..."""
        pandas = optional_library("pandas", "pandas")
        index = pandas.Index(self.ids, name="id", tupleize_cols=False)
        if (sides := self.named_sides()) is not None:
            index = pandas.MultiIndex.from_arrays([sides, index], names=["side", "id"])
        return pandas.DataFrame(self.vectors, index, [f"v{i}" for i in range(self.dim)], copy=True)

    def export(
        self,
        path: PathLike,
        *,
        format: str | None = None,
        verbatim: bool = False,
        threads: int | None = None,
    ) -> None:
        """Write the vectors for other tools. An id that the format cannot hold is refused.

        Args:
            path: Ends with .parquet, .csv, .tsv, .npy, .npz, or .txt or .vec for word2vec text.
            format: "parquet", "csv", "tsv", "npy", "npz" or "word2vec", whatever the name.
            verbatim: Let csv and tsv hold ids such as @ann, which a spreadsheet may run.
            threads: The number of threads; by default, every core.
        """
        write_vectors(path, self.index, self.vectors, format, verbatim=verbatim, threads=threads)
