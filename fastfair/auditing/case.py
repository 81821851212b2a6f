"""Everything that an audit is given, read once and joined to the same rows."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from fastfair._base.checks import check_choice, checked_seed, real_number, whole_number
from fastfair.attributes import Attributes
from fastfair.auditing.lists import Lists, holds_lists, read_lists
from fastfair.auditing.outcomes import Labels, read_labels, read_predictions
from fastfair.auditing.predictions import Outcomes
from fastfair.auditing.rows import NodeRows, fingerprint
from fastfair.auditing.verdict import CRITERIA
from fastfair.embedding.alignment import links_between
from fastfair.io.files import is_path

Subject: TypeAlias = np.ndarray | Lists | None


@dataclass
class Rules:
    """What the verdict rests on. `audit` documents each field."""

    tolerance: float
    criterion: str
    k: int
    seed: int
    threshold: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.tolerance, Real) or not 0 < self.tolerance < 0.5:
            raise ValueError(f"tolerance must be between 0 and 0.5, not {self.tolerance!r}")
        check_choice("criterion", self.criterion, CRITERIA)
        self.tolerance, self.k = float(self.tolerance), whole_number("k", self.k, 1)
        self.seed = checked_seed(self.seed)
        if self.threshold is not None:
            self.threshold = real_number("threshold", self.threshold, -np.inf, np.inf)


@dataclass(frozen=True)
class Case:
    """What to audit. A part that was not given is None."""

    rows: NodeRows
    subject: Subject  # the vectors or lists
    baseline: Subject
    outcomes: Outcomes | None
    attributes: Attributes
    labels: Labels | None
    known: sparse.csr_array | None  # the links that training saw
    held: sparse.csr_array | None  # and those that it did not
    inputs: dict[str, dict[str, str]]  # the fingerprint of each


def read_case(
    vectors: Any,
    sensitive: Any,
    *,
    graph: Any,
    nodes: Any,
    kinds: Any,
    labels: Any,
    held_out: Any,
    baseline: Any = None,
    predictions: Any = None,
    positive: Any = None,
    threshold: float | None = None,
) -> Case:
    """The arguments are those of `audit`."""
    are_lists = holds_lists(vectors)
    if baseline is not None and holds_lists(baseline) != are_lists:
        raise ValueError("baseline must be of the same kind as what is audited")
    if are_lists:
        rows = NodeRows(None, graph, nodes, column=sensitive)
        subject: Subject = read_lists(vectors, rows.index)
        earlier: Subject = None if baseline is None else read_lists(baseline, rows.index)
    else:
        rows = NodeRows(vectors, graph, nodes, column=predictions)
        subject = rows.vectors
        earlier = None if baseline is None else rows.aligned(baseline)
    attributes = rows.attributes(sensitive, kinds)
    if not attributes:
        raise ValueError("name the sensitive attribute to audit for")
    truth = None if labels is None else read_labels(rows, labels)
    known = None if graph is None else links_between(rows.index, rows.graph)
    held = None if held_out is None else links_between(rows.index, held_out)
    if held is not None and not held.nnz:
        raise ValueError("no held-out edge joins two of the audited nodes")

    inputs = {"sensitive": fingerprint(None, *(each.values for each in attributes))}
    if truth is not None:
        inputs["labels"] = fingerprint(None, truth.values)
    for name, source, links in ("graph", graph, known), ("held_out", held_out, held):
        if links is not None:
            inputs[name] = fingerprint(source, links, links.data)
    if is_path(table := getattr(nodes, "source", nodes)):
        inputs["nodes"] = fingerprint(table)
    outcomes = None
    if predictions is not None:
        outcomes = read_predictions(rows, predictions, truth, positive, threshold)
        inputs["predictions"] = fingerprint(predictions, outcomes.rows, outcomes.predictions)
    kind = "lists" if are_lists else "vectors"
    for name, source, read in (kind, vectors, subject), ("baseline", baseline, earlier):
        if read is not None:
            inputs[name] = fingerprint(source, read.entries if isinstance(read, Lists) else read)
    return Case(rows, subject, earlier, outcomes, attributes, truth, known, held, inputs)
