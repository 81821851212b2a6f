"""`fastfair tradeoff`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fastfair.auditing.sweep import STRENGTHS, tradeoff
from fastfair.cli.audit_options import AuditOptions
from fastfair.cli.options import USUAL_READING, GraphOptions, Rare


def run(
    edges: Path | None = None,
    /,
    *,
    options: AuditOptions,
    vectors: Path | None = None,
    reading: GraphOptions = USUAL_READING,
    strengths: Rare[Annotated[Sequence[float], Parameter(negative=())]] = STRENGTHS,
) -> None:
    """Show what each strength of erasure protects and costs, and the lowest that passes.

    Example: `fastfair tradeoff edges.csv --nodes nodes.csv --sensitive party -o tradeoff.html`

    Args:
        edges: The graph, which is embedded once. With --vectors it may be left out. Without
            --held-out, a tenth of its edges is set aside.
        vectors: Another tool's vectors, in place of an embedding.
        strengths: The strengths to try.
    """
    arguments = options.arguments(reading, edges, vectors)
    options.deliver(tradeoff(vectors=vectors, strengths=strengths, **arguments))
