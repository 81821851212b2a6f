"""What was asked of `embed` or `train`, checked before any work begins."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastfair._base.names import matching
from fastfair._base.runtime import require_memory
from fastfair.attributes import Kinds, read_attributes
from fastfair.embedding.checkpoints import Checkpoint
from fastfair.embedding.distributed.shares import block_bits
from fastfair.embedding.distributed.workers import Workers
from fastfair.embedding.settings import TrainSettings
from fastfair.embedding.trainer import row_width
from fastfair.features import read_features
from fastfair.graph import Graph

_BYTES_PER_ENTRY = 11  # a column, a goal, and a share of its step's header
_COPIES_IN_ERASURE = 2.4  # of the vectors, at its measured peak


class EpochState:
    """What a callback is given after each epoch.

    Attributes:
        epoch: How many epochs are done.
        loss: The mean loss of an entry of the table during this epoch.
    """

    def __init__(self, epoch: int, loss: float, read_vectors: Callable[[], np.ndarray]) -> None:
        self.epoch, self.loss = epoch, loss
        self._read_vectors: Callable[[], np.ndarray] | None = read_vectors

    @cached_property
    def vectors(self) -> np.ndarray:
        """U + V as they stand in training, in row order. Built only when asked for."""
        if self._read_vectors is None:
            raise ValueError("training has moved on: read state.vectors inside the callback")
        return self._read_vectors()


Callback = Callable[[EpochState], object]


@dataclass(frozen=True)
class Run:
    """How a job is carried out. None of it changes the result."""

    workers: Workers
    threads: int | None = None
    checkpoint: Checkpoint | None = None
    callback: Callback | None = None
    result_for_all: bool = True  # or for rank 0 only

    def __post_init__(self) -> None:
        if self.callback is not None and not callable(self.callback):
            raise ValueError(f"callback must be a function, not {self.callback!r}")


class NodeData(NamedTuple):
    """What the caller knows of the nodes beside their links, in any form that `embed` takes."""

    sensitive: Any = None
    covariates: Any = None
    kinds: Kinds = None
    features: Any = None


class Job:
    """The rows of a graph that get a vector, and everything that is asked about them.

    Attributes:
        linked: Which of the rows are trained.
        filled: Those, and the rows with features. The others stay zero, whatever their group.
    """

    def __init__(
        self, graph: Graph, rows: np.ndarray | slice, given: NodeData, settings: TrainSettings
    ) -> None:
        self.graph, self.rows, self.settings = graph, rows, settings
        self.index, self.linked = graph.index.take(rows), ~graph.isolated[rows]
        if not self.linked.any():
            raise ValueError(
                "the graph has no edge between two different nodes: nothing to learn from"
            )
        self.features = None if given.features is None else read_features(graph, given.features)
        self.filled = self.linked | (self.features.present[rows] if self.features else False)
        self.sensitive, self.covariates = (
            read_attributes(spec, graph, kinds=given.kinds).take(rows)
            for spec in (given.sensitive, given.covariates)
        )
        names = [attribute.name for attribute in (*self.sensitive, *self.covariates)]
        for name in given.kinds if isinstance(given.kinds, Mapping) else ():
            if not matching(names, name):
                raise ValueError(f"kinds names {name!r}, but the attributes are {names}")
        for attribute in (*self.sensitive, *self.covariates):
            if not attribute.present.any():
                raise ValueError(f"none of the embedded nodes has the attribute {attribute.name!r}")

    def with_isolated(self, trained: np.ndarray) -> np.ndarray:
        """The trained vectors, with rows of zeros for the other nodes."""
        if len(trained) == len(self.linked):
            return trained
        vectors = np.zeros((len(self.linked), trained.shape[1]), np.float32)
        vectors[self.filled if len(trained) == self.filled.sum() else self.linked] = trained
        return vectors

    def require_memory(self, run: Run, entries: float = 0) -> None:
        """Refuse the job if its largest stage, with a table of `entries`, overfills this host."""
        settings, workers, graph = self.settings, run.workers, self.graph
        count, row = int(np.count_nonzero(self.linked)), 4.0 * settings.dim
        width = row_width(settings.dim, settings.metadata_dim)
        weights = 8.0 * count * width * (2 if settings.optimizer == "adagrad" else 1)
        own = min(1, workers.on_this_host / min(workers.count, 2 ** block_bits(count)))
        training = own * (weights + max(_BYTES_PER_ENTRY * entries, row * count / 2))
        smoothing = own * (weights + row * np.count_nonzero(~graph.isolated))
        smoothing += workers.on_this_host * 24 * graph.adjacency.nnz * graph.directed
        result = row * len(self.linked)
        finishing = result * (workers.on_this_host if run.result_for_all else workers.rank == 0)
        if workers.rank == 0:
            matched = self.sensitive and settings.erase == "distribution"
            finishing += row * count * (_COPIES_IN_ERASURE - 1 if matched else 1)
        require_memory(
            max(training, smoothing, finishing) + 40 * settings.dim**2,
            f"embedding {count:,} nodes",
            "lower dim, window or walks_per_node, or share the job among more machines",
        )
