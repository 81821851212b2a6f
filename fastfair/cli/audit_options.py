"""The flags that audit and tradeoff share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from fastfair.auditing.report import ENDINGS, Report, Tradeoff
from fastfair.cli.options import (
    GraphOptions,
    Kind,
    Length,
    Names,
    Output,
    Rare,
    Seed,
    Switch,
    Threads,
)
from fastfair.io.outputs import check_outputs, check_writable


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class AuditOptions:
    """What to judge by, and where the result goes.

    Args:
        sensitive: Columns of the node table.
        output: Write the report to .html, .json or .txt files.
        labels: A column of true classes or numbers, for F1 and for the errors of predictions.
        held_out: Edges that training did not see, for link AUC and recall.
        tolerance: How far an attack's AUC may be from 0.5, and a gap from 0.
        json: Print JSON in place of the tables.
    """

    sensitive: Names
    output: Output[Annotated[Sequence[Path], Parameter(negative=(), show_default=False)]] = ()
    labels: str | None = None
    held_out: Path | None = None
    tolerance: Rare[float] = 0.10
    kind: Rare[Kind] = None
    json: Rare[Switch] = False
    k: Rare[Length] = 10
    seed: Seed = 0
    threads: Threads = None

    def arguments(
        self, reading: GraphOptions, edges: Path | None, *inputs: Path | str | None
    ) -> dict[str, Any]:
        """The keywords for either function, once the outputs are known to be writable."""
        if edges is None and (any(reading.files[1:]) or (reading.bipartite and not self.held_out)):
            raise ValueError("--bipartite and the node tables of its sides need --edges")
        check_outputs(self.output, [*inputs, edges, self.held_out, *reading.files])
        for path in self.output:
            check_writable(path, ENDINGS)
        as_given = ("sensitive", "labels", "tolerance", "k", "seed", "threads")
        return {name: getattr(self, name) for name in as_given} | {
            "graph": edges and reading.read(edges),
            "nodes": None if edges else reading.node_table,
            "held_out": self.held_out and reading.read_links(self.held_out),
            "kinds": self.kind,
        }

    def deliver(self, result: Report | Tradeoff) -> None:
        for path in self.output:
            result.save(path)
        print(result.to_json() if self.json else result)
