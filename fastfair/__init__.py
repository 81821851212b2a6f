"""Fast graph embeddings and graph filters with a sensitive attribute removed."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

from fastfair._base.version import __version__ as __version__

if TYPE_CHECKING:
    from fastfair.auditing import Report as Report
    from fastfair.auditing import Tradeoff as Tradeoff
    from fastfair.auditing import audit as audit
    from fastfair.auditing import tradeoff as tradeoff
    from fastfair.embedding.counts import cooccurrence as cooccurrence
    from fastfair.embedding.model import Embedding as Embedding
    from fastfair.embedding.pipeline import embed as embed
    from fastfair.embedding.pipeline import train as train
    from fastfair.embedding.walks import random_walks as random_walks
    from fastfair.erasure.arrays import erase as erase
    from fastfair.erasure.eraser import Eraser as Eraser
    from fastfair.filters import Filter as Filter
    from fastfair.filters import design_filter as design_filter
    from fastfair.gnn import Classifier as Classifier
    from fastfair.gnn import classify as classify
    from fastfair.graph import Graph as Graph
    from fastfair.io.options import NodeTable as NodeTable
    from fastfair.loading import load as load
    from fastfair.recommending.lists import recommend as recommend
    from fastfair.recommending.lists import score_links as score_links
    from fastfair.shilling import find_shilling as find_shilling

# In a clone's root this package hides the installed one, which holds the compiled modules.
__path__ = extend_path(__path__, __name__)

# Each name loads on first use, so a program pays only for the libraries behind what it calls.
_HOMES = {
    "Classifier": "gnn",
    "Embedding": "embedding.model",
    "Eraser": "erasure.eraser",
    "Filter": "filters",
    "Graph": "graph",
    "NodeTable": "io.options",
    "Report": "auditing",
    "Tradeoff": "auditing",
    "audit": "auditing",
    "classify": "gnn",
    "cooccurrence": "embedding.counts",
    "design_filter": "filters",
    "embed": "embedding.pipeline",
    "erase": "erasure.arrays",
    "find_shilling": "shilling",
    "load": "loading",
    "random_walks": "embedding.walks",
    "recommend": "recommending.lists",
    "score_links": "recommending.lists",
    "tradeoff": "auditing",
    "train": "embedding.pipeline",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "nn":
        return import_module("fastfair.nn")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastfair' has no attribute {name!r}")
    return getattr(import_module(f"fastfair.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
