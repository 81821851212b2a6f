"""Scores for the nodes of a graph, and how accurate and fair they are."""

import re
from dataclasses import dataclass

import numpy as np

from fastfair._base.names import printable
from fastfair._base.runtime import serial_blas
from fastfair.attributes import Attributes
from fastfair.auditing.grouping import with_intersection
from fastfair.auditing.predictions import Outcomes, PredictionMetrics, measure_predictions
from fastfair.io.outputs import PathLike


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """A class for every node.

    Attributes:
        ids: The nodes, in row order.
        classes: The classes of the train and validation nodes, sorted.
        scores: (nodes, classes) probabilities.
        notes: How the inputs were read and what was done.
    """

    ids: np.ndarray
    classes: np.ndarray
    scores: np.ndarray
    notes: tuple[str, ...]
    sides: np.ndarray | None

    @property
    def predictions(self) -> np.ndarray:
        """The class with the highest score, for each node."""
        return self.classes[self.scores.argmax(axis=1)]

    def summary(self) -> str:
        """The notes, and how often each class is predicted."""
        counts = np.bincount(self.scores.argmax(axis=1), minlength=len(self.classes))
        shown = (f"{printable(name)}: {counts[code]:,}" for code, name in enumerate(self.classes))
        return "\n".join([*self.notes, f"Predicted {', '.join(shown)}."])

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.ids):,} nodes, {len(self.classes)} classes)"

    def export(self, path: PathLike, *, verbatim: bool = False) -> None:
        """Write each node's id, prediction and scores as csv, tsv or parquet."""
        self._write(path, verbatim)

    def _write(self, path: PathLike, verbatim: bool, **more: np.ndarray) -> None:
        from fastfair.io.export import write_columns

        names = list(map(str, self.classes))
        if not all(re.fullmatch(r"[\w .+-]+", name) for name in names):  # unfit for a csv header
            names = list(map(str, range(len(names))))
        columns = {"id": self.ids} | ({} if self.sides is None else {"side": self.sides})
        columns |= more | {"prediction": self.predictions}
        columns |= {f"score_{name}": self.scores[:, code] for code, name in enumerate(names)}
        write_columns(path, columns, verbatim=verbatim)


@dataclass(frozen=True)
class Audit(PredictionMetrics):
    """What `fastfair.audit` measures, and `balanced_accuracy`: the mean of the classes' recalls."""

    balanced_accuracy: float


def audit_scores(outcomes: Outcomes, attributes: Attributes, seed: int = 0) -> Audit:
    """Each gap is the widest over the attributes and their intersection."""
    truth, decided = outcomes.truth, outcomes.decisions
    sizes, found = np.bincount(truth), np.bincount(truth, decided == truth)
    balanced = float(np.mean(found[sizes > 0] / sizes[sizes > 0]))
    with serial_blas():  # its products are too small to share
        metrics = measure_predictions(outcomes, with_intersection(attributes), seed)
    return Audit(**vars(metrics), balanced_accuracy=balanced)


def audit_table(title: str, audits: list[Audit]) -> str:
    """A column for the result, and one for the scores before they were adjusted, if they were."""
    first = audits[0]
    rows = {
        "accuracy": ("accuracy", f"always answering the majority class gives {first.majority:.1%}"),
        "balanced accuracy": ("balanced_accuracy", ""),
        "AUC": ("auc", ""),
        "parity gap": ("parity", ""),
        "ratio of rates": ("ratio", ""),
        "opportunity gap": ("opportunity", ""),
        "equalised odds gap": ("odds", ""),
    }
    lines = [f"{title:<28}result" + " unadjusted" * (len(audits) - 1)]
    for name, (field, remark) in rows.items():
        values = [getattr(audit, field) for audit in audits]
        if hasattr(gap := values[0], "shuffled"):
            values = [each.value for each in values]
            remark = f"shuffled groups give {gap.shuffled:.1%}"
            remark += "" if gap.complete else "; some groups could not be measured"
        if values[0] is not None and not np.isnan(values[0]):
            lines.append(f"{name:<24}{''.join(f'{v:10.1%}' for v in values)}   {remark}".rstrip())
    return "\n".join(lines)
