"""Erasure for vectors, tables and scores from any tool, whatever their scale and type."""

import warnings
from typing import Any

import numpy as np

from fastfair._base.runtime import serial_blas
from fastfair.attributes import Attributes, Kinds
from fastfair.erasure.classes import classes_of, combined, refuse_ids
from fastfair.erasure.columns import Units, discrete_columns
from fastfair.erasure.deal import secret_random
from fastfair.erasure.given import Given, blank_rows
from fastfair.erasure.price import score_notes
from fastfair.erasure.protection import (
    NOT_HIDDEN,
    Dealing,
    claims,
    deal_points,
    parts,
    zero_row_notes,
)
from fastfair.erasure.scores import deal_scores, nearest_scores
from fastfair.erasure.seats import detrended
from fastfair.linalg.lengths import have_unit_length, to_unit_length

_FEWEST_IN_ORDER = 30  # rows; fewer may look sorted by chance


def erase_given(given: Given, attributes: Attributes, how: Dealing) -> tuple[np.ndarray, list[str]]:
    """The erased rows, and lines for a summary."""
    refuse_ids(attributes)
    erased, blank = given.rows.copy(), blank_rows(given.rows)
    notes = attributes.summary().splitlines()
    if not how.strength or blank.all():
        return erased, [*notes, "Nothing was changed."]
    notes += claims(attributes, how.strength)
    for rows in parts(attributes, None if given.ids is None else given.ids.sides):
        if blank.any():
            rows = np.arange(len(blank))[rows][~blank[rows]]
        part, own = erased[rows], attributes.take(rows)
        if not len(part):
            continue
        if part.shape[1] == 1:
            erased[rows], said = _erase_scores(part, own, how)
        else:
            marked = None if given.linkless is None else given.linkless[rows]
            erased[rows], said = _erase_vectors(part, own, how, marked)
        notes += said
    return erased, notes + zero_row_notes(attributes, blank) + _order_notes(given.rows)


def _order_notes(rows: np.ndarray) -> list[str]:
    """Where rows are sorted, their places show how each was moved, and that shows its class."""
    # In a sorted column, a value is far closer to the next than to a random one.
    firsts = np.arange(0, len(rows) - 1, 1 + len(rows) // 1024)
    if len(firsts) < _FEWEST_IN_ORDER:
        return []
    here, after = rows[firsts].astype(float), rows[firsts + 1].astype(float)
    apart = np.abs(here - np.random.default_rng(0).permutation(after))
    varied = np.count_nonzero(apart, axis=0) >= _FEWEST_IN_ORDER // 2
    if not (varied & (np.abs(here - after).sum(axis=0) < 0.2 * apart.sum(axis=0))).any():
        return []
    return [
        f"{NOT_HIDDEN}the rows are sorted by a column. A row that is now out of place was moved, "
        "which hints at its group. Shuffle the rows, and replace any ids that follow that order, "
        "before you publish them."
    ]


def _erase_vectors(
    rows: np.ndarray, attributes: Attributes, how: Dealing, marked: np.ndarray | None
) -> tuple[np.ndarray, list[str]]:
    units, fixed = Units.of(rows), discrete_columns(rows)
    dealt = deal_points(units.inward(rows), attributes, how, marked=marked, fixed=fixed)
    erased = units.outward(dealt.rows)
    erased[:, fixed] = rows[:, fixed][dealt.origins]
    if not fixed.any() and have_unit_length(rows):
        to_unit_length(erased, how.threads)
    return erased, dealt.notes


def _erase_scores(
    rows: np.ndarray, attributes: Attributes, how: Dealing
) -> tuple[np.ndarray, list[str]]:
    scores, classes, unknown = rows[:, 0], classes_of(attributes), attributes.unknown
    if unknown.any() and not unknown.all():
        noise = secret_random(how.seed, scores, classes).random(unknown.sum())
        guesses, nearest = classes.copy(), nearest_scores(scores[unknown], scores[~unknown], noise)
        guesses[unknown] = classes[~unknown][nearest]
        classes = combined([guesses, classes], len(scores))
    whole = how.strength == 1 and not discrete_columns(rows)[0]
    with serial_blas():
        levelled = detrended(rows, classes, attributes)[:, 0] if whole else scores
    erased = deal_scores(levelled, classes, how.seed, how.strength).clip(scores.min(), scores.max())
    return erased[:, None], score_notes(scores, erased, attributes)


def erase(
    vectors: Any,
    sensitive: Any,
    *,
    strength: float = 1.0,
    kinds: Kinds = None,
    nodes: Any = None,
    seed: int = 0,
    threads: int | None = None,
) -> Any:
    """Hide sensitive attributes, by proof, in any vectors, table or column of scores.

    The result is what shuffled attributes would look like. Counts and flags stay valid, and scores
    keep their order within each group. To treat more rows later, or for a summary, use `Eraser`.

    Args:
        vectors: An array with a row for each node, a data frame, an `Embedding`, or a file.
        sensitive: An array in row order, a mapping or Series keyed by id, or names of columns
            of `nodes`. None, NaN and blanks are unknown.
        strength: The share of the rows that is dealt, from 0 to 1. Only 1 is proved.
        kinds: "groups" or "continuous", or a dict of these by name, to override how it is read.
        nodes: A node table, joined to the vectors by id.
        seed: The same seed and inputs give the same bytes, on any number of threads.
        threads: By default, every core.

    Returns:
        A new `Embedding`, data frame or Series, if that came in. Otherwise an array of the same
        shape: float32 if that came in, and otherwise float64.
    """
    given = Given.read(vectors)
    attributes = given.attributes(sensitive, kinds, nodes)
    erased, notes = erase_given(given, attributes, Dealing.checked(strength, seed, threads))
    if hasattr(vectors, "_after_erasure"):
        return vectors._after_erasure(erased, attributes, float(strength), notes)
    for note in notes:
        if note.startswith(NOT_HIDDEN):  # an array has no summary to say it in
            warnings.warn(note, stacklevel=2)
    return given.as_given(erased)
