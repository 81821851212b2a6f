"""Node attributes, read and joined to rows: what the rest of the package removes or measures."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import pairwise
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse

from fastfair._base.checks import counted
from fastfair._base.ids import IdIndex
from fastfair._base.names import matching, printable
from fastfair.graph import Graph
from fastfair.io.joins import column_names, joined_column
from fastfair.io.specs import Resolver
from fastfair.io.values import KINDS, interpret

Kinds = str | Mapping[str, str] | None

# Where a number is cut, in percent from either end. The tails are the easiest to single out and
# matter most to the people in them, so the bins narrow towards both.
_CUTS = np.array([1, 2, 4, 8, 16, 26, 38, 50]) / 100
_FEWEST_IN_BIN = 5  # a class of fewer rows keeps nothing of them in the deal


@dataclass(frozen=True, eq=False)
class Attribute:
    """One attribute of every row.

    Groups have int32 `values` that index `groups`, and -1 where there is none. A continuous
    attribute has float64 `values`, and NaN where there is none. `applies` is False on the side
    of a bipartite graph that does not have the attribute.
    """

    name: str
    kind: str
    values: np.ndarray
    groups: tuple[str, ...]
    applies: np.ndarray

    @property
    def present(self) -> np.ndarray:
        """True in the rows that have a value."""
        return self.values >= 0 if self.kind == "groups" else ~np.isnan(self.values)

    @property
    def unknown(self) -> np.ndarray:
        """True in the rows that should have a value and do not."""
        return self.applies & ~self.present

    @property
    def sizes(self) -> np.ndarray:
        """The number of rows in each group."""
        return np.bincount(self.values + 1, minlength=len(self.groups) + 1)[1:]

    def take(self, rows: Any) -> "Attribute":
        """The attribute of the given rows. Groups keep their codes, even if left empty."""
        return replace(self, values=self.values[rows], applies=self.applies[rows])

    def take_or_blank(self, rows: np.ndarray) -> "Attribute":
        """The same for positions, and unknown where one is -1."""
        values = np.where(rows >= 0, self.values[rows], -1 if self.kind == "groups" else np.nan)
        return replace(self, values=values, applies=(rows < 0) | self.applies[rows])

    def bin_edges(self) -> np.ndarray:
        """The largest value in each bin of a number but the last. Equal values share a bin."""
        ordered = np.sort(self.values[self.present])
        counts = np.round(np.concatenate([_CUTS, 1 - _CUTS]) * len(ordered)).astype(int)
        cut = ordered[counts[(counts > 0) & (counts < len(ordered))] - 1]
        # A cut inside a run of equal values goes to both ends of the run.
        ends = [np.searchsorted(ordered, cut, side) for side in ("left", "right")]
        ties = ends[1] - ends[0] >= _FEWEST_IN_BIN
        fewest, kept = min(_FEWEST_IN_BIN, max(len(ordered) // 2, 1)), [0]
        for count in np.union1d(ends[0][ties], ends[1]):
            if min(count - kept[-1], len(ordered) - count) >= fewest:
                kept.append(count)
        return ordered[np.array(kept[1:], int) - 1]

    def binned(self, edges: np.ndarray | None = None) -> "Attribute":
        """A number as groups, in rising order. Whatever treats a number as groups calls this."""
        if self.kind == "groups":
            return self
        edges = self.bin_edges() if edges is None else edges
        codes = np.where(self.present, np.searchsorted(edges, self.values), -1).astype(np.int32)
        names = [f"over {low:.6g}, up to {high:.6g}" for low, high in pairwise(edges)]
        if len(edges):
            names = [f"up to {edges[0]:.6g}", *names, f"over {edges[-1]:.6g}"]
        return replace(self, kind="groups", values=codes, groups=tuple(names or ["all"]))

    def summary(self) -> str:
        """How the attribute was read. Models store this line, so it gives no one's value."""
        text = "continuous"
        if self.kind == "groups":
            sizes = self.sizes
            named = [g for g in np.argsort(-sizes, kind="stable")[:5] if sizes[g] > 1]
            shown = [f"{self.groups[g]}: {sizes[g]:,}" for g in named]
            shown += ["..."] * (len(sizes) > len(shown))
            text = f"{counted(len(sizes), 'group')} ({', '.join(shown)})"
        side = "" if self.applies.all() else ", on one side only"
        return f"{self.name}: {text}{side}, {self.unknown.sum():,} unknown"


