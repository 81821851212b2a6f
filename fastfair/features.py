"""Node features for `embed` and `classify`: read, joined to the graph's rows, and scaled."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fastfair._base.checks import explained
from fastfair._base.ids import id_array
from fastfair._base.names import find_column, matching
from fastfair._base.runtime import require_memory
from fastfair.attributes import codes_among
from fastfair.graph import Graph
from fastfair.io.archive import verified_archive
from fastfair.io.graphs.matrices import checked_csr
from fastfair.io.joins import match
from fastfair.io.specs import Resolver, is_table
from fastfair.io.values import Code, from_tensor, interpret, value_array
from fastfair.io.vectors import read_vectors

Matrix = Any  # a NumPy array or a SciPy CSR array
Columns = dict[str, list[str] | None]  # by name: a text column's values, or None for numbers

_SPARSE_SHARE = 0.15  # a matrix with fewer entries is one of words or flags, not of measurements


@dataclass(frozen=True, eq=False)
class Preparation:
    """What was learned from one set of features, so that later ones are prepared alike.

    A missing entry becomes its column's `mean`, and an entry x becomes (x - centre) * scale.
    """

    columns: Columns  # empty if the features were a matrix
    mean: np.ndarray
    centre: np.ndarray
    scale: np.ndarray


@dataclass(frozen=True, eq=False)
class Features:
    """The float32 matrix `values - offset`. A sparse one keeps its centring apart, in `offset`."""

    values: Matrix
    offset: np.ndarray | None
    present: np.ndarray  # the rows that were given any value
    preparation: Preparation
    notes: tuple[str, ...]


def read_features(
    graph: Graph,
    features: Any,
    *,
    label: Any = None,
    standardize: bool = True,
    preparation: Preparation | None = None,
) -> Features:
    """Features in row order. They are scaled by their own statistics, or by `preparation`."""
    columns: Columns = {}
    if _are_vectors(graph, features):
        matrix, source = _joined_vectors(graph, features)
    elif _are_names(features) or is_table(features) or hasattr(features, "keys"):
        matrix, columns = _table(graph, features, preparation.columns if preparation else {})
        names = list(columns)
        if isinstance(label, str) and matching(names, label):
            raise ValueError(f"the label column {label!r} cannot also be a feature")
        source = ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
    else:
        matrix, source = _numbers(features), "the given matrix"
    if matrix.ndim != 2 or matrix.shape[0] != len(graph) or not matrix.shape[1]:
        raise ValueError(
            f"features need a row for each of the {len(graph):,} nodes and at least one column, "
            f"but have shape {matrix.shape}"
        )
    if preparation and matrix.shape[1] != len(preparation.scale):
        raise ValueError(
            f"training had {len(preparation.scale):,} features, and these are {matrix.shape[1]:,}"
        )

    entries = matrix.data if sparse.issparse(matrix) else matrix
    if np.isinf(entries).any():
        raise ValueError("features hold infinite values; use NaN where one is unknown")
    missing = np.isnan(entries)
    present = np.diff(matrix.indptr) > 0 if sparse.issparse(matrix) else ~missing.all(axis=1)
    notes = [f"Features: {matrix.shape[1]:,} from {source}."]
    if count := np.count_nonzero(missing):
        notes.append(f"{count:,} missing feature values were replaced by their columns' means.")
    if _is_mostly_zero(matrix):
        matrix = sparse.csr_array(matrix, dtype=np.float64)
    preparation = preparation or _fitted(matrix, columns, standardize)
    return Features(*_scaled(matrix, preparation), present, preparation, tuple(notes))


def _are_names(features: Any) -> bool:
    is_list = isinstance(features, list | tuple) or getattr(features, "ndim", 0) == 1
    return isinstance(features, str) or (is_list and all(isinstance(f, str) for f in features))


def _are_vectors(graph: Graph, features: Any) -> bool:
    """A file, a model of ours or of gensim's, or a mapping from id to vector."""
    if isinstance(features, Mapping) and np.ndim(next(iter(features.values()), 0)) == 1:
        return bool(np.any(graph.index.rows(id_array(features)) >= 0))
    if isinstance(features, str):
        return not matching(graph.column_names, features) and Path(features).is_file()
    return isinstance(features, PathLike) or bool({"neighbors", "index_to_key"} & {*dir(features)})


def _joined_vectors(graph: Graph, source: Any) -> tuple[Matrix, str]:
    """A row for each node, of NaN where the source lacks the node, and words for the summary."""
    name = Path(source).name if isinstance(source, str | PathLike) else "the given vectors"
    if name.lower().endswith(".npz"):
        with verified_archive(source) as archive:
            is_sparse = "format" in archive  # as scipy.sparse.save_npz writes it
        if is_sparse and not graph.follows_node_table:
            raise ValueError(
                f"{name} has no ids, and the node table is not in the order of its ids: "
                "sort both by id, so that each row's node is certain"
            )
        if is_sparse:
            return _numbers(sparse.load_npz(source)), name
    index, vectors, *_ = read_vectors(source)
    if index is None:
        return vectors, f"{name}, in the order of the sorted ids"
    if not np.array_equal(ids := index.keys(), graph.ids):
        rows = match(graph.index, ids, name)
        given, vectors = vectors, np.full((len(graph), vectors.shape[1]), np.nan, vectors.dtype)
        vectors[rows[rows >= 0]] = given[rows >= 0]
    return vectors, f"{name}, joined by id"


