"""Keeps an attribute out of the rows that `extend` and `update` write.

A mean of neighbours reveals the group again, however well their rows hide it. So does a small step
towards them, to anyone who subtracts one release from the next. A model that was dealt therefore
takes no small steps. A row that its links have left behind is placed afresh, like a new node's, and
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
from fastfair.linalg.lengths import lengths
from fastfair.linalg.lowrank import LowRank
from fastfair.spectral import SparseProduct

STAND_INS = 2048  # old nodes pooled with the new rows; four times as many gain 0.003 of link AUC
_MOST_DRAWN_FROM = 8192  # released rows, unless the pool is larger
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

    def dealt(self, side: np.ndarray, new: Moves, due: np.ndarray) -> Moves:
        """One side's rows for new nodes, and for those of the old ones in `due` that may move."""
        today, classes, random = self._today, self._classes, self._random
        old, due = np.flatnonzero(side & today.settled), due[side[due]]
        new = Moves(new.nodes[side[new.nodes]], new.rows[side[new.nodes]])
        moving = self._in_proportion(due, old)
        size = min(len(old), max(_MOST_DRAWN_FROM, len(moving) + len(new.nodes) + STAND_INS))
        released = today.vectors[random.choice(old, size, replace=False)]
        aims = today.at_length(today.directions(moving, today.steady_links(moving)))
        picks, notes = [np.empty((0, 3), int)], []
        for nodes, rows, kind in (new.nodes, new.rows, "newly placed"), (moving, aims, "moved"):
            if not len(nodes):
                continue
            peers, points = self._peers(old, nodes)
            batch, pool = Classed(rows, classes[nodes]), Classed(points, classes[peers])
            proved, hidden = len(nodes) >= PROVED_BATCH, self._unknown[nodes]
            picks.append(
                later_picks(batch, pool, released, self._seed, self._threads, hidden=hidden)
                if proved or kind != "moved"  # one by one, 20 nights cost 0.01 more of link AUC
                else pooled_picks(batch, pool, released, random, self._threads)
            )
            claim = "proved among them" if proved else "too few for the proof"
            claim += ", but not beside their old rows" * (proved and kind == "moved")
            notes.append(f"hid {self._names} in {counted(len(nodes), f'{kind} row')}: {claim}")
        if held := len(due) - len(moving):
            notes.append(
                f"held back {counted(held, 'row')} whose links changed, because moving them all "
                "would mark the groups that changed most"
            )
        rows = fresh_rows(released, np.concatenate(picks))
        return Moves(np.append(new.nodes, moving), rows, tuple(notes))

    def _in_proportion(self, due: np.ndarray, old: np.ndarray) -> np.ndarray:
        """A random part of `due`, so that every class moves about the same share of its rows.

        That a row moved is public. The class that changed least sets the share, at the highest rate
        that could have given its count. The root of a count varies by 1/2, and the lowest of many
        falls short by about the root of their number's logarithm.
        """
        sizes, due = np.bincount(self._classes[old]), self._random.permutation(due)
        counts = np.bincount(self._classes[due], minlength=len(sizes))
        most = (np.sqrt(counts) + np.sqrt(np.log(len(sizes) + 1))) ** 2
        share = np.min(most[sizes > 0] / sizes[sizes > 0])
        ranks = np.arange(len(due)) - np.repeat(np.cumsum(counts) - counts, counts)
        due = by_class(self._classes, due)
        return due[ranks < share * sizes[self._classes[due]]]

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
