"""The groups whose outcomes are made equal, numbered alike in training and in later graphs."""

from typing import NamedTuple

import numpy as np

from fastfair.attributes import Attributes, codes_among


class Coding(NamedTuple):
    """How training read one attribute: its groups and, for a number, the edges of its bins."""

    name: str
    groups: list[str]
    edges: list[float] | None


def codings_of(attributes: Attributes, rows: np.ndarray | slice) -> list[Coding]:
    """A number's bins come from `rows` alone."""
    return [
        Coding(a.name, list(a.binned().groups), None if a.groups else a.bin_edges().tolist())
        for a in attributes.take(rows)
    ]


def group_numbers(attributes: Attributes, codings: list[Coding]) -> np.ndarray:
    """A number for each combination of groups, which is the same in any graph; -1 if unknown."""
    numbers = np.zeros(attributes.row_count, np.int64)
    for attribute, coding in zip(attributes, codings, strict=True):
        if coding.edges is not None:
            codes = attribute.binned(np.array(coding.edges)).values
        else:
            codes = codes_among(coding.groups, attribute.groups)[attribute.values]
        if len(strays := attribute.values[attribute.present & (codes < 0)]):
            raise ValueError(
                f"training saw no group {attribute.groups[strays[0]]!r} in {coding.name}, only "
                f"{coding.groups[:20]}: correct it, leave it blank, or train again"
            )
        numbers = numbers * (len(coding.groups) + 1) + codes + 1
    return np.where(attributes.known, np.abs(numbers), -1)


def members_of(groups: np.ndarray) -> list[np.ndarray]:
    """The rows of each known group, in row order."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order], prepend=-1)))[1:]
