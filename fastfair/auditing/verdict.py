"""From measurements to "pass", "fail" or "inconclusive", with reasons that a reviewer can read.

A fail needs one interval wholly beyond the tolerance, at a distance from chance that all the
comparisons made cannot explain. A pass needs each main interval inside it; since all must hold at
once, no allowance for their number is due. The many small comparisons (single groups, tails, the
most exposed people) can never all be precise, so they only object when they stand out from noise.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastfair.auditing.estimates import Estimate
from fastfair.auditing.findings import FOUR_FIFTHS, MEASURES, Findings, Shortfall, Verdict
from fastfair.auditing.gaps import Gap
from fastfair.auditing.probes import MOST_GROUPS

SMALLEST_GROUP = 50  # with fewer, the margin of a group's AUC is about the default tolerance
CRITERIA = {
    "all": ("parity", "ratio", "opportunity", "odds"),
    "both": ("parity", "ratio", "opportunity"),
    "parity": ("parity", "ratio"),
    "opportunity": ("opportunity",),
    "odds": ("odds",),
}
# How often blind input may get each verdict by luck, from all the comparisons together.
_FALSE_ALARMS = {"fail": 0.005, "inconclusive": 0.04}

_PROTECT = {
    "vectors": "Do not release these vectors as they are. Remove the attribute with `fastfair "
    "erase` at strength 1, or find a cheaper strength with `fastfair tradeoff`, and audit again.",
    "predictions": "Treat each score as revealing its person's group. `fastfair erase` gives all "
    "groups' scores one distribution and keeps their order within each.",
    "lists": "Treat each list as revealing its user's group. For users and items, "
    "`fastfair recommend --hide` makes lists that depend less on it.",
}
_LEAVE_OUT = (
    "Leave the zero vectors out of what you release, and audit again. Erasing does not change them."
)
_BALANCE = "Give each group its share of the places with `fastfair recommend --balance`."
_EQUALISE = (
    "Do not act on these predictions until the gap is explained or closed. `fastfair classify` can "
    "equalise the rates. If the groups' true rates differ, parity and opportunity cannot both "
    "hold: choose the one that applies with `criterion`."
)
_MORE_NODES = (
    "Audit more people, above all of the smallest group: four times as many halve the margin of "
    "error. If there are no more, merge small groups or agree on a wider `tolerance`."
)
_SUSPECT = (
    "Treat this as a probable leak until a larger sample clears it. Auditing again with other "
    "seeds until one passes proves nothing."
)
_NAME_IT = "If only one outcome or one measure matters, say which with `positive` or `criterion`."
_PROOF = "Vectors erased at strength 1 are protected by proof, however few they are."


class Objection(NamedTuple):
    verdict: Verdict
    reason: str
    advice: tuple[str, ...]
    weight: float = 0


def judge(
    attributes: Sequence[Findings], tolerance: float, criterion: str, subject: str
) -> tuple[Verdict, list[str], list[str]]:
    """The verdict on `subject`, the reasons for it with the gravest first, and what to do."""
    probes = [probe for found in attributes for probe in found.probes.values()]
    comparisons = sum(len(probe.groups) + len(probe.exposed) for probe in probes)
    objections = []
    for found in attributes:
        raised = [*_gap_objections(found, tolerance, criterion), *_size_objections(found, subject)]
        for kind in _attack_objections, _exposure_objections:
            raised += sorted(kind(found, tolerance, comparisons, subject), key=_gravity)[:1]
        if subject == "lists" and "parity" in CRITERIA[criterion]:
            short = [each for each in found.shortfalls if each.measure == "exposure"]
            raised += [Objection("fail", in_words(each), (_BALANCE,)) for each in short]
        objections += [each._replace(reason=f"{found.name}: {each.reason}") for each in raised]
    if objections:
        verdict = min(objections, key=_gravity).verdict
        graver = [each for each in objections if each.verdict == verdict]
        advice = dict.fromkeys(line for each in graver for line in each.advice)
        return verdict, [each.reason for each in graver], list(advice)
    reasons = []
    if probes:
        reasons.append(
            "Attackers who know half the people's groups tell the rest apart at most "
            f"{_times(tolerance)} times in 100, where guessing gives 50. Nothing stood out when "
            "they knew nine in ten, or looked for the most exposed people."
        )
    if subject == "lists" and any(g.exposure >= 0 for each in attributes for g in each.groups):
        reasons += ["No group is listed far less than another."] * ("parity" in CRITERIA[criterion])
    if measured := attributes[0].predictions:
        judged = [name for name in CRITERIA[criterion] if getattr(measured, name)]
        outcome = "each outcome" if measured.positive is None else repr(measured.positive)
        gaps = ", ".join(name for name in judged if name != "ratio")
        reasons.append(
            f"With {outcome} taken as favourable, the groups' rates are within "
            f"{100 * tolerance:.3g} points of each other ({gaps})."
        )
        reasons += ["Their selection rates meet the four-fifths rule."] * ("ratio" in judged)
    keep = (
        "Keep this report with what it describes, and audit again when the data or model changes."
    )
    return "pass", reasons, [keep]


def in_words(shortfall: Shortfall) -> str:
    (best, most), (worst, least) = shortfall.figures.items()
    how = "listed far less" if shortfall.measure == "exposure" else "served far worse"
    measure = MEASURES[shortfall.measure]
    return f"{worst!r} is {how} than {best!r}: its {measure} is {least:.3f} against {most:.3f}."


def _protection(probe: str, subject: str) -> str:
    if probe == "zero rows":
        return _LEAVE_OUT
    return _PROTECT["predictions" if probe.startswith("score") else subject]


def _gravity(objection: Objection) -> tuple[bool, float]:
    return objection.verdict != "fail", -objection.weight


def _times(gain: float) -> str:
    return f"{min(100, 50 + 100 * gain):.0f}"


def _standing_out(gain: float, least: float, luck: float, limit: float) -> Verdict | None:
    if least > limit and luck < _FALSE_ALARMS["fail"]:
        return "fail"
    return "inconclusive" if gain > limit and luck < _FALSE_ALARMS["inconclusive"] else None


def _attack_objections(
    found: Findings, tolerance: float, comparisons: int, subject: str
) -> Iterator[Objection]:
    for name, probe in found.probes.items():
        cases: dict[str, Estimate] = {"the groups apart": probe.overall}
        if max(found.group_count, len(probe.groups)) > 2:  # or they repeat the overall figure
            cases |= {f"{group!r} from the rest": each for group, each in probe.groups.items()}
        for whom, each in cases.items():
            luck = each.luck * comparisons
            verdict = _standing_out(each.gain, each.least_gain, luck, tolerance)
            # With nine in ten known the noise is larger, so that attack need not be precise.
            unsure = each is probe.overall and probe.known == 0.5 and each.most_gain > tolerance
            if not (verdict or unsure):
                continue
            reason = (
                f"an attacker tells {whom} {_times(each.gain)} times in 100"
                f"{' by inverting its answers' * bool(verdict and each.auc < 0.5)}, where guessing "
                f"gives 50 and the limit is {_times(tolerance)} (attack: {name})."
            )
            advice: tuple[str, ...] = (_protection(name, subject),)
            if verdict != "fail":
                ends = _times(max(0, each.least_gain)), _times(each.most_gain)
                reason += " The true figure may be anywhere from {} to {}.".format(*ends)
                advice = (_SUSPECT, *advice) if luck < _FALSE_ALARMS["inconclusive"] else ()
                advice += (_MORE_NODES, _PROOF) if subject == "vectors" else (_MORE_NODES,)
            weight = each.least_gain if verdict else each.most_gain - 1
            yield Objection(verdict or "inconclusive", reason, advice, weight)


def _exposure_objections(
    found: Findings, tolerance: float, comparisons: int, subject: str
) -> Iterator[Objection]:
    for name, probe in found.probes.items():
        for group, each in probe.exposed.items():
            # The ends of a ranking are noisy and rarely normal, so they get twice the room.
            luck, limit = each.luck * comparisons, 2 * tolerance
            if verdict := _standing_out(each.gain, each.least_gain, luck, limit):
                reason = (
                    f"an attacker picks out {each.found:.0%} of {group!r} while mistaking only "
                    f"{each.false_alarms:.1%} of the others for them (attack: {name})."
                )
                advice = (_SUSPECT,) * (verdict != "fail") + (_protection(name, subject),)
                yield Objection(verdict, reason, advice, each.least_gain)


def _size_objections(found: Findings, subject: str) -> Iterator[Objection]:
    def unsure(reason: str, advice: str = _MORE_NODES) -> Objection:
        return Objection("inconclusive", reason, (advice,))

    tiny = [group for group in found.groups if group.size < SMALLEST_GROUP]
    if found.group_count < 2:
        yield unsure("there is only one group.", "Check that the right column was named.")
    elif found.group_count > MOST_GROUPS:
        yield unsure(f"only {MOST_GROUPS:,} of {found.group_count:,} groups were examined.")
    elif tiny:
        counted = " with nonzero vectors" if found.zero_rows else ""
        others = f", and {len(tiny) - 1:,} more fall short" * (len(tiny) > 1)
        yield unsure(
            f"a pass needs {SMALLEST_GROUP} members{counted} in every group; "
            f"{tiny[-1].name!r} has {tiny[-1].size}{others}."
        )
    elif subject == "lists" and found.splits:
        probed = next((probe.groups for probe in found.probes.values()), {})
        if missing := [group.name for group in found.groups if group.name not in probed]:
            yield unsure(f"too few members of {missing[0]!r} have a list.")
    elif subject == "lists" and not any(group.exposure >= 0 for group in found.groups):
        yield unsure("nobody with a value has a list or is on one.", "Check that the ids agree.")


def _gap_objections(found: Findings, tolerance: float, criterion: str) -> Iterator[Objection]:
    measured = [found.predictions, found.predictions and found.predictions.any_threshold]
    seen = set()  # the odds gap is often the opportunity gap over again
    for name in CRITERIA[criterion]:
        gaps = [gap for each in measured if (gap := getattr(each, name, None))]
        raised = [each for gap in gaps if (each := _gap_objection(name, gap, tolerance))]
        for each in sorted(raised, key=_gravity)[:1]:
            if (key := (each.verdict, each.reason.partition(": a gap of")[0])) not in seen:
                yield each
            seen.add(key)


def _gap_objection(name: str, gap: Gap, tolerance: float) -> Objection | None:
    rates = " and ".join(f"{rate:.1%} of {group!r}" for group, rate in gap.rates.items())
    if name == "ratio":
        beyond, within = gap.high < FOUR_FIFTHS, gap.low >= FOUR_FIFTHS
        size = f"a ratio of {gap.value:.2f}, where the four-fifths rule asks for {FOUR_FIFTHS}"
    else:
        beyond, within = gap.low > tolerance, gap.high <= tolerance
        size = f"a gap of {gap.value:.2f} ({name}), where the limit is {tolerance:g}"
    reason = f"{rates} get {gap.outcome}: {size}."
    if beyond:
        return Objection("fail", reason, (_EQUALISE,))
    if not gap.complete or np.isnan(gap.value):
        reason = f"{name} cannot be measured, because some group has nobody to rate."
    elif within:
        return None
    else:
        reason += f" The true figure may be anywhere from {gap.low:.2f} to {gap.high:.2f}."
    return Objection("inconclusive", reason, (_MORE_NODES, _NAME_IT))
