"""Exact co-occurrence counts of a corpus of walks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fastfair import _core
from fastfair._base.checks import whole_number
from fastfair._base.runtime import MAX_NODES, require_memory, thread_count
from fastfair.embedding.settings import Settings

_BYTES_PER_ENTRY = 12  # a float64 count and an int32 column
_SURVEYED_ROWS = 256  # a rough size is enough, since too little room only means a second count


def _as_matrix(walks: Any) -> np.ndarray:
    """Integer walks as one matrix. Walks of different lengths are padded with -1."""
    listed = isinstance(walks, Sequence) and all(hasattr(walk, "__len__") for walk in walks)
    if listed and len(lengths := {len(walk) for walk in walks}) > 1:
        require_memory(8 * len(walks) * max(lengths), "padding the walks", "cut the longest ones")
        tokens = np.concatenate([walk for walk in walks if len(walk)])
        matrix = np.full((len(walks), max(lengths)), -1, np.result_type(tokens, np.int8))
        matrix[np.arange(max(lengths)) < [[len(walk)] for walk in walks]] = tokens
    else:
        matrix = np.asarray(walks)
    if matrix.ndim != 2 or matrix.size == 0 or matrix.dtype.kind not in "iu":
        raise ValueError(
            "walks must be rows of node numbers, such as random_walks returns, "
            f"not {matrix.dtype} of shape {matrix.shape}"
        )
    return matrix


def cooccurrence(
    walks: Any,
    window: int = 5,
    min_count: float = 0,
    *,
    nodes: int | None = None,
    threads: int | None = None,
) -> sparse.csr_array:
    """Count how often nodes occur near each other: a pair at distance k adds 1/k each way.

    Args:
        walks: An integer array with a walk in each row, or a list of walks of any lengths. Nodes
            are numbered from 0, and -1 is padding.
        window: The largest distance that counts.
        min_count: Smaller counts are dropped. A node that would lose them all keeps its largest.
        nodes: The size of the table; by default, one more than the largest node number.
        threads: By default, every core.

    Returns:
        A symmetric float64 CSR array.
    """
    window, min_count = Settings.checked("window", window), Settings.checked("min_count", min_count)
    threads, matrix = thread_count(threads), _as_matrix(walks)
    lowest, highest = int(matrix.min()), int(matrix.max())
    size = highest + 1 if nodes is None else whole_number("nodes", nodes, 1, MAX_NODES)
    if lowest < -1 or highest >= min(size, MAX_NODES):
        raise ValueError(
            f"walks must hold node numbers below {min(size, MAX_NODES):,}, or -1 after a dead end, "
            f"not {lowest if lowest < -1 else highest:,}"
        )
    require_memory(
        10 * matrix.size + size * (32 + 20 * threads),
        f"counting {matrix.size:,} steps among {size:,} nodes",
        "use fewer walks, and number the nodes from 0 without gaps",
    )
    corpus = _core.Corpus(np.ascontiguousarray(matrix, np.int32), size, threads)

    def count(rows: np.ndarray, room: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        values, columns = np.empty(room), np.empty(room, np.int32)
        return values, columns, corpus.count(rows, window, min_count, columns, values, threads)

    # Room that stays unused is never touched, and is given back. Too little means a second count.
    rows, entries = np.arange(size, dtype=np.int32), min(size**2, 2 * window * matrix.size)
    if entries > 2**24:
        surveyed = count(np.random.default_rng(0).choice(rows, _SURVEYED_ROWS), 0)[2]
        entries = int(surveyed.mean() * size)
    room = -1
    while entries > room:
        require_memory(_BYTES_PER_ENTRY * entries, "this table", "raise min_count or lower window")
        room = entries + entries // 3
        values, columns, sizes = count(rows, room)
        entries = int(sizes.sum())
    values.resize(entries, refcheck=False)
    columns.resize(entries, refcheck=False)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
    counts = sparse.csr_array((values, columns, starts), (size, size))
    return _mirror_rescued(counts, min_count)


def _mirror_rescued(counts: sparse.csr_array, min_count: float) -> sparse.csr_array:
    """A count kept only to save its row from being empty must be kept in its column too."""
    single = np.flatnonzero(np.diff(counts.indptr) == 1)
    rows = single[counts.data[counts.indptr[single]] < min_count]
    if len(rows) == 0:
        return counts
    places = counts.indptr[rows]
    ends = (counts.indices[places], rows.astype(counts.indices.dtype))
    return counts.maximum(sparse.csr_array((counts.data[places], ends), counts.shape))
