"""A loss on the gap between groups, so that the attribute is needed in training only."""

import numpy as np
import torch
from scipy import sparse

from fastfair.nn import SparseMatrix

_SHARPNESS = 2.0  # the gradient then comes mostly from the nodes whose decision is close


class GapPenalty:
    """The variance over groups of how often the `judged` class, or else each, is predicted.

    Its value counts real decisions, and its gradient is that of a sharpened softmax. Equal mean
    probabilities, the usual smooth stand-in, can leave the decisions far apart.

    `groups` has a code for each row of the logits, and -1 for the rows that do not count.
    """

    def __init__(
        self, groups: np.ndarray, judged: int | None, weight: float, device: torch.device
    ) -> None:
        rows = np.flatnonzero(groups >= 0)
        _, codes, sizes = np.unique(groups[rows], return_inverse=True, return_counts=True)
        means = sparse.csr_array((1 / sizes[codes], (codes, rows)), (len(sizes), len(groups)))
        self._means = SparseMatrix(means, threads=1).to(device)
        self._shares = torch.tensor(sizes / sizes.sum(), dtype=torch.float32, device=device)
        self._judged = slice(None) if judged is None else slice(judged, judged + 1)
        self._weight = weight * len(rows) / len(groups)

    def __call__(self, logits: torch.Tensor) -> torch.Tensor:
        soft = (_SHARPNESS * logits).softmax(0)
        decisions = (logits == logits.amax(0)) + (soft - soft.detach())
        rates = self._means(decisions[self._judged].T)
        return self._weight * (self._shares @ (rates - self._shares @ rates).square()).sum()
