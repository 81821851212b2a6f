"""The training loop. Python owns the weights and the schedule, and C++ runs the tiles."""

import math
from itertools import pairwise

import numpy as np

from fastfair import _core
from fastfair.embedding.metadata import Blocks, Metadata
from fastfair.embedding.settings import TrainSettings
from fastfair.embedding.sources import Source

_ZERO_POWER = 0.75  # zeros are drawn by degree to this power, as in word2vec
_SGD_CLIP = 1.0
_LARGEST_WEIGHT = 1e4  # healthy weights stay near 1


def block_bits(node_count: int) -> int:
    """The table has 2 ** bits blocks a side, and keeps as many threads busy.

    More blocks leave fewer entries of a row in each tile, which costs time on few cores. The
    number never depends on the threads, because the result would.
    """
    sizes = (16, 256, 4096, 32_768, 262_144, 4_194_304, 33_554_432)
    return sum(node_count >= size for size in sizes)


def row_width(dim: int, metadata_dim: int) -> int:
    """Floats in a row of weights: [vector | metadata embedding | bias and 1 | padding]."""
    return math.ceil((dim + metadata_dim + 2) / _core.row_multiple()) * _core.row_multiple()


def _aligned_blocks(count: int, rows: int, width: int) -> Blocks:
    """Uninitialised blocks that start on a cache line, so that no two threads share one."""
    size = math.ceil(rows * width / 16) * 16
    memory = np.empty(count * size + 16, np.float32)
    first = -memory.ctypes.data % 64 // 4
    return [memory[first + k * size :][: rows * width].reshape(rows, width) for k in range(count)]


class Trainer:
    """Centre and context weights, in blocks, and the table that they are fitted to."""

    def __init__(
        self,
        source: Source,
        metadata: Metadata | None,
        settings: TrainSettings,
        removal: float,
        threads: int,
    ) -> None:
        """`removal` is MONET's lambda, or 0 to model the attributes without removing them."""
        self._source, self._metadata, self._threads = source, metadata, threads
        self._settings = settings
        self._adagrad = settings.optimizer == "adagrad"
        self._count = len(source.degrees)
        self._bits = block_bits(self._count)
        self._nodes = list(_core.block_nodes(self._count, self._bits))
        self._bias = settings.dim + (metadata.dim if metadata else 0)  # the first bias column
        self._width = row_width(settings.dim, self._bias - settings.dim)
        self._projections = min(settings.projections, len(self._nodes)) if metadata else 1
        # Lambda is what all the projections together remove. Applied at each one, any lambda
        # above 0 would compound into 1.
        self._removal = 1 - (1 - removal) ** (1 / (settings.epochs * self._projections))
        self.transforms: tuple[np.ndarray, np.ndarray] | None = None

    def start(self) -> None:
        """Set U and V to the same random vectors, averaged over neighbours."""
        settings, threads, dim = self._settings, self._threads, self._settings.dim
        start = np.empty((self._count, dim), np.float32)
        _core.fill_random(start, 0, settings.seed, threads)
        start = self._source.smoother(start, settings.warm_start)
        # On a graph that mixes quickly, averaging leaves little but the mean.
        mean = start[:: 1 + self._count // 2048].mean(axis=0) * (settings.warm_start > 0)
        # The denser the graph, the less noise the averaging leaves, and the more the start counts.
        warm_norm = min(2.0, 0.3 * (self._source.mean_degree / 10) ** 0.7)
        norm = warm_norm if settings.warm_start else 0.3 / math.sqrt(dim)

        def filled(constant_column: int) -> Blocks:
            row = np.zeros((1 + self._adagrad) * self._width, np.float32)
            row[constant_column] = row[self._width :] = 1  # AdaGrad's sums start at 1
            blocks = _aligned_blocks(len(self._nodes), len(self._nodes[0]), len(row))
            _core.spread(start, mean, norm, row[dim:], blocks, self._nodes, threads)
            return blocks

        self.centers, self.contexts = filled(self._bias + 1), filled(self._bias)
        if self._metadata:
            # A head start, so that X and not U is the first to learn the attributes' effect.
            transform = self._metadata.first_transform(
                1.0 if settings.warm_start else norm, settings.seed
            )
            blocks = [block[:, dim : self._bias] for block in self.centers + self.contexts]
            self._metadata.write(blocks, self._nodes * 2, transform, threads)

    def count(self) -> None:
        """Read the source into tiles."""
        settings = self._settings
        self._table = _core.Table(
            self._source.rows,
            block_bits=self._bits,
            first_block=0,
            last_block=len(self._nodes),
            shift=settings.shift,
            x_max=settings.x_max,
            alpha=settings.alpha,
            popularity=self._source.degrees**_ZERO_POWER,
            seed=settings.seed,
            threads=self._threads,
        )

    def run_epoch(self, epoch: int) -> float:
        """Train on every tile once, and return the mean loss of an entry. Epochs count from 0."""
        settings, blocks = self._settings, len(self._nodes)
        objective = _core.Objective(
            logistic=settings.loss == "deepwalk",
            adagrad=self._adagrad,
            zero_weight=settings.zero_weight,
            clip=math.inf if self._adagrad else _SGD_CLIP,
        )
        loss = 0.0
        cuts = [
            epoch * blocks + blocks * k // self._projections for k in range(self._projections + 1)
        ]
        for first, last in pairwise(cuts):
            progress = np.arange(first, last, dtype=np.float32) / (settings.epochs * blocks)
            losses = self._table.train(
                self.centers,
                dict(enumerate(self.contexts)),
                objective,
                self._rates(),
                first_round=first,
                rate_scales=np.ones_like(progress) if self._adagrad else 1 - progress,
                seed=settings.seed,
                threads=self._threads,
            )
            loss += math.fsum(losses) / max(self._table.entry_count(), 1)
            if not loss < _LARGEST_WEIGHT**2:
                raise self.divergence()
            self._project()
        return loss

    def _rates(self) -> np.ndarray:
        """For each column, the centres' rate, the contexts' rate and the weight decay."""
        settings, bias = self._settings, self._bias
        rates = np.zeros((3, self._width), np.float32)
        rates[:2, :bias] = settings.learning_rate
        rates[0, bias] = rates[1, bias + 1] = settings.learning_rate * settings.bias_rate
        rates[2, : settings.dim] = settings.learning_rate * settings.decay
        return rates

    def _project(self) -> None:
        if self._metadata is None:
            return
        first, second = (
            self._metadata.project(
                [block[:, : self._bias] for block in blocks],
                self._nodes,
                self._removal,
                self._threads,
            )
            for blocks in (self.centers, self.contexts)
        )
        self.transforms = first, second

    def vectors(self) -> np.ndarray:
        """U + V as they stand, in the order of the table's rows."""
        vectors = np.empty((self._count, self._settings.dim), np.float32)
        largest = _core.add_up(self.centers, self.contexts, self._nodes, vectors, self._threads)
        if not largest < _LARGEST_WEIGHT:
            raise self.divergence()
        return vectors

    def divergence(self) -> ValueError:
        rate = self._settings.learning_rate
        return ValueError(f"training diverged: lower learning_rate, which is {rate:g}")
