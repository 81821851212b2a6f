"""Opens anything that fastfair saved."""

from typing import Any

import fastfair
from fastfair.io.archive import PathLike, load_archive, saved_kind

_CLASSES = {
    "embedding": "Embedding",
    "filter": "Filter",
    "eraser": "Eraser",
    "classifier": "Classifier",
}


def load(path: PathLike) -> Any:
    """Open a saved `Embedding`, `Filter`, `Eraser` or `Classifier`.

    No code in the file is ever run. A file that is truncated, altered or from a newer release
    raises ValueError.
    """
    kind = saved_kind(path) or load_archive(path)[0]["kind"]  # which says what is wrong
    if kind not in _CLASSES:
        raise ValueError(f"{path} holds a saved {kind}, unknown to this release: upgrade fastfair")
    return getattr(fastfair, _CLASSES[kind]).load(path)