def _scaled(values: np.ndarray, center: bool) -> np.ndarray:
    """Values with a root mean square of 1, or zeros. Nothing overflows or cancels on the way."""
    if not values.any() or (center and values.min() == values.max()):
        return np.zeros_like(values)
    values = np.ldexp(values, -np.frexp(np.abs(values).max())[1])
    if center:
        values = values - values.mean()
        values -= values.mean()  # what rounding left of a mean far larger than the spread
    return values / np.sqrt(np.mean(values**2))


class Attributes(tuple[Attribute, ...]):
    """Several attributes of the same `row_count` rows; there may be none."""

    row_count: int

    def __new__(cls, attributes: Iterable[Attribute], row_count: int = 0) -> Self:
        self = super().__new__(cls, attributes)
        self.row_count = len(self[0].values) if self else row_count
        return self

    def __repr__(self) -> str:
        return f"Attributes({'; '.join(attribute.summary() for attribute in self)})"

    @property
    def unknown(self) -> np.ndarray:
        """True in the rows where some attribute applies but is missing."""
        return reduce(np.logical_or, (a.unknown for a in self), np.zeros(self.row_count, bool))

    @property
    def known(self) -> np.ndarray:
        """True in the rows that have every attribute that applies to them, and at least one."""
        return self.applies & ~self.unknown

    @property
    def applies(self) -> np.ndarray:
        """True in the rows to which some attribute applies; in all, if there is none."""
        return reduce(np.logical_or, (a.applies for a in self), np.full(self.row_count, not self))

    def binned(self) -> "Attributes":
        """The attributes with every number cut into bins."""
        return Attributes((attribute.binned() for attribute in self), self.row_count)

    def take(self, rows: Any) -> "Attributes":
        """The attributes of the given rows: positions, a mask or a slice."""
        count = len(np.empty(self.row_count, bool)[rows])
        return Attributes((attribute.take(rows) for attribute in self), count)

    def summary(self) -> str:
        """How each attribute was read, one to a line."""
        return "\n".join(attribute.summary() for attribute in self)

    def intersections(self) -> tuple[np.ndarray, tuple[str, ...]]:
        """A code for each combination of groups that occurs, and the combinations' names.

        The code is -1 where a group is unknown, or where no group attribute applies.
        """
        grouped = Attributes((a for a in self if a.kind == "groups"), self.row_count)
        codes = np.full(self.row_count, -1, np.int32)
        if not grouped:
            return codes, ()
        rows = np.flatnonzero(grouped.known)
        combined = np.zeros(len(rows), np.int64)
        for attribute in grouped:
            pairs = combined * (len(attribute.groups) + 1) + attribute.values[rows] + 1
            _, first, combined = np.unique(pairs, return_index=True, return_inverse=True)
        codes[rows] = combined
        return codes, tuple(
            " & ".join(a.groups[a.values[row]] for a in grouped if a.applies[row])
            for row in rows[first]
        )

    def design(self, center: bool = True) -> tuple[sparse.csr_array, tuple[str, ...]]:
        """The matrix M, with a row for each node, and the names of its columns.

        A group has an indicator column. A continuous attribute has one column of unit scale,
        centred over the rows that have it if `center` is set, which also adds a constant column
        unless some attribute's indicators already add up to one. Entries are zero where there is
        no value. Columns need not be independent: those of two group attributes never are.
        """
        blocks = []
        names: list[str] = []
        for attribute in self:
            rows = np.flatnonzero(attribute.present)
            values = attribute.values[rows]
            if attribute.kind == "groups":
                labels = [f"{attribute.name}={group}" for group in attribute.groups]
                blocks.append((rows, values + len(names), np.ones(len(rows))))
            else:
                labels = [attribute.name]
                blocks.append((rows, np.full(len(rows), len(names)), _scaled(values, center)))
            names += labels
        if center and self and not any(a.kind == "groups" and a.present.all() for a in self):
            everyone = np.arange(self.row_count)
            blocks.append((everyone, np.full_like(everyone, len(names)), np.ones(len(everyone))))
            names.append("constant")
        shape = (self.row_count, len(names))
        if not blocks:
            return sparse.csr_array(shape), ()
        rows, columns, entries = map(np.concatenate, zip(*blocks, strict=True))
        places = (rows.astype(np.int32), columns.astype(np.int32))
        return sparse.csr_array((entries, places), shape), tuple(names)


