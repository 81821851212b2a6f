"""The step that carries the proof.

The classes are shuffled uniformly over a finished set of rows, the seats. Each node then gets a
seat that drew its own class. So the released pairs of row and class are the seats with shuffled
classes, whatever the seats are and whichever node sits where.

Three things would break that: a shuffle inside parts of the rows, any change to the seats after
the shuffle that depends on the classes, and drawing again until some test is content.
"""

import hashlib

import numpy as np

from fastfair._base.parallel import ordered_map
from fastfair.erasure.classes import by_class
from fastfair.erasure.matching import Listed, cell_size, pair

_DIGESTED_AT_ONCE = 2**22  # bytes


def _digest(piece: np.ndarray) -> bytes:
    """Whole pieces are first summed in runs, at the speed of memory. Every byte still counts."""
    if len(piece) == _DIGESTED_AT_ONCE:
        piece = piece.view(np.uint64).reshape(-1, 2**13).sum(axis=0)
    return hashlib.sha256(piece.data).digest()


def secret_random(seed: int, *inputs: np.ndarray, threads: int = 1) -> np.random.Generator:
    """Random numbers that only a holder of the exact inputs can repeat.

    The seed alone is published with a model, and whoever can repeat the shuffle can read the
    classes off the seats. The key is never stored.
    """
    flat = [np.ascontiguousarray(array).reshape(-1).view(np.uint8) for array in inputs]
    step = _DIGESTED_AT_ONCE
    pieces = [data[at : at + step] for data in flat for at in range(0, len(data), step)]
    sharing = threads if len(pieces) > len(flat) else 1
    digests = ordered_map(_digest, pieces, sharing)
    key = hashlib.sha256(seed.to_bytes(8) + b"".join(digests)).digest()
    return np.random.Generator(np.random.Philox(key=int.from_bytes(key[:16])))


def shuffled(classes: np.ndarray, among: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The class that each seat draws: one uniform shuffle over all the seats in `among`."""
    drawn = classes.copy()
    drawn[among] = random.permutation(classes[among])
    return drawn


def deal(
    points: np.ndarray,
    seats: np.ndarray,
    classes: np.ndarray,
    random: np.random.Generator,
    threads: int,
    among: np.ndarray | None = None,
) -> np.ndarray:
    """For each node, the number of the seat that it gets. Seat i was made for node i.

    `points` and `seats` are float32 matrices of one shape. Only the nodes in `among` take part,
    by default all; the others keep their seats.
    """
    # Ties must not go by row number, which is public: equal rows would show their class by it.
    order = random.permutation(len(classes) if among is None else among)
    drawn = shuffled(classes, order, random)
    # By the triangle inequality, nothing is gained by moving a node whose seat drew its class.
    moving = order[drawn[order] != classes[order]]
    nodes, places = pair(
        Listed(points, by_class(classes, moving)),
        Listed(seats, by_class(drawn, random.permutation(moving))),
        np.bincount(classes[moving]),
        cell_size(len(classes)),
        threads,
    )
    seat_of = np.arange(len(classes))
    seat_of[nodes] = places
    return seat_of
