"""The linear steps around training: averaging over neighbours, and evening out the variance.

Both work on halves: bfloat16 numbers, held as uint16. Averaging waits on memory, and the rounding
that it adds is far below the noise of a random start.
"""

import math

import numpy as np
from scipy import linalg, sparse

from fastfair import _core
from fastfair._base import native
from fastfair._base.runtime import serial_blas
from fastfair.embedding.settings import TrainSettings
from fastfair.linalg.lengths import to_unit_length

# A node's own share of its average, in alternate rounds. With none, the two sides of a bipartite
# graph swap for ever; with some in every round, nodes with the same neighbours stay apart.
_STAYS = (0.0, 0.35)
# Rounds between two orthogonalisations. In more, strong directions outgrow the weak ones by more
# than the 8 bits of a half.
_ROUNDS_PER_CYCLE = 4
# The start damps eigenvalues from -(edge + _BELOW) to _ABOVE * edge. Stopping short of the edge
# spares weak communities; going past it below keeps links across classes from using up columns.
_ABOVE, _BELOW = 0.7, 0.25
# In the start, every node also averages in this share of the mean degree in rows of zeros. Without
# them, the smoothest directions go to a few loosely tied nodes each; with many, to the hubs alone.
_SLACK = 0.06
_FEWEST_FOR_QUARTERS = 60_000  # nodes: from here halves overflow the cache, so 8 bits are faster
_ROUNDING_SHARE = 1e-4  # of the mean variance: a weaker direction is not raised to the others
_ROWS_PER_COLUMN = 16  # in the sample for a covariance, which only has to be roughly right
_FEWEST_TO_SPARE_ONE = 16  # columns: one in 16 costs little
_LOG_DEGREE_SCALE = 6  # on a smaller scale, nodes would be near for having the same degree


def widened(halves: np.ndarray) -> np.ndarray:
    """Halves as float32."""
    words = halves.astype(np.uint32)
    return np.left_shift(words, 16, out=words).view(np.float32)


def chebyshev_roots(rounds: int, mean_degree: float, paired: bool = False) -> np.ndarray:
    """The eigenvalue that each round wipes out, in rising order so that no round overshoots.

    A random graph's eigenvalues lie within `edge` of 0, and these roots make the product of the
    rounds least over that interval. Roots `paired` by sign lead back to a bipartite graph's side.
    """
    edge = 2 * math.sqrt(max(mean_degree, 2) - 1) / max(mean_degree, 2)
    low, high = -min(1, edge + _BELOW), _ABOVE * edge
    if paired:
        low, rounds = -high, rounds + rounds % 2
    waves = np.cos((np.arange(rounds) + 0.5) * np.pi / rounds)
    return (high + low - (high - low) * waves) / 2 / (1 + _SLACK)


class Smoother:
    """Moves each row of halves towards the weighted mean of its neighbours' rows.

    A call may overwrite its signal, and works in `spare` if that has room for another.
    """

    def __init__(self, links: sparse.csr_array, side: np.ndarray | None, threads: int) -> None:
        """With `side`, the signal has rows for those nodes of a bipartite graph only."""
        self.links, self._side, self._threads = native.csr32(links), side, threads
        self._node_count = links.shape[0]

    def smooth(self, signal: np.ndarray, rounds: int, spare: np.ndarray) -> np.ndarray:
        """The signal after `rounds` steps along the links."""
        if self._side is None or rounds == 0:
            return self._average(signal, np.resize(_STAYS, rounds), spare)
        return self._average(signal, np.zeros(max(2, rounds - rounds % 2)), spare)

    def damp_noise(
        self, signal: np.ndarray, rounds: int, mean_degree: float, spare: np.ndarray
    ) -> np.ndarray:
        """Like `smooth`, with the rounds that best damp what a random graph would hold too."""
        roots = chebyshev_roots(rounds, mean_degree, paired=self._side is not None)
        coarse = self._side is None and self._node_count >= _FEWEST_FOR_QUARTERS
        return self._average(signal, -roots / (1 - roots), spare, _SLACK, coarse)

    def _average(
        self,
        signal: np.ndarray,
        stays: np.ndarray,
        spare: np.ndarray,
        slack: float = 0,
        coarse: bool = False,
    ) -> np.ndarray:
        if len(stays) == 0 or signal.size == 0:
            return signal
        width, line = signal.shape[1], _core.COLUMN_MULTIPLE
        shape = (self._node_count, math.ceil(width / line) * line)
        own = (slice(None) if self._side is None else self._side, slice(width))
        padded, size = signal, math.prod(shape)
        if signal.shape != shape:
            padded = native.aligned_floats(*shape, dtype=np.uint16)
            padded[:], padded[own] = 0, signal
        spare = spare[:size] if len(spare) >= size else native.aligned_floats(size, dtype=np.uint16)
        _core.average(self.links, padded, spare, stays.tolist(), slack, coarse, self._threads)
        return np.ascontiguousarray(padded[own])


