"""Link prediction within a time budget, and who gains from it."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastfair.auditing.sampling import at_most
from fastfair.auditing.utility import link_auc, recommend

_MOST_EDGES = 100_000
_COMPARISONS = 5 * 10**8


class Recommendations(NamedTuple):
    """Sampled nodes, their lists, their recall, and the nodes that the lists are drawn from."""

    asked: np.ndarray
    lists: np.ndarray
    recall: np.ndarray
    candidates: np.ndarray

    def by_group(self, codes: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
        """Each group's mean recall, and its exposure."""

        def tally(rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
            return np.bincount(codes[rows] + 1, weights, groups + 1)[1:]

        shown, offered = tally(self.lists[self.lists >= 0]), tally(self.candidates)
        with np.errstate(invalid="ignore"):  # a group that nobody asked for, or offered, is NaN
            recall = tally(self.asked, self.recall) / tally(self.asked)
            return recall, (shown / shown.sum()) / (offered / offered.sum())


def _from_sources(links: sparse.csr_array, sides: np.ndarray | None) -> np.ndarray:
    """The rows that links start from. In a bipartite graph only the source side counts."""
    has_links = np.diff(links.indptr) > 0
    return np.flatnonzero(has_links if sides is None else has_links & (sides == 0))


def sampled_link_auc(
    vectors: np.ndarray, links: sparse.csr_array, sides: np.ndarray | None, seed: int
) -> float:
    """`link_auc` of up to 100,000 of the entries of `links`."""
    rng = np.random.default_rng(seed)
    entries = np.sort(rng.choice(links.nnz, min(links.nnz, _MOST_EDGES), replace=False))
    sources, targets = np.searchsorted(links.indptr, entries, "right") - 1, links.indices[entries]
    kept = sources != targets if sides is None else sides[sources] == 0
    return link_auc(vectors, np.column_stack([sources, targets])[kept], seed)


def sampled_recommendations(
    vectors: np.ndarray,
    held: sparse.csr_array,
    known: sparse.csr_array | None,
    offered: np.ndarray,
    sides: np.ndarray | None,
    *,
    k: int,
    seed: int,
    threads: int | None,
) -> Recommendations:
    """Lists for as many nodes with `held` links as the size of the search allows."""
    limit = int(np.clip(_COMPARISONS // len(vectors), 500, 20_000))
    asked = at_most(_from_sources(held, sides), limit, np.random.default_rng(seed))
    places, targets = held[asked].nonzero()
    candidates = np.flatnonzero(offered if sides is None else offered & (sides == 1))
    edges = np.column_stack([asked[places], targets])
    found = recommend(vectors, edges, known, k, candidates=candidates, threads=threads)
    return Recommendations(*found, candidates)
