"""Erasure for vectors and scores from any tool, whatever their scale and type."""

from typing import Any, NamedTuple, Self

import numpy as np

from fastfair._base.checks import checked_seed, checked_strength
from fastfair._base.ids import IdIndex
from fastfair._base.runtime import serial_blas, thread_count
from fastfair.attributes import Attributes, Kinds, read_attributes
from fastfair.erasure.classes import without_tiny_groups
from fastfair.erasure.extension import extend_scores, score_classes
from fastfair.erasure.guesses import vector_evidence
from fastfair.erasure.linear import remove_linear
from fastfair.erasure.protection import guarantee, match
from fastfair.erasure.quantiles import match_quantiles
from fastfair.io.vectors import read_indexed_vectors
from fastfair.linalg.lowrank import LowRank

# From this width up, a row of zeros means "no vector", as it does for an isolated node.
_BLANK_WIDTH = 8


class Table(NamedTuple):
    """A caller's vectors as a float matrix, with their ids and the shape that they came in."""

    ids: IdIndex | None
    rows: np.ndarray
    shape: tuple[int, ...]

    @classmethod
    def read(cls, source: Any) -> Self:
        if isinstance(source, cls):
            return source
        index, rows = read_indexed_vectors(source)
        listed = isinstance(source, list | tuple)
        flat = (
            rows.shape[1] == 1 and (np.ndim(source) if listed else getattr(source, "ndim", 2)) == 1
        )
        return cls(index, np.ascontiguousarray(rows), rows.shape[: 2 - flat])

    def attributes(self, sensitive: Any, kinds: Kinds, nodes: Any) -> Attributes:
        rows = len(self.rows) if self.ids is None else self.ids
        attributes = read_attributes(sensitive, rows, kinds=kinds, nodes=nodes)
        if not attributes:
            raise ValueError("there is nothing to erase: give the sensitive attribute")
        return attributes

    @property
    def filled(self) -> np.ndarray:
        """False in the rows that stand for no vector. They are left as they are."""
        return self.rows.any(axis=1) | (self.rows.shape[1] < _BLANK_WIDTH)

    def towards(self, erased: np.ndarray, strength: float) -> np.ndarray:
        """That share of the way to `erased`, in the caller's shape and type."""
        if strength < 1:
            erased = strength * erased + (1 - strength) * self.rows
        return erased.astype(self.rows.dtype, copy=False).reshape(self.shape)


