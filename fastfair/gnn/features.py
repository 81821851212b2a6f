"""Node features from columns, arrays or the graph itself, on a common scale."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fastfair._base.names import matching
from fastfair._base.runtime import require_memory
from fastfair.attributes import Attribute, read_attributes
from fastfair.graph import Graph
from fastfair.io.graphs.matrices import checked_csr
from fastfair.io.specs import is_table
from fastfair.io.values import value_array

_EMBEDDING_SIZE = 32
_SPARSE_SHARE = 0.15
# A dense product does about this many multiplications in the time that a sparse one does one.
_DENSE_ADVANTAGE = 4


@dataclass(frozen=True, eq=False)
class Features:
    """The float32 matrix `values - offset`. A sparse one keeps its centring apart, in `offset`."""

    values: np.ndarray | sparse.csr_array
    offset: np.ndarray | None = None
    notes: tuple[str, ...] = ()


def read_features(
    graph: Graph,
    features: Any,
    adjacency: sparse.csr_array,
    *,
    label: Any = None,
    standardize: bool = True,
    seed: int = 0,
    threads: int | None = None,
) -> Features:
    """Features in row order, dense or sparse according to which trains faster."""
    if features is None:
        matrix: Any = structural_features(adjacency, seed=seed, threads=threads)
        source = "a plain embedding and the degree (node columns count only when named)"
    elif isinstance(features, str) or _are_names(features):
        names = [features] if isinstance(features, str) else list(features)
        if isinstance(label, str) and any(
            matching(graph.column_names, name) == matching(graph.column_names, label)
            for name in names
        ):
            raise ValueError(f"the label column {label!r} cannot also be a feature")
        matrix = _side_by_side([block for name in names for block in _named(graph, name)])
        source = ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
    elif is_table(features) or hasattr(features, "keys"):
        matrix = _side_by_side([_encoded(column) for column in read_attributes(features, graph)])
        source = "the given table"
    else:
        matrix, source = _numbers(features), "the given matrix"
    if matrix.ndim != 2 or matrix.shape[0] != len(graph) or not matrix.shape[1]:
        raise ValueError(
            f"features need a row for each of the {len(graph):,} nodes and at least one column, "
            f"but have shape {matrix.shape}"
        )

    entries = matrix.data if sparse.issparse(matrix) else matrix
    if np.isinf(entries).any():
        raise ValueError("features hold infinite values; use NaN where one is unknown")
    notes = [f"Features: {matrix.shape[1]:,} from {source}" + ", standardised" * standardize + "."]
    if missing := np.count_nonzero(np.isnan(entries)):
        notes.append(f"{missing:,} missing feature values were replaced by their columns' means.")
    size, filled = matrix.shape[0] * matrix.shape[1], np.count_nonzero(entries)
    if filled < _SPARSE_SHARE * size:
        values, offset = _scale_sparse(sparse.csr_array(matrix), standardize)
        if size > _DENSE_ADVANTAGE * (filled + adjacency.nnz + len(graph)):
            return Features(values, offset, tuple(notes))
        return Features(values.toarray() - offset, None, tuple(notes))
    require_memory(16 * size, f"a matrix of {size:,} features", "use fewer columns")
    matrix = matrix.toarray() if sparse.issparse(matrix) else matrix
    return Features(_scale_dense(matrix, standardize), None, tuple(notes))


def structural_features(
    adjacency: sparse.csr_array, *, seed: int = 0, threads: int | None = None
) -> np.ndarray:
    """What the edges alone say of each node: a plain embedding, and the log of its degree."""
    from fastfair.embedding.pipeline import embed

    vectors = embed(
        adjacency, dim=_EMBEDDING_SIZE, seed=seed, threads=threads, distributed=False
    ).vectors
    return np.column_stack([vectors, np.log1p(np.diff(adjacency.indptr))])


def _are_names(features: Any) -> bool:
    is_list = isinstance(features, list | tuple) or getattr(features, "ndim", 0) == 1
    return is_list and not is_table(features) and all(isinstance(f, str) for f in features)


def _named(graph: Graph, name: str) -> list[Any]:
    values = graph.column(name)
    if values.dtype.kind in "biuf":
        return [values.reshape(len(graph), -1)]
    return [_encoded(column) for column in read_attributes(name, graph)]


def _encoded(column: Attribute) -> Any:
    """Numbers stay one column, however few values they take; text gets a column for each value."""
    if column.kind == "continuous":
        return column.values[:, None]
    try:
        return np.array([*map(float, column.groups), np.nan])[column.values, None]
    except ValueError:
        rows = np.flatnonzero(column.present)
        shape = (len(column.values), len(column.groups))
        return sparse.csr_array((np.ones(len(rows)), (rows, column.values[rows])), shape)


def _side_by_side(blocks: list[Any]) -> Any:
    if not blocks:
        raise ValueError("features name no column; pass None to learn from the edges alone")
    if any(map(sparse.issparse, blocks)):
        return sparse.hstack([sparse.csr_array(b, dtype=np.float64) for b in blocks], format="csr")
    return np.hstack(blocks, dtype=np.float64)


def _numbers(features: Any) -> Any:
    """An array, a tensor or a sparse matrix as floats. The result may share the caller's memory."""
    if "sparse" in str(getattr(features, "layout", "")):
        entries = features.detach().cpu().to_sparse_coo().coalesce()
        features = sparse.coo_array((entries.values(), tuple(entries.indices())), entries.shape)
    try:
        if sparse.issparse(features):
            matrix = checked_csr(features).astype(np.float64, casting="same_kind")
            matrix.sum_duplicates()
            return matrix
        matrix = np.array(features) if isinstance(features, list) else value_array(features)
        matrix = matrix if matrix.dtype == np.float32 else matrix.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"features must be real numbers or column names ({error})") from None
    return matrix[:, None] if matrix.ndim == 1 else matrix


