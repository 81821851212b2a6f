"""`embed` and `train`: from a graph or a table of counts to an Embedding."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numpy as np
from scipy import sparse

from fastfair.attributes import Kinds
from fastfair.embedding.checkpoints import Checkpoint
from fastfair.embedding.distributed.launch import joined_workers
from fastfair.embedding.fitting import fit
from fastfair.embedding.job import Callback, Job, NodeData, Run
from fastfair.embedding.model import Embedding
from fastfair.embedding.settings import Settings, TrainSettings
from fastfair.embedding.training_data import sampled_source, stored_source, submatrix
from fastfair.embedding.walks import walk_weights
from fastfair.graph import Graph, as_graph
from fastfair.io.outputs import PathLike

Function = TypeVar("Function", bound=Callable[..., Any])


@contextmanager
def _running(
    distributed: bool, threads: int | None, folder: PathLike | None, callback: Callback | None
) -> Iterator[Run]:
    with joined_workers(distributed) as workers:
        checkpoint = None if folder is None else Checkpoint(folder, workers)
        yield Run(workers, threads, checkpoint, callback)
        if checkpoint:
            checkpoint.remove()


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
    features: Any = None,
    covariates: Any = None,
    kinds: Kinds = None,
    side: str | int | None = None,
    fairwalk: Any = None,
    callback: Callback | None = None,
    threads: int | None = None,
    checkpoint: PathLike | None = None,
    distributed: bool = False,
    **settings: Any,
) -> Embedding:
    """Learn a vector for each node, with the sensitive attributes removed.

    Args:
        graph: A Graph, or anything that `Graph` takes.
        sensitive: What to remove: a column name or several, an array in row order, or a mapping or
            Series keyed by id. With None, this is a plain embedder.
        features: Node features to learn from too: column names, an array, a sparse matrix, a data
            frame, or vectors with ids (a model, a mapping or a file).
        covariates: Attributes, given as `sensitive` is, that are modelled but not removed.
        kinds: "groups" or "continuous", for all attributes or as a dict by name.
        side: Embed only this side of a bipartite graph.
        fairwalk: Groups among which each step of a walk chooses evenly, as in `random_walks`.
        callback: Called with an `EpochState` after each epoch.
        threads: By default, every core. The result does not depend on it.
        checkpoint: A folder in which the weights are kept after each epoch, until the call
            returns. If the run is killed, the same call resumes from there.
        distributed: Share the work among the processes that torchrun started, or the members of
            the `torch.distributed` group. All must make the same call, and each gets the result.
        **settings: The fields of `Settings`, such as `dim`, `erase`, `strength` and `seed`.
    """
    with _running(distributed, threads, checkpoint, callback) as run:
        chosen, given = Settings.given(settings), NodeData(sensitive, covariates, kinds, features)
        model = embed_graph(as_graph(graph), given, side, fairwalk, chosen, run)
    return cast(Embedding, model)


def embed_graph(
    graph: Graph,
    given: NodeData,
    side: str | int | None,
    fairwalk: Any,
    settings: Settings,
    run: Run,
) -> Embedding | None:
    """`embed`, for a caller that looks after the workers and removes the checkpoint itself."""
    threads = run.workers.threads(run.threads)[0]
    embedded = np.ones(len(graph), bool)
    if side is not None:
        embedded = np.asarray(graph.sides == graph.index.side(side))
    rows = slice(None) if side is None else np.flatnonzero(embedded)
    job = Job(graph, rows, given, settings)
    job.require_memory(run)
    linked = ~graph.isolated
    weights = submatrix(walk_weights(graph, fairwalk, threads), linked)
    source = sampled_source(weights, graph.directed, embedded[linked], settings, threads)
    return fit(job, source, run)


@_takes(TrainSettings)
def train(
    counts: Any,
    sensitive: Any = None,
    *,
    covariates: Any = None,
    kinds: Kinds = None,
    callback: Callback | None = None,
    threads: int | None = None,
    checkpoint: PathLike | None = None,
    distributed: bool = False,
    **settings: Any,
) -> Embedding:
    """Learn vectors from a square table of co-occurrence counts. The ids are 0, 1, ...

    Args:
        counts: A SciPy matrix, such as `cooccurrence` returns, or a square array.
        sensitive: As for `embed`; so are the other named arguments.
        **settings: The fields of `TrainSettings`.
    """
    with _running(distributed, threads, checkpoint, callback) as run:
        chosen = TrainSettings.given(settings)
        table = Graph(_square(counts), directed=True)
        job = Job(table, slice(None), NodeData(sensitive, covariates, kinds), chosen)
        job.require_memory(run, table.adjacency.nnz)
        counted = submatrix(table.adjacency, job.linked)
        model = fit(job, stored_source(counted, run.workers.threads(threads)[0]), run)
    return cast(Embedding, model)


def _square(counts: Any) -> Any:
    matrix = counts if sparse.issparse(counts) else np.asarray(counts)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise ValueError(f"counts must be a square matrix of numbers, not of shape {matrix.shape}")
    return matrix if sparse.issparse(matrix) else sparse.csr_array(matrix)
