"""Labels as class numbers, and the rows that train, validate and test."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfair._base.labels import without_unlabelled
from fastfair.attributes import read_attributes
from fastfair.graph import Graph
from fastfair.io.values import value_array

_HELD_OUT = 0.2  # the share for validation, and again for testing, where the caller names none


@dataclass(frozen=True, eq=False)
class Targets:
    """`codes` index `classes`. They are -1 without a label, and len(classes) for a class that
    only test rows have. Every row of `train`, `validation` and `test` has a label.
    """

    codes: np.ndarray
    classes: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    notes: tuple[str, ...] = ()

    @property
    def seen(self) -> np.ndarray:
        """The only rows whose labels may shape the scores."""
        return np.concatenate([self.train, self.validation])


def read_targets(graph: Graph, labels: Any, train: Any, validation: Any, seed: int) -> Targets:
    """Read the labels and the split. What the caller leaves open is drawn at random."""
    columns = read_attributes(labels, graph, kinds="groups")
    if len(columns) != 1:
        raise ValueError(f"labels must give one class for each node, not {len(columns)} columns")
    (column,) = columns
    train, validation = _rows(graph, train, "train"), _rows(graph, validation, "validation")
    given = [rows for rows in (train, validation) if rows is not None]
    if len(given) == 2 and len(both := np.intersect1d(train, validation, assume_unique=True)):
        raise ValueError(f"{len(both):,} rows are in both train and validation, such as {both[0]}")

    notes = []
    visible = column.values if train is None else column.values[np.concatenate(given)]
    codes, names = without_unlabelled(column.values, column.groups, visible)
    if marked := np.count_nonzero(column.present & (codes < 0)):
        notes.append(f"{marked:,} labels of -1 mean unlabelled; rename -1 if it is a class.")
    if skipped := sum(np.count_nonzero(codes[rows] < 0) for rows in given):
        notes.append(f"{skipped:,} train or validation nodes have no label and were left out.")
    train, validation, test = _split(codes >= 0, train, validation, np.random.default_rng(seed))

    used = np.unique(codes[np.concatenate([train, validation])])
    if len(np.unique(codes[train])) < 2:
        raise ValueError(
            f"training needs nodes of two or more classes, and its {len(train):,} labelled "
            f"rows have {len(np.unique(codes[train]))}"
        )
    if not len(validation):
        raise ValueError("early stopping needs a labelled validation node, and there is none")
    if len(used) > max(20, (len(train) + len(validation)) / 2):
        raise ValueError(
            f"{len(train) + len(validation):,} nodes have {len(used):,} different labels: "
            "labels must be classes, not ids or measurements"
        )
    renumbered = np.full(len(names) + 1, len(used))
    renumbered[used], renumbered[-1] = np.arange(len(used)), -1
    classes = _typed(np.array(names, object)[used])
    return Targets(renumbered[codes], classes, train, validation, test, tuple(notes))


def _typed(names: np.ndarray) -> np.ndarray:
    """Class names as the whole numbers or booleans that they spell, or else as text."""
    if set(names) == {"False", "True"}:
        return names == "True"
    try:
        numbers = names.astype(np.int64)
    except (ValueError, OverflowError):
        return names.astype(str)
    return numbers if np.array_equal(numbers.astype(str), names) else names.astype(str)


def _rows(graph: Graph, rows: Any, name: str) -> np.ndarray | None:
    """Sorted row numbers from row numbers, a mask, or the name of a column that is a mask."""
    if rows is None:
        return None
    if isinstance(rows, str):
        mask = graph.column(rows)
        if not np.isin(mask, [0, 1]).all():
            raise ValueError(f"column {rows!r} must be true or false for every node")
        rows = mask.astype(bool)
    rows = value_array(rows) if np.iterable(rows) else np.array(rows)
    rows = np.array(rows.tolist()) if rows.dtype == object else rows
    if rows.dtype == bool and rows.shape == (len(graph),):
        return np.flatnonzero(rows)
    if rows.ndim != 1 or (len(rows) and rows.dtype.kind not in "iu"):
        raise ValueError(
            f"{name} must be row numbers or a mask of {len(graph):,} booleans, not {rows.dtype} "
            f"of shape {rows.shape}; graph.index.rows(ids) gives the rows of ids"
        )
    if len(rows) and not (rows.min() >= 0 and rows.max() < len(graph)):
        raise ValueError(
            f"{name} has rows from {rows.min()} to {rows.max()}, but the graph's are 0 to "
            f"{len(graph) - 1}; graph.index.rows(ids) gives the rows of ids"
        )
    if len(rows) == len(graph) > 2 and rows.max() <= 1:
        return np.flatnonzero(rows)
    return np.flatnonzero(np.bincount(rows.astype(np.int64)))


def _split(
    labelled: np.ndarray,
    train: np.ndarray | None,
    validation: np.ndarray | None,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    def draw(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        rows = rng.permutation(rows)
        return np.sort(rows[:count]), np.sort(rows[count:])

    everyone = np.flatnonzero(labelled)
    if train is not None:
        train = train[labelled[train]]
    pool = everyone if train is None else train
    count = max(1, round(_HELD_OUT * len(pool)))
    if validation is None:
        validation, pool = draw(pool, count)
    validation = validation[labelled[validation]]
    pool = np.setdiff1d(pool, validation, assume_unique=True)
    train = draw(pool, count)[1] if train is None else pool
    seen = np.concatenate([train, validation])
    return train, validation, np.setdiff1d(everyone, seen, assume_unique=True)
