"""A model's rows for the graph as it is today, in the same space and without training.

A new node goes to the mean of its neighbours. An old row moves towards the links that it gained, by
their share of its weight, or else stays. `later_removal` keeps both from revealing an attribute.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fastfair._base.checks import counted
from fastfair._base.ids import IdIndex
from fastfair._base.runtime import serial_blas, thread_count
from fastfair.attributes import Kinds, read_attributes
from fastfair.embedding.alignment import Rows, graph_rows
from fastfair.embedding.later_removal import STAND_INS, LaterRemoval
from fastfair.embedding.placement import Change, Moves, Placement
from fastfair.io.values import UNNAMED

_FRESH_RUN_AT = 0.5  # turnover; docs/results/updates.md shows the gap that has opened by then
_MOST_STRANDED = 0.01  # of the nodes, with links but no path to a row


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
        self.has_features = bool(settings.get("features"))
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
            moves = self._moves(today, today.no_change())
        today.vectors[moves.nodes] = moves.rows
        sides = None if old.index.sides is None else np.append(old.index.sides, self.sides[new])
        index = IdIndex(np.append(old.index.ids, self.graph.ids[new]), sides, old.index.side_names)
        vectors = np.concatenate([old.vectors, today.vectors[new]])
        isolated = np.append(old.isolated, ~today.placed[new])
        turnover = old.turnover + len(new) / len(index)
        notes = _extension_note(len(new), len(moves.nodes)), *moves.notes, *self._advice(turnover)
        return Rows(index, vectors, isolated, turnover, notes)

    def updated(self, previous: object) -> Rows:
        """A row for each of today's nodes, in the graph's order."""
        old, graph, rows, wanted = self.old, self.graph, self.rows, self.wanted
        with serial_blas():
            today = Placement(old, graph, rows, (rows < 0) | old.isolated[rows], self.threads)
            change = self._change(today, previous)
            isolated = ~today.placed | (graph.isolated & (not self.has_features))
            today.vectors[isolated] = 0
            moves = self._moves(today, change)
        today.vectors[moves.nodes] = moves.rows
        chosen = slice(None) if wanted.all() else wanted
        sides = None if old.index.sides is None else self.sides[chosen]
        index = IdIndex(graph.ids[chosen], sides, old.index.side_names)

        kept, silenced = int(np.sum(rows >= 0)), np.sum(isolated & today.anchors)
        added, deleted = len(index) - kept, len(old.index) - kept
        changed = change.shares.sum() + added + deleted + silenced
        turnover = float(old.turnover + changed / max(len(index), len(old.index)))
        moved = np.sum(rows[moves.nodes] >= 0) + silenced
        stranded = np.sum(wanted & isolated & ~graph.isolated)
        advice = self._advice(turnover, stranded, blind=previous is None)
        notes = _update_note(added, deleted, moved, kept), *moves.notes, *advice
        return Rows(index, today.vectors[chosen], isolated[chosen], turnover, notes)

    def _change(self, today: Placement, previous: object) -> Change:
        if previous is not None:
            return today.change_since(previous)
        # Features may be why a row is far. So may the deal, and then moving it shows its class.
        return today.no_change() if self.has_features or self.deals else today.guessed_change()

    def _moves(self, today: Placement, change: Change) -> Moves:
        """The rows of new nodes, and of old ones that move."""
        settings, new = self.settings, np.flatnonzero(self.wanted & today.placed & ~today.anchors)
        if self.has_features and change.shares.any():  # links may have had little say in the rows
            change = change._replace(shares=change.shares * np.median(today.fits()).clip(0))
        if not self.hides:
            return today.followed(new, change)
        fewest = 2 if self.has_features else min(np.sum(~self.old.isolated) / 2, STAND_INS)
        if len(new) and today.settled.sum() < fewest:
            raise ValueError(
                "protecting new nodes needs the links between the old ones too: give the whole "
                "graph, with its old and its new edges, or else embed it afresh"
            )
        removal = LaterRemoval(today, self.attributes, settings.get("seed", 0), self.threads)
        if self.deals:
            return removal.dealt(new, change, self.sides)
        return removal.projected(new, change, settings["strength"] or 1, settings["center"])

    def _advice(self, turnover: float, stranded: int = 0, blind: bool = False) -> Iterator[str]:
        """The summary's last lines. `blind` says that the previous graph was not given."""
        if blind:
            which = "no old row can move safely" if self.deals else "only rows that fit badly move"
            yield f"without the previous graph {which}: give it to follow changed links"
        if stranded > _MOST_STRANDED * self.wanted.sum():
            yield f"a fresh run would be better: {stranded:,} nodes have no path to a row"
        if self.has_features:
            yield "new and moved rows follow their links alone, and not their features"
        advice = "is better" if turnover >= _FRESH_RUN_AT else f"pays from {_FRESH_RUN_AT:.0%}"
        yield f"turnover since training is {turnover:.1%}: a fresh run {advice}"


def _extension_note(added: int, placed: int) -> str:
    return (
        f"added {counted(added, 'node')} from their links; {added - placed:,} have no path to an "
        "old node and are isolated"
    )


def _update_note(added: int, deleted: int, moved: int, kept: int) -> str:
    return (
        f"updated to {counted(added + kept, 'row')}: {added:,} added, {deleted:,} deleted, "
        f"{moved:,} moved and {kept - moved:,} unchanged"
    )