def _table(graph: Graph, features: Any, trained: Columns) -> tuple[Matrix, Columns]:
    """Named columns side by side. With `trained`, those columns, in that order and coding."""
    if isinstance(features, str):
        features = [features]
    resolver = Resolver(graph.index, graph.column_names, graph.column)
    specs = features if _are_names(features) and not hasattr(features, "iloc") else [features]
    found = dict(column for spec in specs for column in resolver.resolve(spec))
    if not found:
        raise ValueError("features name no column; pass None to learn from the edges alone")
    names, values = list(found), list(found.values())
    blocks, columns = [], {}
    for name in trained or names:
        raw = values[find_column(names, name, "the features")] if trained else found[name]
        block, columns[name] = _encoded(name, raw, trained)
        blocks.append(block)
    if not any(map(sparse.issparse, blocks)):
        return np.hstack(blocks, dtype=np.float64), columns
    matrix = sparse.hstack([sparse.csr_array(b, dtype=np.float64) for b in blocks], format="csr")
    return matrix if _is_mostly_zero(matrix) else matrix.toarray(), columns


def _encoded(name: str, raw: np.ndarray, trained: Columns) -> tuple[Matrix, list[str] | None]:
    """Numbers stay one column and vectors several; text gets a column for each value."""
    levels = trained.get(name)
    if levels is None and (vector := next((v for v in raw[:100] if np.ndim(v)), None)) is not None:
        return _numbers([v if np.ndim(v) else np.full(len(vector), np.nan) for v in raw]), None
    try:
        if levels is None and not any(isinstance(value, Code) for value in raw[:100]):
            return interpret(raw, name, "continuous").values[:, None], None
    except ValueError:
        if trained:
            raise
    _, values, groups = interpret(raw, name, "groups" if trained else None)
    levels = levels or list(groups)
    codes = codes_among(levels, groups)[values]
    rows = np.flatnonzero(codes >= 0)  # a value that training never saw counts as a missing one
    shape = (len(raw), len(levels))
    return sparse.csr_array((np.ones(len(rows)), (rows, codes[rows])), shape), levels


def _numbers(features: Any) -> Matrix:
    """An array, a tensor or a sparse matrix as floats. The result may share the caller's memory."""
    features = from_tensor(features)
    with explained("features must be real numbers or column names", TypeError, ValueError):
        if sparse.issparse(features):
            return checked_csr(features).astype(np.float64, casting="same_kind", copy=False)
        matrix = np.array(features) if isinstance(features, list) else value_array(features)
        matrix = matrix if matrix.dtype == np.float32 else matrix.astype(np.float64, copy=False)
    return matrix[:, None] if matrix.ndim == 1 else matrix


def _is_mostly_zero(matrix: Matrix) -> bool:
    filled = np.count_nonzero(matrix.data if sparse.issparse(matrix) else matrix)
    return bool(filled < _SPARSE_SHARE * matrix.shape[0] * matrix.shape[1])


def _fitted(matrix: Matrix, columns: Columns, standardize: bool) -> Preparation:
    """In a matrix that is mostly zeros, a column's variance is spread over its other entries.

    A full column is then standardised as usual, while a rare word stays near 1. At unit variance
    it would outweigh every common word.
    """
    count, width = matrix.shape
    if sparse.issparse(matrix):
        values, place = matrix.data, matrix.indices.astype(np.intp)
        unstored = count - np.bincount(place, minlength=width)
    else:
        require_memory(20 * matrix.size, f"scaling {matrix.size:,} features", "use fewer columns")
        values, place, unstored = matrix, slice(None), 0

    def totals(terms: np.ndarray) -> np.ndarray:
        return terms.sum(0, np.float64) if terms.ndim == 2 else np.bincount(place, terms, width)

    missing = np.isnan(values)
    known = count - totals(missing) if missing.any() else np.full(width, count)
    values = np.where(missing, np.float64(0), values)
    mean = totals(values) * _inverse(known)
    if not standardize:
        return Preparation(columns, mean, np.zeros(width), np.ones(width))
    sharers = totals(values != 0) if _is_mostly_zero(matrix) else np.full(width, count)
    size = totals(np.abs(values))
    values -= mean[place]
    values[missing] = 0
    values *= _inverse(size)[place]  # to at most 1, so that any square stays finite
    level = (mean * _inverse(size)) ** 2
    variance = (totals(np.square(values, out=values)) + unstored * level) * _inverse(sharers)
    deviation = np.sqrt(variance) * (variance > 1e-24 * level)  # less is only rounding
    return Preparation(columns, mean, mean, _inverse(deviation * size))


def _scaled(matrix: Matrix, how: Preparation) -> tuple[Matrix, np.ndarray | None]:
    if sparse.issparse(matrix):
        values = np.where(np.isnan(matrix.data), how.mean[matrix.indices], matrix.data)
        parts = (_single(values * how.scale[matrix.indices]), matrix.indices, matrix.indptr)
        return sparse.csr_array(parts, matrix.shape), _single(how.centre * how.scale)
    values = matrix - how.centre
    np.copyto(values, how.mean - how.centre, where=np.isnan(matrix))
    return _single(np.multiply(values, how.scale, out=values)), None


def _inverse(values: np.ndarray) -> np.ndarray:
    return np.divide(1.0, values, out=np.zeros(len(values)), where=values > 1e-300)


def _single(values: np.ndarray) -> np.ndarray:
    if max(values.max(initial=0), -values.min(initial=0)) > np.finfo(np.float32).max:
        raise ValueError("features are too large for float32: leave standardize on")
    return values.astype(np.float32, order="C")
