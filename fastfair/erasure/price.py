"""What erasure costs on one input, measured on a sample: how many nearest neighbours remain."""

from itertools import pairwise

import numpy as np

from fastfair.attributes import Attributes
from fastfair.erasure.classes import FEWEST_USEFUL
from fastfair.linalg.neighbors import nearest

_NEIGHBOURS = 10  # as in recall@10, by which the manual gives the price
_MOST_SEARCHED = 8192  # rows; with the next two, this takes a few milliseconds
_ASKED = 128  # rows, shared among the groups
_FEWEST_ASKED = 16  # of one group
_MOST_GROUPS = 50  # of one attribute, the largest


def _members(attributes: Attributes, sample: np.ndarray) -> dict[str, np.ndarray]:
    """Each group's places in the sample. A group too small to name safely is left out."""
    members = {}
    for attribute in attributes:
        codes, names = attribute.binned().values[sample], attribute.groups
        sizes = np.bincount(codes + 1)[1:]
        if attribute.kind != "groups":  # a bin's edge is somebody's value
            bounds = np.cumsum([0, *sizes]) * 100 / max(sizes.sum(), 1)
            names = tuple(f"percentiles {low:.3g} to {high:.3g}" for low, high in pairwise(bounds))
        largest = np.argsort(-sizes, kind="stable")[:_MOST_GROUPS]
        for code in np.sort(largest[sizes[largest] >= FEWEST_USEFUL]):
            members[f"{attribute.name} {names[code]}"] = np.flatnonzero(codes == code)
    return members


class Neighbourhoods:
    """The nearest neighbours of some rows of every group, before erasure."""

    def __init__(
        self, points: np.ndarray, attributes: Attributes, random: np.random.Generator, threads: int
    ) -> None:
        self._count, self._threads = len(points), threads
        self._sample = random.choice(len(points), min(len(points), _MOST_SEARCHED), replace=False)
        members = _members(attributes, self._sample)
        each = max(_ASKED // max(len(members), 1), _FEWEST_ASKED)
        self._groups = {name: rows[:each] for name, rows in members.items()}
        self._asked = np.concatenate([np.zeros(0, int), *self._groups.values()])
        self._lists = self._search(points)

    def _search(self, points: np.ndarray) -> np.ndarray:
        return nearest(
            points[self._sample], _NEIGHBOURS, queries=self._asked, threads=self._threads
        )[0]

    def segregation(self, classes: np.ndarray) -> float:
        """From 0, if neighbours share a class as often as by chance, to 1, if they always do."""
        codes = classes[self._sample]
        chance = (np.bincount(codes) / len(codes))[codes[self._asked]].sum()
        same = (codes[self._lists] == codes[self._asked, None]).sum() / self._lists.shape[1]
        return float((same - chance) / max(len(self._asked) - chance, 1))

    def notes(self, erased: np.ndarray) -> list[str]:
        """Lines for the summary."""
        if not self._groups:
            return []
        after = self._search(erased)
        kept = (self._lists[:, :, None] == after[:, None]).any(axis=2).mean(axis=1)
        parts = np.split(kept, np.cumsum([len(rows) for rows in self._groups.values()]))
        shares = [
            f"{part.mean():.0%} for {name}" for name, part in zip(self._groups, parts, strict=False)
        ]
        among = f" among {len(self._sample):,} rows" * (len(self._sample) < self._count)
        notes = [
            f"Price: of a row's {_NEIGHBOURS} nearest neighbours{among}, about this share remains: "
            f"{'; '.join(shares)}."
        ]
        if kept.mean() < 0.1:
            notes.append(
                "Neighbour lists from these rows are close to random. Merge groups to keep more, "
                "or make fair lists with `recommend`."
            )
        return notes


def score_notes(scores: np.ndarray, erased: np.ndarray, attributes: Attributes) -> list[str]:
    """The price for one column, where the order inside a class is kept: how far the means moved."""
    moves = [
        f"{np.mean(erased[rows] - scores[rows]):+.3g} for {name}"
        for name, rows in _members(attributes, np.arange(len(scores))).items()
    ]
    return [f"Price: the mean score moved by {'; '.join(moves)}."] * bool(moves)
