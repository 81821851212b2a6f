"""`fastfair update`"""

import time
from dataclasses import replace
from pathlib import Path

from fastfair.cli.options import (
    USUAL_READING,
    GraphOptions,
    Kind,
    Names,
    Output,
    Threads,
)
from fastfair.embedding.model import Embedding
from fastfair.io.outputs import check_outputs


def run(
    model: Path,
    edges: Path,
    /,
    *,
    output: Output[Path],
    previous: Path | None = None,
    sensitive: Names = (),
    kind: Kind = None,
    threads: Threads = None,
    graph: GraphOptions = USUAL_READING,
) -> None:
    """Bring a model up to date with today's graph, in the same space and without training.

    Example: `fastfair update monday.npz tuesday.csv --previous monday.csv -o tuesday.npz`

    Args:
        model: A model file from embed or update.
        edges: Today's whole edge list. A node that is neither here nor in the node table is
            deleted.
        output: The new model file (.npz).
        previous: The model's own edge list. Without it, only rows far from their neighbours can
            move.
        sensitive: The columns of the node table that were removed from the model.
    """
    started = time.perf_counter()
    if output.suffix.lower() not in (".npz", ""):
        raise ValueError(f"the next update needs a model file: {output} must end with .npz")
    check_outputs([output], [model, edges, previous, *graph.files])
    old = Embedding.load(model)
    graph = replace(graph, bipartite=graph.bipartite or old.sides is not None)
    before = previous and graph.read_links(previous)
    new = old.update(graph.read(edges), sensitive, previous=before, kinds=kind, threads=threads)
    new.save(output)
    print(f"{new.summary()}\nwrote {output} in {time.perf_counter() - started:.1f} s")
