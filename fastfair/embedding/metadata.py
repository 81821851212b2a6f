"""The metadata term and MONET's projection, as constraints on the columns of the weights.

A row of weights is [U | X | bias terms]. SGD treats the metadata embedding X like any other
columns. A projection then moves X onto the span of the attributes M, where X = M T, and moves U
off the span of the sensitive ones: projected gradient descent on equation 2 of the MONET paper.
The kernel needs no shared parameters, and Z = X + Y spans nothing that M does not, so no SVD is
needed along the way.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fastfair import _core
from fastfair._base import native
from fastfair._base.ids import sample
from fastfair._base.runtime import require_memory, serial_blas
from fastfair.attributes import Attributes
from fastfair.linalg.lowrank import LowRank

MAX_COLUMNS = 20_000  # Sigma_T is dense, and takes 3 GB at this size
_PARTS = 32  # into which vectors are cut for sums; fixed, so that the rounding is too

Blocks = list[np.ndarray]


def metadata_vectors(
    sensitive: Attributes, covariates: Attributes, center: bool, rows_of_t: dict[str, np.ndarray]
) -> np.ndarray:
    """M T, given the row of T for each column that M had in training."""
    given = Metadata(sensitive, covariates, np.ones(sensitive.row_count, bool), center, 1)
    if any("(pooled)" not in name for name in rows_of_t.keys() - given.names):  # as in format 1
        raise ValueError(
            f"these attributes make the columns {sample(given.names, 8)}, and the model was "
            f"trained with {sample(list(rows_of_t), 8)}"
        )
    zeros = 0 * next(iter(rows_of_t.values()))
    return given.design @ np.array([rows_of_t.get(name, zeros) for name in given.names])


class Metadata:
    """The design matrix M = [sensitive | covariates] of the rows where `rows` is true."""

    def __init__(
        self,
        sensitive: Attributes,
        covariates: Attributes,
        rows: np.ndarray,
        center: bool,
        most_dims: int,
    ) -> None:
        removed, removed_names = sensitive.design(center)
        kept, kept_names = covariates.design(center and not sensitive)
        self.names = removed_names + kept_names
        if (most := max(len(removed_names), len(kept_names))) > MAX_COLUMNS:
            raise ValueError(
                f"the attributes have {most:,} groups, and the limit is {MAX_COLUMNS:,}: "
                "merge rare groups, or read numbers with kinds='continuous'"
            )
        # Sigma_T is dense, and so is the Gram matrix of several attributes.
        require_memory(40 * len(self.names) ** 2, "modelling the attributes", "merge rare groups")
        self.dim = min(2 * len(self.names), most_dims)
        design = sparse.hstack([removed, kept], format="csr") if covariates else removed
        self.design = design if rows.all() else design[rows]
        self._native = native.csr64(self.design)
        self._span = LowRank.projection(self.design)
        self._removed_columns = len(removed_names)
        self._removed = (
            LowRank.projection(self.design[:, : len(removed_names)]) if covariates else self._span
        )

    def first_transforms(self, norm: float, seed: int) -> np.ndarray:
        """T1 and T2 to start from, under which the rows of M T have about the given length.

        A column's product X Y' is slow to change sign. So the first columns start equal in T1 and
        T2, to learn that like attracts like, and any beyond the size of M start opposite.
        """
        size, alike = len(self.names), min(len(self.names), self.dim)
        with serial_blas():
            basis = np.linalg.qr(np.random.default_rng(seed).standard_normal((size, alike)))[0]
        basis *= norm * np.sqrt(self.design.shape[0] / max(self.design.nnz, 1) * size / alike)
        opposite = basis[:, : self.dim - alike]
        return np.stack([np.hstack([basis, opposite]), np.hstack([basis, -opposite])])

    def write(self, blocks: Blocks, nodes: Blocks, transform: np.ndarray, threads: int) -> None:
        """Set the blocks to M T."""
        keep = np.zeros(self.dim, np.float32)
        _core.block_subtract(self._native, blocks, nodes, keep, -transform, threads)

    def project(
        self,
        blocks: Blocks,
        nodes: Blocks,
        dim: int,
        total: Callable[[np.ndarray], np.ndarray],
        strength: float,
        threads: int,
    ) -> np.ndarray:
        """Project blocks of [U | X], U by the given strength, and return T.

        U has `dim` columns. `total` adds these blocks' partial sums to those of all the others.
        """
        overlaps = total(_core.block_overlaps(self._native, blocks, nodes, dim + self.dim, threads))
        with serial_blas():
            transform = self._span.coefficients(overlaps[:, dim:])
            amounts = np.hstack([self._amounts(overlaps[:, :dim], strength), -transform])
        keep = (np.arange(dim + self.dim) < dim).astype(np.float32)
        _core.block_subtract(self._native, blocks, nodes, keep, amounts, threads)
        return transform

    def remove(self, vectors: np.ndarray, strength: float, threads: int) -> None:
        """Apply I - strength * Q Q' in place, with Q a basis of the sensitive columns."""
        blocks = np.array_split(vectors, _PARTS)
        nodes = np.array_split(np.arange(len(vectors), dtype=np.int32), _PARTS)
        keep = np.ones(vectors.shape[1], np.float32)
        overlaps = _core.block_overlaps(self._native, blocks, nodes, len(keep), threads).sum(axis=0)
        with serial_blas():
            amounts = self._amounts(overlaps, strength)
        _core.block_subtract(self._native, blocks, nodes, keep, amounts, threads)

    def _amounts(self, overlaps: np.ndarray, strength: float) -> np.ndarray:
        """How much of each column of M to subtract: nothing of the covariates."""
        amounts, removed = np.zeros_like(overlaps), slice(self._removed_columns)
        amounts[removed] = strength * self._removed.coefficients(overlaps[removed])
        return amounts
