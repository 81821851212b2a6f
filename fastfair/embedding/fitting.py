"""The stages of an embedding, in order. They are the same for one worker and for many."""

from collections.abc import Callable
from dataclasses import asdict

import numpy as np

from fastfair._base.progress import stages
from fastfair.embedding.distributed.shares import Share
from fastfair.embedding.features import with_features
from fastfair.embedding.identity import identify, require_agreement
from fastfair.embedding.job import EpochState, Job, Run
from fastfair.embedding.model import Embedding
from fastfair.embedding.removal import Removal
from fastfair.embedding.trainer import Trainer
from fastfair.embedding.training_data import Source


def fit(job: Job, source: Source, run: Run) -> Embedding | None:
    """Train, smooth and erase. Returns None on a worker that is not to have the result."""
    workers = run.workers
    threads, threads_alone = workers.threads(run.threads)
    identity = {}
    if workers.count > 1 or run.checkpoint:
        identity = identify(source, job.linked, job.sensitive, job.covariates, job.settings)
        identity["nodes with a vector"] = int(job.filled.sum())
        require_agreement(workers, identity | {"checkpoints": "on" if run.checkpoint else "off"})
    job.require_memory(run, source.entries)

    settings, removal = job.settings, Removal(job, source.links, threads_alone)
    metadata = removal.metadata
    share = Share(workers, len(source.degrees), settings.dim)
    trainer = Trainer(source, share, metadata, settings, removal.strength, threads)
    done = run.checkpoint.restore(identity, trainer) if run.checkpoint else 0

    with stages(settings.epochs - done + 4, shown=workers.rank == 0) as advance:
        _train(job, run, trainer, done, advance)
        advance("smoothing")
        vectors = trainer.finish(threads_alone)
        advance("erasing")
        removed: list[str] = []
        if vectors is not None:
            vectors, joined = with_features(vectors, job, removal, threads_alone)
            vectors, removed = removal.finish(vectors, job.filled)
            removed = joined + removed

    if run.result_for_all and workers.count > 1:
        removed = workers.gather(removed)[0]
        vectors = share.from_first(vectors, int(job.filled.sum()))
    if vectors is None:
        return None

    graph, transforms = job.graph, trainer.transforms
    notes = [graph.summary(), *(f"sensitive {a.summary()}" for a in job.sensitive)]
    notes += [f"covariate (modelled, not removed) {a.summary()}" for a in job.covariates]
    applied = {"strength": removal.strength}  # 0 if nothing was removed
    applied |= {"features": True} if job.features else {}
    model = Embedding(
        job.index,
        job.with_isolated(vectors),
        isolated=~job.filled,
        importance=None if transforms is None else transforms[0] @ transforms[1].T,
        attribute_columns=metadata.names if metadata else (),
        transforms=transforms,
        removed=[a.name for a in job.sensitive] if removal.strength or not metadata else None,
        settings=asdict(settings) | applied,
        notes=notes + removed,
    )
    is_dealt = removal.strength == 1 and settings.erase == "distribution"
    if not is_dealt and (linkless := job.filled & ~job.linked).any():
        model.linkless = linkless
    return model


def _train(job: Job, run: Run, trainer: Trainer, done: int, advance: Callable[[str], None]) -> None:
    """Run the epochs that follow the first `done`."""
    advance("starting")
    if done == 0:
        trainer.start()
    advance("counting")
    if done < job.settings.epochs:
        trainer.count()
    for epoch in range(done, job.settings.epochs):
        advance(f"epoch {epoch + 1}")
        loss = trainer.run_epoch(epoch)
        if run.checkpoint:
            run.checkpoint.save(epoch + 1, trainer, run.workers.threads(run.threads)[0])
        _call_back(job, run, trainer, epoch + 1, loss)


def _call_back(job: Job, run: Run, trainer: Trainer, epoch: int, loss: float) -> None:
    """Building the vectors takes every worker, though only some callbacks may read them.

    So each worker votes once: as its callback reads them, or else after the callback.
    """
    voted = False

    def vote(wanted: bool) -> np.ndarray | None:
        nonlocal voted
        voted = True
        readers = [rank for rank, wants in enumerate(run.workers.gather(wanted)) if wants]
        return trainer.share.to_whole(trainer.vectors(), readers) if readers else None

    def read_vectors() -> np.ndarray:
        vectors = vote(True)
        assert vectors is not None
        return job.with_isolated(vectors)

    if run.callback is not None:
        state = EpochState(epoch, loss, read_vectors)
        run.callback(state)
        state._read_vectors = None
    if not voted:
        vote(False)
