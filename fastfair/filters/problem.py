"""What every design starts from: the matrix Ahat and the signals S, with rho = |S' Ahat H|."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastfair._base.runtime import require_memory
from fastfair.attributes import Attribute, Attributes
from fastfair.graph import Graph, undirected_adjacency
from fastfair.linalg.lowrank import LowRank
from fastfair.spectral import SparseProduct, normalized_adjacency
from fastfair.spectral.chebyshev import Chebyshev

MAX_SIGNALS = 256  # each is a dense column with a row for every node

_BLOCKS_IN_USE = 10  # arrays of the size of S that a design holds at once


def aggregation(graph: Graph, self_loops: bool, threads: int | None) -> SparseProduct:
    """Ahat, in which an edge of a directed graph counts both ways."""
    if graph.adjacency.nnz == 0:
        raise ValueError("the graph has no edges, so it has nothing to filter")
    return SparseProduct(normalized_adjacency(undirected_adjacency(graph), self_loops), threads)


def _columns(attribute: Attribute, center: bool) -> np.ndarray:
    if attribute.kind != "groups":
        return Attributes([attribute]).design(center)[0][:, :1].toarray()
    columns = (attribute.values[:, None] == np.flatnonzero(attribute.sizes)).astype(np.float64)
    if columns.shape[1] == 2:
        columns = columns[:, 1:] - columns[:, :1]
    if center:
        present = attribute.present
        columns -= present[:, None] * (columns.sum(axis=0) / present.sum())
    return columns


def signal_matrix(attributes: Attributes, center: bool) -> np.ndarray:
    """S: +-1 for two groups, an indicator each for more, and unit scale for a number.

    Centring is over the nodes that have a value. The others hold 0, and so add nothing to rho.
    """
    if not attributes:
        raise ValueError("a filter needs a sensitive attribute: name a column or pass its values")
    width = 0
    for attribute in attributes:
        values = attribute.values[attribute.present]
        if len(values) == 0 or values.min() == values.max():
            raise ValueError(
                f"attribute {attribute.name!r} is constant: a filter needs at least two different "
                "values to tell apart"
            )
        width += int(np.count_nonzero(attribute.sizes)) if attribute.kind == "groups" else 1
    if width > MAX_SIGNALS:
        raise ValueError(
            f"the attributes have {width:,} groups in all, and a filter takes up to {MAX_SIGNALS}: "
            "merge small groups, or read a numeric column as continuous"
        )
    needed = _BLOCKS_IN_USE * 8 * width * attributes.row_count
    require_memory(needed, f"a filter for {width} groups", "merge small groups")
    return np.hstack([_columns(attribute, center) for attribute in attributes])


@dataclass(frozen=True)
class Problem:
    product: SparseProduct
    signals: np.ndarray

    @property
    def nodes(self) -> int:
        return len(self.signals)

    @cached_property
    def aggregated(self) -> np.ndarray:
        """Ahat S. Filters are symmetric, so rho is the norm of H Ahat S."""
        return self.product @ self.signals

    def bias(self, operator: Any = None) -> float:
        """rho, measured with the filter `operator` or with none."""
        left = self.aggregated if operator is None else operator @ self.aggregated
        return float(np.linalg.norm(left))

    def bound(self, weight_left: float, bias: float) -> float:
        """The poster's bound on rho, from the sum of m h. A sum is never below the norm, `bias`."""
        return float(np.sqrt(self.nodes) * max(weight_left, bias))


@dataclass(frozen=True)
class Solution:
    """What a method returns; `Filter` documents the fields."""

    operator: LowRank | Chebyshev
    bias_after: float
    mean_response: float
    frequencies: np.ndarray
    response: np.ndarray
    residuals: np.ndarray
    notes: list[str]
    converged: bool | None = None
    bias_bound: float | None = None
    whole_spectrum: bool = False
