"""The training loop. Python owns the weights and the schedule, and C++ runs the tiles."""

import math
from functools import partial
from itertools import pairwise

import numpy as np

from fastfair import _core
from fastfair._base import native
from fastfair.embedding.distributed.shares import Share
from fastfair.embedding.metadata import Metadata
from fastfair.embedding.settings import TrainSettings
from fastfair.embedding.smoothing import cycles, orthogonalize, sample_rows, whiten, widened
from fastfair.embedding.training_data import Source

_ZERO_POWER = 0.75  # zeros are drawn by degree to this power, as in word2vec
_SGD_CLIP = 1.0  # the largest error that counts in full: a pair drawn once by luck pulls no harder
_COLD_NORM = 0.3  # times 1 / sqrt(dim): as small as GloVe's own start
_LARGEST_WEIGHT = 1e4  # healthy weights stay near 1


def row_width(dim: int, metadata_dim: int) -> int:
    """Floats in a row of weights: [vector | metadata embedding | bias and 1 | padding]."""
    return math.ceil((dim + metadata_dim + 2) / _core.row_multiple()) * _core.row_multiple()


class Trainer:
    """One worker's blocks of the weights, and its rows of the table that they are fitted to.

    Attributes:
        centers: Blocks of U by number. They stay with their worker.
        contexts: Blocks of V by number. They go once round the workers in each epoch.
    """

    def __init__(
        self,
        source: Source,
        share: Share,
        metadata: Metadata | None,
        settings: TrainSettings,
        removal: float,
        threads: int,
    ) -> None:
        """`removal` is MONET's lambda, or 0 to model the attributes without removing them."""
        self._source, self._metadata, self._threads = source, metadata, threads
        self.share, self._settings = share, settings
        self._adagrad = settings.optimizer == "adagrad"
        self._block_count = len(share.nodes)
        self._bias = settings.dim + (metadata.dim if metadata else 0)  # the first bias column
        self._width = row_width(settings.dim, self._bias - settings.dim)
        self._projections = min(settings.projections, self._block_count) if metadata else 1
        # Lambda is what all the projections together remove. Applied at each one, any lambda
        # above 0 would compound into 1.
        self._removal = 1 - (1 - removal) ** (1 / max(1, settings.epochs * self._projections))
        self.transforms: tuple[np.ndarray, np.ndarray] | None = None

    def allocate(self) -> None:
        """Make room for this worker's blocks. Each starts on a cache line, which it has alone."""
        own, rows = self.share.blocks, self.share.nodes.shape[1]
        size = rows * (1 + self._adagrad) * self._width
        memories = native.aligned_floats(2, len(own), math.ceil(size / 16) * 16)
        self.centers, self.contexts = (
            {block: row[:size].reshape(rows, -1) for block, row in zip(own, memory, strict=True)}
            for memory in memories
        )
        # Before and after training, averaging borrows this room: the system is slow to clear pages.
        self._spare = memories.reshape(-1).view(np.uint16)

    def _starting_rows(self) -> np.ndarray:
        """This worker's rows of random halves, turned towards the graph's smoothest directions."""
        settings, threads, share, source = self._settings, self._threads, self.share, self._source
        columns = native.aligned_floats(share.node_count, len(share.columns), dtype=np.uint16)
        _core.fill_random(columns, share.columns.start, settings.seed, threads)
        sampled, rows = sample_rows(share.node_count, settings.dim), None
        for rounds in cycles(settings.warm_start):
            columns = columns if rows is None else share.to_columns(rows)
            columns = source.smoother.damp_noise(columns, rounds, source.mean_degree, self._spare)
            rows = share.to_rows(columns)
            orthogonalize(rows, share.whole_rows(columns, sampled), threads)
        return share.to_rows(columns) if rows is None else rows

    def start(self) -> None:
        """Set U and V to the same vectors."""
        settings, threads, share = self._settings, self._threads, self.share
        self.allocate()
        dim, start = settings.dim, self._starting_rows()
        # The denser the graph, the less noise the averaging leaves, and the more the start counts
        # beside SGD's steps: its rows have length 2 at a mean degree of 15, and at most 4.
        warm_norm = min(4.0, 2 * (self._source.mean_degree / 15) ** 0.3)
        norm = warm_norm if settings.warm_start else _COLD_NORM / math.sqrt(dim)

        for weights, constant_column in (self.centers, self._bias + 1), (self.contexts, self._bias):
            row = np.zeros((1 + self._adagrad) * self._width, np.float32)
            row[constant_column] = row[self._width :] = 1  # AdaGrad's sums start at 1
            _core.spread(start, norm, row[dim:], [*weights.values()], share.places, threads)
        if self._metadata:
            # A head start, so that X and not U is the first to learn the attributes' effect.
            transforms = self._metadata.first_transforms(
                1.0 if settings.warm_start else norm, settings.seed
            )
            nodes = [share.nodes[block] for block in share.blocks]
            for weights, transform in zip((self.centers, self.contexts), transforms, strict=True):
                columns = [block[:, dim : self._bias] for block in weights.values()]
                self._metadata.write(columns, nodes, transform, threads)

    def count(self) -> None:
        """Read this worker's rows of the source into tiles."""
        settings = self._settings
        self._table = _core.Table(
            self._source.rows,
            block_bits=self.share.bits,
            first_block=self.share.blocks.start,
            last_block=self.share.blocks.stop,
            shift=settings.shift,
            x_max=settings.x_max,
            alpha=settings.alpha,
            popularity=self._source.degrees**_ZERO_POWER,
            seed=settings.seed,
            threads=self._threads,
        )
        self._entry_count = sum(self.share.workers.gather(self._table.entry_count()))

    def run_epoch(self, epoch: int) -> float:
        """Train on every tile once, and return the mean loss of an entry. Epochs count from 0."""
        blocks, parts = self._block_count, self._projections
        loss = 0.0
        for first, last in pairwise(epoch * blocks + blocks * k // parts for k in range(parts + 1)):
            losses = np.zeros(len(self.centers))
            if len(self.centers) == blocks:
                losses += self._run_rounds(first, last)
            elif self.centers:
                for done in range(first, last):
                    losses += self._run_rounds(done, done + 1)
                    self.share.pass_on(self.contexts, done)
            everyone = np.concatenate(self.share.workers.gather_arrays(losses))
            loss += math.fsum(everyone) / max(self._entry_count, 1)
            if not loss < _LARGEST_WEIGHT**2:
                raise self.divergence()
            self._project()
        return loss

    def _run_rounds(self, first: int, last: int) -> list[float]:
        settings = self._settings
        objective = _core.Objective(
            logistic=settings.loss == "deepwalk",
            adagrad=self._adagrad,
            zero_weight=settings.zero_weight,
            clip=math.inf if self._adagrad else _SGD_CLIP,
        )
        progress = np.arange(first, last, dtype=np.float32) / (settings.epochs * self._block_count)
        return self._table.train(
            [*self.centers.values()],
            self.contexts,
            objective,
            self._rates(),
            first_round=first,
            rate_scales=np.ones_like(progress) if self._adagrad else 1 - progress,
            seed=settings.seed,
            threads=self._threads,
        )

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
                [*blocks.values()],
                [self.share.nodes[block] for block in blocks],
                self._settings.dim,
                partial(self.share.total, [*blocks]),
                self._removal,
                self._threads,
            )
            for blocks in (self.centers, self.contexts)
        )
        self.transforms = first, second

    def vectors(self) -> np.ndarray:
        """This worker's columns of U + V, in the order of the table's rows."""
        return self.share.to_columns(self._added_up(np.float32))

    def finish(self, threads: int) -> np.ndarray | None:
        """U + V on rank 0, smoothed and whitened. Memory is freed as early as possible."""
        settings, source, share = self._settings, self._source, self.share
        vars(self).pop("_table", None)  # there is none if a checkpoint held the last epoch
        as_halves = settings.smoothing or settings.whitening
        rows = self._added_up(np.uint16 if as_halves else np.float32)
        del self.centers, self.contexts
        rows = source.smoother.smooth(share.to_columns(rows), settings.smoothing, self._spare)
        del self._spare
        whole = share.to_whole(rows, [0])
        if whole is None or not as_halves:
            return whole
        if not settings.whitening:
            return widened(whole)
        return whiten(whole, source.degrees, source.mean_degree, settings, threads)

    def _added_up(self, dtype: type) -> np.ndarray:
        share = self.share
        rows = native.aligned_floats(share.row_count, self._settings.dim, dtype=dtype)
        centers, contexts = ([w[b] for b in share.blocks] for w in (self.centers, self.contexts))
        largest = _core.add_up(centers, contexts, share.places, rows, self._threads)
        if not all(share.workers.gather(largest < _LARGEST_WEIGHT)):
            raise self.divergence()
        return rows

    def divergence(self) -> ValueError:
        names = ("learning_rate", "bias_rate", "zero_weight", "decay")
        rate, *others = (f"{name} ({getattr(self._settings, name):g})" for name in names)
        return ValueError(f"training diverged: lower {rate}, or one of {', '.join(others)}")
