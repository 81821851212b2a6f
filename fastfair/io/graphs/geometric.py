"""PyTorch Geometric's `Data` and `HeteroData`. Whatever they hold for each node is a column."""

from functools import partial
from typing import Any

import numpy as np

from fastfair._base.ids import sample
from fastfair.io.graphs.edges import EdgeList, check_size, split_sides
from fastfair.io.joins import ColumnSet
from fastfair.io.options import ReadOptions
from fastfair.io.values import value_array


def _column(tensors: list[Any], types: np.ndarray | None, place: int, _: Any) -> np.ndarray:
    values = value_array(tensors[place])
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if types is None or values.ndim > 1 or values.dtype.kind != "i":
        return values
    has = np.isin(types, types[values != -1])  # to_homogeneous writes -1 for a type without it
    return values if has.all() else np.where(has, values, np.nan)


def _columns(store: Any, rows: np.ndarray, types: np.ndarray | None = None) -> ColumnSet:
    values = {key: value for key, value in store.items() if store.is_node_attr(key)}
    read = partial(_column, list(values.values()), types)
    return ColumnSet("the data", list(values), read, rows)


def _edges(store: Any, counts: tuple[int, int], options: ReadOptions) -> EdgeList:
    """The edges from one set of `counts` nodes to another, each numbered from 0."""
    if "edge_index" not in store:
        raise ValueError("PyTorch Geometric data needs an edge_index; or pass its adj_t.t()")
    check_size(max(counts), 0)
    ends = value_array(store.edge_index)
    if ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind not in "iu":
        raise ValueError(f"edge_index must be integers of shape (2, edges), not {ends.shape}")
    if ends.size and (ends.min() < 0 or np.any(ends.max(axis=1) >= counts)):
        raise ValueError(f"edge_index runs from {ends.min()} to {ends.max()}, with {counts} nodes")
    edges = EdgeList(np.arange(counts[0]), ends[0], ends[1], origin="matrix", two_way=True)
    keys = [key for key in ("edge_weight", "weight", "edge_attr") if key in store]
    key = options.weight if isinstance(options.weight, str) else next(iter(keys), None)
    values = value_array(store[key]).ravel() if key in store else np.empty(0)
    fits = len(values) == ends.shape[1]
    is_other = not fits or (key == "edge_attr" and not np.all(values > 0))
    if is_other and key != "edge_weight" and not options.weight:
        key = None  # features or types of edge, or the nodes' weights
    if options.weight or (key and options.weight is None):
        if not fits:
            raise ValueError(f"the data needs {key or 'edge_weight'!r}: a number for each edge")
        edges.weights, edges.notes = values, [f"Weights from {key!r}."]
    elif unused := [key for key in store.edge_attrs() if key != "edge_index"]:
        edges.notes = [f"No weights. Edge attributes not read: {sample(unused)}."]
    return edges


def _two_sided(store: Any, counts: tuple[int, int], options: ReadOptions) -> EdgeList:
    if not options.bipartite:
        raise ValueError("this data numbers two kinds of node apart: set bipartite=True")
    edges = _edges(store, counts, options)
    edges.ids, edges.targets = np.concatenate([*map(np.arange, counts)]), edges.targets + counts[0]
    edges.sides = np.repeat(np.arange(2, dtype=np.int8), counts)
    return edges


def _heterogeneous(data: Any, options: ReadOptions) -> EdgeList:
    kinds = [kind for kind in data.edge_types if not kind[1].startswith("rev_")]
    if len(kinds) != 1:
        raise ValueError(f"HeteroData needs one edge_index, not {len(kinds)}: use to_homogeneous()")
    source, _, target = kinds[0]
    counts = int(data[source].num_nodes or 0), int(data[target].num_nodes or 0)
    edges = (_edges if source == target else _two_sided)(data[kinds[0]], counts, options)
    edges.columns = [_columns(data[source], np.arange(counts[0]))]
    if source != target:
        edges.side_names = source, target
        edges.columns.append(_columns(data[target], counts[0] + np.arange(counts[1])))
    return edges


def geometric_edges(data: Any, options: ReadOptions) -> EdgeList:
    if hasattr(type(data), "edge_types"):
        return _heterogeneous(data, options)
    if "x_s" in data and "x_t" in data:
        return _two_sided(data, (len(data.x_s), len(data.x_t)), options)
    count = int(data.num_nodes or 0)
    types = value_array(data.node_type) if "node_type" in data else None
    if options.bipartite and types is None:  # each row of edge_index numbers its own side
        if "edge_index" in data and data.is_undirected():
            raise ValueError("this data has each edge both ways, so its sides need a node_type")
        return split_sides(_edges(data, (int(data.edge_index.max()) + 1,) * 2, options))
    edges = _edges(data, (count, count), options)
    edges.columns = [_columns(data, edges.ids, types)]
    if options.bipartite and types is not None:
        if not np.isin(types, (0, 1)).all() or np.any(types[edges.sources] == types[edges.targets]):
            raise ValueError("with bipartite=True, each edge must join node_type 0 and node_type 1")
        edges.sides = types.astype(np.int8)
    return edges
