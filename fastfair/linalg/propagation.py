"""Label propagation: known values spread along a graph's edges to the other nodes."""

from collections.abc import Callable

import numpy as np

HOPS = 8  # beyond the usual distances in a social graph; further rounds change little


def propagate(
    step: Callable[[np.ndarray], np.ndarray], values: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """Average over neighbours with `step`, again and again, holding the known entries fixed."""
    spread = values
    for _ in range(HOPS):
        spread = np.where(known, values, step(spread))
    return spread
