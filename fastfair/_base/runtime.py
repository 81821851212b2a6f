"""Threads, memory and optional libraries: what a run asks of the machine."""

import math
import os
import resource
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from fastfair._base import cgroups
from fastfair._base.checks import whole_number

MAX_NODES = 2**30
MAX_THREADS = 1024


def thread_count(threads: int | None) -> int:
    """The number of threads to use; None means every core that this process may keep busy."""
    if threads is not None:
        return whole_number("threads", threads, 1, MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min([cores or 1, *cgroups.core_limits()]))


def require_memory(needed: float, job: str, advice: str) -> None:
    """Refuse a job of `needed` bytes that the machine, its container or `ulimit -v` cannot hold."""
    if needed < 2**28:
        return
    import psutil

    left = [psutil.virtual_memory().available, *cgroups.memory_left()]
    if (addresses := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        left.append(addresses - psutil.Process().memory_info().vms)
    available = max(0, min(left))
    if needed > available:
        raise ValueError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory and "
            f"{available / 1e9:,.1f} GB is available: {advice}"
        )


def optional_library(module: str, extra: str) -> ModuleType:
    """Import a library that only the given extra installs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f'this needs {module.partition(".")[0]}: install fastfair with its "{extra}" extra, '
            f'as in pip install ".[{extra}]"'
        ) from error


@cache
def _blas_libraries() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy has its own BLAS, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _SerialBlas:
    """The limit is process-wide, so the first caller in sets it and the last one out lifts it."""

    lock = threading.Lock()
    callers = 0
    limiter: Any = None


@contextmanager
def serial_blas() -> Iterator[None]:
    """Pin BLAS to one thread, because its rounding changes with its thread count."""
    with _SerialBlas.lock:
        if _SerialBlas.callers == 0:
            _SerialBlas.limiter = _blas_libraries().limit(limits=1)
        _SerialBlas.callers += 1
    try:
        yield
    finally:
        with _SerialBlas.lock:
            _SerialBlas.callers -= 1
            if _SerialBlas.callers == 0:
                _SerialBlas.limiter.restore_original_limits()
