"""The groups whose outcomes are compared."""

from dataclasses import replace

import numpy as np

from fastfair.attributes import Attribute, Attributes

LEAST_GROUP = 10  # the scores of fewer people say more about them than about their group


def outcome_groups(attributes: Attributes, rows: np.ndarray) -> np.ndarray:
    """A code for each combination of groups, or -1.

    A rate needs groups, so a continuous attribute is cut at its quartiles among `rows`.
    """
    grouped = (a if a.kind == "groups" else _quartiles(a, rows) for a in attributes)
    return Attributes(grouped, attributes.row_count).intersections()[0].astype(np.int64)


def _quartiles(attribute: Attribute, rows: np.ndarray) -> Attribute:
    values = attribute.values[rows[attribute.present[rows]]]
    values = values if len(values) else attribute.values[attribute.present]
    cuts = np.quantile(values, [0.25, 0.5, 0.75], method="lower")
    if cuts[0] == values.max():  # nearly everyone has the top value, which must stand apart
        cuts = np.nextafter(cuts, -np.inf)
    codes = np.where(attribute.present, np.searchsorted(cuts, attribute.values), -1)
    return replace(attribute, kind="groups", values=codes, groups=("Q1", "Q2", "Q3", "Q4"))


def pooled(groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`groups` with those that are rare among `rows` as one group, or as -1 if that is rare too."""
    count = groups.max() + 1
    sizes = np.bincount(groups[rows] + 1, minlength=count + 1)[1:]
    rare = sizes < LEAST_GROUP
    pool = count if sizes[rare].sum() >= LEAST_GROUP else -1
    return np.append(np.where(rare, pool, np.arange(count)), -1)[groups]


def count_groups(codes: np.ndarray) -> int:
    return len(np.unique(codes[codes >= 0]))
