"""A progress bar on a terminal, and silence anywhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PATIENCE = 1  # seconds before a loop gets its bar


@contextmanager
def stages(count: int, shown: bool = True) -> Iterator[Callable[[str], None]]:
    """Yield a function to call with the name of each of `count` stages as it begins."""
    if not shown or sys.stderr is None or not sys.stderr.isatty():
        yield lambda name: None
        return
    from tqdm import tqdm

    layout = "{desc:<10} {bar} {n}/{total} [{elapsed}]"
    with tqdm(total=count, initial=-1, leave=False, bar_format=layout, delay=1e-9) as bar:

        def advance(name: str) -> None:
            bar.set_description_str(name, refresh=False)
            bar.update()
            bar.refresh()

        yield advance


def blocks(count: int, size: int, name: str, shown: bool = True) -> Iterator[slice]:
    """Cut `count` rows into slices of `size`. A slow loop over them gets a bar."""
    slices = (slice(first, min(first + size, count)) for first in range(0, count, size))
    if not shown or count <= size or sys.stderr is None or not sys.stderr.isatty():
        yield from slices
        return
    from tqdm import tqdm

    with tqdm(desc=name, total=count, leave=False, delay=_PATIENCE, unit_scale=True) as bar:
        for block in slices:
            yield block
            bar.update(block.stop - block.start)
