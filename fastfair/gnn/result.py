"""What `classify` returns: scores, predictions and their audit."""

import re
from dataclasses import dataclass, replace

import numpy as np

from fastfair.auditing.predictions import Gap, PredictionMetrics, measure_predictions
from fastfair.io.archive import PathLike


@dataclass(frozen=True)
class Audit(PredictionMetrics):
    """Prediction metrics, and `balanced_accuracy`: the mean of the classes' recalls."""

    balanced_accuracy: float


def audit_scores(
    scores: np.ndarray, codes: np.ndarray, groups: np.ndarray, positive: int | None, seed: int = 0
) -> Audit:
    """Both gaps are those of the `positive` class, or the widest of any class if there is none."""
    metrics = measure_predictions(scores, codes, groups, seed=seed)
    decided = scores.argmax(axis=1)
    if positive is not None:
        one = measure_predictions(decided == positive, codes == positive, groups, seed=seed)
        metrics = replace(metrics, parity=one.parity, opportunity=one.opportunity)
    sizes, found = np.bincount(codes), np.bincount(codes, decided == codes)
    balanced = float(np.mean(found[sizes > 0] / sizes[sizes > 0]))
    return Audit(**vars(metrics), balanced_accuracy=balanced)


@dataclass(frozen=True, eq=False, repr=False)
class Classification:
    """A class for every node, and how accurate and fair the classes are.

    Attributes:
        ids: The nodes, in row order.
        classes: The classes of the train and validation nodes, sorted.
        scores: (nodes, classes) probabilities.
        train: The rows that were learned from.
        validation: The rows that chose when to stop.
        test: The other labelled rows.
        audit: Accuracy, AUC, the majority-class baseline and both gaps, on the test rows, or on
            the validation rows if there are none.
        unadjusted: The same before the scores were matched or filtered; None if they were not.
        losses: The validation loss after each epoch, from epoch 0. The lowest one's weights won.
        notes: How the inputs were read and what was done.
    """

    ids: np.ndarray
    classes: np.ndarray
    scores: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    audit: Audit
    unadjusted: Audit | None
    losses: tuple[float, ...]
    notes: tuple[str, ...]
    sides: np.ndarray | None = None

    @property
    def predictions(self) -> np.ndarray:
        """The class with the highest score, for each node."""
        return self.classes[self.scores.argmax(axis=1)]

    def summary(self) -> str:
        """The notes and the audit, as text."""
        audits = [self.audit] if self.unadjusted is None else [self.audit, self.unadjusted]

        def line(name: str, values: list[float], remark: str = "") -> str:
            cells = "".join("       n/a" if np.isnan(v) else f"{v:10.1%}" for v in values)
            return f"{name:<24}{cells}   {remark}".rstrip()

        def gap_line(name: str, gaps: list[Gap | None]) -> list[str]:
            known = [gap for gap in gaps if gap is not None and not np.isnan(gap.value)]
            if len(known) < len(gaps):
                return [line(name, [np.nan])]
            noise = f"shuffled groups give {known[0].shuffled:.1%}"
            partial = "" if known[0].complete else "; some groups could not be measured"
            return [line(name, [gap.value for gap in known], noise + partial)]

        part, rows = ("test", self.test) if len(self.test) else ("validation", self.validation)
        title = f"On {len(rows):,} {part} nodes"
        baseline = f"always answering the majority class gives {self.audit.majority:.1%}"
        return "\n".join(
            [
                *self.notes,
                "",
                f"{title:<28}result" + " unadjusted" * (len(audits) - 1),
                line("accuracy", [audit.accuracy for audit in audits], baseline),
                line("balanced accuracy", [audit.balanced_accuracy for audit in audits]),
                line("AUC", [audit.auc for audit in audits]),
                *gap_line("parity gap", [audit.parity for audit in audits]),
                *gap_line("opportunity gap", [audit.opportunity for audit in audits]),
            ]
        )

    __str__ = summary

    def __repr__(self) -> str:
        return (
            f"Classification({len(self.ids):,} nodes, {len(self.classes)} classes, "
            f"accuracy {self.audit.accuracy:.1%})"
        )

    def export(self, path: PathLike) -> None:
        """Write each node's id, part of the split, prediction and scores as csv, tsv or parquet."""
        from fastfair.io.export import write_columns

        parts = np.full(len(self.ids), "unlabelled", object)
        parts[self.train], parts[self.validation], parts[self.test] = "train", "validation", "test"
        names = list(map(str, self.classes))
        if not all(re.fullmatch(r"[\w .+-]+", name) for name in names):  # unfit for a csv header
            names = list(map(str, range(len(names))))
        columns = {"id": self.ids} | ({} if self.sides is None else {"side": self.sides})
        columns |= {"split": parts, "prediction": self.predictions}
        scores = zip(names, self.scores.T, strict=True)
        write_columns(path, columns | {f"score_{name}": column for name, column in scores})
