"""Opens anything that fastfair saved."""

from pkgutil import resolve_name
from typing import Any

from fastfair.io.archive import load_archive, saved_kind
from fastfair.io.outputs import PathLike

# By name, so that opening a model loads neither torch nor scikit-learn.
_CLASSES = {
    "embedding": "fastfair.embedding.model:Embedding",
    "filter": "fastfair.filters.filter:Filter",
    "eraser": "fastfair.erasure.eraser:Eraser",
    "classifier": "fastfair.gnn:Classifier",
}


def load(path: PathLike) -> Any:
    """Open a saved `Embedding`, `Filter`, `Eraser` or `Classifier`.

    No code in the file is ever run. A file that is truncated, altered or from a newer release
    raises ValueError.
    """
    kind = saved_kind(path) or load_archive(path)["kind"]  # which says what is wrong
    if kind not in _CLASSES:
        raise ValueError(f"{path} holds a saved {kind}, unknown to this release: upgrade fastfair")
    return resolve_name(_CLASSES[kind]).load(path)
