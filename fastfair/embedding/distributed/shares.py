"""Which worker holds what, and how the pieces move between them.

Training is shared out by blocks of rows. Smoothing needs every row but treats each column on its
own, so it is shared out by columns. A lone worker holds everything, and nothing is copied.
"""

from itertools import pairwise

import numpy as np

from fastfair import _core
from fastfair._base import native
from fastfair.embedding.distributed.workers import Workers

_PIECE_BYTES = 2**22  # a block is swapped in pieces, so that no second one is held


def block_bits(node_count: int) -> int:
    """The table has 2 ** bits blocks a side, and keeps as many threads busy.

    More blocks leave fewer entries of a row in each tile, which costs time on few cores. The
    number never depends on the threads or the workers, because the result would.
    """
    sizes = (16, 256, 4096, 32_768, 262_144, 4_194_304, 33_554_432)
    return sum(node_count >= size for size in sizes)


def _ranges(total: int, parts: int) -> list[range]:
    """Even runs of items, as far as they go; the remaining parts are empty."""
    used = min(total, parts)
    cuts = [total * part // used for part in range(used)] + [total] * (parts - used + 1)
    return [range(*ends) for ends in pairwise(cuts)]


class Share:
    """One worker's part of a model with `node_count` rows and `dim` columns.

    Attributes:
        nodes: For every block, the node in each of its rows, or -1.
        blocks: The blocks whose rows of the table and of U this worker holds.
        columns: The columns that this worker smooths.
        places: For each of its blocks, where the rows stand in a matrix of this worker's rows.
    """

    def __init__(self, workers: Workers, node_count: int, dim: int) -> None:
        self.workers, self.node_count, self._dim = workers, node_count, dim
        self.bits = block_bits(node_count)
        self.nodes = _core.block_nodes(node_count, self.bits)
        self._blocks_of = _ranges(len(self.nodes), workers.count)
        self._columns_of = _ranges(dim, workers.count)
        self.blocks, self.columns = self._blocks_of[workers.rank], self._columns_of[workers.rank]
        self._alone = workers.count == 1
        places, self.row_count = self.nodes, node_count
        if not self._alone:
            filled = self.nodes[self.blocks] >= 0
            self.row_count = int(filled.sum())
            places = np.full(filled.shape, -1, np.int32)
            places[filled] = np.arange(self.row_count)
        self.places = list(places)

    def owner(self, block: int) -> int:
        """The rank that holds this block of U."""
        return next(rank for rank, blocks in enumerate(self._blocks_of) if block in blocks)

    def _rows_of(self, rank: int) -> np.ndarray:
        nodes = self.nodes[self._blocks_of[rank]]
        return nodes[nodes >= 0]

    def _pairings(self) -> list[tuple[int, int]]:
        """Whom to send to and to receive from, in turns, so that few messages exist at a time."""
        rank, count = self.workers.rank, self.workers.count
        return [((rank + turn) % count, (rank - turn) % count) for turn in range(count)]

    def to_rows(self, columns: np.ndarray) -> np.ndarray:
        """From this worker's columns of every row to every column of this worker's rows."""
        if self._alone:
            return columns
        rows = np.empty((self.row_count, self._dim), columns.dtype)
        for target, origin in self._pairings():
            span = self._columns_of[origin]
            piece = np.empty((self.row_count, len(span)), columns.dtype)
            self.workers.exchange({target: columns.take(self._rows_of(target), 0)}, {origin: piece})
            rows[:, span.start : span.stop] = piece
        return rows

    def to_columns(self, rows: np.ndarray) -> np.ndarray:
        """The inverse of `to_rows`."""
        if self._alone:
            return rows
        columns = native.aligned_floats(self.node_count, len(self.columns), dtype=rows.dtype)
        for target, origin in self._pairings():
            span, nodes = self._columns_of[target], self._rows_of(origin)
            piece = np.empty((len(nodes), len(self.columns)), rows.dtype)
            self.workers.exchange({target: rows[:, span.start : span.stop].copy()}, {origin: piece})
            columns[nodes] = piece
        return columns

    def to_whole(self, columns: np.ndarray, readers: list[int]) -> np.ndarray | None:
        """All the workers' columns side by side, on the given ranks; None on the others."""
        if self._alone:
            return columns
        rank = self.workers.rank
        whole = np.empty((self.node_count, self._dim), columns.dtype) if rank in readers else None
        for origin, span in enumerate(self._columns_of):
            sends = dict.fromkeys(readers if rank == origin else [], columns)
            if whole is None:
                self.workers.exchange(sends, {})
                continue
            piece = np.empty((self.node_count, len(span)), columns.dtype)
            self.workers.exchange(sends, {origin: piece})
            whole[:, span.start : span.stop] = piece
        return whole

    def whole_rows(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Every column of a few rows, on every worker."""
        if self._alone:
            return columns[rows]
        return np.concatenate(self.workers.gather_arrays(columns[rows].T.copy())).T.copy()

    def from_first(self, whole: np.ndarray | None, rows: int) -> np.ndarray:
        """Rank 0's vectors, on every worker. The others pass None."""
        if whole is None:
            whole = np.empty((rows, self._dim), np.float32)
            self.workers.exchange({}, {0: whole})
        else:
            others = range(1, self.workers.count)
            self.workers.exchange(
                dict.fromkeys(others, np.ascontiguousarray(whole, np.float32)), {}
            )
        return whole

    def total(self, blocks: list[int], parts: np.ndarray) -> np.ndarray:
        """The sum of every block's part, in the order of the blocks, whoever holds them."""
        if not self._alone:
            order = np.argsort(np.concatenate(self.workers.gather(blocks)))
            parts = np.concatenate(self.workers.gather_arrays(parts))[order]
        return parts.sum(axis=0)

    def pass_on(self, contexts: dict[int, np.ndarray], done: int) -> None:
        """Move one block of V round the ring after round `done`.

        In round r, row block b meets column block b + r. So this worker's first row block has now
        finished with the block that the previous worker's last one needs next.
        """
        count, own = len(self.nodes), self.blocks
        before, after = self.owner((own.start - 1) % count), self.owner(own.stop % count)
        block = contexts[(own.stop + done) % count] = contexts.pop((own.start + done) % count)
        pieces = np.array_split(block, 1 + block.nbytes // _PIECE_BYTES)
        arriving = np.empty_like(pieces[0])
        for piece in pieces:
            self.workers.exchange({before: piece}, {after: arriving[: len(piece)]})
            piece[:] = arriving[: len(piece)]
