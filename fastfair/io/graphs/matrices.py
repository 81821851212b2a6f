"""SciPy matrices and NumPy arrays as graphs.

SciPy's own routines trust a matrix's indices and crash on bad ones, so none is called before the
structure has been checked. The caller's arrays are only ever read.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fastfair import _core
from fastfair._base.checks import explained
from fastfair._base.ids import checked_ids, object_array
from fastfair._base.parallel import threads_for
from fastfair.io.graphs.edges import (
    Assembled,
    EdgeList,
    canonical_matrix,
    check_size,
    checked_weights,
    number_ends,
    refuse_times,
    split_sides,
)
from fastfair.io.options import ReadOptions
from fastfair.io.values import from_tensor


def _node_count(matrix: Any, bipartite: bool) -> int:
    shape = matrix.shape
    if len(shape) != 2 or not (bipartite or shape[0] == shape[1]):
        raise ValueError(
            f"an adjacency matrix is square, and this one has shape {shape}; if its rows and "
            "columns are different kinds of node, set bipartite=True"
        )
    count = int(sum(shape) if bipartite else shape[0])
    check_size(count, 0)
    return count


def _rebuilt(matrix: Any, full_check: bool = True) -> Any:
    """A new matrix on the same arrays, which SciPy's constructors have checked."""
    kind, shape = matrix.format, matrix.shape
    with explained(f"malformed {kind.upper()} matrix", ValueError, TypeError, OverflowError):
        if kind == "lil":
            lengths = list(map(len, matrix.rows))
            if lengths != list(map(len, matrix.data)) or len(lengths) != shape[0]:
                raise ValueError("its rows are uneven")
            return _rebuilt(matrix.tocsr())
        if kind == "dia":
            return sparse.dia_array((matrix.data, matrix.offsets), shape)
        if kind == "dok":
            return matrix.tocoo()
        indices = matrix.coords if kind == "coo" else (matrix.indices, matrix.indptr)
        if len(shape) != 2 or any(np.asarray(array).dtype.kind not in "iu" for array in indices):
            raise ValueError("it needs rows and columns, numbered by integers")
        if kind == "coo":
            return sparse.coo_array((matrix.data, indices), shape)
        rebuilt = getattr(sparse, f"{kind}_array")((matrix.data, *indices), shape)
        if np.any(rebuilt.indptr[:-1] > rebuilt.indptr[1:]):
            raise ValueError("its offsets fall")
        rebuilt.check_format(full_check or rebuilt.indices.dtype != np.int32)
        return rebuilt


def ready_matrix(matrix: Any, options: ReadOptions, directed: bool) -> Assembled | None:
    """The matrix on the caller's own arrays, if it needs no rebuilding."""
    if not sparse.issparse(matrix) or options.bipartite or options.weight is False:
        return None
    if matrix.format not in (("csr",) if directed else ("csr", "csc")):
        return None
    count = _node_count(matrix, bipartite=False)
    if matrix.dtype.kind not in "biuf":
        return None
    matrix = _rebuilt(matrix, full_check=False)  # the survey checks the range of int32 indices
    starts, columns = matrix.indptr, np.ascontiguousarray(matrix.indices, np.int32)
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(matrix.data, np.float32)
    checked = _core.Csr32(np.ascontiguousarray(starts, np.int64), columns, values, count)
    canonical, symmetric, loops = _core.survey_matrix(checked, threads_for(len(values)))
    if canonical and (symmetric or directed):
        return Assembled(canonical_matrix(starts, columns, values), loops)
    return None


def checked_csr(matrix: Any) -> sparse.csr_array:
    """A caller's matrix as a new CSR array. SciPy itself would crash on an index out of range."""
    if not sparse.issparse(matrix := from_tensor(matrix)):
        return sparse.csr_array(matrix)
    return sparse.csr_array(_rebuilt(matrix).tocoo())


