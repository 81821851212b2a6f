"""Graphs held by networkx, and the file formats that it reads."""

import io
import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from fastfair import _objects
from fastfair._base.checks import explained
from fastfair._base.ids import as_integers, id_array, object_array, sample
from fastfair._base.names import WEIGHTS, find_any
from fastfair._base.runtime import optional_library
from fastfair.io.files import as_utf8, check_lines, read_bytes
from fastfair.io.graphs.edges import EdgeList, check_size, reordered, split_sides
from fastfair.io.joins import ColumnSet
from fastfair.io.options import ReadOptions

# The edges whose attributes are looked through for the weight's name; in a file, all are.
_SAMPLE = 32


def _node_column(records: list[dict[Any, Any]], keys: list[Any], place: int, _: Any) -> np.ndarray:
    return object_array([record.get(keys[place]) for record in records])


def _sides(edges: EdgeList, records: list[dict[Any, Any]], directed: bool) -> np.ndarray:
    """From the node attribute that networkx's bipartite functions use, or from the directions."""
    marks = [record.get("bipartite") for record in records]
    if directed and set(marks) == {None}:
        marks = np.isin(np.arange(len(marks)), edges.targets).tolist()
    if not all(mark in (0, 1) for mark in marks):
        raise ValueError(
            "with bipartite=True, every node of an undirected networkx graph needs the attribute "
            "'bipartite', set to 0 or 1"
        )
    sides = np.array(marks, np.int8)
    if len(inside := np.flatnonzero(sides[edges.sources] == sides[edges.targets])):
        ends = edges.ids[[edges.sources[inside[0]], edges.targets[inside[0]]]]
        raise ValueError(f"the graph is not bipartite: edge {sample(ends)} stays on one side")
    return sides


def networkx_edges(graph: Any, options: ReadOptions, path: Any = None) -> EdgeList:
    """The rows keep the graph's own node order, so arrays made by looping over it line up."""
    nodes, directed = list(graph), graph.is_directed()
    check_size(len(nodes), 0)
    saved = path is not None
    # GraphML and GEXF declare the value of each node or edge that gives none.
    node_default, edge_default = (graph.graph.get(f"{of}_default") or {} for of in ("node", "edge"))
    some = [record for *_, record in islice(graph.edges(data=True), None if saved else _SAMPLE)]
    found = list(dict.fromkeys(key for record in (*some, edge_default) for key in record))
    usual = (*WEIGHTS, "value") if saved else WEIGHTS
    key: Any = options.weight or None
    if options.weight in (None, True):
        key = "weight" if (place := find_any(found, usual)) is None else found[place]
    if key in edge_default:
        graph = graph.copy()
        for *_, record in graph.edges(data=True):
            record.setdefault(key, edge_default[key])
    adjacency, multigraph = graph.adjacency(), graph.is_multigraph()
    listed = _objects.adjacency_edges(nodes, adjacency, key, directed, multigraph)
    edges = EdgeList(id_array(nodes), *listed, by_id=False, mutual=not directed)
    if edges.weights is not None:
        edges.notes.append(f"Weights from the edge attribute {key!r}.")
    elif options.weight:
        raise ValueError(f"no edge of the networkx graph has the attribute {key!r}")
    elif unused := [name for name in found if name != "id"]:
        edges.notes.append(f"No weights. Edge attributes not read: {sample(unused)}.")
    records = [record for _, record in graph.nodes(data=True)]
    if options.bipartite:
        edges.sides = _sides(edges, records, directed)
    if keys := list(dict.fromkeys(key for record in (*records, node_default) for key in record)):
        records = [{**node_default, **record} for record in records]
        read, rows = partial(_node_column, records, keys), np.arange(len(nodes))
        edges.columns = [ColumnSet(str(path or "the graph"), list(map(str, keys)), read, rows)]
    return edges


def _gml(networkx: Any, text: str) -> Any:
    """GML in the wild repeats edges without saying so, and its labels need not be unique."""
    graph = networkx.parse_gml(re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1), None)
    labels = dict(graph.nodes(data="label"))
    if None in labels.values() or len(set(labels.values())) < len(labels):
        return graph
    return networkx.relabel_nodes(graph, labels)


