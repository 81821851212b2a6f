"""Reads labels and predictions, and numbers their classes alike."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastfair._base.ids import id_array, sample
from fastfair._base.labels import without_unlabelled
from fastfair._base.names import IDS, find_any
from fastfair.auditing.rows import Rows
from fastfair.io import read_table
from fastfair.io.files import is_path
from fastfair.io.graphs.matrices import checked_csr
from fastfair.io.joins import joined_column
from fastfair.io.node_tables import read_node_tables
from fastfair.io.specs import is_pandas

_MOST_CLASSES = 1000
_AS_NUMBER = {"false": "0", "true": "1"}


class Classes(NamedTuple):
    """A code for each row, -1 if unknown, and the names that the codes index."""

    codes: np.ndarray
    names: list[str]


class Outcomes(NamedTuple):
    """The predictions of the `present` rows, and those rows' labels in the same numbering."""

    present: np.ndarray
    predictions: np.ndarray
    labels: np.ndarray | None


def _keys(names: list[str]) -> list[str]:
    return [_AS_NUMBER.get(name.casefold(), name.casefold()) for name in names]


def _is_file(spec: Any) -> bool:
    return is_path(spec) and (not isinstance(spec, str) or Path(spec).is_file())


def prediction_ids(predictions: Any, nodes: Any) -> np.ndarray:
    """The nodes that an audit with neither vectors nor a graph is about."""
    if isinstance(predictions, Mapping) or is_pandas(predictions):
        return id_array(getattr(predictions, "index", predictions))
    if _is_file(predictions) or nodes is not None:
        table = read_table(predictions if _is_file(predictions) else nodes)
        return id_array(table[find_any(table.column_names, IDS) or 0])
    if isinstance(predictions, str):
        raise ValueError(f"{predictions!r} is not a file, and there is no node table to look in")
    return np.arange(len(predictions))


def read_labels(rows: Rows, spec: Any) -> Classes | sparse.csr_array:
    """One class for each row or, for several, an (n, classes) 0/1 matrix."""
    if sparse.issparse(spec) or (isinstance(spec, np.ndarray) and spec.shape[1:] > (1,)):
        if spec.shape[0] != len(rows):
            raise ValueError(f"the label matrix has {spec.shape[0]:,} rows, not {len(rows):,}")
        return checked_csr(spec)
    first, *others = rows.attributes(spec, "groups")
    if others or len(first.groups) > _MOST_CLASSES:
        raise ValueError(f"labels must be one column of at most {_MOST_CLASSES:,} classes")
    return Classes(*without_unlabelled(first.values, first.groups))


def _file_columns(rows: Rows, path: Any) -> dict[str, np.ndarray]:
    """The columns named score..., else the one named prediction, else all but the ids.

    A "split" column, which `classify` writes, leaves only the test rows: the others were seen.
    """
    index = rows.index
    sets = read_node_tables(path, index)
    names = [name for name in sets[0].names if name.casefold() not in ("split", "side")]
    decided = [name for name in names if name.casefold() == "prediction"]
    scores = [name for name in names if name.casefold().startswith("score")]
    # One score beside a prediction may have been cut anywhere, so then the prediction counts.
    chosen = scores if len(scores) > 1 else decided or scores or names
    if not chosen:
        raise ValueError(f"{path} needs a column of ids and one of predictions")
    tested = np.ones(len(rows), bool)
    if find_any(sets[0].names, ["split"]) is not None:
        tested = joined_column(sets, "split", index) == "test"
    return {
        name: np.where(tested, joined_column(sets, name, index), np.array(None)) for name in chosen
    }


def read_predictions(rows: Rows, spec: Any, labels: Classes | None) -> Outcomes:
    """A single column of whole numbers, booleans or text holds classes; all else is scores."""
    if _is_file(spec):
        spec = _file_columns(rows, spec)
    columns = rows.attributes(spec)
    truth = None
    if len(columns) == 1 and columns[0].kind == "groups":
        present, values = columns[0].present, columns[0].values
        if labels is not None:
            values, truth = _renumbered(values, list(columns[0].groups), labels), labels.codes
    else:
        values = np.column_stack([column.values for column in rows.attributes(spec, "continuous")])
        present = ~np.isnan(values).any(axis=1)
        if labels is not None:
            truth = _as_columns(labels, max(2, values.shape[1]))
    return Outcomes(present, values[present], None if truth is None else truth[present])


def _renumbered(codes: np.ndarray, names: list[str], labels: Classes) -> np.ndarray:
    """Predicted classes in the labels' numbering; one that no label has comes after those."""
    known, predicted = _keys(labels.names), _keys(names)
    new = [name for name in predicted if name not in known]
    if new and (len(known) == 2 or len(new) == len(predicted)):
        raise ValueError(
            f"the predicted classes ({sample(names)}) are not the labels' ({sample(labels.names)})"
        )
    return np.array([(known + new).index(name) for name in predicted])[codes]


def _as_columns(labels: Classes, width: int) -> np.ndarray:
    """Each row's label as a column of the scores, which follow the classes' sorted order."""
    if len(labels.names) == width:
        return labels.codes
    keys = _keys(labels.names)
    if all(key.isdecimal() and int(key) < width for key in keys):
        return np.array([*map(int, keys), -1])[labels.codes]
    raise ValueError(
        f"the predictions score {width:,} classes and the labels have "
        f"{len(keys):,} ({sample(labels.names)})"
    )
