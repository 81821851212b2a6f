"""The whole erasure of a set of rows: classes, seats, the deal, and what to tell the user."""

from typing import NamedTuple, Self

import numpy as np

from fastfair._base.checks import checked_seed, checked_strength, counted
from fastfair._base.parallel import for_chunks
from fastfair._base.runtime import require_memory, serial_blas, thread_count
from fastfair.attributes import Attributes
from fastfair.erasure.classes import FEWEST_USEFUL, combined, refuse_ids
from fastfair.erasure.deal import deal, secret_random
from fastfair.erasure.directions import Directions
from fastfair.erasure.guesses import vector_evidence, with_guesses
from fastfair.erasure.price import Neighbourhoods
from fastfair.erasure.seats import blended, detrended, level
from fastfair.linalg.lengths import have_unit_length, to_unit_length

NOT_HIDDEN = "Not hidden: "  # opens the notes that call for action
_MOST_BLENDED = 0.9  # at 1, the seats of a team would be equal
_BARELY_SEGREGATED = 0.1  # what a sample shows by chance; blending would only blur the rows


class Dealing(NamedTuple):
    """How rows are dealt.

    For matching, each column is weighted by its spread to the power `emphasis`, and the result
    keeps the root of that weight. Seats are blended by `least_blend` even if the groups are mixed.
    """

    strength: float
    seed: int
    threads: int
    emphasis: float = 0.0
    least_blend: float = 0.0

    @classmethod
    def checked(cls, strength: float, seed: int, threads: int | None) -> Self:
        return cls(checked_strength(strength), checked_seed(seed), thread_count(threads))


class Dealt(NamedTuple):
    """The erased rows, for each the row that its seat was made for, and lines for a summary."""

    rows: np.ndarray
    origins: np.ndarray
    notes: list[str]


def protect(
    vectors: np.ndarray,
    attributes: Attributes,
    how: Dealing,
    sides: np.ndarray | None = None,
    guessed: Attributes | None = None,
    marked: np.ndarray | None = None,
) -> tuple[np.ndarray, list[str]]:
    """Erase attributes from float32 vectors, which may be overwritten. Returns them, and notes.

    Unknown values are guessed from the vectors, unless `guessed` holds them already. The sides of
    a bipartite graph are public, so each is dealt on its own. `marked` is as for `deal_points`.
    """
    refuse_ids(attributes)
    notes = claims(attributes, how.strength)
    for rows in parts(attributes, sides):
        filled, marks = guessed and guessed.take(rows), None if marked is None else marked[rows]
        dealt = deal_points(vectors[rows], attributes.take(rows), how, filled, marks)
        notes += dealt.notes
        if isinstance(rows, slice):
            return dealt.rows, notes
        vectors[rows] = dealt.rows
    return vectors, notes


def parts(attributes: Attributes, sides: np.ndarray | None) -> list[slice | np.ndarray]:
    """The sets of rows that are dealt apart: all at once, or each side that has an attribute."""
    marks = [attribute.applies for attribute in attributes]
    codes = combined(marks if sides is None else [*marks, sides], attributes.row_count)
    if not codes.any() and np.any(marks):
        return [slice(None)]
    return [np.flatnonzero(codes == code) for code in np.unique(codes[np.any(marks, axis=0)])]


