"""Keeps an attribute out of the rows that `extend` and `update` write.

A mean of neighbours reveals the group again, however well their rows hide it. So does a small step
towards them, to anyone who subtracts one release from the next. A model that was dealt therefore
takes no small steps. A node whose links are mostly new is placed afresh, and the other rows keep
their bytes. Who moved is public, and the deal hides the classes only in a random sample of its
rows, so those that move must pass for one. docs/explanations/updates.md has the argument.
"""

import numpy as np

from fastfair._base.checks import counted
from fastfair.attributes import Attributes
from fastfair.embedding.placement import Change, Moves, Placement
from fastfair.erasure.classes import classes_of, combined
from fastfair.erasure.deal import secret_random
from fastfair.erasure.guesses import graph_evidence, with_guesses
from fastfair.erasure.later import PROVED_BATCH, Classed, fresh_rows, later_picks
from fastfair.erasure.matching import Listed
from fastfair.linalg.lengths import lengths
from fastfair.linalg.lowrank import LowRank
from fastfair.linalg.neighbors import nearest
from fastfair.spectral import SparseProduct

STAND_INS = 2048  # old nodes pooled with the new rows; four times as many gain 0.003 of link AUC
_SHUFFLES = 100  # give the spread that chance alone causes to within a tenth
_NEIGHBOURS = 5  # of a moving row among the others; few enough to show a small circle of friends
_MOST_CHECKED = 2048  # moving rows, each of which is compared with all the others
_LARGEST_SHIFT = 0.5  # of a row's length: beyond it, exact zeros would ruin the few rows that moved


