"""The candidates of largest dot product with each query, in memory that ignores the pairs."""

from typing import NamedTuple

import numpy as np

from fastfair import _core

_CELL = 1020  # candidates that stay in the cache while queries pass; a multiple of the tile's 6


class Ranked(NamedTuple):
    """A row of candidates for each query, best first. A short list ends in rows of -1."""

    rows: np.ndarray
    scores: np.ndarray


def listed_rows(starts: np.ndarray, rows: np.ndarray, row_count: int) -> _core.Csr32:
    """Lists of row numbers as the kernels take them: list i is rows[starts[i] : starts[i + 1]]."""
    ones = np.empty(len(rows), np.float32)  # never read
    return _core.Csr32(starts.astype(np.int64), rows.astype(np.int32), ones, row_count)


class Candidates:
    """Some rows of float32 `vectors`, each times its scale, in cells that a query may skip."""

    def __init__(
        self,
        vectors: np.ndarray,
        scales: np.ndarray,
        rows: np.ndarray,
        starts: np.ndarray | None = None,
        lengths: np.ndarray | None = None,
    ) -> None:
        """`starts` cuts `rows` into cells. Scaled, they have length 1 or the falling `lengths`."""
        if starts is None:
            starts = np.append(np.arange(0, len(rows), _CELL), len(rows))
        self._vectors, self._scales = vectors, scales
        self._cells = listed_rows(starts, rows, len(vectors))
        self._reaches = (
            np.ones(len(starts) - 1, np.float32) if lengths is None else lengths[starts[:-1]]
        )

    def best(
        self,
        queries: np.ndarray,
        k: int,
        threads: int,
        *,
        query_rows: np.ndarray | None = None,
        excluded: _core.Csr32 | None = None,
        exclude_self: bool = False,
        probes: np.ndarray | None = None,
    ) -> Ranked:
        """The k best for each query vector; ties go to the lower row.

        Row `query_rows[i]` of `excluded`, whose columns are sorted, is left off list i. With
        `probes`, query i looks only in the cells `probes[i]`.
        """
        rows = np.arange(len(queries)) if query_rows is None else query_rows
        probes = np.empty((len(queries), 0), np.int32) if probes is None else probes
        asked = queries, rows.astype(np.int32), excluded, exclude_self
        offered = self._vectors, self._scales, self._cells, self._reaches
        return Ranked(*_core.best_products(*asked, *offered, probes, k, threads))