def _scale_dense(matrix: np.ndarray, standardize: bool) -> np.ndarray:
    missing = np.nonzero(np.isnan(matrix))
    values = matrix.astype(np.float64, order="C")
    values[missing] = 0
    if standardize:  # first down to size 1, so that the squares of any input stay finite
        values *= _inverse(np.maximum(values.max(axis=0), -values.min(axis=0)))
    known = len(values) - np.bincount(missing[1], minlength=values.shape[1])
    means = values.sum(axis=0) * _inverse(known)
    values[missing] = means[missing[1]]
    if standardize:
        values -= means
        values *= _inverse_deviation(np.einsum("ij,ij->j", values, values) / len(values))
    return _single(values)


def _scale_sparse(
    matrix: sparse.csr_array, standardize: bool
) -> tuple[sparse.csr_array, np.ndarray]:
    """The variance is spread over a column's non-zero entries only.

    A full column is standardised as usual, while a rare word stays near 1. At unit variance it
    would outweigh every common word, and the network would learn it by heart.
    """
    count, width = matrix.shape
    columns, missing = matrix.indices, np.isnan(matrix.data)
    values = np.where(missing, 0, matrix.data).astype(np.float64)
    if standardize:
        largest = np.zeros(width)
        np.maximum.at(largest, columns, np.abs(values))
        values *= _inverse(largest)[columns]
    known = count - np.bincount(columns[missing], minlength=width)
    means = np.bincount(columns, values, width) * _inverse(known)
    values[missing] = means[columns[missing]]
    offset = np.zeros(width)
    if standardize:
        zeros = count - np.bincount(columns, minlength=width)
        squares = np.bincount(columns, (values - means[columns]) ** 2, width) + zeros * means**2
        scale = _inverse_deviation(squares * _inverse(np.bincount(columns, values != 0, width)))
        values *= scale[columns]
        offset = means * scale
    parts = (_single(values), columns, matrix.indptr)
    return sparse.csr_array(parts, matrix.shape), _single(offset)


def _inverse(values: np.ndarray) -> np.ndarray:
    return np.divide(1.0, values, out=np.zeros(len(values)), where=values > 1e-300)


def _inverse_deviation(variances: np.ndarray) -> np.ndarray:
    """For columns of size at most 1. What varies only by rounding is constant, and becomes 0."""
    return _inverse(np.sqrt(variances) * (variances > 1e-24))


def _single(values: np.ndarray) -> np.ndarray:
    if max(values.max(initial=0), -values.min(initial=0)) > np.finfo(np.float32).max:
        raise ValueError("features are too large for float32: leave standardize on")
    return values.astype(np.float32)
