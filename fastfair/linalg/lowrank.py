"""The operator I - B C B' behind both MONET's projection and the spectral filters."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from fastfair._base.runtime import serial_blas


@dataclass(frozen=True, eq=False)
class LowRank:
    """The symmetric map x -> x - B C B' x, never formed as an n x n matrix.

    `basis` B is (n, k), dense or sparse. `core` C is symmetric (k, k), or its (k,) diagonal.
    Only `@`, `.T` and arithmetic are used on them, so torch tensors serve as well as arrays.
    """

    basis: Any
    core: Any

    @classmethod
    def projection(cls, columns: Any, strength: float = 1.0) -> Self:
        """I - strength * Q Q', where Q spans `columns`. They may be sparse and dependent."""
        with serial_blas():
            gram = columns.T @ columns
            squares = gram.diagonal()
            inverse = np.divide(1.0, squares, out=np.zeros(len(squares)), where=squares > 0)
            filled = gram.count_nonzero() if sparse.issparse(gram) else np.count_nonzero(gram)
            if filled == np.count_nonzero(squares):  # orthogonal already, as group indicators are
                return cls(columns, strength * inverse)
            # On unit columns the rank decision does not depend on anyone's units.
            scale = np.sqrt(np.outer(inverse, inverse))
            cosines = scale * (gram.toarray() if sparse.issparse(gram) else gram)
            return cls(columns, strength * scale * np.linalg.pinv(cosines, 1e-12, hermitian=True))

    def coefficients(self, overlaps: Any) -> Any:
        """C @ overlaps: given B' x, how much of each column of B to take away."""
        return (self.core * overlaps.T).T if self.core.ndim == 1 else self.core @ overlaps

    def __matmul__(self, signal: Any) -> Any:
        return signal - self.basis @ self.coefficients(self.basis.T @ signal)
