"""`embed` and `train`: from a graph or a table of counts to an Embedding."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from fastfair.attributes import Attributes, Kinds, read_attributes
from fastfair.embedding.metadata import Metadata
from fastfair.embedding.removal import Removal
from fastfair.embedding.settings import Settings, TrainSettings
from fastfair.embedding.smoothing import whiten
from fastfair.embedding.sources import Source, sampled_source, stored_source, submatrix
from fastfair.embedding.trainer import Trainer, row_width
from fastfair.embedding.walks import walk_weights
from fastfair.graph import Graph, as_graph
from fastfair.model import Embedding
from fastfair.progress import stages
from fastfair.runtime import require_memory, thread_count

Function = TypeVar("Function", bound=Callable[..., Any])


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
class _Job:
    """The rows of a graph that get a vector, and everything that is asked about them."""

    graph: Graph
    rows: np.ndarray | slice
    sensitive: Attributes
    covariates: Attributes
    callback: Callback | None
    threads: int

    @cached_property
    def linked(self) -> np.ndarray:
        """Which of the rows are trained. The others stay zero, which tells nothing of a group."""
        return ~self.graph.isolated[self.rows]

    def with_isolated(self, trained: np.ndarray) -> np.ndarray:
        if len(trained) == len(self.linked):
            return trained
        vectors = np.zeros((len(self.linked), trained.shape[1]), np.float32)
        vectors[self.linked] = trained
        return vectors


def _read_job(
    graph: Graph,
    rows: np.ndarray | slice,
    specs: tuple[Any, Any],
    kinds: Kinds,
    callback: Callback | None,
    threads: int | None,
) -> _Job:
    if callback is not None and not callable(callback):
        raise ValueError(f"callback must be a function, not {callback!r}")
    if graph.isolated[rows].all():
        raise ValueError("the graph has no edge between two different nodes: nothing to learn from")
    sensitive, covariates = (read_attributes(spec, graph, kinds=kinds).take(rows) for spec in specs)
    for attribute in (*sensitive, *covariates):
        if not attribute.present.any():
            raise ValueError(f"none of the embedded nodes has the attribute {attribute.name!r}")
    return _Job(graph, rows, sensitive, covariates, callback, thread_count(threads))


def _require_memory(source: Source, settings: TrainSettings) -> None:
    weights = 2 * row_width(settings.dim, settings.metadata_dim)
    floats = weights * (2 if settings.optimizer == "adagrad" else 1) + settings.dim
    require_memory(
        4 * floats * len(source.degrees) + 10 * source.entries + 40 * settings.dim**2,
        f"embedding {len(source.degrees):,} nodes",
        "lower dim, or window or walks_per_node",
    )


def _train(
    job: _Job, trainer: Trainer, epochs: int, advance: Callable[[str], None]
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray] | None]:
    advance("starting")
    trainer.start()
    advance("counting")
    trainer.count()
    for epoch in range(epochs):
        advance(f"epoch {epoch + 1}")
        loss = trainer.run_epoch(epoch)
        if job.callback is not None:
            state = EpochState(epoch + 1, loss, lambda: job.with_isolated(trainer.vectors()))
            job.callback(state)
            state._read_vectors = None
    return trainer.vectors(), trainer.transforms


def _fit(job: _Job, source: Source, settings: TrainSettings) -> Embedding:
    settings = settings.at_degree(source.mean_degree)
    _require_memory(source, settings)
    threads = job.threads
    removal = Removal(job.sensitive, job.linked, source.links, settings, threads)
    metadata = None
    if job.sensitive or job.covariates:
        metadata = Metadata(
            removal.in_training, job.covariates, job.linked, settings.center, settings.metadata_dim
        )
    with stages(settings.epochs + 4) as advance:
        vectors, transforms = _train(
            job,
            Trainer(source, metadata, settings, removal.strength, threads),
            settings.epochs,
            advance,
        )
        advance("smoothing")
        vectors = source.smoother(vectors, settings.smoothing)
        if settings.whitening:
            whiten(vectors, settings.whitening, settings.center, threads)
        advance("erasing")
        vectors, removed = removal.finish(vectors)

    graph = job.graph
    notes = [graph.summary(), *(f"sensitive {a.summary()}" for a in job.sensitive)]
    notes += [f"covariate (modelled, not removed) {a.summary()}" for a in job.covariates]
    return Embedding(
        graph.ids[job.rows],
        job.with_isolated(vectors),
        isolated=~job.linked,
        sides=None if graph.sides is None else graph.sides[job.rows],
        side_names=graph.side_names,
        importance=None if transforms is None else transforms[0] @ transforms[1].T,
        attribute_columns=metadata.names if metadata else (),
        transforms=transforms,
        settings=asdict(settings),
        notes=notes + removed,
    )


def _takes(settings: type) -> Callable[[Function], Function]:
    """Show a settings class's fields in place of `**settings`, for `help` and for completion."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        own = list(signature.parameters.values())[:-1]
        every = own + list(inspect.signature(settings).parameters.values())
        function.__signature__ = signature.replace(parameters=every)  # type: ignore[attr-defined]
        return function

    return decorate


