"""The lengths of a matrix's rows, without the temporary copy that `np.linalg.norm` makes."""

import numpy as np

from fastfair._base.parallel import for_chunks


def norms(rows: np.ndarray) -> np.ndarray:
    """One length for each row."""
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def lengths(rows: np.ndarray) -> np.ndarray:
    """The rows' lengths as a column, kept above zero so that one can divide by them."""
    return norms(rows)[:, None].clip(1e-18)


def have_unit_length(rows: np.ndarray) -> bool:
    """Whether a sample of the rows are all directions."""
    sample = rows[:: 1 + len(rows) // 1024]
    return rows.shape[1] > 1 and bool(np.abs(lengths(sample) - 1).max() < 1e-3)


def to_unit_length(rows: np.ndarray, threads: int = 1) -> np.ndarray:
    """Scale the rows to length 1, in place, and return them. Rows of zeros stay."""
    for_chunks(lambda at: np.divide(rows[at], lengths(rows[at]), rows[at]), len(rows), threads)
    return rows
