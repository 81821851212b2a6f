"""Everything that an audit is given, read once, against which vectors or lists are judged."""

from datetime import date
from numbers import Real
from typing import Any

import numpy as np

from fastfair._base.checks import check_choice, checked_seed, whole_number
from fastfair._base.progress import stages
from fastfair._base.runtime import serial_blas, thread_count
from fastfair.auditing.examining import examine
from fastfair.auditing.grouping import with_intersection
from fastfair.auditing.lists import Lists
from fastfair.auditing.notes import limits, notes
from fastfair.auditing.outcomes import Outcomes, read_labels
from fastfair.auditing.predictions import measure_predictions
from fastfair.auditing.report import Report
from fastfair.auditing.rows import NodeRows, fingerprint
from fastfair.auditing.scores import in_range
from fastfair.auditing.service import Service
from fastfair.auditing.verdict import CRITERIA, in_words, judge
from fastfair.embedding.alignment import links_between


def checked_settings(tolerance: Any, criterion: str, k: int, seed: int) -> dict[str, Any]:
    if not isinstance(tolerance, Real) or not 0 < float(tolerance) < 0.5:
        raise ValueError(f"tolerance must be between 0 and 0.5, not {tolerance!r}")
    check_choice("criterion", criterion, CRITERIA)
    k, seed = whole_number("k", k, 1), checked_seed(seed)
    return {"tolerance": float(tolerance), "criterion": criterion, "k": k, "seed": seed}


class Case:
    """The attributes, labels and links of `rows`. `inputs` has the fingerprint of each."""

    def __init__(
        self, rows: NodeRows, sensitive: Any, kinds: Any, labels: Any, settings: dict[str, Any]
    ) -> None:
        self.rows, self.settings = rows, settings
        self.attributes = rows.attributes(sensitive, kinds)
        if not self.attributes:
            raise ValueError("name the sensitive attribute to audit for")
        self.inputs = {"sensitive": fingerprint(None, *(each.values for each in self.attributes))}
        self.labels = None if labels is None else read_labels(rows, labels)
        if self.labels is not None:
            values = self.labels.values
            parts = (values,) if values.ndim == 1 else (values.indptr, values.indices)
            self.inputs["labels"] = fingerprint(None, *parts)
        self.links: dict[str, Any] = {"graph": None, "held_out": None}

    def add_links(self, name: str, source: Any, read: Any = None) -> None:
        """Take in the "graph" or the "held_out" edges, from `source` or what was `read` of it."""
        if source is not None:
            matrix = links_between(self.rows.index, source if read is None else read)
            self.links[name] = matrix
            self.inputs[name] = fingerprint(source, matrix.indptr, matrix.indices, matrix.data)

    def report(
        self, subject: np.ndarray | Lists | None, outcomes: Outcomes | None, threads: int | None
    ) -> Report:
        tolerance, criterion, k, seed, *_ = self.settings.values()
        threads, service, remarks, findings = thread_count(threads), None, [], []
        subjects = ["predictions"] * (outcomes is not None)
        # Under any other criterion than parity, scores may rightly depend on the group.
        attacked = "parity" in CRITERIA[criterion] and "threshold" not in self.settings
        scores = None
        if outcomes is not None and outcomes.predictions.dtype.kind == "f" and attacked:
            columns = outcomes.predictions.reshape(len(outcomes.rows), -1)
            scores = np.full((len(self.rows), columns.shape[1]), np.nan)
            scores[outcomes.rows] = in_range(columns)
        with serial_blas():
            if subject is not None:
                subjects.insert(0, "lists" if isinstance(subject, Lists) else "vectors")
                subject = subject if isinstance(subject, Lists) else in_range(subject)
                service = Service(subject, self.rows.index.sides, seed)
                classes = self.labels and self.labels.values
                if classes is not None and classes.ndim == 1 and classes.dtype.kind == "f":
                    classes = None  # the true values of a regression
                with stages(1) as begin:
                    begin("measuring")
                    service.measure(
                        classes, self.links["graph"], self.links["held_out"], k, threads
                    )
                remarks += service.notes
            for attribute in with_intersection(self.attributes):
                measured = outcomes and measure_predictions(
                    groups=attribute,
                    threshold=self.settings.get("threshold"),
                    any_threshold=True,
                    seed=seed,
                    **outcomes._asdict(),
                )
                findings.append(examine(attribute, service, measured, scores, seed, threads))
        if outcomes is not None and len(outcomes.rows) < len(self.rows):
            remarks.append(
                f"Rates are of the {len(outcomes.rows):,} nodes with a prediction to test."
            )
        verdict, reasons, advice = judge(findings, tolerance, criterion, subjects[0])
        short = [
            f"{found.name}: {in_words(each)}" for found in findings for each in found.shortfalls
        ]
        return Report(
            verdict=verdict,
            reasons=reasons,
            warnings=[line for line in short if line not in reasons],
            advice=advice,
            limits=list(limits(findings, subjects[0], tolerance)),
            subjects=subjects,
            date=date.today().isoformat(),
            nodes=len(self.rows),
            dimensions=subject.shape[1] if isinstance(subject, np.ndarray) else 0,
            attributes=findings,
            utility=service.utility if service else None,
            baseline=None,
            notes=[*notes(findings), *remarks],
            inputs=dict(self.inputs),
            settings=self.settings,
            model_settings={},
        )
