"""The flags that commands share, above all those that say how to read a graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from cyclopts import Group, Parameter, Token

from fastfair.graph import Graph
from fastfair.io.options import NodeTable

T = TypeVar("T")


def settings_group(title: str) -> Group:
    """A panel of a command's own settings. Help shows it after the inputs and before rare ones."""
    return Group(title, sort_key=3)


_NODES = Group("Node table", sort_key=1)
_GRAPH = Group("Reading the graph", sort_key=2)
_RARE = Group("Rare settings", sort_key=4)
_FILES = Group("Unusual files", sort_key=5)


def _by_column(_: Any, tokens: Sequence[Token]) -> str | dict[str, str]:
    """One word for all the columns, or COLUMN=WORD for each."""
    pairs = [token.value.rpartition("=") for token in tokens]
    if len(pairs) == 1 and not pairs[0][1]:
        return pairs[0][2]
    if not all(column for column, _, _ in pairs):
        raise ValueError("give one kind for all the columns, or COLUMN=KIND for each")
    return {column: word for column, _, word in pairs}


Rare = Annotated[T, Parameter(group=_RARE)]
Output = Annotated[T, Parameter(alias="-o")]
Switch = Annotated[bool, Parameter(negative=(), show_default=False)]
Names = Annotated[Sequence[str], Parameter(negative=(), show_default=False)]

# Flags that mean the same in every command.
Length = Annotated[int, Parameter(name=["-k", "--k"], help="The length of each list.")]
Seed = Rare[Annotated[int, Parameter(help="The same seed gives the same result.")]]
Threads = Rare[Annotated[int | None, Parameter(help="By default, every core.")]]
_VERBATIM = "Write ids such as @ann to csv as they are. A spreadsheet may run them as formulas."
VerbatimIds = Rare[Annotated[Switch, Parameter(help=_VERBATIM)]]
if TYPE_CHECKING:
    Kind = str | dict[str, str] | None
else:  # parsed as a list of words
    _KIND = "How to read the attributes: groups or continuous, or COLUMN=KIND for each."
    Kind = Annotated[Sequence[str] | None, Parameter(negative=(), converter=_by_column, help=_KIND)]

_OfNodes = Annotated[T, Parameter(group=_NODES)]
_OfGraph = Annotated[T, Parameter(group=_GRAPH)]
_OfFiles = Annotated[T, Parameter(group=_FILES)]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class NodeOptions:
    """How to read a node table.

    Args:
        nodes: Table with a node id and attributes in each row.
        id_column: The node table's id column.
        by_row: The node table has no ids: its rows are in the order of the nodes.
        unknown: Values that stand for "unknown": -1 for every column, or age=0 for one.
        node_header: Whether the node table's first row holds column names.
        decimal: The decimal mark in the files: "." or ",".
        comment: The characters that start a comment line; "" for none.
        encoding: The files' encoding, if not Unicode.
        no_quotes: A quotation mark is an ordinary character.
    """

    nodes: _OfNodes[Path | None] = None
    id_column: _OfNodes[str | None] = None
    by_row: _OfNodes[Switch] = False
    unknown: _OfNodes[Names] = ()
    node_header: _OfFiles[bool | None] = None
    decimal: _OfFiles[str | None] = None
    comment: _OfFiles[str | None] = None
    encoding: _OfFiles[str | None] = None
    no_quotes: _OfFiles[Switch] = False

    @property
    def files(self) -> list[Path | None]:
        """The node tables, which no output may replace."""
        return [self.nodes]

    @property
    def node_table(self) -> NodeTable | None:
        """What to pass as `nodes=`."""
        return None if self.nodes is None else self._table(self.nodes)

    @property
    def unknown_by_column(self) -> dict[str | None, list[str]] | None:
        """The key None stands for every column."""
        unknown: dict[str | None, list[str]] = {}
        for column, _, value in (word.rpartition("=") for word in self.unknown):
            unknown.setdefault(column or None, []).append(value)
        return unknown or None

    def _table(self, path: Path) -> NodeTable:
        if self.by_row and self.id_column:
            raise ValueError("--by-row says that there is no id column: drop it or --id-column")
        return NodeTable(
            path,
            id_column=False if self.by_row else self.id_column,
            unknown=self.unknown_by_column,
            header=self.node_header,
            decimal=self.decimal,
            comment=self.comment,
            encoding=self.encoding,
            quotes=not self.no_quotes,
        )


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class GraphOptions(NodeOptions):
    """How to read a graph and its node tables.

    Args:
        source_nodes: Node table for the source side of a bipartite graph.
        target_nodes: Node table for the target side of a bipartite graph.
        directed: Keep the direction of the edges.
        bipartite: Sources and targets are different kinds of node, with separate ids.
        columns: The source and the target column, by name or by position from 0.
        weight: The weight column, if it is not named weight.
        no_weight: Read no weights.
        count_repeats: Weigh each edge by the number of rows that list it.
        header: Whether the edge file's first row holds column names.
        separator: What separates the edge file's fields: a character, "tab" or "space".
        format: The edge file's format, if its name does not tell: adjlist, jsonl, mtx, pajek and
            others.
    """

    source_nodes: _OfNodes[Path | None] = None
    target_nodes: _OfNodes[Path | None] = None
    directed: _OfGraph[Switch] = False
    bipartite: _OfGraph[Switch] = False
    columns: _OfGraph[Annotated[tuple[str, str] | None, Parameter(negative=())]] = None
    weight: _OfGraph[str | None] = None
    no_weight: _OfGraph[Switch] = False
    count_repeats: _OfGraph[Switch] = False
    header: _OfFiles[bool | None] = None
    separator: _OfFiles[str | None] = None
    format: _OfFiles[str | None] = None

    @property
    def files(self) -> list[Path | None]:
        """The node tables, which no output may replace."""
        return [self.nodes, self.source_nodes, self.target_nodes]

    def read_links(self, edges: Path) -> Graph:
        """The graph in a further edge file, to which the node tables do not apply."""
        return replace(self, nodes=None, source_nodes=None, target_nodes=None).read(edges)

    def read(self, edges: Path) -> Graph:
        """The graph in the file `edges`."""
        paths = {"source": self.source_nodes, "target": self.target_nodes}
        by_side = {side: self._table(path) for side, path in paths.items() if path is not None}
        if by_side and (self.nodes or not self.bipartite):
            raise ValueError(
                "--source-nodes and --target-nodes need --bipartite and replace --nodes"
            )
        spelled = {"tab": "\t", "\\t": "\t", "space": " "}
        return Graph(
            edges,
            by_side or self.node_table,
            self.directed,
            self.bipartite,
            columns=self.columns,
            weight=False if self.no_weight else self.weight,
            count_repeats=self.count_repeats,
            unknown=self.unknown_by_column,
            format=self.format,
            header=self.header,
            separator=self.separator and spelled.get(self.separator, self.separator),
            decimal=self.decimal,
            comment=self.comment,
            encoding=self.encoding,
            quotes=not self.no_quotes,
        )


USUAL_NODES = NodeOptions()
USUAL_READING = GraphOptions()
