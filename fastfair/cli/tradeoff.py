"""`fastfair tradeoff`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fastfair.auditing.sweep import STRENGTHS, tradeoff
from fastfair.cli.audit import Outputs, deliver, read_inputs
from fastfair.cli.options import USUAL_READING, GraphOptions, Kind, Names, Rare, Switch


def run(
    edges: Path | None = None,
    /,
    *,
    sensitive: Names,
    output: Outputs = (),
    labels: str | None = None,
    vectors: Path | None = None,
    held_out: Path | None = None,
    reading: GraphOptions = USUAL_READING,
    strengths: Rare[Annotated[Sequence[float], Parameter(negative=())]] = STRENGTHS,
    tolerance: Rare[float] = 0.10,
    kind: Rare[Kind | None] = None,
    json: Rare[Switch] = False,
    k: Rare[int] = 10,
    seed: Rare[int] = 0,
    threads: Rare[int | None] = None,
) -> None:
    """Show what each strength of erasure protects and costs, and the lowest that passes.

    Example: `fastfair tradeoff edges.csv --nodes nodes.csv --sensitive party -o tradeoff.html`

    Parameters
    ----------
    edges
        The graph, which is embedded once. With --vectors it may be left out.
    sensitive
        Columns of the node table.
    output
        Write the table and the chart to .html, .json or .txt files.
    labels
        A column of classes, for F1.
    vectors
        Another tool's vectors, in place of an embedding.
    held_out
        Edges that are not in the graph. By default a tenth of its own is set aside.
    strengths
        The strengths to try.
    tolerance
        How far an attack's AUC may be from 0.5 in a pass.
    kind
        groups or continuous: how to read the attributes, if not by their values.
    json
        Print JSON in place of the table.
    k
        The length of the lists behind recall.
    seed
        For the embedding, the erasure and the audits.
    threads
        By default, every core.
    """
    inputs = read_inputs(reading, edges, held_out, output, [vectors])
    inputs |= {"labels": labels, "vectors": vectors, "kinds": kind, "strengths": strengths}
    inputs |= {"tolerance": tolerance, "k": k, "seed": seed, "threads": threads}
    deliver(tradeoff(sensitive=sensitive, **inputs), output, json)
