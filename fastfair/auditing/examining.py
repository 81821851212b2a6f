"""Runs every measurement of a case, attribute by attribute, and has them judged."""

from dataclasses import asdict
from datetime import date

import numpy as np

from fastfair._base.progress import stages
from fastfair._base.runtime import serial_blas, thread_count
from fastfair.attributes import Attribute
from fastfair.auditing.attackers import on_lists, on_scores, on_vectors, on_zero_rows
from fastfair.auditing.case import Case, Rules
from fastfair.auditing.findings import Findings, Group
from fastfair.auditing.grouping import Grouping, with_intersection
from fastfair.auditing.leakage import measure_leakage
from fastfair.auditing.lists import Lists
from fastfair.auditing.notes import limits, notes
from fastfair.auditing.predictions import Outcomes, measure_predictions
from fastfair.auditing.probes import MOST_GROUPS, Probe, Task
from fastfair.auditing.report import Report
from fastfair.auditing.scores import in_range
from fastfair.auditing.service import Service, shortfalls
from fastfair.auditing.verdict import CRITERIA, in_words, judge


def examine(case: Case, rules: Rules, threads: int | None) -> Report:
    """The report on a case's subject and predictions, without its baseline."""
    threads, outcomes = thread_count(threads), case.outcomes
    with serial_blas():
        with stages(1) as begin:
            begin("measuring")
            service = Service(case, rules, threads)
        findings = [
            _findings(attribute, service, outcomes, rules, threads)
            for attribute in with_intersection(case.attributes)
        ]
    given = {"vectors": service.vectors, "lists": service.lists, "predictions": outcomes}
    subjects = [name for name, each in given.items() if each is not None]
    verdict, reasons, advice = judge(findings, rules.tolerance, rules.criterion, subjects[0])
    short = [f"{found.name}: {in_words(each)}" for found in findings for each in found.shortfalls]
    remarks = [*notes(findings), *service.notes]
    if outcomes is not None and len(outcomes.rows) < len(case.rows):
        remarks.append(f"Rates are of the {len(outcomes.rows):,} nodes with a prediction to test.")
    return Report(
        verdict=verdict,
        reasons=reasons,
        warnings=[line for line in short if line not in reasons],
        advice=advice,
        limits=list(limits(findings, subjects[0], rules.tolerance)),
        subjects=subjects,
        date=date.today().isoformat(),
        nodes=len(case.rows),
        dimensions=0 if service.vectors is None else service.vectors.shape[1],
        attributes=findings,
        utility=None if case.subject is None else service.utility,
        baseline=None,
        notes=remarks,
        inputs=dict(case.inputs),
        settings={name: rule for name, rule in asdict(rules).items() if rule is not None},
        model_settings={},
    )


def _findings(
    attribute: Attribute, service: Service, outcomes: Outcomes | None, rules: Rules, threads: int
) -> Findings:
    grouping = Grouping(attribute)
    names, groups, present = grouping.names, grouping.groups, attribute.present
    vectors, lists = service.vectors, service.lists
    # Zero rows would dilute every probe, so they are set aside and get one of their own.
    zero = present & False if vectors is None else present & ~vectors.any(axis=1)
    sizes = np.bincount(groups[present & ~zero], minlength=len(names))
    inhabited = np.unique(groups[present])
    listed = inhabited[np.argsort(-sizes[inhabited], kind="stable")[:MOST_GROUPS]]

    probes: dict[str, Probe] = {}
    leakage, splits, measured = None, 0, None
    if vectors is not None and sizes.any():
        task = Task(grouping, np.flatnonzero(present & ~zero), rules.seed)
        leakage = measure_leakage(vectors, attribute, task.rows, listed, threads)
        splits = len(task.halves)
        if task.main:
            attackers, lists = on_vectors(task, vectors, threads)
            probes = task.run(attackers, threads)
    elif lists is not None and np.any(present & lists.owners):
        task = Task(grouping, np.flatnonzero(present & lists.owners), rules.seed)
        splits = len(task.halves)
        probes = task.run(on_lists(task, lists), threads) if task.main else {}
    if zero.any():
        task = Task(grouping, np.flatnonzero(present), rules.seed)
        probes |= task.run(on_zero_rows(task, zero), threads) if task.main else {}
    if outcomes is not None:
        measured = measure_predictions(outcomes, [attribute], rules.seed, any_threshold=True)
        probes |= _score_probes(outcomes, grouping, rules, threads)

    served = service.by_group(groups, len(names))
    shares = _own_shares(lists, groups, len(names))
    weights = np.where(np.isnan(shares[0]), 0, sizes)
    own_share, chance_share = np.nan_to_num(shares) @ weights / (weights.sum() or np.nan)
    return Findings(
        name=attribute.name,
        description=attribute.summary(),
        unknown=int(attribute.unknown.sum()),
        zero_rows=int(zero.sum()),
        group_count=len(inhabited),
        groups=[
            Group(
                names[g],
                int(sizes[g]),
                *shares[:, g].tolist(),
                **{measure: float(figures[0, g]) for measure, figures in served.items()},
            )
            for g in listed
        ],
        leakage=leakage,
        probes=probes,
        splits=splits,
        own_share=float(own_share),
        chance_share=float(chance_share),
        predictions=measured,
        shortfalls=list(shortfalls(served, names)),
    )


def _score_probes(
    outcomes: Outcomes, grouping: Grouping, rules: Rules, threads: int
) -> dict[str, Probe]:
    # Under any other criterion than parity, scores may rightly depend on the group.
    attacked = "parity" in CRITERIA[rules.criterion] and rules.threshold is None
    if not (attacked and outcomes.scores):
        return {}
    scores = np.full((len(grouping.codes), len(outcomes.scores)), np.nan)
    scores[outcomes.rows] = in_range(outcomes.predictions.reshape(len(outcomes.rows), -1))
    task = Task(grouping, outcomes.rows[grouping.codes[outcomes.rows] >= 0], rules.seed)
    return task.run(on_scores(task, scores), threads) if task.main else {}


def _own_shares(lists: Lists | None, groups: np.ndarray, count: int) -> np.ndarray:
    """The share of each group's lists that is in the group, and what chance would give."""
    if lists is None:
        return np.full((2, count), np.nan)
    owners, listed = lists.links.nonzero()
    kept = (groups[owners] >= 0) & (groups[listed] >= 0)
    owners, listed = groups[owners[kept]], groups[listed[kept]]
    places = np.bincount(owners, minlength=count)
    places = np.where(places > 0, places, np.nan)
    offered = np.bincount(groups[lists.candidates] + 1, minlength=count + 1)[1:]
    chance = (offered - 1).clip(0) / max(1, offered.sum() - 1)
    return np.array([np.bincount(owners, owners == listed, count), chance * places]) / places
