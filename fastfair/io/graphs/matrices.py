"""SciPy matrices and NumPy arrays as graphs.

SciPy's own routines trust a matrix's indices and crash on bad ones, so none is called before the
structure has been checked. The caller's arrays are only ever read.
"""

from typing import Any

import numpy as np
from scipy import sparse

from fastfair import _core
from fastfair._base.ids import checked_ids, object_array
from fastfair._base.runtime import thread_count
from fastfair.io.graphs.edges import (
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


def _require(condition: Any, matrix: Any, fault: str) -> None:
    if not condition:
        raise ValueError(f"malformed {matrix.format.upper()} matrix: {fault}")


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


def _indices(matrix: Any, array: Any, limit: int | None) -> np.ndarray:
    """An index array, with every value below `limit` if there is one."""
    array = np.asarray(array)
    _require(array.ndim == 1 and array.dtype.kind in "iu", matrix, "its indices are not integers")
    if limit is not None and len(array):
        _require(array.min() >= 0 and array.max() < limit, matrix, "an index is out of range")
    return array


def _compressed(matrix: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of a CSR or CSC matrix. int32 indices are still to be checked for range."""
    major, minor = matrix.shape if matrix.format == "csr" else matrix.shape[::-1]
    starts, values = _indices(matrix, matrix.indptr, None), np.asarray(matrix.data)
    indices = _indices(matrix, matrix.indices, None)
    _require(
        len(starts) == major + 1
        and starts[0] == 0
        and values.shape == indices.shape
        and 0 <= starts[-1] <= len(indices)
        and np.all(starts[:-1] <= starts[1:]),
        matrix,
        "its offsets do not fit its shape and entries",
    )
    indices, values = indices[: starts[-1]], values[: starts[-1]]
    if indices.dtype != np.int32:
        indices = _indices(matrix, indices, minor).astype(np.int32)
    return starts, np.ascontiguousarray(indices), values


def ready_matrix(matrix: Any, directed: bool) -> tuple[Any, int] | None:
    """A matrix that needs no rebuilding, sharing the caller's arrays, and its self-loop count."""
    if matrix.format not in (("csr",) if directed else ("csr", "csc")):
        return None
    count = _node_count(matrix, bipartite=False)
    starts, columns, values = _compressed(matrix)
    if values.dtype.kind not in "biuf":
        return None
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(values, np.float32)
    checked = _core.Csr32(np.ascontiguousarray(starts, np.int64), columns, values, count)
    canonical, symmetric, loops = _core.survey_matrix(checked, thread_count(None))
    if canonical and (symmetric or directed):
        return canonical_matrix(starts, columns, values), loops
    return None


def _entries(matrix: Any) -> tuple[Any, Any, Any]:
    """The row, column and value of each stored entry."""
    if matrix.format in ("csr", "csc"):
        starts, minor, values = _compressed(matrix)
        lengths = np.diff(starts).astype(np.int64)
        major = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        return (major, minor, values) if matrix.format == "csr" else (minor, major, values)
    if matrix.format == "bsr":
        matrix = sparse.bsr_array(
            (matrix.data, matrix.indices, matrix.indptr), matrix.shape, copy=True
        )
        matrix.check_format(full_check=True)
    elif matrix.format == "dia":
        matrix = sparse.dia_array((matrix.data, matrix.offsets), matrix.shape)
    elif matrix.format == "lil":
        lengths_agree = list(map(len, matrix.rows)) == list(map(len, matrix.data))
        _require(lengths_agree and len(matrix.rows) == matrix.shape[0], matrix, "rows are uneven")
        return _entries(matrix.tocsr())
    if matrix.format != "coo":
        matrix = matrix.tocoo()
    return matrix.row, matrix.col, np.asarray(matrix.data)


def checked_csr(matrix: Any) -> sparse.csr_array:
    """A caller's matrix as a new CSR array. SciPy itself would crash on an index out of range."""
    if not sparse.issparse(matrix := from_tensor(matrix)):
        return sparse.csr_array(matrix)
    _require(matrix.ndim == 2, matrix, "it does not have rows and columns")
    *ends, values = _entries(matrix)
    places = tuple(_indices(matrix, *each) for each in zip(ends, matrix.shape, strict=True))
    return sparse.csr_array((values, places), matrix.shape)


def matrix_edges(matrix: Any, options: ReadOptions) -> EdgeList:
    """The entries of a sparse matrix. If bipartite, rows are one side and columns the other."""
    count = _node_count(matrix, options.bipartite)
    rows, columns, values = _entries(matrix)
    height, width = matrix.shape
    rows, columns = _indices(matrix, rows, height), _indices(matrix, columns, width)
    _require(rows.shape == columns.shape == values.shape, matrix, "its arrays differ in length")
    if options.weight is False or values.dtype == bool:
        rows, columns, values = rows[values != 0], columns[values != 0], None
    edges = EdgeList(np.arange(count), rows, columns, values, numbered=True, two_way=True)
    if options.bipartite:
        edges.targets = columns.astype(np.int32) + np.int32(height)
        edges.ids[height:] -= height
        edges.sides = np.repeat(np.arange(2, dtype=np.int8), (height, width))
    return edges


def _edge_columns(array: np.ndarray, is_tensor: bool) -> np.ndarray:
    """An edge array with a row each for the sources, the targets and perhaps the weights."""
    if array.ndim == 2:
        height, width = array.shape
        if height == 2 and (is_tensor or width not in (2, 3)):
            return array
        if array.shape == (2, 3) and array.dtype.kind in "iu":
            raise ValueError(
                "an array of shape (2, 3) could be two weighted edges or three plain ones: pass "
                "array.tolist() for the first, or array.T for the second"
            )
        if array.shape == (3, 3) and np.all(array == array.T) and np.all(array.diagonal() == 0):
            raise ValueError(
                "this array of shape (3, 3) could be three weighted edges or an adjacency matrix: "
                "pass array.tolist() for the first, or scipy.sparse.csr_array(array) for the second"
            )
        if width in (2, 3):
            return array.T
    raise ValueError(
        f"an edge array has shape (edges, 2), (edges, 3) or (2, edges), not {array.shape}; pass "
        "a matrix as scipy.sparse.csr_array(array)"
    )


def _listed_columns(rows: list[Any]) -> list[np.ndarray]:
    widths = {len(row) if isinstance(row, tuple | list | np.ndarray) else 0 for row in rows}
    if widths not in ({2}, {3}):
        raise ValueError(
            "a list of edges holds pairs (source, target), or else triples that end in a weight; "
            f"this one starts with {rows[:3]!r:.100}"
        )
    return [object_array([row[place] for row in rows]) for place in range(widths.pop())]


def array_edges(source: Any, options: ReadOptions) -> EdgeList:
    """An edge array, a tensor, a dense adjacency matrix, or any iterable of edges."""
    is_tensor = hasattr(source, "detach")
    if hasattr(source, "__array__"):
        array = np.asarray(from_tensor(source))
        if array.ndim == 2 and array.shape[0] == array.shape[1] > 3:
            return matrix_edges(sparse.coo_array(array), options)
        columns = list(_edge_columns(array, is_tensor)) if array.size else []
    else:
        rows = list(source)
        columns = _listed_columns(rows) if rows else []
    if not columns:
        raise ValueError("the list of edges is empty")
    locate = "edge {}".format
    edges = number_ends(checked_ids(columns[0], locate), checked_ids(columns[1], locate))
    edges.two_way = is_tensor
    if len(columns) == 3 and options.weight is not False:
        if has_records := isinstance(columns[2][0], dict):  # networkx's edges(data=True)
            key = options.weight if isinstance(options.weight, str) else "weight"
            if not any(key in record for record in columns[2]):
                return split_sides(edges) if options.bipartite else edges
            columns[2] = object_array([record.get(key, 1) for record in columns[2]])
        try:
            weights = columns[2] if columns[2].dtype.kind in "biufc" else columns[2].astype(float)
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"the third item of an edge is its weight ({error})") from None
        if options.weight is None and not has_records:
            refuse_times(
                weights, f"the edges start with {[column[:1].item() for column in columns]}"
            )
        edges.weights = checked_weights(weights, locate)
    return split_sides(edges) if options.bipartite else edges
