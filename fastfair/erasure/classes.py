"""Which rows are treated together: a group too small to hide in joins others."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastfair.attributes import Attribute, Attributes

# Equal means would put a group of one on the centre, and a group of two on opposite sides of it.
FEWEST_CENTRED = 3
FEWEST_MATCHED = 10
MOST_CLASSES = 32
_MOST_WHOLLY_TINY = 10  # groups; fewer make a toy example, and more a column of ids
_MOST_BINS = 8
_ROWS_PER_BIN = 250


def without_tiny_groups(attributes: Attributes) -> tuple[Attributes, list[str]]:
    """Pool the groups too small to be centred or, if even the pool is, call them unknown."""
    kept, notes = [], []
    for attribute in attributes:
        if attribute.kind == "groups":
            sizes = np.bincount(attribute.values + 1, minlength=len(attribute.groups) + 1)[1:]
            tiny = (sizes > 0) & (sizes < FEWEST_CENTRED)
            if tiny.sum() == np.count_nonzero(sizes) > _MOST_WHOLLY_TINY:
                raise ValueError(
                    f"{attribute.name!r} has no value that {FEWEST_CENTRED} rows share, so there "
                    "are no groups to hide: merge its values, or read numbers as continuous"
                )
            if tiny.any():
                pooled = bool(sizes[tiny].sum() >= FEWEST_CENTRED)
                names = [name for name, out in zip(attribute.groups, tiny, strict=True) if not out]
                codes = np.where(tiny, len(names) if pooled else -1, np.cumsum(~tiny) - 1)
                values = np.append(codes, -1).astype(np.int32)[attribute.values]
                groups = (*names, *["(pooled)"] * pooled)
                attribute = replace(attribute, values=values, groups=groups)
                notes.append(
                    f"{attribute.name}: {tiny.sum():,} of the groups, with {sizes[tiny].sum():,} "
                    f"of the rows, have under {FEWEST_CENTRED} members, too small to hide in. "
                    f"They were {'pooled into one' if pooled else 'treated as unknown'}, and the "
                    "exact guarantee leaves them out."
                )
        kept.append(attribute)
    return Attributes(kept, attributes.row_count), notes


def levels(attribute: Attribute, most: int, fitted: int | None = None) -> np.ndarray:
    """At most `most` codes: quantile bins, or the largest groups and one for all the others.

    The first `fitted` rows decide. A row without a value gets the last code.
    """
    seen = attribute.values[:fitted][attribute.present[:fitted]]
    if attribute.kind == "groups":
        sizes = np.bincount(seen, minlength=len(attribute.groups))
        ranks = np.argsort(np.argsort(-sizes, kind="stable"))
        return np.minimum(np.append(ranks, len(ranks)), most - 1)[attribute.values]
    edges = np.quantile(seen, np.arange(1, most) / most, method="lower")
    return np.searchsorted(np.unique(edges[edges < seen.max()]), attribute.values)


def broad_levels(attribute: Attribute) -> np.ndarray:
    """The two halves of a continuous attribute, or the groups with a twentieth of the rows."""
    if attribute.kind != "groups":
        return levels(attribute, 2)
    sizes = np.bincount(attribute.values[attribute.present])
    return levels(attribute, 1 + int(np.sum(20 * sizes >= sizes.sum())))


class Classes(NamedTuple):
    """A class for every row, from 0 up, and whether it shares that class with other groups."""

    codes: np.ndarray
    pooled: np.ndarray


def matching_classes(
    attributes: Attributes,
    fitted: int | None = None,
    *,
    fewest: int = FEWEST_MATCHED,
    most: int = MOST_CLASSES,
) -> Classes:
    """The combinations of the attributes' levels, as fine as the first `fitted` rows can fill.

    When there are too many, the attribute with the most levels gives some up first, so that a
    thousand postcodes do not cost a two-valued attribute its protection.
    """
    count = len(attributes[0].values[:fitted])
    bins = int(np.clip(count // _ROWS_PER_BIN, 2, _MOST_BINS))
    limits = [min(len(a.groups) + 1, most) if a.kind == "groups" else bins for a in attributes]
    while True:
        each = [levels(a, limit, fitted) for a, limit in zip(attributes, limits, strict=True)]
        combined = each[0]
        for codes in each[1:]:
            combined = np.unique(combined * (codes.max() + 1) + codes, return_inverse=True)[1]
        sizes = np.bincount(combined[:fitted], minlength=combined.max() + 1)
        large = np.argsort(-sizes, kind="stable")[: min(most, np.sum(sizes >= fewest))]
        left = count - sizes[large].sum()
        if left <= count // 20 or len(attributes) == 1 or max(limits) <= 2:
            break
        limits[int(np.argmax(limits))] = max(2, max(limits) * 3 // 4)

    classes = np.full(len(sizes), len(large) if left >= fewest else max(len(large) - 1, 0))
    classes[large] = np.arange(len(large))
    pooled = ~np.isin(np.arange(len(sizes)), large)[combined]
    for attribute, codes, limit in zip(attributes, each, limits, strict=True):
        if attribute.kind == "groups" and len(attribute.groups) > limit:
            pooled |= codes == limit - 1
    return Classes(classes[combined].astype(np.int32), pooled)
