"""Runs every measurement of one attribute."""

from typing import Any

import numpy as np
from scipy import sparse

from fastfair.attributes import Attribute, Attributes
from fastfair.auditing.attackers import on_lists, on_scores, on_vectors, on_zero_rows
from fastfair.auditing.findings import Findings, Group
from fastfair.auditing.grouping import Grouping
from fastfair.auditing.leakage import Leakage, measure_leakage
from fastfair.auditing.lists import Lists
from fastfair.auditing.predictions import PredictionMetrics
from fastfair.auditing.probes import MOST_GROUPS, Attacker, Task
from fastfair.auditing.service import Service, shortfalls


def examine(
    attribute: Attribute,
    service: Service | None,
    predictions: PredictionMetrics | None,
    scores: np.ndarray | None,
    seed: int,
    threads: int | None,
) -> Findings:
    """`scores` are predictions to attack as well, with NaN for the rows that have none."""
    grouping = Grouping(attribute)
    names, groups, present = grouping.names, grouping.groups, attribute.present
    vectors, lists = (None, None) if service is None else (service.vectors, service.lists)
    # Zero rows would dilute every probe, so they are set aside and get one of their own.
    zero = present & False if vectors is None else present & ~vectors.any(axis=1)
    sizes = np.bincount(groups[present & ~zero], minlength=len(names))
    inhabited = np.unique(groups[present])
    listed = inhabited[np.argsort(-sizes[inhabited], kind="stable")[:MOST_GROUPS]]
    attackers: list[Attacker] = []
    probes, leakage, splits = {}, None, 0
    attacked = present & (lists.owners if vectors is None and lists else ~zero)
    if service is not None and attacked.any():
        task = Task(grouping, np.flatnonzero(attacked), seed)
        if vectors is not None:
            leakage, lists = _leakage(vectors, attribute, task.rows, listed, threads), None
            if task.main:
                attackers, lists = on_vectors(task, vectors, threads)
        elif lists is not None and task.main:
            attackers = on_lists(task, lists)
        probes, splits = task.run(attackers, threads), len(task.halves)
    if zero.any() and (task := Task(grouping, np.flatnonzero(present), seed)).main:
        probes |= task.run(on_zero_rows(task, zero), threads)
    if scores is not None:
        task = Task(grouping, np.flatnonzero(present & ~np.isnan(scores[:, 0])), seed)
        probes |= task.run(on_scores(task, scores), threads) if task.main else {}
    served = {} if service is None else service.by_group(groups, len(names))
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
        predictions=predictions,
        shortfalls=list(shortfalls(served, names)),
    )


def _own_shares(lists: Lists | None, groups: np.ndarray, count: int) -> np.ndarray:
    """The share of each group's lists that is in the group, and what chance would give."""
    if lists is None:
        return np.full((2, count), np.nan)
    owners, listed = lists.entries[:, : len(groups)].nonzero()
    kept = (groups[owners] >= 0) & (groups[listed] >= 0)
    owners, listed = groups[owners[kept]], groups[listed[kept]]
    places = np.bincount(owners, minlength=count)
    places = np.where(places > 0, places, np.nan)
    offered = np.bincount(groups[lists.candidates] + 1, minlength=count + 1)[1:]
    chance = (offered - 1).clip(0) / max(1, offered.sum() - 1)
    return np.array([np.bincount(owners, owners == listed, count), chance * places]) / places


def _leakage(
    vectors: np.ndarray, attribute: Attribute, rows: np.ndarray, listed: np.ndarray, threads: Any
) -> Leakage:
    is_continuous = attribute.kind != "groups"
    design, _ = Attributes([attribute.take(rows)]).design(center=is_continuous)
    columns = sparse.csr_array(design[:, [0] if is_continuous else listed])
    return measure_leakage(vectors, rows, columns, threads)
