"""A progress bar on a terminal, and silence anywhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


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
