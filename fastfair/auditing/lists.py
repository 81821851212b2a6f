"""Recommended lists, read from a table or made from vectors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from fastfair._base.ids import IdIndex, id_array, sample
from fastfair.io.files import is_path
from fastfair.io.joins import match
from fastfair.io.options import TextOptions
from fastfair.io.tables import open_table
from fastfair.io.text.header import Expected

_COLUMNS = {"node", "neighbor"}


class Lists(NamedTuple):
    """Entry (i, j) is 1 if row j is on the list of row i. Unknown items have further columns.

    `candidates` are the rows that could be listed, and `scores` each list's highest and lowest.
    """

    entries: sparse.csr_array
    candidates: np.ndarray
    scores: np.ndarray

    @classmethod
    def of_table(
        cls, owners: np.ndarray, table: np.ndarray, count: int, candidates: np.ndarray
    ) -> "Lists":
        """From a list of rows for each owner, padded with -1."""
        pairs = owners[np.nonzero(table >= 0)[0]], table[table >= 0]
        entries = sparse.csr_array((np.ones(len(pairs[0]), np.float32), pairs), (count, count))
        return cls(entries, candidates, np.zeros((count, 0)))

    @property
    def owners(self) -> np.ndarray:
        return np.diff(self.entries.indptr) > 0

    @property
    def links(self) -> sparse.csr_array:
        """The entries without the unknown items."""
        return self.entries[:, : self.entries.shape[0]]


def holds_lists(source: Any) -> bool:
    """Whether these are the columns of `recommend` or `neighbors`, and not vectors."""
    if isinstance(source, Mapping):
        return all(name in source for name in _COLUMNS)
    if not is_path(source):
        return set(getattr(source, "column_names", getattr(source, "columns", ()))) >= _COLUMNS
    if not Path(source).is_file():
        return False
    # A file of vectors can be huge, so only its head is looked at.
    if Path(source).suffix == ".parquet":
        from pyarrow import parquet

        return set(parquet.read_schema(source).names) >= _COLUMNS
    with pa.input_stream(source) as file:
        words = file.read(200).replace(b"\0", b"").lower()
    return b"node" in words and b"neighbor" in words


def read_lists(source: Any, index: IdIndex) -> Lists:
    """The lists of the nodes in `index`; in a bipartite graph, of its source side."""
    if not isinstance(source, Mapping):
        table = open_table(source, TextOptions(), Expected())
        source = {
            name: table.id_array(place) if name in _COLUMNS else table.values(place)
            for place, name in enumerate(map(str.casefold, table.names))
        }
    if not holds_lists(source):
        raise ValueError(f"lists need the columns node and neighbor, not {sample(list(source))}")
    nodes, items = id_array(source["node"]), id_array(source["neighbor"])
    if not 0 < len(nodes) == len(items):
        raise ValueError(f"the lists have {len(nodes):,} nodes and {len(items):,} neighbors")
    sides, count = (None, None) if index.sides is None else (0, 1), len(index)
    owners = match(index, nodes, "the lists", sides[0])
    listed = index.rows(items, sides[1])
    if np.any((owners == listed) & (owners >= 0)):
        raise ValueError(
            "a node is on its own list, so users and items seem to share ids: give their "
            "graph with graph=..., and read it with bipartite=True"
        )
    strangers, places = np.unique(items[listed < 0].astype(str), return_inverse=True)
    listed[listed < 0] = count + places
    kept = owners >= 0
    pairs, shape = (owners[kept], listed[kept]), (count, count + len(strangers))
    entries = sparse.csr_array((np.ones(kept.sum(), bool), pairs), shape).astype(np.float32)
    scores = np.full((2, count), np.nan)
    if "score" in source:
        for extreme, row in zip((np.fmax, np.fmin), scores, strict=True):
            extreme.at(row, pairs[0], np.asarray(source["score"], float)[kept])
    candidates = np.arange(count) if index.sides is None else np.flatnonzero(index.sides == 1)
    return Lists(entries, candidates, np.nan_to_num(scores.T, posinf=0, neginf=0))
