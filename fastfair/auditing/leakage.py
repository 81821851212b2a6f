"""Linear leakage, measured exactly on every row: what MONET's guarantee is about."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fastfair._base.parallel import ordered_map
from fastfair.attributes import Attribute, Attributes

_STRIP = 4096  # rows at a time, so that no float64 copy of all is made


@dataclass(frozen=True)
class Leakage:
    """How much of an attribute lies in the vectors' linear structure.

    Attributes:
        paper: The norm of M'W with every column standardised, as in Table I of the MONET paper.
            It grows with the number of nodes.
        correlation: The largest absolute correlation of a vector column with an attribute column.
        variance_share: The share of the vectors' variance that the attribute explains linearly.
            It depends on neither their number, nor their scale, nor their rotation.
    """

    paper: float
    correlation: float
    variance_share: float


def measure_leakage(
    vectors: np.ndarray, attribute: Attribute, rows: np.ndarray, groups: np.ndarray, threads: int
) -> Leakage:
    """Leakage into `vectors[rows]` of the indicators of `groups`, or of a number."""
    is_continuous = attribute.kind != "groups"
    design, _ = Attributes([attribute.take(rows)]).design(center=is_continuous)
    design = sparse.csr_array(design[:, [0] if is_continuous else groups])
    count = len(rows)
    origin = vectors[rows[0]].astype(np.float64)  # so that a large offset cancels no digits

    def moments(start: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        strip = vectors[rows[start : start + _STRIP]] - origin
        overlap = design[start : start + _STRIP].T @ strip
        return strip.sum(axis=0), np.einsum("ij,ij->j", strip, strip), overlap

    sums, squares = np.zeros((2, vectors.shape[1]))
    overlaps = np.zeros((design.shape[1], vectors.shape[1]))
    for parts in ordered_map(moments, range(0, count, _STRIP), threads):
        for total, part in zip((sums, squares, overlaps), parts, strict=True):
            total += part
    column_sums, column_squares = design.sum(axis=0), design.power(2).sum(axis=0)
    covariance = overlaps - np.outer(column_sums, sums / count)
    spread = squares - sums**2 / count
    scale = np.outer(column_squares - column_sums**2 / count, spread)
    correlation = covariance / np.sqrt(np.where(scale > 0, scale, np.inf))
    explained = np.sum(np.square(covariance).sum(axis=1) / column_squares.clip(1))
    # Two groups are one column: the second indicator repeats the first.
    columns = correlation[:1] if len(correlation) == 2 else correlation
    return Leakage(
        paper=float(count * np.sqrt(np.square(columns).sum())),
        correlation=float(np.abs(correlation).max()),
        variance_share=float(explained / spread.sum()) if spread.any() else 0.0,
    )
