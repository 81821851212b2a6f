"""Which sets of people an attribute's figures compare."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from fastfair.attributes import Attribute, Attributes

_LONGEST_TAIL = 0.2  # a longer one says little that the outer quarters do not


class Grouping:
    """An attribute as classes, which are its groups or a number's bins, and as spans of them.

    Attributes:
        codes: Each row's class, or -1.
        sizes: The rows in each class.
        bounds: Main group g is the classes from `bounds[g]` up to `bounds[g + 1]`. The main groups
            of a number are about its quarters, or its `parts`.
        finer: For a number, other bounds to look at: every bin, and every cut in two.
        tails: For a number, the spans at either end, and its upper half.
    """

    def __init__(self, attribute: Attribute, parts: int = 4) -> None:
        self._nobody = attribute.take(slice(0))
        self._edges = None if attribute.kind == "groups" else attribute.bin_edges()
        binned = attribute.binned(self._edges)
        self.codes, count = binned.values, len(binned.groups)
        self.sizes = binned.sizes
        self.bounds = np.arange(count + 1)
        self.finer: list[np.ndarray] = []
        self.tails: list[tuple[int, int]] = []
        if self._edges is not None and count > 2:
            below = np.cumsum(self.sizes)[:-1] / self.sizes.sum()
            cuts = 1 + np.abs(below - np.arange(1, parts)[:, None] / parts).argmin(axis=1)
            self.finer = [self.bounds, *(np.array([0, cut, count]) for cut in range(1, count))]
            self.bounds = np.union1d(cuts, [0, count])
            self.tails = [(0, cut + 1) for cut in np.flatnonzero(below < _LONGEST_TAIL).tolist()]
            upper = [*np.flatnonzero(below > 1 - _LONGEST_TAIL), np.abs(below - 0.5).argmin()]
            self.tails += [(cut + 1, count) for cut in upper]
        self.names = [self.name(*span) for span in pairwise(self.bounds.tolist())]
        self.groups = np.searchsorted(self.bounds, self.codes, "right") - 1

    def name(self, start: int, stop: int) -> str:
        """What to call the classes from `start` up to `stop`."""
        if self._edges is None:
            return self._nobody.groups[start]
        ends = [cut - 1 for cut in (start, stop) if 0 < cut <= len(self._edges)]
        return self._nobody.binned(self._edges[ends]).groups[int(start > 0)]


def with_intersection(attributes: Attributes) -> Iterator[Attribute]:
    """Each attribute, then their combination, which can be exposed when none of them is."""
    yield from attributes
    # The attributes of a bipartite graph's two sides never meet in one node.
    if len(attributes) > 1 and np.sum([each.present for each in attributes], axis=0).max() > 1:
        codes, names = Attributes(map(_halved, attributes)).intersections()
        name = " & ".join(each.name for each in attributes)
        yield Attribute(name, "groups", codes, names, attributes.applies)


def _halved(attribute: Attribute) -> Attribute:
    if attribute.kind == "groups":
        return attribute
    return attribute.binned(attribute.bin_edges()[Grouping(attribute, 2).bounds[1:-1] - 1])
