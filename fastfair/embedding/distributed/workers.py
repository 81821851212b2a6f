"""The processes that share an embedding. Usually there is one, and torch is never loaded."""

import os
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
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


def process_group(wanted: bool) -> AbstractContextManager[Workers]:
    """The members of torch's default process group, if the caller has started one."""
    distributed = sys.modules.get("torch.distributed")
    started = distributed and distributed.is_available() and distributed.is_initialized()
    if wanted and distributed and started and distributed.get_world_size() > 1:
        from fastfair.embedding.distributed.cluster import in_process_group

        return in_process_group()
    return nullcontext(Workers())


def launched_workers() -> AbstractContextManager[Workers]:
    """The processes that torchrun, or a launcher that sets its variables, started with this one."""
    if os.environ.get("WORLD_SIZE", "1") == "1" or not {"RANK", "MASTER_ADDR"} <= set(os.environ):
        return nullcontext(Workers())
    from fastfair.embedding.distributed.cluster import launched

    return launched()
