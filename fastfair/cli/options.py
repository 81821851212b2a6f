"""The flags that say how to read a graph, shared by every command that takes one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fastfair.graph import Graph

Switch = Annotated[bool, Parameter(negative=())]


@Parameter(name="*", group="Reading the graph")
@dataclass(frozen=True, kw_only=True)
class GraphOptions:
    """How to read a graph.

    Parameters
    ----------
    nodes
        Table with a node id and attributes in each row.
    directed
        Keep the direction of the edges.
    bipartite
        Sources and targets are different kinds of node, with separate ids.
    """

    nodes: Path | None = None
    directed: Switch = False
    bipartite: Switch = False

    def read(self, edges: Path | str) -> Graph:
        """The graph in the file `edges`."""
        return Graph(edges, self.nodes, self.directed, self.bipartite)
