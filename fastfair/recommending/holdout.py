"""Sets some of a graph's own edges aside, so that a scorer can be fitted to find them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

_SHARE = 0.1  # more would change the graph that the scorer meets later
_MOST_EDGES = 30_000  # ample for a few hundred weights
TRIAL_LENGTH = 20  # twice the default list, for more finds and so less noise


class Split(NamedTuple):
    """The edges that stay and those set aside, each at the chance `share`.

    `askers` are the rows that have an edge to find, in random order.
    """

    kept: sparse.csr_array
    held: sparse.csr_array
    share: float
    askers: np.ndarray

    def gain(self, lists: np.ndarray) -> float:
        """The mean recall of the first askers' lists. A find at rank r counts 1 / log2(1 + r)."""
        places, ranks = np.nonzero(lists >= 0)
        if not len(places):
            return 0.0
        rows = self.askers[places]
        found = self.held[rows, lists[places, ranks]] > 0
        wanted = np.diff(self.held.indptr)[rows[found]]
        return float(np.sum(1 / np.log2(ranks[found] + 2) / wanted) / len(lists))


def hold_out(links: sparse.csr_array, symmetric: bool, rng: np.random.Generator) -> Split:
    """Split the entries of `links`. If it is `symmetric`, so are both parts."""
    share = min(_SHARE, _MOST_EDGES * (1 + symmetric) / max(links.nnz, 1))
    entries = np.sort(rng.choice(links.nnz, int(share * links.nnz), replace=False))
    starts = np.searchsorted(entries, links.indptr).astype(links.indptr.dtype)
    held = sparse.csr_array((links.data[entries], links.indices[entries], starts), links.shape)
    if symmetric:
        held = sparse.triu(held, format="csr")
        held += held.T
    return Split(links - held, held, share, rng.permutation(np.flatnonzero(np.diff(held.indptr))))
