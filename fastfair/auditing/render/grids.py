"""The figures as rows of text, for the terminal and the page alike."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fastfair.auditing.findings import MEASURES, Curve, Findings, Results
from fastfair.auditing.predictions import PredictionMetrics
from fastfair.auditing.probes import Probe

_GROUPS_SHOWN = 12
_BLANK = "-"
_GAPS = {
    "parity": "Statistical parity gap",
    "ratio": "Ratio of selection rates",
    "opportunity": "Equal opportunity gap",
    "odds": "Equalised odds gap",
}


class Grid(NamedTuple):
    """The first column names the rows, and the others hold figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def number(value: float, style: str = ".3f") -> str:
    return _BLANK if math.isnan(value) else format(value, style)


def _grid(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Grid:
    """Leaves out the rows and columns in which nothing is defined."""
    rows = [row for row in rows if set(row[1:]) != {_BLANK}]
    kept = [c for c in range(len(header)) if any(row[c] != _BLANK for row in rows)]
    return Grid([header[c] for c in kept], [[row[c] for c in kept] for row in rows])


def scope(report: Results) -> str:
    """What was tested."""
    size = f", of {report.dimensions:,} numbers each" * bool(report.dimensions)
    names = ", ".join(found.name for found in report.attributes)
    return (
        f"The {' and '.join(report.subjects)} of {report.nodes:,} nodes{size}, tested for {names}"
    )


def attribute_grids(found: Findings, before: Findings | None) -> Iterator[Grid]:
    earlier = before.probes if before else {}
    yield _grid(
        ["Attack", "AUC before", "AUC", "90% interval", "Most exposed"],
        [
            [
                name,
                number(earlier[name].overall.auc) if name in earlier else _BLANK,
                number(probe.overall.auc),
                f"{probe.overall.low:.3f} to {probe.overall.high:.3f}",
                _most_exposed(probe),
            ]
            for name, probe in sorted(found.probes.items())
        ],
    )
    if found.splits or not found.predictions:
        yield _group_grid(found, before)
    if found.leakage:
        rows = [
            ["Largest correlation", number(found.leakage.correlation, ".2g")],
            ["Share of variance explained", number(found.leakage.variance_share, ".2g")],
            ["Leakage, as in MONET's Table I", number(found.leakage.paper, ",.4g")],
        ]
        yield Grid(["Linear leakage", "Value"], rows)
    if found.predictions:
        yield from _prediction_grids(found.predictions)


def _most_exposed(probe: Probe) -> str:
    worst = max(probe.exposed.values(), key=lambda each: each.least_gain, default=None)
    return f"{worst.found:.1%} at {worst.false_alarms:.1%}" if worst else _BLANK


def _group_grid(found: Findings, before: Findings | None) -> Grid:
    """All groups if they are few; otherwise the largest, the most exposed and the smallest."""
    gains = {
        group.name: max(
            (p.groups[group.name].gain for p in found.probes.values() if group.name in p.groups),
            default=math.nan,
        )
        for group in found.groups
    }
    shown, third = found.groups, _GROUPS_SHOWN // 3
    if len(shown) > _GROUPS_SHOWN:
        exposed = sorted(shown[third:-third], key=lambda group: -gains[group.name])
        shown = [*shown[:third], *exposed[:third], *shown[-third:]]
    earlier = {group.name: group for group in before.groups} if before else {}
    rows = []
    for group in shown:
        attack = number(0.5 + gains[group.name]) if found.group_count > 2 else _BLANK
        for title, each in (f"{group.name}, before", earlier.get(group.name)), (group.name, group):
            if each is not None:
                figures = [each.own_share, each.chance_share, *(getattr(each, m) for m in MEASURES)]
                strongest = attack if each is group else _BLANK
                rows.append([title, f"{each.size:,}", strongest, *map(number, figures)])
    title = "Group" + f" ({len(shown)} of {found.group_count:,})" * (len(shown) < found.group_count)
    titles = [name[0].upper() + name[1:] for name in MEASURES.values()]
    return _grid([title, "Size", "Attack", "Own group", "By chance", *titles], rows)


def _prediction_grids(found: PredictionMetrics) -> Iterator[Grid]:
    ordered = sorted(found.rates, key=lambda each: -each.selected)
    if len(ordered) > _GROUPS_SHOWN:
        ordered = ordered[: _GROUPS_SHOWN // 2] + ordered[-_GROUPS_SHOWN // 2 :]
    rows = [
        [
            each.name,
            f"{each.size:,}",
            number(each.selected, ".1%"),
            number(each.selected / (ordered[0].selected or math.nan), ".2f"),
            *(number(rate, ".1%") for rate in (each.true_positive, each.false_positive)),
        ]
        for each in ordered
    ]
    title = f"Who gets {found.parity.outcome or 'the outcome'}"
    yield _grid([title, "Size", "Rate", "Ratio", "True positive rate", "False positive rate"], rows)
    rows = [
        [title + scope, number(gap.value), f"{gap.low:.3f} to {gap.high:.3f}", number(gap.shuffled)]
        for scope, each in (("", found), (", any threshold", found.any_threshold))
        for name, title in _GAPS.items()
        if (gap := getattr(each, name, None))
    ]
    yield Grid(["Measure", "Value", "90% interval", "Shuffled"], rows)
    quality = {"Accuracy": found.accuracy, "Majority class": found.majority, "AUC": found.auc}
    yield _grid(["Predictions", "Value"], [[name, number(v)] for name, v in quality.items()])


def sections(report: Results) -> Iterator[tuple[str, list[Grid]]]:
    """A heading and the tables for each attribute."""
    for place, found in enumerate(report.attributes):
        before = report.baseline.attributes[place] if report.baseline else None
        yield found.description, [grid for grid in attribute_grids(found, before) if grid.rows]


class Headline(NamedTuple):
    """A main figure, for the baseline if there is one and then for what was audited."""

    kind: str
    name: str
    values: list[float]


def headlines(report: Results) -> list[Headline]:
    both = [each for each in (report.baseline, report) if each]
    lines = []
    for alike in zip(*(each.attributes for each in both), strict=True):
        gains = [each.gain if (each := found.strongest) else math.nan for found in alike]
        lines.append(Headline("attack", alike[0].name, [0.5 + gain for gain in gains]))
    titles = MEASURES | {"graph_link_auc": "link AUC on the graph's own edges"}
    for measure, title in titles.items():
        values = [getattr(each.utility, measure, math.nan) for each in both]
        lines.append(Headline(measure, title, values))
    return [line for line in lines if not math.isnan(line.values[-1])]


def headline_grid(report: Results) -> Grid:
    rows = [
        [
            f"AUC of the strongest attack on {name}" if kind == "attack" else name,
            *map(number, values),
        ]
        for kind, name, values in headlines(report)
    ]
    if not report.baseline:
        return Grid(["Summary", "Value"], rows)
    return Grid(
        ["", "Before", "After"], [*rows, ["Verdict", report.baseline.verdict, report.verdict]]
    )


def curve_grid(curve: Curve) -> Grid:
    measures = list(curve.points[0].overall)
    titles = [title for each in measures for title in (MEASURES[each], "worst group")]
    rows = [
        [f"{point.strength:g}", point.verdict, number(point.attack)]
        + [number(figures[each]) for each in measures for figures in (point.overall, point.worst)]
        for point in curve.points
    ]
    return _grid(["Strength", "Verdict", "Strongest attack", *titles], rows)
