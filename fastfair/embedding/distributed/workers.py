"""The processes that share an embedding."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastfair._base.runtime import thread_count

Messages = Mapping[int, np.ndarray]


class Workers:
    """One process on its own, and the interface that `Cluster` gives to several.

    Every worker must call the methods that communicate in the same order.
    """

    rank = 0
    count = 1
    on_this_host = 1

    def exchange(self, sends: Messages, receives: Messages) -> None:
        """Send contiguous arrays to some ranks, and fill those that come from some."""
        if self.rank in receives:
            receives[self.rank][...] = sends[self.rank]

    def gather_arrays(self, array: np.ndarray) -> list[np.ndarray]:
        """Every worker's array, by rank. They may differ in length only."""
        return [array]

    def gather(self, value: Any) -> list[Any]:
        """Every worker's small JSON value, by rank."""
        return [value]

    def barrier(self) -> None:
        """Return once every worker has come this far."""
        self.gather(None)

    def threads(self, asked: int | None) -> tuple[int, int]:
        """How many threads to use beside this host's other workers, and how many if they wait."""
        cores = thread_count(None)
        if asked is None:
            return max(1, cores // self.on_this_host), cores
        own = thread_count(asked)
        return own, max(own, min(own * self.on_this_host, cores))