def deal_points(
    points: np.ndarray,
    attributes: Attributes,
    how: Dealing,
    guessed: Attributes | None = None,
    marked: np.ndarray | None = None,
    fixed: np.ndarray | None = None,
) -> Dealt:
    """Erase float32 rows, which are overwritten. Columns marked in `fixed` are never blended.

    Below full strength a random share of the rows is dealt. The others go through one map that is
    blind to their class, or stay as they are. So no strength writes a class into a row. Rows of
    length 1 come out with length 1: scaling is the same for every row, so it may follow the deal.

    `marked` is true for rows that were made in another way, and that an attacker could list. They
    get classes of their own, so the proof also holds for someone who compares those rows alone.
    """
    strength, seed, threads, emphasis, least_blend = how
    require_memory(1.3 * points.nbytes, "erasing the attribute", "use fewer rows or columns")
    count, unknown, unit = len(points), attributes.unknown, have_unit_length(points)
    fixed = np.zeros(points.shape[1], bool) if fixed is None else fixed
    unit &= not fixed.any()
    with serial_blas():
        guessed = guessed or with_guesses(attributes, vector_evidence(points, threads))
        # Bins are cut by the known values alone, as the audit cuts them.
        edges = [None if a.kind == "groups" else a.bin_edges() for a in attributes]
        groups = combined(
            (a.binned(cuts).values for a, cuts in zip(guessed, edges, strict=True)), count
        )
        # With a class of their own, the guesses take nothing from the proof for the known rows.
        apart = [a.unknown for a in attributes] + ([] if marked is None else [marked])
        classes = combined([groups, *apart], count)
        random = secret_random(seed, points, classes, threads=threads)
        before = Neighbourhoods(points, attributes, random, threads)
        as_given = points[:, fixed]

        draws = random.random(count)
        untouched, directions = points[:0], None
        if draws.max() >= strength or unknown.any():
            directions = Directions.telling(points, groups, random)
            untouched = directions.left_out(points, draws, strength, threads)
        weights = level(points, groups, emphasis, threads)
        if directions:
            # Inside a guessed group, these directions still show who was guessed wrongly.
            directions.weighted(weights).remove(points, np.flatnonzero(unknown), threads)
        points = detrended(points, groups, guessed)
        segregation = 0 if fixed.all() else before.segregation(groups)
        blend = min(_MOST_BLENDED, 2 * segregation) if segregation > _BARELY_SEGREGATED else 0
        seats = blended(points, groups, max(blend, least_blend), random, threads)
        seats[draws >= strength] = untouched * weights
        seats[:, fixed] = as_given

        origins = deal(points, seats, classes, random, threads, np.flatnonzero(draws < strength))
        unweighting = weights**-0.5

        def hand_out(at: slice) -> None:
            rows = seats.take(origins[at], 0, points[at], "clip")
            rows *= unweighting
            if unit:
                to_unit_length(rows)

        for_chunks(hand_out, count, threads)
        return Dealt(points, origins, before.notes(points))


def claims(attributes: Attributes, strength: float) -> list[str]:
    """What is proved, and for whom."""
    names = " and ".join(attribute.name for attribute in attributes)
    if strength < 1:
        return [
            f"Not proved: strength {strength:g} hides {names} in a random {strength:.0%} of the "
            "rows, and the others may still show it. Audit the result, or use strength 1."
        ]
    notes = [
        f"Proved: to anyone who holds these rows, and knows {names} for any random share of them, "
        "the rest are as if shuffled at random. That does not cover someone who also holds the "
        "input, a second release, or other facts about particular people, even their places in a "
        "sorted table."
    ]
    for attribute in attributes:
        if attribute.kind != "groups":
            bins = counted(len(attribute.bin_edges()) + 1, "bin")
            notes.append(f"{attribute.name} is hidden as {bins}; inside a bin nothing is proved.")
    if unknown := int(attributes.unknown.sum()):
        notes.append(
            f"For the {counted(unknown, 'row')} with an unknown value, a guess at it is hidden. "
            "That protects them in part, and proves nothing."
        )
    return notes


def zero_row_notes(attributes: Attributes, zero: np.ndarray) -> list[str]:
    """Rows of zeros are not dealt, so say if being one points to a group."""
    notes = []
    for attribute in attributes.binned() if zero.any() else ():
        sizes, among = attribute.sizes, attribute.take(zero).sizes
        shares, total = sizes / max(sizes.sum(), 1), among.sum()
        # Two standard deviations above chance, and by enough to matter.
        margin = np.maximum(2 * np.sqrt(total * shares * (1 - shares)), 0.1 * total)
        for code in np.flatnonzero((among - total * shares > margin) & (sizes >= FEWEST_USEFUL)):
            notes.append(
                f"{NOT_HIDDEN}{among[code] / total:.0%} of the {total:,} isolated nodes, whose "
                f"rows are zero, have {attribute.name} {attribute.groups[code]}, against "
                f"{shares[code]:.0%} of all. Leave those rows out of what you publish."
            )
    return notes
