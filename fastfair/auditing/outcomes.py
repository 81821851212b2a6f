"""Reads labels and predictions, and numbers their classes alike."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastfair._base.ids import sample
from fastfair._base.labels import without_unlabelled
from fastfair._base.names import find_any
from fastfair.attributes import Attribute
from fastfair.auditing.predictions import Outcomes, class_keys, favoured_class
from fastfair.auditing.rows import NodeRows, is_file
from fastfair.io.graphs.matrices import checked_csr
from fastfair.io.joins import joined_column
from fastfair.io.node_tables import read_node_tables
from fastfair.io.values import FEW_VALUES

_MOST_CLASSES = 1000  # more whole numbers are amounts; each class costs a dense column
_ENDS = ["low scores", "high scores"]


class Labels(NamedTuple):
    """A code for each row (-1 if unknown) and the names that they index; or numbers and no names.

    For several classes a row, `values` is a 0/1 matrix.
    """

    values: Any
    names: list[str]


def _are_numbers(names: Sequence[str]) -> bool:
    return all(name.removeprefix("-").replace(".", "", 1).isdecimal() for name in names)


def read_labels(rows: NodeRows, spec: Any) -> Labels:
    if sparse.issparse(spec) or (isinstance(spec, np.ndarray) and spec.shape[1:] > (1,)):
        if spec.shape[0] != len(rows):
            raise ValueError(f"the label matrix has {spec.shape[0]:,} rows, not {len(rows):,}")
        return Labels(checked_csr(spec), [])
    first, *others = rows.attributes(spec, either="groups")
    if first.kind == "continuous" and not others:
        numbers = np.unique(first.values[first.present])
        if len(numbers) > _MOST_CLASSES or np.any(numbers % 1):
            return Labels(first.values, [])
        (first,) = rows.attributes(spec, "groups")
    if others or len(first.groups) > _MOST_CLASSES:
        raise ValueError(f"labels must be one column of at most {_MOST_CLASSES:,} classes")
    return Labels(*without_unlabelled(first.values, first.groups))


def _file_columns(rows: NodeRows, path: Any, threshold: float | None) -> dict[str, np.ndarray]:
    """The columns named score..., else the one named prediction, else all but the ids.

    A "split" column, which `classify` writes, leaves only the test rows: the others were seen.
    """
    index = rows.index
    sets = read_node_tables(path, index)
    names = [name for name in sets[0].names if name.casefold() not in ("split", "side")]
    decided = [name for name in names if name.casefold() == "prediction"]
    scores = [name for name in names if name.casefold().startswith("score")]
    # One score beside a prediction may have been cut anywhere, so then the prediction counts.
    chosen = scores if len(scores) > (threshold is None) else decided or scores or names
    if not chosen:
        raise ValueError(f"{path} needs a column of ids and one of predictions")
    tested = np.ones(len(rows), bool)
    if find_any(sets[0].names, ["split"]) is not None:
        tested = joined_column(sets, "split", index) == "test"
    return {
        name: np.where(tested, joined_column(sets, name, index), np.array(None)) for name in chosen
    }


def read_predictions(
    rows: NodeRows, spec: Any, labels: Labels | None, positive: Any, threshold: float | None
) -> Outcomes:
    """One column of text, booleans or the labels' own numbers holds classes; all else is scores."""
    if labels is not None and labels.values.ndim > 1:
        raise ValueError("predictions are compared with one label a node, not with a matrix")
    spec = _file_columns(rows, spec, threshold) if is_file(spec) else spec
    columns = rows.attributes(spec, either="continuous")
    if len(columns) == 1 and _holds_classes(columns[0], labels, threshold):
        present, truth = columns[0].present, _with_predicted_classes(columns[0], labels)
        keys = class_keys(truth.names)
        values = np.array([*map(keys.index, class_keys(columns[0].groups))])[columns[0].values]
    else:
        values = np.column_stack([column.values for column in rows.attributes(spec, "continuous")])
        present = ~np.isnan(values).any(axis=1)
        if not present.any():
            raise ValueError("no node has a score in every column of the predictions")
        if len(columns) > 1:
            truth = _scored_classes([column.name for column in columns], labels)
        else:
            values, (truth, positive) = values[:, 0], _scored_class(labels, positive)
    positive = favoured_class(truth.names, positive)
    if threshold is not None and positive is None:
        raise ValueError("threshold must go with one score, or with a class as `positive`")
    places = np.flatnonzero(present)
    true = np.full(len(places), -1) if labels is None else truth.values[places]
    return Outcomes(places, values[places], true, truth.names, positive, threshold)


