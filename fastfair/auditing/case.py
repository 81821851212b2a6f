"""Everything that an audit is given, read once, against which vectors or lists are judged."""

from dataclasses import asdict, dataclass
from datetime import date
from numbers import Real
from typing import Any

import numpy as np

from fastfair._base.checks import check_choice, checked_seed, real_number, whole_number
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


class Case:
    """The attributes, labels and links of `rows`. `inputs` has the fingerprint of each."""

    def __init__(
        self, rows: NodeRows, sensitive: Any, kinds: Any, labels: Any, rules: Rules
    ) -> None:
        self.rows, self.rules = rows, rules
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
        rules = self.rules
        threads, service, remarks, findings = thread_count(threads), None, [], []
        subjects = ["predictions"] * (outcomes is not None)
        # Under any other criterion than parity, scores may rightly depend on the group.
        attacked = "parity" in CRITERIA[rules.criterion] and rules.threshold is None
        scores = None
        if outcomes is not None and outcomes.predictions.dtype.kind == "f" and attacked:
            columns = outcomes.predictions.reshape(len(outcomes.rows), -1)
            scores = np.full((len(self.rows), columns.shape[1]), np.nan)
            scores[outcomes.rows] = in_range(columns)
        with serial_blas():
            if subject is not None:
                subjects.insert(0, "lists" if isinstance(subject, Lists) else "vectors")
                subject = subject if isinstance(subject, Lists) else in_range(subject)
                service = Service(subject, self.rows.index.sides, rules.seed)
                with stages(1) as begin:
                    begin("measuring")
                    known, held = self.links["graph"], self.links["held_out"]
                    service.measure(self.labels, known, held, rules.k, threads)
                remarks += service.notes
            for attribute in with_intersection(self.attributes):
                measured = outcomes and measure_predictions(
                    groups=attribute,
                    threshold=rules.threshold,
                    any_threshold=True,
                    seed=rules.seed,
                    **outcomes._asdict(),
                )
                findings.append(examine(attribute, service, measured, scores, rules.seed, threads))
        if outcomes is not None and len(outcomes.rows) < len(self.rows):
            remarks.append(
                f"Rates are of the {len(outcomes.rows):,} nodes with a prediction to test."
            )
        verdict, reasons, advice = judge(findings, rules.tolerance, rules.criterion, subjects[0])
        short = [
            f"{found.name}: {in_words(each)}" for found in findings for each in found.shortfalls
        ]
        return Report(
            verdict=verdict,
            reasons=reasons,
            warnings=[line for line in short if line not in reasons],
            advice=advice,
            limits=list(limits(findings, subjects[0], rules.tolerance)),
            subjects=subjects,
            date=date.today().isoformat(),
            nodes=len(self.rows),
            dimensions=subject.shape[1] if isinstance(subject, np.ndarray) else 0,
            attributes=findings,
            utility=service.utility if service else None,
            baseline=None,
            notes=[*notes(findings), *remarks],
            inputs=dict(self.inputs),
            settings={name: rule for name, rule in asdict(rules).items() if rule is not None},
            model_settings={},
        )
