"""What an audit measured. A figure that is undefined is NaN."""

from dataclasses import dataclass
from math import nan
from typing import Any, Literal

from fastfair.auditing.estimates import Estimate
from fastfair.auditing.leakage import Leakage
from fastfair.auditing.predictions import PredictionMetrics
from fastfair.auditing.probes import Probe

Verdict = Literal["pass", "fail", "inconclusive"]

FOUR_FIFTHS = 0.8
MEASURES = {"link_auc": "link AUC", "recall": "recall", "f1": "F1", "exposure": "exposure"}


@dataclass(frozen=True)
class Group:
    """One group of an attribute.

    Attributes:
        name: Its name.
        size: Its members, not counting those whose vector is zero.
        own_share: The share of its members' lists, or 10 nearest neighbours, that is in it too.
        chance_share: The same for neighbours drawn at random.
        recall: Its members' mean recall@k of the held-out edges.
        exposure: Its share of the places in the recommended lists, over its share of the nodes
            that could fill them; 1 is proportional.
        link_auc: Link AUC among its members' held-out edges.
        f1: F1 of its members' labels.
    """

    name: str
    size: int
    own_share: float
    chance_share: float
    recall: float = nan
    exposure: float = nan
    link_auc: float = nan
    f1: float = nan


@dataclass(frozen=True)
class Shortfall:
    """A field of `Group` in which one gets far less than another: both figures, the best first."""

    measure: str
    figures: dict[str, float]


@dataclass(frozen=True)
class Findings:
    """Everything measured about one attribute.

    Attributes:
        name: The attribute's name.
        description: How it was read.
        unknown: The nodes that lack a value.
        zero_rows: The nodes that have a value and a zero vector.
        group_count: How many groups have members.
        groups: The largest 1,000 of them, largest first.
        leakage: The linear leakage.
        probes: Each attack by name, such as "linear", "rbf", "trees" or "neighbors".
        splits: How many random halves each probe's AUC is the mean of.
        own_share: The share of a node's list, or 10 nearest neighbours, that is in its own group.
        chance_share: The same for neighbours drawn at random.
        predictions: The accuracy, rates and gaps of the predictions.
        shortfalls: Where one group is served far worse than another.
    """

    name: str
    description: str
    unknown: int
    zero_rows: int
    group_count: int
    groups: list[Group]
    leakage: Leakage | None
    probes: dict[str, Probe]
    splits: int
    own_share: float
    chance_share: float
    predictions: PredictionMetrics | None
    shortfalls: list[Shortfall]

    @property
    def strongest(self) -> Estimate | None:
        """The attack, on all groups or on one, that is surest to be far from guessing."""
        every = [each for p in self.probes.values() for each in (p.overall, *p.groups.values())]
        # Four standard errors keep the luckiest of many small groups from being chosen.
        return max(every, key=lambda each: each.gain - 4 * each.noise, default=None)


@dataclass(frozen=True)
class Utility:
    """How useful the vectors or lists are.

    Attributes:
        f1: Micro-F1 of the labels.
        link_auc: Link AUC of the held-out edges.
        recall: Recall@k of the held-out edges.
        graph_link_auc: Link AUC of the graph's own edges, which training has probably seen.
    """

    f1: float = nan
    link_auc: float = nan
    recall: float = nan
    graph_link_auc: float = nan


@dataclass(frozen=True, repr=False)
class Results:
    """The content of a report.

    Attributes:
        verdict: "pass", "fail" or "inconclusive".
        reasons: Why, with the gravest first.
        warnings: The groups that are served far worse than others, whatever the verdict.
        advice: What to do next.
        limits: What the audit does not cover.
        subjects: What was audited: "vectors" or "lists", "predictions", or two of them.
        date: The day of the audit.
        nodes: How many nodes were audited.
        dimensions: The length of their vectors; 0 without vectors.
        attributes: The findings for each attribute, then for their intersection.
        utility: How useful the vectors or lists are; None for predictions alone.
        baseline: The same audit of the unprotected vectors or lists, or None.
        notes: How to read the figures.
        inputs: The source and SHA-256 of each input.
        settings: The audit's settings.
        model_settings: The settings that one of our own models was trained with.
    """

    verdict: Verdict
    reasons: list[str]
    warnings: list[str]
    advice: list[str]
    limits: list[str]
    subjects: list[str]
    date: str
    nodes: int
    dimensions: int
    attributes: list[Findings]
    utility: Utility | None
    baseline: "Results | None"
    notes: list[str]
    inputs: dict[str, dict[str, str]]
    settings: dict[str, Any]
    model_settings: dict[str, Any]


@dataclass(frozen=True)
class Point:
    """The audit at one strength.

    Attributes:
        strength: What `erase` was given.
        verdict: The audit's verdict.
        attack: The AUC of the strongest attack, inverted if it is below 0.5.
        overall: "link_auc", "recall" and "f1", as far as the inputs allow.
        worst: The same for the group that each serves worst.
        report: The whole audit.
    """

    strength: float
    verdict: Verdict
    attack: float
    overall: dict[str, float]
    worst: dict[str, float]
    report: Results


@dataclass(frozen=True, repr=False)
class Curve:
    """The content of a trade-off.

    Attributes:
        points: One for each strength, in rising order.
        lowest_passing: The lowest strength whose audit passes, or None.
        conclusion: That, in words.
        warnings: The groups that are served far worse than others at that strength.
        advice: How to get that point.
        notes: How to read the figures.
    """

    points: list[Point]
    lowest_passing: float | None
    conclusion: str
    warnings: list[str]
    advice: list[str]
    notes: list[str]
