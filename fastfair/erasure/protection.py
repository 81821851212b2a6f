"""The whole removal: pool, guess, match, and end on the exact linear guarantee."""

from typing import Any

import numpy as np

from fastfair._base.runtime import require_memory, serial_blas, thread_count
from fastfair.attributes import Attribute, Attributes
from fastfair.erasure.classes import Classes, broad_levels, matching_classes, without_tiny_groups
from fastfair.erasure.guesses import Evidence, graph_evidence, with_guesses
from fastfair.erasure.linear import flatten_linear, remove_linear
from fastfair.erasure.matching import Matching

_MOST_TURNS = 3


def training_attributes(attributes: Attributes, adjacency: Any) -> Attributes:
    """What training should project out: tiny groups pooled, and unknown values guessed.

    The result holds guesses, so it must be neither stored nor shown.
    """
    with serial_blas():
        return with_guesses(without_tiny_groups(attributes)[0], graph_evidence(adjacency, None))


def protect(
    vectors: np.ndarray,
    attributes: Attributes,
    *,
    adjacency: Any,
    strength: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
) -> tuple[np.ndarray, list[str]]:
    """Remove attributes from a graph's float32 vectors, which may be overwritten.

    Returns the new vectors, and lines for the summary.
    """
    if not (len(attributes) and len(vectors) and strength):
        return vectors, []
    threads = thread_count(threads)
    original = vectors.copy() if strength < 1 else vectors
    pooled, notes = without_tiny_groups(attributes)
    with serial_blas():
        vectors, matched = match(vectors, pooled, graph_evidence(adjacency, threads), seed, threads)
        if not _centred_by_matching(pooled):
            remove_linear(vectors, pooled, threads)
    if strength < 1:
        vectors *= strength
        vectors += (1 - strength) * original
    return vectors, [*guarantee(pooled, strength), *notes, *matched]


def _centred_by_matching(attributes: Attributes) -> bool:
    """Whether the classes were the groups of a lone attribute, so their means agree already."""
    first = attributes[0]
    if len(attributes) > 1 or first.kind != "groups" or not first.present.all():
        return False
    return not matching_classes(attributes).pooled.any()


def guarantee(attributes: Attributes, strength: float) -> list[str]:
    """Says for whom the linear guarantee is exact."""
    if strength < 1:
        return [f"Strength {strength:g} goes part of the way: nothing is guaranteed."]
    notes = []
    for attribute in attributes:
        unknown = attribute.unknown.sum()
        notes.append(
            f"{attribute.name}: exactly uncorrelated with every column over the "
            f"{attribute.present.sum():,} rows where it is known."
            + f" The {unknown:,} unknown rows moved with those they resemble, which is not exact."
            * bool(unknown)
        )
    return notes


def pooling(classes: Classes) -> list[str]:
    """Says who was matched as part of a pool."""
    if not classes.pooled.any():
        return []
    return [
        f"{classes.pooled.sum():,} rows are in groups, or combinations of groups, too small or too "
        "many to match one by one. They were pooled, so nonlinear probes may still find them."
    ]


def match(
    points: np.ndarray, attributes: Attributes, evidence: Evidence, seed: int, threads: int
) -> tuple[np.ndarray, list[str]]:
    """Give float32 rows one distribution whatever their attributes. `points` may be overwritten."""
    require_memory(1.2 * points.nbytes, "matching the groups", "use fewer rows or columns")
    filled = with_guesses(attributes, evidence)
    # The two sides of a bipartite graph are never compared, so each is matched on its own.
    sides: dict[bytes, list[tuple[Attribute, Attribute]]] = {}
    for given, guessed in zip(attributes, filled, strict=True):
        sides.setdefault(given.applies.tobytes(), []).append((given, guessed))
    notes = []
    for side in sorted(sides.values(), key=lambda side: side[0][0].applies.all()):
        rows = side[0][0].applies
        both = [Attributes(each) for each in zip(*side, strict=True)]
        if rows.all():
            points, said = _match_side(points, both[0], both[1], seed, threads)
        else:
            points[rows], said = _match_side(
                points[rows], both[0].take(rows), both[1].take(rows), seed, threads
            )
        notes += said
    return points, notes


def _match_side(
    points: np.ndarray, given: Attributes, attributes: Attributes, seed: int, threads: int
) -> tuple[np.ndarray, list[str]]:
    """`attributes` are the `given` ones with their unknown values guessed."""
    if not any(attribute.present.any() for attribute in attributes):
        return points, []
    classes = matching_classes(attributes)
    count = classes.codes.max() + 1
    if count == 1:
        remove_linear(points, attributes, threads)
        return points, pooling(classes)
    views = [classes.codes]
    if len(attributes) > 1 or attributes[0].kind != "groups":
        views += map(broad_levels, attributes)
    # Centring a group of a few rows undoes part of their moves, so the two take turns.
    for turn in range(_MOST_TURNS if classes.pooled.any() else 1):
        if classes.pooled.any() or any(a.kind != "groups" for a in attributes):
            remove_linear(points, attributes, threads)  # what centring the classes would miss
        matching = Matching(points, views, given.known, seed + turn, threads)
        points, leak = matching.run()
        if not matching.moved:
            break
    if matching.flattening and not _centred_by_matching(given):
        flatten_linear(points, given, threads)  # or the last, exact step would shift the groups
    reached = "in full" if leak is None else f"until quick probes scored AUC {leak:.2f} at most"
    note = f"Matched the distributions of {count} classes {reached}. Check this with an audit."
    return points, [note, *pooling(classes)]