class Units(NamedTuple):
    """Brings columns near 0 and 1, where float32 holds them and none drowns out the others."""

    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> Self:
        low, high = rows.min(axis=0).astype(np.float64), rows.max(axis=0).astype(np.float64)
        middle, reach = low / 2 + high / 2, high / 2 - low / 2
        sample = (rows[:: 1 + len(rows) // 16_384] - middle) / np.where(reach > 0, reach, 1)
        spread = reach * np.maximum(sample.std(axis=0), len(rows) ** -0.5)
        # Columns within a factor of four keep their proportions, which carry the geometry.
        return cls(middle + reach * sample.mean(axis=0), 4 * np.minimum(spread, spread.max() / 4))

    def inward(self, rows: np.ndarray, dtype: type) -> np.ndarray:
        points = (rows - self.centre.astype(rows.dtype))[:, self.scale > 0]
        points /= self.scale[self.scale > 0].astype(rows.dtype)
        return np.ascontiguousarray(points, dtype)

    def outward(self, points: np.ndarray, dtype: Any) -> np.ndarray:
        rows = np.zeros((len(points), len(self.scale)), dtype)
        rows[:, slice(None) if self.scale.all() else self.scale > 0] = points
        rows *= self.scale.astype(dtype)
        rows += self.centre.astype(dtype)
        return rows


def checked(strength: Any, seed: Any, threads: Any) -> tuple[float, int, int]:
    """The three settings, or a ValueError that names the wrong one."""
    return checked_strength(strength), checked_seed(seed), thread_count(threads)


def erase_table(
    table: Table, attributes: Attributes, strength: float, seed: int, threads: int
) -> tuple[np.ndarray, list[str]]:
    """The rows at full strength, and lines for a summary."""
    filled = table.filled
    if not filled.any():
        return table.rows.copy(), ["Every row is zero, so nothing was changed."]
    rows = table.rows if filled.all() else table.rows[filled]
    pooled, notes = without_tiny_groups(attributes.take(filled))
    with serial_blas():
        if rows.shape[1] == 1:
            erased, matched = _erase_scores(rows[:, 0].astype(np.float64), pooled, seed)
        else:
            erased, matched = _erase_vectors(rows, pooled, seed, threads)
    notes = [*attributes.summary().splitlines(), *guarantee(pooled, strength), *notes, *matched]
    if filled.all():
        return erased, notes
    # About any other mean, a group with more zero rows would differ from the rest.
    whole = np.zeros_like(table.rows)
    whole[filled] = erased - erased[pooled.known | ~pooled.known.any()].mean(0, dtype=np.float64)
    if len(pooled) > 1 and not pooled.known.all():  # then no one mean suits every attribute
        design = without_tiny_groups(attributes)[0].design()[0][filled]
        with serial_blas():
            whole[filled] = LowRank.projection(design) @ whole[filled]
    return whole, [*notes, f"{np.sum(~filled):,} zero rows stay zero; the others were centred."]


def _erase_vectors(
    rows: np.ndarray, attributes: Attributes, seed: int, threads: int
) -> tuple[np.ndarray, list[str]]:
    units = Units.of(rows)
    if not units.scale.any():
        return rows.copy(), []
    points = units.inward(rows, np.float32)
    points, notes = match(points, attributes, vector_evidence(points, threads), seed, threads)
    points = points.astype(rows.dtype, copy=False)
    remove_linear(points, attributes, threads)
    return units.outward(points, rows.dtype), notes


def _erase_scores(
    scores: np.ndarray, attributes: Attributes, seed: int
) -> tuple[np.ndarray, list[str]]:
    known = attributes.known
    count, erased = known.sum(), scores.copy()
    classes = score_classes(attributes.take(known)) if count else np.zeros(1, int)
    if count:
        erased[known] = match_quantiles(scores[known], classes, seed)
    if 0 < count < len(scores):
        order = np.argsort(~known, kind="stable")
        erased[~known] = extend_scores(scores[order], attributes.take(order), erased[known], seed)
    # Matched groups have equal means already, and a shift by mere rounding would split their ties.
    exact = erased[:, None].copy()
    remove_linear(exact, attributes, 1)
    if np.abs(exact[:, 0] - erased).max() > 1e-9 * np.ptp(erased) + 1e-13 * np.abs(erased).max():
        erased = exact[:, 0]
    return erased[:, None], [f"Matched the quantiles of {classes.max() + 1:,} classes."]


def erase(
    vectors: Any,
    sensitive: Any,
    *,
    strength: float = 1.0,
    kinds: Kinds = None,
    nodes: Any = None,
    seed: int = 0,
    threads: int | None = None,
) -> np.ndarray:
    """Remove sensitive attributes from any vectors, or from one column of scores.

    The groups are given one distribution, and no column keeps any correlation with an attribute.
    Vectors of 32 or more columns come out at one distance from their mean. Scores keep their
    order within each group. To treat more rows the same way later, use `Eraser`.

    Args:
        vectors: An array with a row for each node, an `Embedding`, or a file of vectors.
        sensitive: An array in row order, a mapping or Series keyed by id, or names of columns
            of `nodes`. None, NaN and blanks are unknown.
        strength: From 0 (nothing removed) to 1.
        kinds: "groups" or "continuous", or a dict of these by name, to override how it is read.
        nodes: A node table, joined to the vectors by id.
        seed: The same seed gives the same bytes, on any number of threads.
        threads: By default, every core.

    Returns:
        A new array of the same shape: float32 if that came in, and otherwise float64.
    """
    strength, seed, threads = checked(strength, seed, threads)
    table = Table.read(vectors)
    attributes = table.attributes(sensitive, kinds, nodes)
    return table.towards(erase_table(table, attributes, strength, seed, threads)[0], strength)
