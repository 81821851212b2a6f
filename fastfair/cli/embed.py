"""`fastfair embed`"""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from fastfair.cli.options import GraphOptions
from fastfair.embedding.pipeline import embed
from fastfair.embedding.settings import Settings
from fastfair.storage import check_writable

Names = Annotated[list[str] | None, Parameter(negative=(), consume_multiple=True)]


def run(
    edges: Path,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    sensitive: Names = None,
    covariates: Names = None,
    kind: Literal["groups", "continuous"] | None = None,
    side: str | None = None,
    fairwalk: Names = None,
    threads: int | None = None,
    graph: GraphOptions | None = None,
    settings: Annotated[Settings | None, Parameter(name="*", group="Settings")] = None,
) -> None:
    """Learn node vectors from a graph, with or without a sensitive attribute removed.

    Parameters
    ----------
    edges
        The edge list.
    output
        A model file (.npz), or vectors alone (.parquet, .csv, .tsv, .npy, .txt or .vec).
    sensitive
        Columns of the node table to remove.
    covariates
        Columns that are modelled but not removed.
    kind
        How to read those columns. By default text and whole numbers with few values are groups.
    side
        Embed only this side of a bipartite graph: source, target, or its column's name.
    fairwalk
        Columns among whose groups each step of a walk chooses evenly.
    threads
        By default, every core. The result does not depend on it.
    """
    started = time.perf_counter()
    check_writable(output)
    read = (graph or GraphOptions()).read(edges)
    whole_model = output.suffix.lower() in (".npz", "")
    if not whole_model:
        from fastfair.exporting import check_export

        check_export(output, read.ids)
    model = embed(
        read,
        sensitive,
        covariates=covariates,
        kinds=kind,
        side=side,
        fairwalk=fairwalk,
        threads=threads,
        **asdict(settings or Settings()),
    )
    if whole_model:
        model.save(output)
    else:
        model.export(output, threads=threads)
    print(f"{model.summary()}\nwrote {output} in {time.perf_counter() - started:.1f} s")