def _resolver(rows: Any, nodes: Any) -> Resolver:
    if isinstance(rows, Graph):
        if nodes is None:
            return Resolver(rows.index, rows.column_names, rows.column)
        rows = rows.index
    if not isinstance(rows, IdIndex):
        rows = IdIndex.by_position(int(rows)) if isinstance(rows, Integral) else IdIndex(rows)
    sets = []
    if nodes is not None:
        from fastfair.io.node_tables import read_node_tables

        sets = read_node_tables(nodes, rows)
    return Resolver(rows, column_names(sets), partial(joined_column, sets, index=rows))


def _chosen_kinds(kinds: Kinds, names: list[str]) -> list[str | None]:
    by_name = kinds if isinstance(kinds, Mapping) else dict.fromkeys(names, kinds)
    chosen: list[str | None] = [None] * len(names)
    for name, kind in by_name.items():
        if kind is not None and kind not in KINDS:
            raise ValueError(f"an attribute's kind is 'groups' or 'continuous', not {kind!r}")
        for place in matching(names, name):
            chosen[place] = kind
    return chosen


def _read_one(
    name: str, raw: np.ndarray, kind: str | None, either: str | None, sides: np.ndarray | None
) -> Attribute:
    attribute = Attribute(
        printable(name), *interpret(raw, name, kind, either), np.ones(len(raw), bool)
    )
    if sides is None or not attribute.present.any():
        return attribute
    return replace(attribute, applies=np.isin(sides, sides[attribute.present]))


def read_attributes(
    spec: Any,
    rows: Any,
    *,
    kinds: Kinds = None,
    nodes: Any = None,
    either: str | None = None,
    required: bool = True,
) -> Attributes:
    """Read attributes and put them in row order.

    Args:
        spec: A column name or several, an array in row order (a column for each attribute), a
            mapping, Series or data frame keyed by id, a dict of any of these by name or by side,
            or None for no attributes.
        rows: A Graph, an IdIndex, an array of ids, or a count of rows that have no ids. For those
            a Series or data frame goes by position, as in scikit-learn.
        kinds: "groups" or "continuous", for all attributes or as a dict by name. By default text,
            booleans, categorical columns and whole numbers with few values are groups.
        nodes: A node table in which to look up column names.
        either: The kind of whole numbers that could be codes or amounts. By default, an error.
        required: Refuse an attribute that is unknown for every row.
    """
    resolver = _resolver(rows, nodes)
    count = len(resolver.index)
    if isinstance(spec, Attributes):
        if spec.row_count != count:
            raise ValueError(f"the attributes have {spec.row_count:,} rows, not {count:,}")
        return spec
    columns = [] if spec is None else list(resolver.resolve(spec))
    names, seen = [], Counter[str]()
    for name, _ in columns:
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} {seen[name]}")
    chosen = zip(names, columns, _chosen_kinds(kinds, names), strict=True)
    sides = resolver.index.sides
    attributes = [_read_one(name, raw, kind, either, sides) for name, (_, raw), kind in chosen]
    for attribute in attributes:
        if required and count and not attribute.present.any():
            raise ValueError(f"attribute {attribute.name!r} is unknown for all {count:,} nodes")
    return Attributes(attributes, count)


def read_again(read: Callable[..., Attributes], kinds: Mapping[str, str]) -> Attributes:
    """Later attributes, in the order and of the `kinds` that earlier ones had.

    `read(kinds=...)` reads them. They go by name if they have the earlier names, else by position.
    """
    given = [attribute.name for attribute in read(kinds="groups")]
    if len(given) != len(kinds):
        raise ValueError(f"the sensitive attributes were {list(kinds)}, and these are {given}")
    names = list(kinds) if kinds.keys() == set(given) else given
    attributes = read(kinds=dict(zip(names, kinds.values(), strict=True)))
    return Attributes((attributes[given.index(name)] for name in names), attributes.row_count)


def codes_among(known: Sequence[str], groups: Sequence[str]) -> np.ndarray:
    """The place of each of `groups` among `known`, or -1, and a last -1 for the code -1."""
    places = {name.casefold(): place for place, name in enumerate(known)}
    return np.array([*(places.get(name.casefold(), -1) for name in groups), -1], np.int32)
