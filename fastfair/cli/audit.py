"""`fastfair audit`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from fastfair.cli.options import USUAL_READING, GraphOptions, Kind, Names, Switch
from fastfair.io.archive import check_outputs


def run(
    vectors: Path | None = None,
    /,
    *,
    sensitive: Names,
    edges: Annotated[Path | None, Parameter(alias="--graph")] = None,
    reading: GraphOptions = USUAL_READING,
    kind: Kind | None = None,
    labels: str | None = None,
    held_out: Path | None = None,
    predictions: str | None = None,
    tolerance: float = 0.10,
    criterion: Literal["both", "parity", "opportunity"] = "both",
    output: Annotated[Sequence[Path], Parameter(alias="-o", negative=(), show_default=False)] = (),
    json: Switch = False,
    k: int = 10,
    seed: int = 0,
    threads: int | None = None,
) -> int:
    """Measure how well an attribute can be read from vectors or predictions.

    The exit status is 0 for a pass, 1 for a fail, 2 for bad input and 3 if inconclusive.

    Parameters
    ----------
    vectors
        A model, or an npz, npy, parquet, csv or word2vec file. Leave it out to audit predictions.
    sensitive
        A column of the node table. Repeat it for several.
    edges
        The training graph. It gives the order of vectors that have no ids.
    kind
        How to read the attributes, if not by their values.
    labels
        A column of classes, for F1 and for the accuracy of predictions.
    held_out
        Edges that training did not see, for link AUC, recall and exposure.
    predictions
        A column of classes or probabilities, or a table with ids, as classify writes.
    tolerance
        How far a probe's AUC may be from 0.5, and a gap from 0.
    criterion
        Which gaps in the predictions the verdict rests on.
    output
        Write the report to an .html, .json or .txt file. Repeat it for several.
    json
        Print JSON in place of the tables.
    k
        The length of the recommended lists.
    seed
        For the splits and samples.
    threads
        By default, every core.
    """
    from fastfair.auditing import audit
    from fastfair.auditing.report import check_destination
    from fastfair.auditing.rows import fingerprint

    if edges is None and held_out is None and reading != GraphOptions(nodes=reading.nodes):
        raise ValueError("apart from --nodes, the options for reading a graph need --edges")
    files = {"graph": edges, "held_out": held_out, "nodes": reading.nodes}
    files |= {"source_nodes": reading.source_nodes, "target_nodes": reading.target_nodes}
    check_outputs(output, [vectors, predictions, *files.values()])
    for path in output:
        check_destination(path)
    edges_only = replace(reading, nodes=None, source_nodes=None, target_nodes=None)
    report = audit(
        vectors,
        sensitive,
        graph=None if edges is None else reading.read(edges),
        nodes=reading.nodes if edges is None else None,
        kinds=kind,
        labels=labels,
        held_out=None if held_out is None else edges_only.read(held_out),
        predictions=predictions,
        tolerance=tolerance,
        criterion=criterion,
        k=k,
        seed=seed,
        threads=threads,
    )
    report.inputs.update({name: fingerprint(path) for name, path in files.items() if path})
    for path in output:
        report.save(path)
    print(report.to_json() if json else report)
    return report.exit_status
