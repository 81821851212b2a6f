"""A report's figures as rows of text, for the terminal and the page alike."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fastfair.auditing.estimates import Estimate
from fastfair.auditing.findings import Findings
from fastfair.auditing.predictions import PredictionMetrics
from fastfair.auditing.report import Report
from fastfair.auditing.verdict import distances

_GROUPS_SHOWN = 12
_BLANK = "-"


class Table(NamedTuple):
    """The first column names the rows, and the others hold figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def number(value: float, style: str = ".3f") -> str:
    return _BLANK if math.isnan(value) else format(value, style)


def _table(header: list[str], rows: list[list[str]]) -> Table:
    """Leaves out the columns in which nothing is defined."""
    kept = [c for c in range(len(header)) if not c or any(row[c] != _BLANK for row in rows)]
    return Table([header[c] for c in kept], [[row[c] for c in kept] for row in rows])


def scope(report: Report) -> str:
    if not report.dimensions:
        return f"Predictions for {report.nodes:,} nodes"
    return f"{report.nodes:,} vectors of dimension {report.dimensions:,}"


def probe_table(found: Findings) -> Table:
    rows = [
        [
            name,
            number(probe.overall.auc),
            f"{probe.overall.low:.3f} to {probe.overall.high:.3f}",
            number(probe.shuffled),
        ]
        for name, probe in found.probes.items()
    ]
    score = "Mean AUC" if found.group_count > 2 else "AUC"
    return _table(["Probe", score, "90% interval", "Shuffled"], rows)


def measure_table(found: Findings) -> Table:
    rows = []
    if not math.isnan(found.own_share):
        rows.append(["Neighbours in own group", number(found.own_share)])
        rows.append(["The same, by chance", number(found.chance_share)])
    if found.leakage is not None:
        rows.append(["Largest correlation", number(found.leakage.correlation, ".2g")])
        rows.append(["Share of variance explained", number(found.leakage.variance_share, ".2g")])
        rows.append(["Leakage, as in MONET's Table I", _magnitude(found.leakage.paper)])
    return _table(["Measure", "Value"], rows)


def _magnitude(value: float) -> str:
    return format(value, ",.0f" if value >= 100 else ".3g")


def _most_telling(found: Findings, group: str) -> tuple[float, str]:
    """How far from chance the group's most successful probe is, and that probe's AUC and name."""
    tried: list[tuple[str, Estimate]] = [
        (name, probe.groups[group]) for name, probe in found.probes.items() if group in probe.groups
    ]
    scored = [(distances(name, each)[1], f"{each.auc:.3f} {name}") for name, each in tried]
    return max(scored, default=(0.0, _BLANK))


def group_table(found: Findings, k: int) -> Table:
    """All groups if they are few; otherwise the largest, the most exposed and the smallest."""
    telling = {group.name: _most_telling(found, group.name) for group in found.groups}
    shown = found.groups
    if len(shown) > _GROUPS_SHOWN:
        exposed = sorted(telling, key=lambda name: -telling[name][0])[:5]
        chosen = {*exposed, *(group.name for group in shown[:5] + shown[-2:])}
        shown = [group for group in shown if group.name in chosen]
    rows = [
        [
            group.name,
            f"{group.size:,}",
            telling[group.name][1] if found.group_count > 2 else _BLANK,
            *map(number, (group.own_share, group.chance_share, group.recall)),
            number(group.exposure, ".2f"),
        ]
        for group in shown
    ]
    title = "Group" if shown is found.groups else f"Group ({len(shown)} of {found.group_count:,})"
    header = [title, "Size", "Worst probe", "Own group", "By chance", f"Recall@{k}", "Exposure"]
    return _table(header, rows)


def prediction_tables(found: PredictionMetrics) -> Iterator[Table]:
    gaps = {"Statistical parity": found.parity, "Equal opportunity": found.opportunity}
    rows = [
        [name, number(gap.value), f"{gap.low:.3f} to {gap.high:.3f}", number(gap.shuffled)]
        for name, gap in gaps.items()
        if gap is not None
    ]
    yield Table(["Gap", "Value", "90% interval", "Shuffled"], rows)
    quality = {"Accuracy": found.accuracy, "Majority class": found.majority, "AUC": found.auc}
    yield _figures("Predictions", quality)


def utility_table(report: Report) -> Table:
    if (utility := report.utility) is None:
        return Table([], [])
    figures = {
        "Micro-F1 of the labels": utility.f1,
        "Link AUC, held-out edges": utility.link_auc,
        f"Recall@{report.settings['k']}, held-out edges": utility.recall,
        "Link AUC, the graph's own edges": utility.graph_link_auc,
    }
    return _figures("Utility", figures)


def _figures(title: str, figures: dict[str, float]) -> Table:
    rows = [[name, number(value)] for name, value in figures.items() if not math.isnan(value)]
    return Table([title, "Value"], rows)


def detail_tables(found: Findings, k: int) -> list[Table]:
    """Everything about an attribute but its probes."""
    tables = [measure_table(found), group_table(found, k)]
    return tables + ([] if found.predictions is None else [*prediction_tables(found.predictions)])


def comparison_table(reports: Mapping[str, Report]) -> Table:
    """The main figures of like audits of one attribute, with a column for each."""
    columns = []
    for report in reports.values():
        found = report.attributes[0]
        figures = {f"AUC of the {name} probe": p.overall.auc for name, p in found.probes.items()}
        figures[f"Neighbours in own group ({found.chance_share:.2f} by chance)"] = found.own_share
        rows = [
            *_figures("", figures).rows,
            *utility_table(report).rows,
            ["Verdict", report.verdict],
        ]
        columns.append({name: value for name, value in rows})
    names = dict.fromkeys(name for column in columns for name in column)
    return Table(
        ["", *reports], [[name, *(c.get(name, _BLANK) for c in columns)] for name in names]
    )
