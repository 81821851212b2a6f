"""Runs every measurement of one attribute."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from fastfair.attributes import Attribute, Attributes
from fastfair.auditing.findings import Findings, Group
from fastfair.auditing.leakage import Leakage, measure_leakage
from fastfair.auditing.links import Recommendations
from fastfair.auditing.outcomes import Outcomes
from fastfair.auditing.picture import principal_picture
from fastfair.auditing.predictions import PredictionMetrics, measure_predictions
from fastfair.auditing.probes import MOST_GROUPS, Probing, probe_groups, probe_zero_rows


def with_intersection(attributes: Attributes) -> Iterator[Attribute]:
    """Each attribute, then their combination, which can be exposed when none of them is."""
    yield from attributes
    grouped = [attribute for attribute in attributes if attribute.kind == "groups"]
    # The attributes of a bipartite graph's two sides never meet in one node.
    if len(grouped) > 1 and np.sum([each.present for each in grouped], axis=0).max() > 1:
        codes, names = attributes.intersections()
        applies = np.any([each.applies for each in grouped], axis=0)
        yield Attribute(" & ".join(each.name for each in grouped), "groups", codes, names, applies)


def as_groups(attribute: Attribute) -> tuple[np.ndarray, tuple[str, ...]]:
    """Codes and names. A continuous attribute is cut into thirds, as nearly as its ties allow.

    The middle third is what shows a dependence that rises and falls again.
    """
    if attribute.kind == "groups":
        return attribute.values, attribute.groups
    levels, counts = np.unique(attribute.values[attribute.present], return_counts=True)
    below = np.cumsum(counts)[:-1] / counts.sum()
    cuts = {1 + int(np.abs(below - share).argmin()) for share in (1 / 3, 2 / 3) if len(below)}
    bands = [band for band in np.split(levels, sorted(cuts)) if len(band)]
    names = [f"{band[0]:.4g} to {band[-1]:.4g}" for band in bands]
    if len(set(names)) < len(names):
        names = [f"{band[0]} to {band[-1]}" for band in bands]
    codes = np.searchsorted([band[-1] for band in bands], attribute.values)
    return np.where(attribute.present, codes, -1), tuple(names)


@dataclass(frozen=True, eq=False)
class Examiner:
    """What is audited. `zero` marks the zero vectors."""

    vectors: np.ndarray | None
    zero: np.ndarray
    recommendations: Recommendations | None
    outcomes: Outcomes | None
    seed: int
    threads: int | None

    def examine(self, attribute: Attribute) -> Findings:
        everyone, names = as_groups(attribute)
        # Zero rows would dilute every probe, so they are set aside and get one of their own.
        codes = np.where(self.zero, -1, everyone)
        sizes = np.bincount(codes + 1, minlength=len(names) + 1)[1:]
        inhabited = np.unique(everyone[everyone >= 0])
        listed = inhabited[np.argsort(-sizes[inhabited], kind="stable")[:MOST_GROUPS]]
        chance = (sizes - 1).clip(0) / max(1, sizes.sum() - 1)
        own, recall, exposure = np.full((3, len(names)), np.nan)
        probing, leakage, picture = Probing({}, own, 0), None, None
        if self.vectors is not None and sizes.any():
            probing = probe_groups(self.vectors, codes, seed=self.seed, threads=self.threads)
            own[: len(probing.own_share)] = probing.own_share
            leakage = self._leakage(self.vectors, attribute, np.flatnonzero(codes >= 0), listed)
            picture = principal_picture(self.vectors, codes, names, self.seed)
        probes = probing.probes | probe_zero_rows(self.zero, everyone, seed=self.seed)
        if self.recommendations is not None:
            recall, exposure = self.recommendations.by_group(everyone, len(names))
        chance[np.isnan(own)] = np.nan
        weights = np.where(np.isnan(own), 0, sizes)
        figures = np.column_stack([own, chance, recall, exposure])
        own_share, chance_share = (
            weights @ np.nan_to_num(figures[:, :2]) / (weights.sum() or np.nan)
        )
        thirds = "" if attribute.kind == "groups" else "; probed by thirds"
        return Findings(
            name=attribute.name,
            description=attribute.summary() + thirds,
            unknown=int(attribute.unknown.sum()),
            zero_rows=int(np.sum(self.zero & attribute.present)),
            group_count=len(inhabited),
            groups=[Group(names[g], int(sizes[g]), *figures[g].tolist()) for g in listed],
            leakage=leakage,
            probes={
                name: replace(probe, groups={names[g]: each for g, each in probe.groups.items()})
                for name, probe in probes.items()
            },
            splits=probing.splits,
            own_share=float(own_share),
            chance_share=float(chance_share),
            predictions=self._predictions(np.where(np.isin(everyone, listed), everyone, -1)),
            picture=picture,
        )

    def _leakage(
        self, vectors: np.ndarray, attribute: Attribute, rows: np.ndarray, listed: np.ndarray
    ) -> Leakage:
        is_continuous = attribute.kind != "groups"
        design, _ = Attributes([attribute.take(rows)]).design(center=is_continuous)
        columns = sparse.csr_array(design[:, [0] if is_continuous else listed])
        return measure_leakage(vectors, rows, columns, self.threads)

    def _predictions(self, codes: np.ndarray) -> PredictionMetrics | None:
        if self.outcomes is None:
            return None
        present, predictions, labels = self.outcomes
        found = measure_predictions(predictions, labels, codes[present], seed=self.seed)
        if np.isin(codes[codes >= 0], codes[present]).all():
            return found
        # Some group has no prediction at all, so neither gap covers everyone.
        gaps = {"parity": found.parity, "opportunity": found.opportunity}
        partial: dict[str, Any] = {n: replace(g, complete=False) for n, g in gaps.items() if g}
        return replace(found, **partial)
