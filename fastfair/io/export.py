"""Writes vectors and tables for other tools. An id comes out as it went in, or is refused."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fastfair._base.checks import check_choice
from fastfair._base.ids import IdIndex
from fastfair.io.outputs import PathLike, check_writable, replacing

FORMATS = {f".{kind}": kind for kind in ("parquet", "csv", "tsv", "npy", "npz")}
FORMATS |= dict.fromkeys((".txt", ".vec", ".w2v", ".emb"), "word2vec")
TABLE_FORMATS = ("parquet", "csv", "tsv")


def format_of(path: PathLike, format: str | None = None, allowed: Iterable[str] = ()) -> str:
    """The format that was asked for, or else the one that the file name ends with."""
    kinds = list(allowed or dict.fromkeys(FORMATS.values()))
    if format:
        check_choice("format", format, kinds)
    kind = format or FORMATS.get(Path(path).suffix.lower())
    if kind in kinds:
        return str(kind)
    endings = ", ".join(ending for ending, kind in FORMATS.items() if kind in kinds)
    raise ValueError(f"cannot tell which format to write {path} in: end its name with {endings}")


def check_export(
    path: PathLike, ids: Any = None, allowed: Iterable[str] = (), *, verbatim: bool = False
) -> None:
    """Raise now the error that writing these ids to `path` would raise after the work is done."""
    kind = format_of(path, allowed=allowed)
    check_writable(path)
    if ids is not None and kind != "npy":
        from fastfair.io import writers

        writers.labels(ids, None, kind, verbatim)


def write_vectors(
    path: PathLike,
    index: IdIndex | None,
    vectors: np.ndarray,
    format: str | None = None,
    *,
    names: Sequence[str] | None = None,
    verbatim: bool = False,
    threads: int | None = None,
) -> None:
    """Write a row of the matrix `vectors` for each node, in the format that the name ends with.

    A bipartite graph's sides become a column of their own. `names` replaces v0, v1, ... in a table.
    With `verbatim`, csv and tsv take text that a spreadsheet would run as a formula.
    """
    kind = format_of(path, format)
    if kind == "npy":
        with replacing(path) as file:
            np.save(file, vectors, allow_pickle=False)
        return
    from fastfair.io import writers  # loads pyarrow

    if kind == "word2vec" and index is None:
        index = IdIndex.by_position(len(vectors))
    labels = {} if index is None else writers.labels(index.ids, index.named_sides(), kind, verbatim)
    with replacing(path) as file:
        if kind == "npz":
            named: Any = {f"{name}s": np.array(ids.to_pylist()) for name, ids in labels.items()}
            np.savez(file, **named, vectors=vectors)
        elif kind == "word2vec":
            writers.write_word2vec(file, labels["id"], vectors, threads)
        else:
            if names is None or len(names) != vectors.shape[1] or not all(names):
                names = [f"v{place}" for place in range(vectors.shape[1])]
            writers.id_column(names, kind, verbatim)  # held to the same rules
            writers.write_table(file, kind, [*labels, *names], labels.values(), vectors, threads)


def write_columns(
    path: PathLike, columns: Mapping[str, Any], threads: int | None = None, verbatim: bool = False
) -> None:
    """Write named arrays as parquet, csv or tsv. Text is held to the same rules as ids."""
    from fastfair.io import arrow, writers

    kind = format_of(path, allowed=TABLE_FORMATS)
    arrays = [
        arrow.from_numpy(c) if c.dtype.kind in "iuf" else writers.id_column(c, kind, verbatim)
        for c in columns.values()
    ]
    with replacing(path) as file:
        writers.write_table(file, kind, [*columns], arrays, np.empty((len(arrays[0]), 0)), threads)