def cycles(rounds: int) -> list[int]:
    """The rounds of the start, in even runs that each end with `orthogonalize`."""
    count = math.ceil(rounds / _ROUNDS_PER_CYCLE)
    return [(rounds + cycle) // count for cycle in range(count)]


def sample_rows(count: int, dim: int) -> np.ndarray:
    """The rows from which a covariance is estimated: more where a large graph hides their cost."""
    size = max(_ROWS_PER_COLUMN * max(dim, 128), count // 64)
    return np.random.default_rng(0).choice(count, min(count, size), replace=False, shuffle=False)


def _centred(halves: np.ndarray, center: bool) -> tuple[np.ndarray, np.ndarray]:
    """The rows as floats less their mean, and that mean; without `center` it counts as zero."""
    rows = widened(halves)
    if not center:
        return rows, np.zeros(rows.shape[1], np.float32)
    mean = np.full(len(rows), 1 / len(rows), np.float32) @ rows
    return np.subtract(rows, mean, out=rows), mean


def _covariance(rows: np.ndarray) -> np.ndarray:
    """That about the origin, scaled to a mean variance of 1."""
    covariance = (rows.T @ rows).astype(np.float64)
    return covariance / max(covariance.diagonal().mean(), 1e-300)


def orthogonalize(rows: np.ndarray, sample: np.ndarray, threads: int) -> None:
    """Give every direction the same variance and every row length 1, in place."""
    # A row that averaging has left short would be lost beside the mean. So the constant direction
    # keeps a column, unless there are too few.
    with serial_blas():
        sample, mean = _centred(sample, rows.shape[1] < _FEWEST_TO_SPARE_ONE)
        covariance = _covariance(sample) + _ROUNDING_SHARE * np.eye(len(mean))
        turn = linalg.lapack.dtrtri(linalg.cholesky(covariance, check_finite=False))[0]
    _core.turn_rows(rows, mean, turn.astype(np.float32, order="C"), None, rows, threads)


def whiten(
    rows: np.ndarray, degrees: np.ndarray, mean_degree: float, settings: TrainSettings, threads: int
) -> np.ndarray:
    """Halves as float32 rows of length 1, with the strong directions evened out.

    Averaging leaves most of the variance in a few directions, which would drown out the others in
    a cosine. The columns come out in order of falling variance; popularity replaces the weakest.
    """
    with serial_blas():
        sample, mean = _centred(rows[sample_rows(*rows.shape)], settings.center)
        # Only a row's direction is kept, so a long row must not count for more.
        variances, directions = np.linalg.eigh(_covariance(to_unit_length(sample)))
    # Directions below `strong` times the mean variance are partly noise, the more so on a sparse
    # graph. They are raised by a fifth of the full power: enough for a classifier to read them.
    strong = max(1.5, 7 * (mean_degree / 15) ** -0.5)
    evened = (variances + strong) ** 0.8 * (np.abs(variances) + _ROUNDING_SHARE) ** 0.2
    turn = (directions * evened ** (-settings.whitening / 2))[:, ::-1]
    last = None
    if settings.popularity and settings.dim >= _FEWEST_TO_SPARE_ONE:
        # The product of two nodes' values grows with each one's degree, as the odds of a link do.
        logs = np.log(degrees)
        last = settings.popularity * (1 + (logs - logs.mean()) / _LOG_DEGREE_SCALE)
    vectors = native.aligned_floats(*rows.shape)
    _core.turn_rows(rows, mean, turn.astype(np.float32, order="C"), last, vectors, threads)
    return vectors
