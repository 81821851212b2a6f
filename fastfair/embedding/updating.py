"""A model's rows for the graph as it is today, in the same space and without training.

A new node goes to the mean of its neighbours. An old row moves towards the links that it gained, by
their share of its weight, or else stays. `later_removal` keeps both from revealing an attribute.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastfair._base.checks import counted
from fastfair._base.ids import IdIndex
from fastfair._base.runtime import serial_blas, thread_count
from fastfair.attributes import Kinds, read_attributes
from fastfair.embedding.alignment import Rows, graph_rows
from fastfair.embedding.later_removal import STAND_INS, LaterRemoval, Moves
from fastfair.embedding.placement import ROUNDING, Placement
from fastfair.io.values import UNNAMED

_FRESH_RUN_AT = 0.5  # turnover; docs/results/updates.md shows the gap that has opened by then
_MOST_STRANDED = 0.01  # of the nodes, with links but no path to a row
_MISFIT = 0.5  # of the median cosine to one's neighbours; hardly any trained row is that far off
_MOST_MISFITS = 0.02  # of the rows, where many fit badly from the start


def _require_all(removed: Sequence[str], given: Sequence[str]) -> None:
    """An array has no name, and may stand for any attribute."""
    named = [name for name in removed if not name.startswith(UNNAMED)]
    missing = [name for name in named if not any(f"{n}: ".startswith(f"{name}: ") for n in given)]
    if len(given) < len(removed) or len(missing) > sum(n.startswith(UNNAMED) for n in given):
        names = f" ({', '.join(named)})" if named else ""
        raise ValueError(
            f"this model had {counted(len(removed), 'attribute')} removed{names}, which new rows "
            "would reveal again: give `sensitive` as you did to embed. New values may be unknown"
        )


class Update:
    """One call of `extend` or `update`."""

    def __init__(
        self,
        old: Rows,
        settings: Mapping[str, Any],
        removed: Sequence[str] | None,
        source: Any,
        sensitive: Any,
        kinds: Kinds,
        threads: int | None,
    ) -> None:
        """`removed` names the attributes that the model hides; None if it is to leave them in."""
        self.old, self.settings, self.threads = old, settings, thread_count(threads)
        self.graph, self.rows = graph_rows(old.index, source)
        self.attributes = read_attributes(sensitive, self.graph, kinds=kinds)
        _require_all(removed or (), [attribute.name for attribute in self.attributes])
        if old.isolated.all():
            raise ValueError("all of this model's nodes are isolated: embed the graph instead")
        self.hides = bool(self.attributes) and removed is not None
        self.deals = self.hides and settings.get("erase") != "linear"
        self.sides, self.wanted = np.zeros(len(self.graph), np.int8), np.ones(len(self.graph), bool)
        if old.index.sides is not None:
            self.sides = old.index.sides_of(self.graph.index)
            self.wanted = np.isin(self.sides, old.index.sides)

    def extended(self) -> Rows:
        """The old rows as they are, and then one for each new node."""
        old, new = self.old, np.flatnonzero(self.wanted & (self.rows < 0))
        with serial_blas():
            today = Placement(old, self.graph, self.rows, self.rows < 0, self.threads)
            moves = self._moves(today, np.zeros(len(self.graph), np.float32), None, None)
        vectors = np.concatenate([old.vectors, np.zeros((len(new), old.vectors.shape[1]), "f")])
        vectors[len(old.vectors) + np.searchsorted(new, moves.nodes)] = moves.rows
        sides = None if old.index.sides is None else np.append(old.index.sides, self.sides[new])
        index = IdIndex(np.append(old.index.ids, self.graph.ids[new]), sides, old.index.side_names)
        note = (
            f"added {counted(len(new), 'node')} from their links; {len(new) - len(moves.nodes):,} "
            "have no path to an old node and are isolated"
        )
        isolated = np.append(old.isolated, ~today.placed[new])
        return self._result(index, vectors, isolated, len(new), [note, *moves.notes])

    def updated(self, previous: Any) -> Rows:
        """A row for each of today's nodes, in the graph's order."""
        old, graph, rows, wanted = self.old, self.graph, self.rows, self.wanted
        with serial_blas():
            today = Placement(old, graph, rows, (rows < 0) | old.isolated[rows], self.threads)
            before = None if previous is None else today.shares_in(previous)
            gains = None if before is None else today.gains_since(before)
            change = self._misfits(today) if gains is None else gains.sum(axis=1).clip(max=1)
            change *= today.settled & (change > ROUNDING)
            isolated = ~today.placed | (graph.isolated & (not self.settings.get("features")))
            today.vectors[isolated] = 0
            moves = self._moves(today, change, before, gains)
        vectors = today.vectors
        vectors[moves.nodes] = moves.rows

        count, kept = int(wanted.sum()), int(np.sum(rows >= 0))
        added, deleted = count - kept, len(old.vectors) - kept
        silenced = np.sum(isolated & today.anchors)
        moved = np.sum(rows[moves.nodes] >= 0) + silenced
        notes = [
            f"updated to {counted(count, 'row')}: {added:,} added, {deleted:,} deleted, "
            f"{moved:,} moved and {kept - moved:,} unchanged",
            *moves.notes,
        ]
        if previous is None:
            which = "no old row can move safely" if self.deals else "only rows that fit badly move"
            notes.append(f"without the previous graph {which}: give it to follow changed links")
        if (stranded := np.sum(wanted & isolated & ~graph.isolated)) > _MOST_STRANDED * count:
            notes.append(f"a fresh run would be better: {stranded:,} nodes have no path to a row")
        chosen = slice(None) if wanted.all() else wanted
        sides = None if old.index.sides is None else self.sides[chosen]
        index = IdIndex(graph.ids[chosen], sides, old.index.side_names)
        changed = change.sum() + added + deleted + silenced
        return self._result(index, vectors[chosen], isolated[chosen], changed, notes)

    def _result(
        self,
        index: IdIndex,
        vectors: np.ndarray,
        isolated: np.ndarray,
        changed: float,
        notes: list[str],
    ) -> Rows:
        turnover = float(self.old.turnover + changed / max(len(index), len(self.old.index)))
        if self.settings.get("features"):
            notes.append("new and moved rows follow their links alone, and not their features")
        advice = "is better" if turnover >= _FRESH_RUN_AT else f"pays from {_FRESH_RUN_AT:.0%}"
        notes.append(f"turnover since training is {turnover:.1%}: a fresh run {advice}")
        return Rows(index, vectors, isolated, turnover, tuple(notes))

    def _misfits(self, today: Placement) -> np.ndarray:
        """1 for the rows so far from their neighbours that their links must have changed."""
        change, nodes = np.zeros(len(self.graph), np.float32), np.flatnonzero(today.settled)
        # Features may be why a row is far. So may the deal, and then moving it shows its class.
        if len(nodes) and not (self.settings.get("features") or self.deals):
            fit = today.fit(nodes)
            lowest, usual = np.quantile(fit, [_MOST_MISFITS, 0.5])
            change[nodes] = fit < min(_MISFIT * usual, lowest if usual < _MISFIT else 1)
        return change

    def _moves(self, today: Placement, change: np.ndarray, before: Any, gains: Any) -> Moves:
        """The rows of new nodes, and of old ones that move, given their share of changed links."""
        settings, new = self.settings, np.flatnonzero(self.wanted & today.placed & ~today.anchors)
        if settings.get("features") and change.any():  # links may have had little say in the rows
            change = change * np.median(today.fit(np.flatnonzero(today.settled))).clip(0)
        moves = Moves(new, today.at_length(today.vectors[new] - today.centre))
        if not self.deals:
            nodes = np.flatnonzero(change)
            rows = today.moved(nodes, change[nodes], gains)
            moves = Moves(np.append(new, nodes), np.concatenate([moves.rows, rows]))
        if not self.hides:
            return moves
        fewest = 2 if settings.get("features") else min(np.sum(~self.old.isolated) / 2, STAND_INS)
        if len(new) and today.settled.sum() < fewest:
            raise ValueError(
                "protecting new nodes needs the links between the old ones too: give the whole "
                "graph, with its old and its new edges, or else embed it afresh"
            )
        removal = LaterRemoval(today, self.attributes, settings.get("seed", 0), self.threads)
        if not self.deals:
            weights = np.where(today.anchors, change, 1)[moves.nodes]
            return removal.projected(moves, weights, settings["strength"] or 1, settings["center"])
        due = today.left_behind(change, before)
        busy = np.union1d(self.sides[new], self.sides[due])
        dealt = [removal.dealt(self.sides == side, moves, due) for side in busy]
        nodes, rows, notes = zip(*dealt or [moves], strict=True)
        return Moves(np.concatenate(nodes), np.concatenate(rows), sum(notes, ()))
