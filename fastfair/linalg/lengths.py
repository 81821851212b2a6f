"""The lengths of a matrix's rows, without the temporary copy that `np.linalg.norm` makes."""

import numpy as np


def norms(rows: np.ndarray) -> np.ndarray:
    """One length for each row."""
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def lengths(rows: np.ndarray) -> np.ndarray:
    """The rows' lengths as a column, kept above zero so that one can divide by them."""
    return norms(rows)[:, None].clip(1e-18)
