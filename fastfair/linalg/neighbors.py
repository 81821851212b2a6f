"""Nearest neighbours by cosine, exact or approximate.

The approximate search is an inverted file: k-means cuts the candidates into cells, and a query
looks only in the cells nearest to it. How many is measured, on queries that are answered exactly.
"""

from typing import Any

import numpy as np
from scipy import sparse

from fastfair._base import native
from fastfair._base.checks import whole_number
from fastfair._base.parallel import ordered_map
from fastfair._base.progress import blocks
from fastfair._base.runtime import require_memory, thread_count
from fastfair.linalg.products import Candidates, Ranked

_STRIP = 32_768  # rows in one task that only streams through memory
_BLOCK = 4096  # queries for each thread between two steps of the progress bar
_FEWEST_FOR_CELLS = 8192  # queries, and candidates: with fewer, making cells costs what it saves
_CELLS_PER_ROOT = 3  # times the root of the candidates' number, which evens a query's two costs
_ROWS_PER_CENTRE = 32  # in the sample for k-means
_KMEANS_STEPS = 5  # rough cells cost only time, since the recall is measured afterwards
_TRIAL_QUERIES = 1024  # their recall has a standard error of about 0.005
_RECALL = 0.97  # aimed at on the trial queries: 95%, and over three of their standard errors


def nearest(
    vectors: np.ndarray,
    k: int,
    *,
    queries: np.ndarray | None = None,
    candidates: np.ndarray | None = None,
    exclude: Any = None,
    threads: int | None = None,
    exact: bool = True,
    progress: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """For each query row, the k candidate rows of largest cosine, best first, and those cosines.

    `queries` and `candidates` are row numbers (default: all). `exclude` is a sparse (n, n) matrix
    whose entry (i, j) keeps j off the list of i. A row is never its own neighbour, and a zero row
    neither has nor is one. Ties go to the lower row. Both results have min(k, candidates) columns,
    and a short list is padded with row -1 and cosine NaN. Unless `exact`, about 3% of the
    neighbours are replaced by the next best.
    """
    k, threads = whole_number("k", k, 1), thread_count(threads)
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
    rows, cosines = np.full((len(asked), k), -1), np.full((len(asked), k), np.nan, np.float32)
    places, offered = np.flatnonzero(scales[asked]), offered[scales[offered] > 0]
    search = _Search(np.ascontiguousarray(vectors), scales, offered, exclude, threads)
    if not exact and min(len(places), len(offered)) >= _FEWEST_FOR_CELLS:
        places = places[search.make_cells(asked[places], k)]
    for block in blocks(len(places) if k else 0, _BLOCK * threads, "neighbours", progress):
        rows[places[block]], cosines[places[block]] = search.best(asked[places[block]], k)
    return rows, np.where(rows >= 0, cosines.clip(-1, 1), np.nan)


def _with_scales(vectors: np.ndarray, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Float32 rows in the same directions, and 1 / length of each (0 for a zero row)."""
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


class _Search:
    """Exact, until `make_cells` finds that a few cells for each query will do."""

    def __init__(
        self, vectors: np.ndarray, scales: np.ndarray, rows: np.ndarray, exclude: Any, threads: int
    ) -> None:
        self._vectors, self._scales, self._rows, self._threads = vectors, scales, rows, threads
        self._everything = self._cells = self._centres = Candidates(vectors, scales, rows)
        self._probe_count, self._excluded = 0, None
        if exclude is not None:
            links = sparse.csr_array(exclude)
            self._excluded = native.csr32(
                links if links.has_sorted_indices else links.sorted_indices()
            )

    def best(self, queries: np.ndarray, k: int) -> Ranked:
        if not self._probe_count:
            return self._among(self._everything, queries, k)
        probes = self._centres.best(self._units(queries), self._probe_count, self._threads).rows
        found = self._among(self._cells, queries, k, probes)
        short = found.rows[:, -1] < 0  # small cells, or a hub that is linked to all of them
        found.rows[short], found.scores[short] = self._among(self._everything, queries[short], k)
        return found

    def make_cells(self, queries: np.ndarray, k: int) -> np.ndarray:
        """Prepare to search by cells. Returns an order in which queries share their cells."""
        rng, rows = np.random.default_rng(0), self._rows
        count = int(_CELLS_PER_ROOT * np.sqrt(len(rows)))
        self._centres = self._kmeans(rng.permutation(rows)[: _ROWS_PER_CENTRE * count], count)
        cell_of = np.zeros(len(self._vectors), np.int32)
        placed = np.union1d(rows, queries)
        for block in blocks(len(placed), _STRIP, "cells", shown=False):
            near = self._centres.best(self._units(placed[block]), 1, self._threads)
            cell_of[placed[block]] = near.rows[:, 0]

        trial = rng.permutation(queries)[:_TRIAL_QUERIES]
        truth = self._among(self._everything, trial, k).rows
        places = np.argsort(self._centres.best(self._units(trial), count, self._threads).rows)
        needed = np.take_along_axis(places, cell_of[truth], axis=1)[truth >= 0] + 1
        probe_count = int(np.quantile(needed, _RECALL, method="higher")) if len(needed) else 0
        if probe_count < count / 3:  # beyond that, skipping the other cells saves too little
            by_cell = rows[np.argsort(cell_of[rows], kind="stable")]
            starts = np.searchsorted(cell_of[by_cell], np.arange(count + 1))
            self._cells = Candidates(self._vectors, self._scales, by_cell, starts)
            self._probe_count = probe_count
        return np.argsort(cell_of[queries], kind="stable")

    def _kmeans(self, sample: np.ndarray, count: int) -> Candidates:
        points = self._units(sample)
        sums, ones = points[:count], np.ones(len(points), np.float32)
        for _ in range(_KMEANS_STEPS):
            centres = Candidates(*_with_scales(sums, 1), np.arange(count))
            cells = centres.best(points, 1, self._threads).rows[:, 0]
            members = sparse.csc_array(
                (ones, cells, np.arange(len(cells) + 1)), (count, len(cells))
            )
            sums = members @ points
        return Candidates(*_with_scales(sums, 1), np.arange(count))

    def _units(self, rows: np.ndarray) -> np.ndarray:
        units = self._vectors[rows]
        units *= self._scales[rows, None]
        return units

    def _among(
        self, candidates: Candidates, queries: np.ndarray, k: int, probes: np.ndarray | None = None
    ) -> Ranked:
        return candidates.best(
            self._units(queries),
            k,
            self._threads,
            query_rows=queries,
            excluded=self._excluded,
            exclude_self=True,
            probes=probes,
        )