def _holds_classes(column: Attribute, labels: Labels | None, threshold: float | None) -> bool:
    is_estimate = threshold is not None or (labels is not None and not labels.names)
    if column.kind == "groups" and not _are_numbers(column.groups):
        if is_estimate:
            raise ValueError(
                "the predictions are classes, but a threshold or numeric labels need scores"
            )
        return True
    # Whole numbers are scores if they far outnumber the classes, as deciles of risk do.
    most = FEW_VALUES if labels is None else max(2, 2 * len(labels.names) - 2)
    return column.kind == "groups" and not is_estimate and len(column.groups) <= most


def _with_predicted_classes(column: Attribute, labels: Labels | None) -> Labels:
    """The labels, with any predicted class that no label has after their own."""
    names = [] if labels is None else labels.names
    known, predicted = class_keys(names), class_keys(column.groups)
    new = [name for name, key in zip(column.groups, predicted, strict=True) if key not in known]
    if names and new and (len(names) == 2 or len(new) == len(predicted) > 1):
        raise ValueError(
            f"the predicted classes ({sample(column.groups)}) are not the labels' ({sample(names)})"
        )
    classes = names + new
    if len(classes) == 1:  # everyone is treated alike
        classes += [name for name in "01" if {*class_keys(classes), name} == set("01")]
    return Labels(labels and labels.values, classes)


def _scored_classes(titles: list[str], labels: Labels | None) -> Labels:
    """The labels as numbers of columns, and the columns' classes: by title, or else in order."""
    named = [title.removeprefix("score_") for title in titles]
    numbers = list(map(str, range(len(titles))))
    if labels is None:
        return Labels(None, numbers if titles[0].endswith("[0]") else named)
    keys = class_keys(labels.names)
    for classes in named, labels.names, numbers:
        if keys and len(classes) == len(titles) and set(keys) <= set(class_keys(classes)):
            places = np.array([*map(class_keys(classes).index, keys), -1])
            return Labels(places[labels.values], classes)
    raise ValueError(
        f"the predictions score {len(titles):,} classes and the labels have "
        f"{len(keys):,} ({sample(labels.names)})"
    )


def _scored_class(labels: Labels | None, positive: Hashable) -> tuple[Labels, Hashable]:
    """The labels with the class that one column scores as 1, and the favourable class."""
    truth, names = labels or (None, [])
    is_end = positive in (None, "low", "high")
    if len(names) > 2 and is_end and _are_numbers(names):  # the true values of an estimate
        truth, names = np.array([*map(float, names), np.nan])[truth], []
    if not names:
        (key,) = class_keys(["high" if positive is None else positive])
        if key not in ("0", "1", "low", "high"):
            raise ValueError(f"positive must be 'high' or 'low' for these scores, not {positive!r}")
        return Labels(truth, _ENDS), _ENDS[key in ("1", "high")]
    keys = class_keys(names)
    if favoured_class(names) is not None or keys in (["0"], ["1"]):
        classes = names if len(names) == 2 else ["0", "1"]
        positive = {"low": classes[0], "high": classes[1]}.get(str(positive), positive)
        return Labels(np.array([*(key == "1" for key in keys), -1])[truth], classes), positive
    if (key := class_keys([positive])[0]) not in keys:
        raise ValueError(
            f"the labels have the classes {sample(names, 8)}: name the favourable one, which the "
            "predictions must score, with positive=..."
        )
    scored, codes = names[keys.index(key)], np.array([*(each == key for each in keys), -1])
    return Labels(codes[truth], [f"not {scored}", scored]), scored
