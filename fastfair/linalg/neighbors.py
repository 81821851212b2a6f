"""Exact nearest neighbours by cosine, in memory that does not grow with the number of pairs.

Cosines are made one tile at a time. Each query keeps its k best so far, and only a cosine that
reaches the worst of those is looked at again, so nearly all the time goes to the matrix product.
The best are the top of a total order (cosine, then lower row), so they do not depend on the order
in which threads finish their tiles.
"""

import threading
from collections import deque
from typing import Any

import numpy as np

from fastfair._base.checks import whole_number
from fastfair._base.parallel import ordered_map
from fastfair._base.runtime import require_memory, serial_blas
from fastfair.io.graphs.matrices import checked_csr

_TILE_SIDE = 1000  # not a power of two, whose columns would collide in the cache
_STRIP = 32_768  # rows in one task that only streams through memory
_NO_COSINE = -2.0


def nearest(
    vectors: np.ndarray,
    k: int,
    *,
    queries: np.ndarray | None = None,
    candidates: np.ndarray | None = None,
    exclude: Any = None,
    threads: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """For each query row, the k candidate rows of largest cosine, best first, and those cosines.

    `queries` and `candidates` are row numbers (default: all). `exclude` is a sparse (n, n) matrix
    whose entry (i, j) keeps j off the list of i. A row is never its own neighbour, and a zero row
    neither has nor is one. Ties go to the lower row. Both results have min(k, candidates) columns,
    and a short list is padded with row -1 and cosine NaN.
    """
    k = whole_number("k", k, 1)
    vectors, scales = _with_scales(np.asarray(vectors), threads)
    every_row = np.arange(len(vectors))
    asked = every_row if queries is None else every_row[queries]
    offered = (
        every_row if candidates is None else np.flatnonzero(np.bincount(every_row[candidates]))
    )
    k = min(k, len(offered))
    require_memory(
        40.0 * len(asked) * k,
        f"listing {k:,} neighbours of {len(asked):,} nodes",
        "lower k, or ask for fewer nodes at a time",
    )
    best = _Best(len(asked), k)
    if best.keys.size:
        with serial_blas():
            _Search(vectors, scales, asked, offered, exclude, best).run(threads)
    cosines, places = _from_keys(best.keys[:, ::-1])
    found = cosines > _NO_COSINE
    return np.where(found, offered[places], -1), np.where(found, cosines.clip(-1, 1), np.nan)


def _with_scales(vectors: np.ndarray, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Float32 rows in the same directions, and 1 / length of each (0 for a zero row)."""
    if vectors.ndim != 2:
        raise ValueError(f"vectors must have one row per node, not the shape {vectors.shape}")
    if vectors.dtype == np.float32:
        strips = np.split(vectors, range(_STRIP, len(vectors), _STRIP))
        squares = np.concatenate(
            list(ordered_map(lambda rows: np.einsum("ij,ij->i", rows, rows), strips, threads))
        )
        ordinary = (squares > 1e-30) & (squares < 1e30)
        if not vectors[~ordinary].any():
            return vectors, ordinary / np.sqrt(np.where(ordinary, squares, 1))
    # Another type, or rows whose squares leave the range of float32.
    vectors = vectors.astype(np.float64)
    peaks = np.abs(vectors).max(axis=1, keepdims=True, initial=0)
    if not np.isfinite(peaks).all():
        raise ValueError(f"{np.sum(~np.isfinite(peaks)):,} of the vectors hold NaN or infinity")
    vectors /= np.where(peaks > 0, peaks, 1)
    return _with_scales(vectors.astype(np.float32), threads)


def _in_float_order(bits: np.ndarray) -> np.ndarray:
    """Makes float32 bit patterns sort, as int32, like their values. It is its own inverse."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


def _to_keys(cosines: np.ndarray, places: np.ndarray) -> np.ndarray:
    """One integer that is larger for a larger cosine and, among equal ones, an earlier place."""
    bits = (cosines + np.float32(0)).view(np.int32)  # adding zero turns -0 into 0
    return _in_float_order(bits).astype(np.int64) << 32 | (0xFFFFFFFF - places)


def _from_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _in_float_order((keys >> 32).astype(np.int32)).view(np.float32), ~keys & 0xFFFFFFFF


_NO_KEY = _to_keys(np.full(1, _NO_COSINE, np.float32), np.zeros(1, np.int64))[0]


def _reached_by(cosines: np.ndarray, k: int) -> np.ndarray:
    """For each row, a value that k of its cosines reach: the k-th largest of its groups' maxima."""
    size = min(8, cosines.shape[1] // (3 * k))
    groups = cosines[:, : cosines.shape[1] // size * size].reshape(len(cosines), size, -1)
    return np.partition(groups.max(axis=1), -k, axis=1)[:, -k]


class _Best:
    """Each query's k largest keys so far, in rising order."""

    def __init__(self, queries: int, k: int) -> None:
        self.k = k
        self.keys = np.full((queries, k), _NO_KEY)
        self._lock = threading.Lock()

    def offer(self, cosines: np.ndarray, first_query: int, first_place: int) -> None:
        """Take in a (queries, candidates) tile, which may be a transposed view."""
        keys = self.keys[first_query : first_query + len(cosines)]
        with self._lock:
            floors, places = _from_keys(keys[:, 0])
        # A tie cannot displace an earlier candidate. Skipping it keeps repeated vectors cheap.
        floors = np.where(places < first_place, np.nextafter(floors, np.float32(2)), floors)
        hits = cosines >= floors[:, None]
        if np.count_nonzero(hits) > 3 * self.k * len(cosines):
            hits = cosines >= np.maximum(floors, _reached_by(cosines, self.k))[:, None]
        if hits.flags.c_contiguous:
            queries, places = np.divmod(np.flatnonzero(hits), hits.shape[1])
        else:
            places, queries = np.divmod(np.flatnonzero(hits.T), hits.shape[0])
            order = np.argsort(queries)
            queries, places = queries[order], places[order]
        if len(queries):
            self._merge(keys, queries, _to_keys(cosines[queries, places], places + first_place))

    def _merge(self, keys: np.ndarray, sorted_queries: np.ndarray, new_keys: np.ndarray) -> None:
        counts = np.bincount(sorted_queries)
        touched = np.flatnonzero(counts)
        counts = counts[touched]
        pool = np.full((len(touched), self.k + counts.max()), _NO_KEY)
        pool[:, self.k :][np.arange(counts.max()) < counts[:, None]] = new_keys
        with self._lock:
            pool[:, : self.k] = keys[touched]
            pool.sort(axis=1)
            keys[touched] = pool[:, -self.k :]


class _Search:
    """Cuts queries x candidates into tiles. A place is a position in one of those two lists."""

    def __init__(
        self,
        vectors: np.ndarray,
        scales: np.ndarray,
        queries: np.ndarray,
        candidates: np.ndarray,
        exclude: Any,
        best: _Best,
    ) -> None:
        self.vectors, self.scales, self.best = vectors, scales, best
        self.queries, self.candidates = queries, candidates
        self.width = max(_TILE_SIDE, 8 * best.k, min(_STRIP, _TILE_SIDE**2 // len(queries)))
        self.height = max(1, _TILE_SIDE**2 // self.width)
        # Among one set of rows, a tile above the diagonal also serves as its mirror image.
        self.mirrored = self.height == self.width and np.array_equal(queries, candidates)
        self.skipped = self._skipped_cells(exclude)

    def _cell(self, query: Any, place: Any) -> Any:
        """Numbers the pairs so that each tile's are consecutive, row by row."""
        return (place // self.width * len(self.queries) + query) * self.width + place % self.width

    def _skipped_cells(self, exclude: Any) -> np.ndarray:
        queries, rows = np.arange(len(self.queries)), self.queries
        if exclude is not None:
            if exclude.shape != (len(self.vectors),) * 2:
                raise ValueError(f"exclude has shape {exclude.shape} for {len(self.vectors)} rows")
            pairs = checked_csr(exclude)[self.queries]
            queries = np.concatenate([queries, np.repeat(queries, np.diff(pairs.indptr))])
            rows = np.concatenate([rows, pairs.indices])
        place_of_row = np.full(len(self.vectors), -1, np.int32)
        place_of_row[self.candidates] = np.arange(len(self.candidates), dtype=np.int32)
        places = place_of_row[rows].astype(np.int64)
        return np.sort(self._cell(queries, places)[places >= 0])

    def run(self, threads: int | None) -> None:
        corners = (
            (top, left)
            for top in range(0, len(self.queries), self.height)
            for left in range(top if self.mirrored else 0, len(self.candidates), self.width)
        )
        deque(ordered_map(self._score_tile, corners, threads), maxlen=0)

    def _score_tile(self, corner: tuple[int, int]) -> None:
        top, left = corner
        rows = self.queries[top : top + self.height]
        columns = self.candidates[left : left + self.width]
        unbroken = columns[-1] - columns[0] == len(columns) - 1
        block = self.vectors[columns[0] : columns[-1] + 1] if unbroken else self.vectors[columns]
        units = self.vectors[rows] * self.scales[rows, None]
        if len(rows) < block.shape[1]:  # scale whichever is smaller
            cosines = units @ block.T * self.scales[columns]
        else:
            cosines = units @ (block * self.scales[columns, None]).T
        cosines[self.scales[rows] == 0] = -np.inf
        cosines[:, np.flatnonzero(self.scales[columns] == 0)] = -np.inf
        self._offer(cosines, top, left)
        if self.mirrored and left != top:
            self._offer(cosines.T, left, top)

    def _offer(self, cosines: np.ndarray, top: int, left: int) -> None:
        first = self._cell(top, left)
        begin, end = np.searchsorted(self.skipped, [first, self._cell(top + len(cosines), left)])
        skipped = np.divmod(self.skipped[begin:end] - first, self.width)
        hidden = cosines[skipped]
        cosines[skipped] = -np.inf
        self.best.offer(cosines, top, left)
        cosines[skipped] = hidden  # the mirror image has exclusions of its own
