"""One figure each for how useful vectors are, as the benchmarks and tests compare them."""

from typing import Any

import numpy as np

from fastfair.auditing.utility import label_hits
from fastfair.linalg.neighbors import nearest


def recalls(vectors: np.ndarray, edges: np.ndarray, known: Any = None, k: int = 10) -> np.ndarray:
    """For each source of `edges`, the share of its targets among its k cosine neighbours.

    The lists leave out the node itself and its links in `known`, the training adjacency.
    """
    size = len(vectors)
    sources, targets = np.divmod(np.unique(edges[:, 0].astype(np.int64) * size + edges[:, 1]), size)
    asked, place, wanted = np.unique(sources, return_inverse=True, return_counts=True)
    lists, _ = nearest(vectors, k, queries=asked, exclude=known)
    return np.bincount(place, (lists[place] == targets[:, None]).any(axis=1)) / wanted


def recall_at_k(vectors: np.ndarray, edges: np.ndarray, known: Any = None, k: int = 10) -> float:
    """The mean of `recalls`, with each held-out edge in both directions."""
    return float(recalls(vectors, np.concatenate([edges, edges[:, ::-1]]), known, k).mean())


def node_f1(vectors: np.ndarray, labels: Any, seed: int = 0, repeats: int = 3) -> float:
    """The audit's micro-F1, on every labelled node."""
    hits, wanted = label_hits(vectors, labels, seed, repeats)
    return float(hits.sum() / (wanted.sum() or np.nan))