def _pajek(networkx: Any, text: str) -> Any:
    """networkx takes any other section for edges, and merges the vertices that share a label."""
    text = re.sub(r"(?i)(\*vertices +\d+) +\d+", r"\1", text, count=1)  # the size of a first side
    lines = [line.strip() for line in text.splitlines() if line.strip()[:1] not in ("", "%")]
    if found := re.match(r"(?i)\*vertices\s+(\d{1,6})\n\*", "\n".join(lines[:2])):  # no labels
        lines[1:1] = [f"{vertex} {vertex}" for vertex in range(1, int(found[1]) + 1)]
    graph = networkx.parse_pajek(lines)
    heads = [line.lower().split() for line in lines if line.startswith("*")]
    sections = {head[0] for head in heads} - {"*network", "*vertices", "*edges", "*arcs", "*matrix"}
    if sections or ["*vertices", str(len(graph))] not in heads:
        raise ValueError("it must list vertices with distinct labels, then *Edges or *Arcs")
    return graph


def _node_link(networkx: Any, text: str) -> Any:
    """None for JSON that holds records. networkx's releases differ in their word for the edges."""
    data = json.JSONDecoder().raw_decode(text.lstrip())[0] if text.lstrip()[:1] == "{" else {}
    if "nodes" not in data:
        return None
    links = data["links"] if "links" in data else data["edges"]
    graph = networkx.node_link_graph({"directed": True, **data, "links": links, "edges": links})
    if len(graph) != len(data["nodes"]):
        raise ValueError("its links name other ids than its nodes have")
    return graph


def _adjacency_list(networkx: Any, text: str) -> Any:
    """A node and its neighbours in each line, or networkx's own form with a line for each edge."""
    lines = [line for line in text.splitlines() if line.partition("#")[0].strip()]
    if any(line.endswith("}") for line in lines):
        return networkx.parse_multiline_adjlist(iter(lines), create_using=networkx.DiGraph)
    lines = [re.sub(r"[][,;]|:(?!\S)", " ", line) for line in lines]
    return networkx.parse_adjlist(lines, create_using=networkx.DiGraph)


def _graphml(networkx: Any, data: bytes) -> Any:
    """networkx drops the default of a key for all, so it gets one for nodes and one for edges."""
    both, data = rb'<key for="node"\1<key for="edge"\1', data.replace(b' for="all"', b"")
    pattern = rb"(?s)<key(?![^>]*\sfor=)(\s[^>]*[^/]>.*?</key>)"
    data = re.sub(pattern, lambda key: key.expand(both).replace(b' id="', b' id="node ', 1), data)
    return networkx.read_graphml(io.BytesIO(data))


def _gexf(networkx: Any, data: bytes) -> Any:
    """Each version and writer spells the namespace anew, for the same nodes and edges."""
    known = b'xmlns="http://www.gexf.net/1.2draft"'
    data = re.sub(rb"xmlns=.https?://(www\.)?gexf\.net/[\w.]+.", known, data, count=1)
    return networkx.read_gexf(io.BytesIO(data))


FORMATS: dict[Any, Callable[[Any, Any], Any]] = {
    "graphml": _graphml,
    "gexf": _gexf,
    "gml": _gml,
    "pajek": _pajek,
    "json": _node_link,
    "adjlist": _adjacency_list,
}


def file_edges(path: Any, kind: str, options: ReadOptions) -> EdgeList | None:
    """Ids and row order follow the same rules as in any other file."""
    networkx, content = optional_library("networkx", "networkx"), read_bytes(path)
    if kind in ("gml", "pajek", "adjlist"):
        check_lines(content, path)
    is_xml = kind in ("graphml", "gexf")
    text = content if is_xml else as_utf8(content, path, options.encoding).decode()
    title = {"pajek": "Pajek", "json": "node-link JSON"}.get(kind, kind.upper())
    with explained(f"{path} cannot be read as {title}"):
        graph = FORMATS[kind](networkx, text)
    if graph is None:
        return None
    # An adjacency list numbers its users and its items apart, as a table does.
    apart = options.bipartite and kind == "adjlist"
    options = replace(options, bipartite=options.bipartite and not apart)
    edges = networkx_edges(graph, options, path)
    edges = reordered(replace(edges, ids=as_integers(edges.ids), by_id=True))
    return split_sides(edges) if apart else edges
