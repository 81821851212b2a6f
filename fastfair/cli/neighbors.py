"""`fastfair neighbors`: the nodes nearest to some nodes, or to every node."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fastfair._base.checks import counted
from fastfair._base.ids import IdIndex
from fastfair._base.names import printable
from fastfair.cli.options import (
    USUAL_READING,
    GraphOptions,
    Length,
    Output,
    Switch,
    Threads,
    VerbatimIds,
)
from fastfair.embedding.node_vectors import NodeVectors
from fastfair.io.export import TABLE_FORMATS, check_export, write_columns
from fastfair.io.outputs import check_outputs
from fastfair.io.vectors import read_vectors


def run(
    vectors: Path,
    /,
    *node: str,
    k: Length = 10,
    output: Output[Path | None] = None,
    exclude: Path | None = None,
    side: str | None = None,
    node_side: str | None = None,
    approximate: Switch = False,
    reading: GraphOptions = USUAL_READING,
    threads: Threads = None,
    verbatim_ids: VerbatimIds = False,
) -> None:
    """List the nodes of largest cosine.

    Example: `fastfair neighbors model.npz alice -k 5`

    Args:
        vectors: A saved model, or vectors in parquet, csv, npy, npz or word2vec text.
        node: The ids to list neighbours for. Without any, every node is listed, which needs
            --output.
        output: Write the lists to this .csv, .tsv or .parquet file.
        exclude: An edge file whose links are left off the lists.
        side: List only this side of a bipartite graph, such as the items for a user.
        node_side: The side that the given ids are on; without ids, make lists for this side only.
        approximate: Make many lists much faster, and miss about 3% of the neighbours.
    """
    if not node and output is None:
        raise ValueError("give a node's id, or --output FILE to list the neighbours of every node")
    check_outputs([output], [vectors, exclude, *reading.files])
    index, values, *_ = read_vectors(vectors)
    model = NodeVectors(index or IdIndex(np.arange(len(values))), values)
    if output is not None:
        check_export(output, None if node else model.ids, TABLE_FORMATS, verbatim=verbatim_ids)
    asked: list | None = list(node) or None
    if node_side is not None:
        on_side = model.ids[model.sides == model.index.side(node_side)]
        asked = [(node_side, id_) for id_ in asked or on_side.tolist()]
    reading = replace(reading, bipartite=model.sides is not None)
    links = None if exclude is None else reading.read(exclude)
    columns = model.neighbors(
        asked, k, exclude=links, side=side, exact=not approximate, threads=threads
    )
    deliver(columns, output, threads, verbatim_ids)


def deliver(
    columns: dict[str, np.ndarray], output: Path | None, threads: int | None, verbatim: bool
) -> None:
    """Write a table whose last column is a score, or print it."""
    count = len(columns["node"])
    if output is not None:
        write_columns(output, columns, threads, verbatim=verbatim)
        print(f"wrote {counted(count, 'row')} to {output}")
    elif count:
        table = Table(*columns, box=None, pad_edge=False)
        for *labels, score in zip(*columns.values(), strict=True):
            table.add_row(*(Text(printable(label)) for label in labels), f"{score:.4f}")
        Console(width=10_000).print(table)
    else:
        print("nothing to list: the node has no vector, or every other node was left out")
