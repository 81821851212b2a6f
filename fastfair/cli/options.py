"""The flags that commands share, above all those that say how to read a graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from fastfair.graph import Graph

Switch = Annotated[bool, Parameter(negative=())]
Names = Annotated[Sequence[str], Parameter(negative=(), show_default=False)]
Kind = Literal["groups", "continuous"]
Output = Annotated[Path | None, Parameter(alias="-o")]


@Parameter(name="*", group="Reading the graph")
@dataclass(frozen=True, kw_only=True)
class GraphOptions:
    """How to read a graph.

    Parameters
    ----------
    nodes
        Table with a node id and attributes in each row.
    source_nodes
        Node table for the source side of a bipartite graph.
    target_nodes
        Node table for the target side of a bipartite graph.
    directed
        Keep the direction of the edges.
    bipartite
        Sources and targets are different kinds of node, with separate ids.
    columns
        The source and the target column, by name or by position from 0.
    weight
        The weight column, if it is not named weight.
    no_weight
        Read no weights.
    id_column
        The node table's id column.
    header
        Whether the edge file's first row holds column names.
    separator
        What separates the edge file's fields: a character, "tab" or "space".
    decimal
        The decimal mark in the files: "." or ",".
    comment
        The characters that start a comment line; "" for none.
    encoding
        The files' encoding, if not Unicode.
    """

    nodes: Path | None = None
    source_nodes: Path | None = None
    target_nodes: Path | None = None
    directed: Switch = False
    bipartite: Switch = False
    columns: Annotated[tuple[str, str] | None, Parameter(negative=())] = None
    weight: str | None = None
    no_weight: Switch = False
    id_column: str | None = None
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    comment: str | None = None
    encoding: str | None = None

    @property
    def files(self) -> list[Path | None]:
        """The node tables, which no output may replace."""
        return [self.nodes, self.source_nodes, self.target_nodes]

    def read(self, edges: Path | str) -> Graph:
        """The graph in the file `edges`."""
        by_side = {"source": self.source_nodes, "target": self.target_nodes}
        by_side = {side: path for side, path in by_side.items() if path is not None}
        if by_side and (self.nodes or not self.bipartite):
            raise ValueError(
                "--source-nodes and --target-nodes need --bipartite and replace --nodes"
            )
        spelled = {"tab": "\t", "\\t": "\t", "space": " "}
        return Graph(
            edges,
            by_side or self.nodes,
            self.directed,
            self.bipartite,
            columns=self.columns,
            weight=False if self.no_weight else self.weight,
            id_column=self.id_column,
            header=self.header,
            separator=self.separator and spelled.get(self.separator, self.separator),
            decimal=self.decimal,
            comment=self.comment,
            encoding=self.encoding,
        )


USUAL_READING = GraphOptions()
