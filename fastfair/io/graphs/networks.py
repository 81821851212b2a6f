"""Graphs held by networkx and PyTorch Geometric, and the file formats that networkx reads."""

import io
import re
from functools import partial
from typing import Any

import numpy as np

from fastfair import _objects
from fastfair._base.ids import PLAIN_INTEGER, id_array, object_array, sample
from fastfair._base.names import WEIGHTS, find_any
from fastfair._base.runtime import optional_library
from fastfair.io.graphs.edges import EdgeList, check_size, reordered, split_sides
from fastfair.io.joins import ColumnSet
from fastfair.io.options import ReadOptions
from fastfair.io.values import value_array


def _node_column(records: list[dict[Any, Any]], keys: list[Any], place: int) -> np.ndarray:
    return object_array([record.get(keys[place]) for record in records])


def _weight_key(graph: Any, weight: Any) -> Any:
    if weight is False or weight not in (None, True):
        return weight or None
    first = list(next(iter(graph.edges(data=True)), (0, 0, {}))[2])
    place = find_any(first, WEIGHTS)
    return "weight" if place is None else first[place]


def _declared_sides(edges: EdgeList, records: list[dict[Any, Any]]) -> np.ndarray:
    """Sides from the node attribute that networkx's bipartite functions use."""
    marks = [record.get("bipartite") for record in records]
    if not all(mark in (0, 1) for mark in marks):
        raise ValueError(
            "with bipartite=True, every node of an undirected networkx graph needs the attribute "
            "'bipartite', set to 0 or 1"
        )
    sides = np.array(marks, np.int8)
    inside = np.flatnonzero(sides[edges.sources] == sides[edges.targets])
    if len(inside):
        ends = edges.ids[[edges.sources[inside[0]], edges.targets[inside[0]]]]
        raise ValueError(f"the graph is not bipartite: edge {sample(ends)} stays on one side")
    return sides


def networkx_edges(graph: Any, options: ReadOptions) -> EdgeList:
    """The rows keep the graph's own node order, so arrays made by looping over it line up."""
    nodes = list(graph)
    check_size(len(nodes), 0)
    key, directed = _weight_key(graph, options.weight), graph.is_directed()
    listed = _objects.adjacency_edges(
        nodes, graph.adjacency(), key, directed, graph.is_multigraph()
    )
    edges = EdgeList(id_array(nodes), *listed, by_id=False, mutual=not directed)
    if edges.weights is None and options.weight not in (None, False):
        raise ValueError(f"no edge of the networkx graph has the attribute {key!r}")
    records = [record for _, record in graph.nodes(data=True)]
    keys = list(dict.fromkeys(key for record in records for key in record))
    if options.bipartite and directed and "bipartite" not in keys:
        edges.sides = np.zeros(len(nodes), np.int8)
        edges.sides[edges.targets] = 1
        records = [
            {**record, "bipartite": side} for record, side in zip(records, edges.sides, strict=True)
        ]
    if options.bipartite:
        edges.sides = _declared_sides(edges, records)
    if keys:
        read = partial(_node_column, [dict(record) for record in records], keys)
        rows = np.arange(len(nodes))
        edges.columns = [ColumnSet("the graph", list(map(str, keys)), read, edges.ids, rows=rows)]
    return edges


def _parse_gml(networkx: Any, text: str) -> Any:
    """GML in the wild repeats edges without saying so, and its labels need not be unique."""
    graph = networkx.parse_gml(re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1), None)
    labels = dict(graph.nodes(data="label"))
    if None in labels.values() or len(set(labels.values())) < len(labels):
        return graph
    return networkx.relabel_nodes(graph, labels)


def network_file_edges(data: Any, suffix: str, where: str, options: ReadOptions) -> EdgeList:
    """GraphML, GML or GEXF. Ids and row order follow the same rules as in any other file."""
    networkx = optional_library("networkx", "networkx")
    try:
        if suffix == ".gml":
            graph = _parse_gml(networkx, str(data, options.encoding or "utf-8-sig"))
        else:
            graph = getattr(networkx, f"read_{suffix[1:]}")(io.BytesIO(data))
    except (networkx.NetworkXException, SyntaxError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{where} cannot be read as {suffix[1:].upper()}: {error}") from None
    edges = networkx_edges(graph, options)
    if all(PLAIN_INTEGER.fullmatch(str(id_)) for id_ in edges.ids):
        edges.ids = id_array([int(id_) for id_ in edges.ids])
    for columns in edges.columns:
        columns.where, columns.keys, columns.rows = where, edges.ids, None
    edges.by_id = True
    return reordered(edges)


def geometric_edges(data: Any, options: ReadOptions) -> EdgeList:
    """A PyTorch Geometric `Data`. Whatever it holds for each node becomes a column."""
    if getattr(data, "edge_index", None) is None:
        raise ValueError(
            "PyTorch Geometric data needs an edge_index; convert HeteroData with to_homogeneous()"
        )
    ends, count = value_array(data.edge_index), int(data.num_nodes or 0)
    check_size(count, 0)
    if ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind not in "iu":
        raise ValueError(f"edge_index must be integers of shape (2, edges), not {ends.shape}")
    if ends.size and not 0 <= ends.min() <= ends.max() < count:
        raise ValueError(f"edge_index runs from {ends.min()} to {ends.max()}, with {count} nodes")
    edges = EdgeList(np.arange(count), ends[0], ends[1], numbered=True, two_way=True)
    key = options.weight if isinstance(options.weight, str) else "edge_weight"
    if options.weight or (options.weight is None and key in data):
        if key not in data or np.size(value_array(data[key])) != ends.shape[1]:
            raise ValueError(f"the data needs {key!r}, with one weight for each edge")
        edges.weights = value_array(data[key]).ravel()
    if options.bipartite:
        return split_sides(edges)
    values = {key: value for key, value in data.items() if data.is_node_attr(key)}
    if values:
        read = partial(_tensor_column, list(values.values()))
        edges.columns = [ColumnSet("the data", list(values), read, edges.ids, rows=edges.ids)]
    return edges


def _tensor_column(tensors: list[Any], place: int) -> np.ndarray:
    values = value_array(tensors[place])
    return values[:, 0] if values.shape[1:] == (1,) else values
