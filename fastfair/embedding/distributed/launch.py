"""Finds the processes that are to share a job. Usually there are none, and torch is not loaded."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext

from fastfair.embedding.distributed.workers import Workers


def joined_workers(shared: bool) -> AbstractContextManager[Workers]:
    """If `shared`, the members of the caller's process group, or else those of its launcher."""
    dist = sys.modules.get("torch.distributed")
    if dist and dist.is_available() and dist.is_initialized():
        several = dist.get_world_size() > 1
    else:
        launched = {"RANK", "WORLD_SIZE", "MASTER_ADDR"} <= os.environ.keys()
        several = launched and os.environ["WORLD_SIZE"] != "1"
    if not (shared and several):
        return nullcontext(Workers())
    from fastfair.embedding.distributed.cluster import connected

    return connected()
