"""Reads anyone's vectors: files, data frames, arrays and our own models."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fastfair._base.checks import explained
from fastfair._base.ids import IdIndex, as_integers, listed_index, object_array, sample
from fastfair._base.names import IDS, find_any
from fastfair._base.runtime import require_memory
from fastfair.io.archive import restoring, saved_index, saved_kind, verified_archive
from fastfair.io.files import check_lines, file_format, is_path, read_bytes, read_npy
from fastfair.io.graphs.matrices import checked_csr
from fastfair.io.options import TextOptions
from fastfair.io.values import NamedVectors, from_tensor

_TABLES = ("parquet", "feather", "csv", "tsv", "json", "jsonl")
_WORD2VEC_HEAD = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(\d{1,18})[ \t]+(\d{1,18})[ \t]*[\r\n]\s*([^\r\n]*)"
)
# GloVe's files have a word and its numbers in each line, and a word may be ", # or a comma.
_GLOVE_ROW = re.compile(rb"(\w++|\S)(?=.*\d\.\d)( -?\d[-+.e\d]*){2,} ?\r?\n")
_GLOVE_OPTIONS = {"separator": " ", "comment": "", "quotes": False}


def read_vectors(source: Any) -> NamedVectors:
    """Read a file, one of our models or gensim's, a data frame, a mapping, a tensor or an array."""
    where = str(source) if is_path(source) else "the vectors"
    found = _read_file(source) if is_path(source) else _read_object(source)
    ids = None if found.ids is None else found.ids.ids
    return found._replace(vectors=_checked(found.vectors, ids, where))


def _read_object(source: Any) -> NamedVectors:
    if isinstance(getattr(source, "index", None), IdIndex):  # one of our models
        return NamedVectors(source.index, source.vectors, linkless=source.linkless)
    if hasattr(source, "index_to_key"):
        return NamedVectors(IdIndex(source.index_to_key), source.vectors)
    if isinstance(source, Mapping):
        rows: Any = list(map(from_tensor, source.values()))
        return NamedVectors(IdIndex(source), rows)
    if any(hasattr(source, name) for name in ("iloc", "collect", "columns")):
        return _read_table(source)
    if sparse.issparse(source := from_tensor(source)):
        require_memory(8 * np.prod(source.shape, dtype=float), "dense vectors", "use fewer columns")
        source = checked_csr(source).toarray()
    return NamedVectors(None, source)


def _read_table(source: Any, **options: Any) -> NamedVectors:
    from fastfair.io.vector_tables import read_vector_table  # loads pyarrow

    return read_vector_table(source, TextOptions(**options))


def _read_file(path: Any) -> NamedVectors:
    file, kind = Path(path).expanduser(), file_format(path)
    if kind == "npz":
        return _read_archive(file)
    if kind in _TABLES or not (kind == "npy" or file.is_file()):
        return _read_table(path)
    data = read_bytes(file)
    if kind == "npy":
        return NamedVectors(None, read_npy(data, path))
    if data.startswith(b"PK\x03\x04"):
        return _read_archive(file)
    head = _WORD2VEC_HEAD.match(data[:4096])
    # Text has no control codes, and the bytes of floats are full of them.
    binary = kind == "bin" or bool(re.search(rb"[\0-\x08]", data[:65536]))
    if head and (binary or len(head[3].split()) != 2 or int(head[2]) == 1):
        return _read_word2vec(data[head.start(3) :], int(head[1]), int(head[2]), binary, path)
    is_glove = _GLOVE_ROW.match(data[: 2**16])
    del data
    return _read_table(path, **(_GLOVE_OPTIONS if is_glove else {}))


def _read_archive(path: Path) -> NamedVectors:
    if saved_kind(path) is not None:
        with restoring(path, "embedding") as saved:
            return NamedVectors(
                saved_index(saved), saved["vectors"], linkless=saved.get("linkless")
            )
    objects = f"{path} holds Python objects, which are unsafe to load, so save ids.astype(str)"
    with verified_archive(path) as archive, explained(objects, ValueError):
        arrays = dict(archive)
    matrices = [name for name, array in arrays.items() if np.ndim(array) == 2]
    lists = [name for name, array in arrays.items() if np.ndim(array) == 1 and name != "sides"]
    place = find_any(lists, ("ids", "nodes", "nodeids", "keys", *IDS))
    if "vectors" in matrices:
        matrices = ["vectors"]
    if len(matrices) != 1 or (lists and place is None):
        raise ValueError(
            f"{path} holds the arrays {', '.join(arrays)}: name the matrix 'vectors' and its "
            "rows' ids 'ids'"
        )
    ids = None if place is None else arrays[lists[place]]
    if ids is not None and ids.dtype.kind == "S":
        ids = np.char.decode(ids, "utf-8")
    index = None if ids is None else listed_index(ids, arrays.get("sides"), str(path))
    return NamedVectors(index, arrays[matrices[0]])


def _read_word2vec(body: bytes, count: int, dim: int, binary: bool, path: Any) -> NamedVectors:
    """Text or binary. A quotation mark or a # here is part of an id."""
    if not 0 < 2 * count * dim <= len(body):
        raise ValueError(f"{path} announces {count:,} vectors of {dim:,}, in {len(body):,} bytes")
    if binary:  # an id, a space, and the bytes of its floats
        record, rows, start = re.compile(rb"(?s)\s*([^ ]{1,4096}) (.{%d})" % (4 * dim)), [], 0
        while found := record.match(body, start):
            rows.append(list(found.groups()))
            start = found.end()
    else:
        lines = check_lines(body, path).splitlines()
        rows = [fields for line in lines if (fields := line.split(maxsplit=1))]
    if len(rows) != count or (binary and body[start:].strip()):
        raise ValueError(f"{path} announces {count:,} vectors and holds {len(rows):,}")
    with explained(f"{path} is not word2vec text in UTF-8", ValueError, IndexError):
        ids = as_integers(object_array([fields[0].decode() for fields in rows]))
        if binary:
            floats = bytearray().join(fields[1] for fields in rows)
            vectors = np.frombuffer(floats, "<f4").reshape(count, dim)
        else:
            vectors = np.loadtxt([fields[1] for fields in rows], np.float32, comments=None, ndmin=2)
        if vectors.shape[1] != dim:
            raise ValueError(f"its vectors have {vectors.shape[1]} numbers, not {dim}")
    return NamedVectors(listed_index(ids, None, str(path)), vectors)


def _checked(values: Any, ids: np.ndarray | None, where: str) -> np.ndarray:
    with explained(f"{where}: expected equally long rows of real numbers", TypeError, ValueError):
        vectors = np.asarray(values)
        if vectors.dtype.kind not in "biufO":
            raise TypeError(f"their type is {vectors.dtype}")
        if vectors.dtype not in (np.float32, np.float64):
            vectors = vectors.astype(np.float32 if vectors.dtype.itemsize <= 2 else np.float64)
    if vectors.ndim == 1:
        vectors = vectors[:, None]
    if vectors.ndim != 2 or not vectors.size or (ids is not None and len(ids) != len(vectors)):
        count = "each node" if ids is None else f"each of {len(ids):,} ids"
        raise ValueError(f"{where}: expected a row for {count}, not the shape {vectors.shape}")
    if not np.isfinite([vectors.min(), vectors.max()]).all():
        rows = np.flatnonzero(~np.isfinite(vectors).all(axis=1))
        which = f"row {sample(rows)}" if ids is None else f"the id {sample(ids[rows])}"
        raise ValueError(f"{where}: a value is missing, NaN or infinite for {which}")
    return vectors
