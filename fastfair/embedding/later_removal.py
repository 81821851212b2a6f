"""Keeps an attribute out of the rows that `extend` and `update` write.

A mean of neighbours reveals the group again, however well their rows hide it. So does a small step
towards them, to anyone who subtracts one release from the next. A model that was dealt therefore
takes no small steps: where a share of the links changed, that share of the rows is replaced, and
the others keep their bytes and their proof. docs/explanations/updates.md has the argument.
"""

from typing import NamedTuple

import numpy as np

from fastfair._base.checks import counted
from fastfair.attributes import Attributes
from fastfair.embedding.placement import Placement
from fastfair.erasure.classes import by_class, classes_of, combined
from fastfair.erasure.deal import secret_random
from fastfair.erasure.guesses import graph_evidence, with_guesses
from fastfair.erasure.later import PROVED_BATCH, Classed, fresh_rows, later_picks, pooled_picks
from fastfair.erasure.matching import lengths
from fastfair.linalg.lowrank import LowRank
from fastfair.spectral import SparseProduct

STAND_INS = 2048  # old nodes pooled with the new rows; four times as many gain 0.003 of link AUC
_MOST_DRAWN_FROM = 8192  # released rows, unless the pool is larger
_MOVES_IN_CELL = 8  # with fewer, a row that must move often finds no place for its class
_LARGEST_SHIFT = 0.5  # of a row's length: beyond it, exact zeros would ruin the few rows that moved


class Moves(NamedTuple):
    """Some nodes of the graph and their new rows, with lines for the summary."""

    nodes: np.ndarray
    rows: np.ndarray
    notes: tuple[str, ...] = ()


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
        """A sample of the old nodes, and the rows that they would get in the place of `nodes`."""
        peers = self._random.choice(old, min(len(old), STAND_INS), replace=False)
        return peers, self._today.stand_ins(peers, nodes, self._random)

    def dealt(self, side: np.ndarray, new: Moves, change: np.ndarray) -> Moves:
        """One side's rows for new nodes and some old ones, given their share of changed links."""
        today, classes, random = self._today, self._classes, self._random
        old = np.flatnonzero(side & today.settled)
        new = Moves(new.nodes[side[new.nodes]], new.rows[side[new.nodes]])
        moving = self._moving(old, change[old])
        size = min(len(old), max(_MOST_DRAWN_FROM, len(moving) + len(new.nodes) + STAND_INS))
        sample = random.choice(old, size, replace=False)
        released = today.vectors[sample]
        picks, notes = [np.empty((0, 3), int)], []
        if count := len(new.nodes):
            peers, points = self._peers(old, new.nodes)
            batch, pool = Classed(new.rows, classes[new.nodes]), Classed(points, classes[peers])
            hidden = self._unknown[new.nodes]
            picks.append(
                later_picks(batch, pool, released, self._seed, self._threads, hidden=hidden)
            )
            notes.append(
                f"hid {self._names} in {counted(count, 'newly placed row')}: "
                + ("proved among them" if count >= PROVED_BATCH else "too few for the proof")
            )
        if len(moving):
            peers, points = self._peers(old[~np.isin(old, moving)], moving)
            points = np.concatenate([today.at_length(today.directions(moving)), points])
            self._align_drifts(points, np.append(moving, peers), sample[:_MOST_DRAWN_FROM])
            batch = Classed(points[: len(moving)], classes[moving])
            pool = Classed(points[len(moving) :], classes[peers])
            picks.append(pooled_picks(batch, pool, released, random, self._threads))
            notes.append(
                f"hid {self._names} in {counted(len(moving), 'moved row')}: not proved, and an old "
                "and a new row side by side may show a little"
            )
        rows = fresh_rows(released, np.concatenate(picks))
        return Moves(np.append(new.nodes, moving), rows, tuple(notes))

    def _align_drifts(self, points: np.ndarray, nodes: np.ndarray, sample: np.ndarray) -> None:
        """Make the nodes' `points` depend on their old rows in the same way in every class.

        The neighbours of a row lie in another direction for each class that may hold it. An old
        and a new row would show that together, though neither does alone.
        """
        today, width = self._today, points.shape[1]
        rows, aims = today.vectors[sample] - today.centre, today.directions(sample)
        prior = np.vdot(rows, rows) / len(rows) * np.eye(width)  # as `width` rows that show nothing

        def slope(own: np.ndarray, aimed: np.ndarray) -> np.ndarray:
            return np.linalg.solve(own.T @ own + prior, own.T @ aimed).astype(np.float32)

        aims -= rows @ slope(rows, aims)
        for code in np.flatnonzero(np.bincount(self._classes[sample]) > width):
            theirs, members = self._classes[sample] == code, self._classes[nodes] == code
            drift = today.usual_length * slope(rows[theirs], aims[theirs])
            points[members] -= (today.vectors[nodes[members]] - today.centre) @ drift
        points[:] = today.at_length(points - today.centre)

    def _moving(self, old: np.ndarray, change: np.ndarray) -> np.ndarray:
        """The old nodes to move: as many as `change` adds up to, the neediest of each class.

        That a row moved is public. So each needy row only opens a place in its cell of the space,
        and the place goes to the class of a row drawn at random from that cell.
        """
        today, random, total = self._today, self._random, change.sum()
        # Two standard deviations to spare, so that a class seldom draws too few places.
        if not (count := min(round(total + 2 * np.sqrt(total)), len(old) // 2)):
            return old[:0]
        # The fit counts for more, since it also shows the changes that earlier nights left unmet.
        need, touched = np.zeros(len(old), np.float32), np.flatnonzero(change)
        need[touched] = np.sqrt(change[touched]) * (1 - today.fit(old[touched])) ** 2
        order = random.permutation(len(old))  # ties must not go by row number
        old = old[order[np.argsort(-need[order], kind="stable")]]
        bits = min(int(np.log2(max(count / _MOVES_IN_CELL, 1))), today.vectors.shape[1])
        cells = combined((today.vectors[old, :bits] > today.centre[:bits]).T, len(old))
        kinds = combined([cells, self._classes[old], self._unknown[old]], len(old))
        drawn = _first_of_each(cells, random.permutation(len(old)), cells[:count])
        return old[_first_of_each(kinds, np.arange(len(old)), kinds[drawn])]

    def projected(self, moves: Moves, weights: np.ndarray, strength: float, center: bool) -> Moves:
        """The moves without their linear trace. `weights` says how much of each row is new."""
        today, nodes, rows = self._today, moves.nodes, moves.rows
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


def _first_of_each(codes: np.ndarray, order: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The first rows in `order` with each code, as many as `wanted` lists that code."""
    rows, sizes = by_class(codes, order), np.bincount(codes)
    ranks = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return rows[ranks < np.repeat(np.bincount(wanted, minlength=len(sizes)), sizes)]
