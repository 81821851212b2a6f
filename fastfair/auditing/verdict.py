"""From measurements to "pass", "fail" or "inconclusive".

A fail needs one interval wholly beyond the tolerance, at a distance from chance that all the
comparisons made cannot explain. A pass needs every interval inside it; since all must hold at
once, no allowance for their number is due. Whatever lies between is inconclusive.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from scipy.special import ndtri

from fastfair.auditing.estimates import Estimate
from fastfair.auditing.findings import Findings
from fastfair.auditing.probes import MOST_GROUPS, Probe

Verdict = Literal["pass", "fail", "inconclusive"]
Objection = tuple[Verdict, str]

SMALLEST_GROUP = 50
CRITERIA = {
    "both": ("parity", "opportunity"),
    "parity": ("parity",),
    "opportunity": ("opportunity",),
}
_FALSE_ALARMS = 0.01


def judge(
    attributes: Sequence[Findings], tolerance: float, criterion: str, has_vectors: bool
) -> tuple[Verdict, list[str]]:
    """The verdict, and the reasons for it with the gravest first."""
    comparisons = sum(len(p.groups) for found in attributes for p in found.probes.values())
    beyond_noise = -ndtri(_FALSE_ALARMS / (2 * max(1, comparisons)))
    objections: list[Objection] = []
    for found in attributes:
        raised = [*_size_objections(found), *_gap_objections(found, tolerance, criterion)]
        for name, probe in found.probes.items():
            raised += _probe_objections(name, probe, tolerance, beyond_noise)
        objections += [(verdict, f"{found.name}: {text}") for verdict, text in raised]
    if objections:
        objections.sort(key=lambda objection: objection[0] != "fail")
        return objections[0][0], [text for _, text in objections]
    reasons = [f"No probe gains more than {tolerance:g} of AUC, with 95% confidence."] * has_vectors
    if any(found.predictions for found in attributes):
        reasons.append(f"Every gap that is judged is below {tolerance:g}, with 95% confidence.")
    return "pass", reasons


def distances(name: str, estimate: Estimate) -> tuple[float, float, float]:
    """How far from chance the interval's near end, the AUC and the far end are.

    Only the linear probe is excused for scoring below chance: exact linear erasure forces it to.
    """
    low, auc, high = estimate.low - 0.5, estimate.auc - 0.5, estimate.high - 0.5
    if name == "linear":
        return low, auc, high
    return max(low, -high), abs(auc), max(high, -low)


def _probe_objections(
    name: str, probe: Probe, tolerance: float, beyond_noise: float
) -> list[Objection]:
    """At most one objection: the gravest, about the probe as a whole or about one group."""
    # Single groups are many and small, so their intervals get twice the room; their AUCs do not.
    cases = [("", probe.overall, tolerance)]
    cases += [(f" for group {g!r}", each, 2 * tolerance) for g, each in probe.groups.items()]
    cases[1:] = sorted(cases[1:], key=lambda case: -distances(name, case[1])[1])
    failures: list[Objection] = []
    doubts: list[Objection] = []
    for whom, estimate, room in cases:
        near, distance, far = distances(name, estimate)
        text = (
            f"the {name} probe scores AUC {estimate.auc:.2f} "
            f"({estimate.low:.2f} to {estimate.high:.2f}){whom}"
        )
        if near > tolerance and distance > beyond_noise * estimate.noise:
            inverted = ", which an attacker can invert" if estimate.auc < 0.5 else ""
            failures.append(("fail", f"{text}{inverted}."))
        elif distance > tolerance or far > room:
            doubts.append(("inconclusive", f"{text}, not clearly within {tolerance:g} of chance."))
    return (failures or doubts)[:1]


def _size_objections(found: Findings) -> Iterator[Objection]:
    counted = " with nonzero vectors" if found.zero_rows else ""
    if found.group_count < 2:
        yield "inconclusive", "there are fewer than two groups to tell apart."
    elif found.group_count > MOST_GROUPS:
        yield "inconclusive", f"only {MOST_GROUPS:,} of {found.group_count:,} groups were examined."
    if tiny := [group for group in found.groups if group.size < SMALLEST_GROUP]:
        others = f", and {len(tiny) - 1:,} more fall short" * (len(tiny) > 1)
        yield (
            "inconclusive",
            (
                f"a pass needs {SMALLEST_GROUP} members{counted} in every group; "
                f"{tiny[-1].name!r} has {tiny[-1].size}{others}."
            ),
        )


def _gap_objections(found: Findings, tolerance: float, criterion: str) -> Iterator[Objection]:
    if found.predictions is None:
        return
    for name in CRITERIA[criterion]:
        gap = getattr(found.predictions, name)
        if gap is None:
            continue
        text = f"the {name} gap is {gap.value:.2f} ({gap.low:.2f} to {gap.high:.2f})"
        if gap.low > tolerance:
            yield "fail", f"{text}."
        elif not gap.complete or np.isnan(gap.value):
            yield "inconclusive", f"the {name} gap is undefined: a group has nobody to rate."
        elif gap.high > tolerance:
            yield "inconclusive", f"{text}, not clearly below {tolerance:g}."
