"""`fastfair audit`"""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from fastfair.auditing.rows import fingerprint
from fastfair.auditing.run import audit
from fastfair.cli.audit_options import AuditOptions
from fastfair.cli.options import USUAL_READING, GraphOptions


def run(
    vectors: Path | None = None,
    /,
    *,
    options: AuditOptions,
    baseline: Path | None = None,
    edges: Annotated[Path | None, Parameter(alias="--graph")] = None,
    predictions: str | None = None,
    positive: str | None = None,
    threshold: float | None = None,
    criterion: Literal["all", "both", "parity", "opportunity", "odds"] = "all",
    reading: GraphOptions = USUAL_READING,
) -> int:
    """Measure how well an attribute can be read from vectors or lists, or shows in predictions.

    Example: `fastfair audit model.npz --nodes nodes.csv --sensitive party -o audit.html`

    The exit status is 0 for a pass, 1 for a fail, 2 for bad input and 3 if inconclusive.

    Args:
        vectors: A model, a file of vectors, or lists as recommend writes. Leave it out for
            predictions.
        baseline: The unprotected vectors or lists, to show before and after.
        edges: The training graph. It gives the order of vectors that have no ids.
        predictions: A column of classes or scores, or a table with ids, as classify writes.
        positive: The favourable class; for a score without classes, high or low.
        threshold: The score above which the answer is yes. By default every threshold is judged.
        criterion: Which gaps in the predictions the verdict rests on; both is parity and
            opportunity.
    """
    report = audit(
        vectors,
        predictions=predictions,
        baseline=baseline,
        positive=positive,
        threshold=threshold,
        criterion=criterion,
        **options.arguments(reading, edges, vectors, baseline, predictions),
    )
    names = ("graph", "held_out", "nodes", "source_nodes", "target_nodes")
    files = zip(names, [edges, options.held_out, *reading.files], strict=True)
    report.inputs.update({name: fingerprint(path) for name, path in files if path})
    options.deliver(report)
    return report.exit_status
