"""`fastfair embed`"""

import time
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fastfair.cli.feature_options import NO_FEATURES, FeatureOptions
from fastfair.cli.options import (
    USUAL_READING,
    GraphOptions,
    Kind,
    Names,
    Output,
    Rare,
    Threads,
    VerbatimIds,
    settings_group,
)
from fastfair.embedding.checkpoints import Checkpoint
from fastfair.embedding.distributed.launch import joined_workers
from fastfair.embedding.job import NodeData, Run
from fastfair.embedding.pipeline import embed_graph
from fastfair.embedding.settings import Settings
from fastfair.io.export import check_export
from fastfair.io.outputs import check_outputs

_SETTINGS = settings_group("Settings")


def run(
    edges: Path,
    /,
    *,
    output: Output[Path],
    sensitive: Names = (),
    covariates: Names = (),
    kind: Kind = None,
    side: str | None = None,
    fairwalk: Rare[Names] = (),
    threads: Threads = None,
    checkpoint: Rare[Path | None] = None,
    verbatim_ids: VerbatimIds = False,
    chosen: FeatureOptions = NO_FEATURES,
    graph: GraphOptions = USUAL_READING,
    settings: Annotated[Settings | None, Parameter(name="*", group=_SETTINGS)] = None,
) -> None:
    """Learn node vectors from a graph, with or without a sensitive attribute removed.

    Example: `fastfair embed edges.csv --nodes nodes.csv --sensitive party -o model.npz`

    Under torchrun the workers share the job, and the first one writes the output.

    Args:
        edges: The edge list.
        output: A model file (.npz), or vectors alone (.parquet, .csv, .tsv, .npy, .txt or .vec).
        sensitive: Columns of the node table to remove.
        covariates: Columns that are modelled but not removed.
        side: Embed only this side of a bipartite graph: source, target, or its column's name.
        fairwalk: Columns among whose groups each step of a walk chooses evenly.
        checkpoint: A folder that keeps the last epoch until the output is written. If the run is
            killed, the same command resumes from there.
    """
    started = time.perf_counter()
    whole_model = output.suffix.lower() in (".npz", "")
    with joined_workers(shared=True) as workers:
        if workers.rank == 0:
            check_outputs([output], [edges, chosen.vectors, *graph.files])
        kept = None if checkpoint is None else Checkpoint(checkpoint, workers)
        read = graph.read(edges)
        if not whole_model:
            check_export(output, read.ids, verbatim=verbatim_ids)
        how = Run(workers, threads, kept, result_for_all=False)
        features = chosen.of(read, [*sensitive, *covariates, *fairwalk])
        given = NodeData(sensitive, covariates, kind, features)
        model = embed_graph(read, given, side, fairwalk or None, settings or Settings(), how)
        if model is not None and whole_model:
            model.save(output)
        elif model is not None:
            model.export(output, verbatim=verbatim_ids, threads=workers.threads(threads)[1])
        workers.barrier()  # no worker reports success unless the output is written
        if kept:
            kept.remove()
    if model is not None:
        shared = f" with {workers.count} workers" if workers.count > 1 else ""
        resumed = f", resuming after epoch {kept.resumed}" if kept and kept.resumed else ""
        seconds = time.perf_counter() - started
        print(f"{model.summary()}\nwrote {output} in {seconds:.1f} s{shared}{resumed}")