@_takes(Settings)
def embed(
    graph: Any,
    sensitive: Any = None,
    *,
    covariates: Any = None,
    kinds: Kinds = None,
    side: str | int | None = None,
    fairwalk: Any = None,
    callback: Callback | None = None,
    threads: int | None = None,
    **settings: Any,
) -> Embedding:
    """Learn a vector for each node, with the sensitive attributes removed.

    Args:
        graph: A Graph, or anything that `Graph` takes.
        sensitive: What to remove: a column name or several, an array in row order, or a mapping or
            Series keyed by id. With None, this is a plain embedder.
        covariates: Attributes, given in the same way, that are modelled but not removed.
        kinds: "groups" or "continuous", for all attributes or as a dict by name.
        side: Embed only this side of a bipartite graph.
        fairwalk: Groups among which each step of a walk chooses evenly, as in `random_walks`.
        callback: Called with an `EpochState` after each epoch.
        threads: By default, every core. The result does not depend on it.
        **settings: The fields of `Settings`, such as `dim`, `erase`, `strength` and `seed`.
    """
    chosen, graph = Settings(**settings).filled(), as_graph(graph)
    embedded = np.ones(len(graph), bool)
    if side is not None:
        embedded = graph.sides == graph.index.side(side)
    rows = slice(None) if side is None else np.flatnonzero(embedded)
    job = _read_job(graph, rows, (sensitive, covariates), kinds, callback, threads)
    linked = ~graph.isolated
    weights = submatrix(walk_weights(graph, fairwalk, job.threads), linked)
    source = sampled_source(weights, graph.directed, embedded[linked], chosen, job.threads)
    return _fit(job, source, chosen)


@_takes(TrainSettings)
def train(
    counts: Any,
    sensitive: Any = None,
    *,
    covariates: Any = None,
    kinds: Kinds = None,
    callback: Callback | None = None,
    threads: int | None = None,
    **settings: Any,
) -> Embedding:
    """Learn vectors from a square table of co-occurrence counts. The ids are 0, 1, ...

    Args:
        counts: A SciPy matrix, such as `cooccurrence` returns, or a square array.
        sensitive: As for `embed`; so are `covariates`, `kinds`, `callback` and `threads`.
        **settings: The fields of `TrainSettings`.
    """
    chosen = TrainSettings(**settings).filled()
    table = Graph(_square(counts), directed=True)
    job = _read_job(table, slice(None), (sensitive, covariates), kinds, callback, threads)
    source = stored_source(submatrix(table.adjacency, job.linked), job.threads)
    return _fit(job, source, chosen)


def _square(counts: Any) -> Any:
    matrix = counts if sparse.issparse(counts) else np.asarray(counts)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise ValueError(f"counts must be a square matrix of numbers, not of shape {matrix.shape}")
    return matrix if sparse.issparse(matrix) else sparse.csr_array(matrix)
