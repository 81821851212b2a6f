"""The classes that the deal hides: one for each combination of groups and bins that occurs."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

import numpy as np

from fastfair.attributes import Attribute, Attributes

# A node can only move among the seats of its class, so a class of under five keeps nothing of its
# rows. A handful of such classes make a toy example, and more make a column of ids.
FEWEST_USEFUL = 5
_MOST_TINY = 10
_FEWEST_NAMED = 3  # members; what a model stores of a pair tells each of them about the other


def combined(columns: Iterable[np.ndarray], count: int) -> np.ndarray:
    """Codes from 0 up, without gaps, for the combinations of codes that are each -1 or more."""
    codes = np.zeros(count, np.int64)
    for column in columns:
        codes = codes * (int(column.max(initial=0)) + 2) + column + 1
        if codes.max(initial=0) < 4 * count:  # counting is many times faster than sorting
            codes = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
        else:
            codes = np.unique(codes, return_inverse=True)[1]
    return codes


def classes_of(attributes: Attributes) -> np.ndarray:
    """Each row's class. An unknown value counts as one more group."""
    return combined((attribute.values for attribute in attributes.binned()), attributes.row_count)


def by_class(classes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The rows sorted by class, and otherwise in the given order."""
    codes = classes[rows].astype(np.min_scalar_type(classes.max(initial=0)))  # for a radix sort
    return rows[np.argsort(codes, kind="stable")]


def without_rare_groups(attribute: Attribute) -> Attribute:
    """The attribute as a model may record it. The name of a tiny group is somebody's value."""
    if attribute.kind != "groups":
        return attribute
    kept = attribute.sizes >= _FEWEST_NAMED
    codes = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
    groups = tuple(compress(attribute.groups, kept))
    return replace(attribute, values=codes[attribute.values], groups=groups)


def refuse_ids(attributes: Attributes) -> None:
    """Refuse attributes that nearly identify the rows, and say what to coarsen."""
    sizes = np.bincount(classes_of(attributes)[attributes.known])
    sizes = sizes[sizes > 0]
    in_tiny = int(sizes[sizes < FEWEST_USEFUL].sum())
    if len(sizes) <= _MOST_TINY or 2 * in_tiny <= sizes.sum():
        return
    finest = max(attributes.binned(), key=lambda attribute: len(attribute.groups))
    raise ValueError(
        f"the values of {', '.join(repr(a.name) for a in attributes)} are nearly ids: they make "
        f"{len(sizes):,} classes, and {in_tiny:,} of {sizes.sum():,} rows are in classes of under "
        f"{FEWEST_USEFUL}. Hiding them would keep nothing of the rows. Coarsen {finest.name!r} by "
        f"merging its {len(finest.groups):,} values into fewer groups"
        + (", or hide fewer attributes" if len(attributes) > 1 else "")
        + "; a quantity needs the kind 'continuous'"
    )