def matrix_edges(matrix: Any, options: ReadOptions) -> EdgeList:
    """The entries of a sparse matrix. If bipartite, rows are one side and columns the other."""
    count = _node_count(matrix, options.bipartite)
    entries, (height, width) = _rebuilt(matrix).tocoo(copy=False), matrix.shape
    rows, columns, values = entries.row, entries.col, entries.data
    if options.weight is False or values.dtype == bool:
        rows, columns, values = rows[values != 0], columns[values != 0], None
    edges = EdgeList(np.arange(count), rows, columns, values, origin="matrix", two_way=True)
    if options.bipartite:
        edges.targets = columns.astype(np.int32) + np.int32(height)
        edges.ids[height:] -= height
        edges.sides = np.repeat(np.arange(2, dtype=np.int8), (height, width))
    return edges


def _edge_columns(array: np.ndarray, is_tensor: bool) -> np.ndarray:
    """An edge array with a row each for the sources, the targets and perhaps the weights."""
    height, width = array.shape if array.ndim == 2 else (0, 0)
    if height == 2 and (is_tensor or width not in (2, 3)):
        return array
    as_ends = (height, width) == (2, 3) and array.dtype.kind in "iu"
    as_matrix = height == width == 3 and np.all(array == array.T) and np.all(array.diagonal() == 0)
    if width in (2, 3) and not (as_ends or as_matrix):
        return array.T
    raise ValueError(
        f"the shape {array.shape} does not tell what this array holds: pass array.tolist() for an "
        "edge in each row, array.T for one in each column, or scipy.sparse.csr_array(array) for an "
        "adjacency matrix"
    )


def _listed_columns(rows: list[Any]) -> list[np.ndarray]:
    widths = {len(row) if isinstance(row, tuple | list | np.ndarray) else 0 for row in rows}
    if widths not in ({2}, {3}):
        raise ValueError(
            "a list of edges holds pairs (source, target), or else triples that end in a weight; "
            f"this one starts with {rows[:3]!r:.100}"
        )
    return [object_array([row[place] for row in rows]) for place in range(widths.pop())]


def _chosen_columns(columns: list[np.ndarray], ends: Sequence[str | int]) -> list[np.ndarray]:
    """The source and the target, and any other column unless it is a triple's relation."""
    by_place = {str(place): column for place, column in enumerate(columns)}
    if len(by_place.keys() & map(str, ends)) != 2:
        raise ValueError(f"columns must be two of 0 to {len(columns) - 1}, not {ends!r}")
    chosen = [by_place.pop(str(end)) for end in ends]
    return chosen if "1" in by_place else [*chosen, *by_place.values()]


def array_edges(source: Any, options: ReadOptions) -> EdgeList:
    """An edge array, a tensor, a dense adjacency matrix, or any iterable of edges."""
    is_tensor, locate = hasattr(source, "detach"), "edge {}".format
    rows: Any = np.asarray(from_tensor(source)) if hasattr(source, "__array__") else list(source)
    if isinstance(rows, list):
        columns = _listed_columns(rows) if rows else []
    elif rows.ndim == 2 and rows.shape[0] == rows.shape[1] > 3:
        return matrix_edges(sparse.coo_array(rows), options)
    else:
        columns = list(_edge_columns(rows, is_tensor)) if rows.size else []
    if not columns:
        raise ValueError("the list of edges is empty")
    if options.columns is not None:
        columns = _chosen_columns(columns, options.columns)
    edges = number_ends(checked_ids(columns[0], locate), checked_ids(columns[1], locate))
    edges.two_way = is_tensor
    third = columns[2] if len(columns) == 3 and options.weight is not False else None
    if has_records := third is not None and isinstance(third[0], dict):  # from edges(data=True)
        key = options.weight if isinstance(options.weight, str) else "weight"
        weighted = any(key in record for record in columns[2])
        third = object_array([record.get(key, 1) for record in columns[2]]) if weighted else None
    if third is not None:
        with explained("the third item of an edge is its weight"):
            weights = third if third.dtype.kind in "biufc" else third.astype(float)
        if options.weight is None and not has_records:
            start = f"the edges start with {[column[:1].item() for column in columns]}"
            refuse_times(weights, start)
            heads, relations, tails = (len(set(c[:: len(c) // 1000 + 1])) for c in columns)
            if 4 * relations < min(heads, tails) and not np.any(weights.real % 1):
                raise ValueError(f"{start}, and may be triples: pass the ends alone, or weight=2")
        edges.weights = checked_weights(weights, locate)
    return split_sides(edges) if options.bipartite else edges
