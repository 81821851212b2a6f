"""The few formulas that every part of the audit shares."""

import numpy as np


def auc(scores: np.ndarray, positive: np.ndarray) -> float:
    """The chance that a positive outscores a negative, ties counting half; NaN without both."""
    hits, misses = np.sort(scores[positive]), np.sort(scores[~positive])
    if not (len(hits) and len(misses)):
        return float("nan")
    below = np.searchsorted(misses, hits, "left").sum()
    not_above = np.searchsorted(misses, hits, "right").sum()
    return float((below + not_above) / (2 * len(hits) * len(misses)))


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Each row scaled to length one; zero rows stay zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors / np.where(lengths > 0, lengths, 1)


def in_range(vectors: np.ndarray) -> np.ndarray:
    """`vectors`, scaled by a power of two if their squares could leave the range of float32."""
    exponent = np.frexp(max(vectors.max(), -vectors.min()))[1]
    return vectors if abs(exponent) < 30 else np.ldexp(vectors, -exponent)