class LaterRemoval:
    """The removal of `attributes` from rows that `today` places."""

    def __init__(self, today: Placement, attributes: Attributes, seed: int, threads: int) -> None:
        self._today, self._given, self._seed, self._threads = today, attributes, seed, threads
        self._guessed = with_guesses(attributes, graph_evidence(today.links, threads))
        self._classes = classes_of(self._guessed)
        self._unknown = combined((each.unknown for each in attributes), attributes.row_count)
        self._random = secret_random(seed, self._classes, today.links.indptr, threads=threads)
        self._names = " and ".join(attribute.name for attribute in attributes)

    def _peers(self, old: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some old nodes, and the rows that they would get with no more links than `nodes` have.

        A mean of one neighbour is that neighbour's row, and so unlike a mean of fifty.
        """
        today, random = self._today, self._random
        peers = random.choice(old, min(len(old), STAND_INS), replace=False)
        links = today.links[peers]
        degrees = np.diff(links.indptr)
        most = np.diff(today.links.indptr)[random.choice(nodes, len(peers))]
        turned = np.arange(links.nnz) + np.repeat(random.integers(2**30, size=len(peers)), degrees)
        links.data *= turned % np.repeat(degrees, degrees) < np.repeat(most, degrees)
        return peers, today.afresh(peers, links)

    def _pooled(self, nodes: np.ndarray, aims: np.ndarray, old: np.ndarray) -> np.ndarray:
        """Rows near `aims`, made of released rows that are drawn from all classes alike."""
        released = Listed(self._today.vectors, old)
        peers, points = self._peers(old, nodes)
        batch, pool = Classed(aims, self._classes[nodes]), Classed(points, self._classes[peers])
        hidden = self._unknown[nodes]
        picks = later_picks(batch, pool, released, self._seed, self._threads, hidden=hidden)
        return fresh_rows(released.matrix, picks)

    def dealt(self, new: np.ndarray, change: Change, sides: np.ndarray) -> Moves:
        """Rows for the `new` nodes and for old ones that may move, one side at a time."""
        today, due = self._today, self._today.relinked(change)
        parts = [Moves(new[:0], today.vectors[:0])]
        for side in sides == 0, sides == 1:
            old = np.flatnonzero(side & today.settled)
            if side[new].any():
                parts.append(self._added(new[side[new]], old))
            if side[due].any():
                parts.append(self._moved(due[side[due]], old, change.degrees))
        nodes, rows, notes = zip(*parts, strict=True)
        return Moves(np.concatenate(nodes), np.concatenate(rows), sum(notes, ()))

    def _added(self, nodes: np.ndarray, old: np.ndarray) -> Moves:
        claim = "proved among them" if len(nodes) >= PROVED_BATCH else "too few for the proof"
        note = f"hid {self._names} in {counted(len(nodes), 'newly placed row')}: {claim}"
        return Moves(nodes, self._pooled(nodes, self._today.new_rows(nodes), old), (note,))

    def _moved(self, due: np.ndarray, old: np.ndarray, degrees: np.ndarray) -> Moves:
        """Rows for as many of `due` as can pass for a random sample of `old`."""
        today, kinds = self._today, 2 * self._classes + (degrees > np.median(degrees[old]))
        # A part of a telling set tells as much, but may be too small for a check to notice.
        telling = self._clustered(due, today.vectors[due] - today.centre)
        nodes = due[:0] if telling else _in_proportion(due, old, kinds, self._random)
        rows = before = today.vectors[nodes]
        if len(nodes):
            rows = self._pooled(nodes, today.afresh(nodes, today.links[nodes]), old)
            if self._clustered(nodes, np.hstack([before - today.centre, rows - today.centre])):
                nodes, rows = nodes[:0], rows[:0]
        note = (
            f"of {counted(len(due), 'row')} with mostly new links, moved {len(nodes):,} and held "
            f"back {len(due) - len(nodes):,} to hide {self._names}: measured, not proved"
        )
        return Moves(nodes, rows, (note,))

    def _clustered(self, nodes: np.ndarray, rows: np.ndarray) -> bool:
        """Whether close rows share a class more often than by chance, by three deviations."""
        classes = self._classes[nodes]
        asked = np.arange(0, len(rows), 1 + len(rows) // _MOST_CHECKED)
        lists = nearest(rows, _NEIGHBOURS, queries=asked, threads=self._threads)[0]
        arrangements = [classes, *(self._random.permutation(classes) for _ in range(_SHUFFLES))]
        alike = [np.sum((each[lists] == each[asked, None])[lists >= 0]) for each in arrangements]
        return bool(alike[0] > np.mean(alike[1:]) + 3 * np.std(alike[1:]))

    def projected(self, new: np.ndarray, change: Change, strength: float, center: bool) -> Moves:
        """The rows that a plain model would get, without their linear trace."""
        today, (nodes, rows, _) = self._today, self._today.followed(new, change)
        weights = np.where(today.anchors, change.shares, 1)[nodes]  # how much of each row is new
        if len(nodes):
            design = self._guessed.design(center)[0]
            peers, points = self._peers(np.flatnonzero(today.settled), nodes)
            fitted = LowRank.projection(design[peers], strength)
            trace = design[nodes] @ fitted.coefficients(design[peers].T @ points)
            rows = rows - weights[:, None] * trace
        note = f"the linear removal of {self._names} was carried on, but is not exact"
        if strength < 1:
            return Moves(nodes, rows, (note,))
        # What correlation is left, deleted rows' too, comes out of the rows that change anyway.
        # A shift of every row would spell out the groups in the difference of two releases.
        design, staying = self._given.design(center)[0], today.anchors.copy()
        staying[nodes] = False
        left = SparseProduct(design.T.multiply(staying), self._threads) @ today.vectors
        left += design[nodes].T @ rows
        weighted = LowRank.projection(design[nodes].multiply(np.sqrt(weights)[:, None]).tocsr())
        shifts = weights[:, None] * (design[nodes] @ weighted.coefficients(left))
        exact = np.allclose(design[nodes].T @ shifts, left, atol=1e-3)
        if exact and (lengths(shifts) < _LARGEST_SHIFT * today.usual_length).all():
            return Moves(nodes, rows - shifts, (f"the removal of {self._names} is still exact",))
        return Moves(nodes, rows, (note,))


def _in_proportion(
    due: np.ndarray, old: np.ndarray, kinds: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """A random part of `due` that holds the same share of each kind of `old` node, within chance.

    The kind that changed least sets the share, at the highest rate that could have given its count.
    The root of a count varies by 1/2, and the lowest of many falls short by about the root of their
    number's logarithm. If even that rate is under half of the mean, chance is not the cause, and an
    allowance for it would only let through rows of the other kinds.
    """
    sizes = np.bincount(kinds[old]).clip(1)
    counts = np.bincount(kinds[due], minlength=len(sizes))
    rates, highest = counts / sizes, (np.sqrt(counts) + np.sqrt(np.log1p(len(sizes)))) ** 2 / sizes
    share = highest.min() if 2 * highest.min() > len(due) / len(old) else rates[highest.argmin()]
    return due[random.random(len(due)) * rates[kinds[due]] < share]
