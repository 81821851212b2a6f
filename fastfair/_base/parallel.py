"""Runs NumPy and Arrow calls, which release the GIL, on threads that end with the loop."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from fastfair._base.runtime import thread_count

_CHUNK = 2048  # rows
_FEWEST_SHARED = 8 * _CHUNK  # for fewer, starting threads takes longer than it saves

Item = TypeVar("Item")
Result = TypeVar("Result")


def threads_for(items: int) -> int:
    """One thread for a job that is over before the machine's limits could be looked up."""
    return 1 if items < 2**15 else thread_count(None)


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Like `map`, with only a few items in flight: memory stays bounded and Ctrl-C is prompt."""
    workers = thread_count(threads)
    items = iter(items)
    first = list(islice(items, 2))
    items = chain(first, items)
    if workers == 1 or len(first) < 2:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def for_chunks(work: Callable[[slice], object], count: int, threads: int | None) -> None:
    """Call `work` on slices of `count` rows that fit the cache and do not depend on `threads`."""
    chunks = (slice(start, start + _CHUNK) for start in range(0, count, _CHUNK))
    deque(ordered_map(work, chunks, threads if count > _FEWEST_SHARED else 1), maxlen=0)
