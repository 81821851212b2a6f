"""`fastfair audit`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from fastfair.cli.options import USUAL_READING, GraphOptions, Kind, Names, Rare, Switch
from fastfair.io.archive import check_outputs

if TYPE_CHECKING:
    from fastfair.auditing import Report, Tradeoff

Outputs = Annotated[Sequence[Path], Parameter(alias="-o", negative=(), show_default=False)]


def run(
    vectors: Path | None = None,
    /,
    *,
    sensitive: Names,
    output: Outputs = (),
    baseline: Path | None = None,
    edges: Annotated[Path | None, Parameter(alias="--graph")] = None,
    held_out: Path | None = None,
    labels: str | None = None,
    predictions: str | None = None,
    positive: str | None = None,
    threshold: float | None = None,
    criterion: Literal["all", "both", "parity", "opportunity", "odds"] = "all",
    reading: GraphOptions = USUAL_READING,
    tolerance: Rare[float] = 0.10,
    kind: Rare[Kind | None] = None,
    json: Rare[Switch] = False,
    k: Rare[int] = 10,
    seed: Rare[int] = 0,
    threads: Rare[int | None] = None,
) -> int:
    """Measure how well an attribute can be read from vectors or lists, or shows in predictions.

    Example: `fastfair audit model.npz --nodes nodes.csv --sensitive party -o audit.html`

    The exit status is 0 for a pass, 1 for a fail, 2 for bad input and 3 if inconclusive.

    Parameters
    ----------
    vectors
        A model, a file of vectors, or lists as recommend writes. Leave it out for predictions.
    sensitive
        Columns of the node table.
    output
        Write the report to .html, .json or .txt files.
    baseline
        The unprotected vectors or lists, to show before and after.
    edges
        The training graph. It gives the order of vectors that have no ids.
    held_out
        Edges that training did not see, for link AUC and recall.
    labels
        A column of true classes or numbers, for F1 and for the predictions' errors.
    predictions
        A column of classes or scores, or a table with ids, as classify writes.
    positive
        The favourable class; for a score without classes, high or low.
    threshold
        The score above which the answer is yes. By default every threshold is judged.
    criterion
        Which gaps in the predictions the verdict rests on; both is parity and opportunity.
    tolerance
        How far an attack's AUC may be from 0.5, and a gap from 0.
    kind
        groups or continuous: how to read the attributes, if not by their values.
    json
        Print JSON in place of the tables.
    k
        The length of the lists that are made from vectors.
    seed
        For the splits and samples.
    threads
        By default, every core.
    """
    from fastfair.auditing import audit
    from fastfair.auditing.rows import fingerprint

    inputs = read_inputs(reading, edges, held_out, output, [vectors, baseline, predictions])
    inputs |= {"baseline": baseline, "labels": labels, "predictions": predictions}
    rules = {"positive": positive, "threshold": threshold, "criterion": criterion}
    inputs |= rules | {"tolerance": tolerance, "kinds": kind, "k": k, "seed": seed}
    report = audit(vectors, sensitive, threads=threads, **inputs)
    names = ("graph", "held_out", "nodes", "source_nodes", "target_nodes")
    files = zip(names, [edges, held_out, *reading.files], strict=True)
    report.inputs.update({name: fingerprint(path) for name, path in files if path})
    deliver(report, output, json)
    return report.exit_status


def read_inputs(
    reading: GraphOptions, edges: Path | None, held_out: Path | None, output: Outputs, others: Any
) -> dict[str, Any]:
    """The arguments `graph`, `nodes` and `held_out`, once the outputs are known to be writable."""
    from fastfair.auditing.report import check_destination

    if edges is None and (any(reading.files[1:]) or (reading.bipartite and not held_out)):
        raise ValueError("--bipartite and the node tables of its sides need --edges")
    check_outputs(output, [*others, edges, held_out, *reading.files])
    for path in output:
        check_destination(path)
    edges_only = replace(reading, nodes=None, source_nodes=None, target_nodes=None)
    return {
        "graph": edges and reading.read(edges),
        "nodes": None if edges else reading.node_table,
        "held_out": held_out and edges_only.read(held_out),
    }


def deliver(result: "Report | Tradeoff", output: Outputs, json: bool) -> None:
    for path in output:
        result.save(path)
    print(result.to_json() if json else result)
