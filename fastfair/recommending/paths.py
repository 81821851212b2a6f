"""Scores a link by the short paths between its ends, their embedding, and their popularity."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fastfair import _core
from fastfair._base import native
from fastfair.embedding.pipeline import embed
from fastfair.linalg.products import Ranked, listed_rows
from fastfair.recommending.holdout import TRIAL_LENGTH, Split
from fastfair.recommending.ranker import Examples, fit_ranker

_DIM = 32  # beside the paths, neither longer vectors nor epochs of training find more
_MOST_ASKERS = 5000  # nodes whose missing links the ranker is fitted to
_SURE_RANKS = 12  # below, a shortlist is sampled ever more thinly: its top decides the lists
_STRANGERS = 4  # random nodes for each asker, which stand for all those off its shortlist
_SMALL_LOSS = 0.02  # the embedding of a graph that lacks this share of its edges serves for it all
_OPTIMISM = 1.05  # an allowance, since the ranker is judged on the links that it was fitted to
_FOLLOWER = 1e-6  # marks an edge that only runs the other way: every weight is far larger


class PathScorer:
    """Fitted to find a split's held-out edges. It sees the kept ones alone, until `refresh`."""

    def __init__(
        self, split: Split, *, bipartite: bool, directed: bool, seed: int, threads: int
    ) -> None:
        self._split, self._directed, self._seed, self._threads = split, directed, seed, threads
        # The kernel numbers the sources first, and then the targets if they are other nodes.
        self._first_target = split.kept.shape[0] * bipartite
        self._node_count = self._first_target + split.kept.shape[1]
        # A node's work shrinks as the graph grows, but always covers an ordinary node's two steps.
        ordinary = 1.5 * split.kept.nnz**2 / np.prod(split.kept.shape, dtype=float).clip(1)
        self._path_budget = int(np.clip(max(5e8 / self._node_count, ordinary), 1000, 16_000))
        self._peer_count = min(32, 12 + self._path_budget // 250)
        self._shortlist = min(160, self._path_budget // 25)
        self._weights: np.ndarray | None = None
        self._look_at(split.kept, embed_again=True)
        rng = np.random.default_rng(seed)
        self._weights = fit_ranker(self._examples(rng), rng)

    def gain(self, asker_count: int) -> float:
        askers = self._split.askers[:asker_count]
        return self._split.gain(self._lister_of_all(TRIAL_LENGTH)(askers).rows) / _OPTIMISM

    def refresh(self, links: sparse.csr_array) -> None:
        self._look_at(links, embed_again=self._split.share > _SMALL_LOSS)

    def lister(self, groups: np.ndarray, lengths: np.ndarray) -> Callable[[np.ndarray], Ranked]:
        lengths, shortlists = lengths.astype(np.int32), lengths.astype(np.int32)
        if self._weights is not None:
            spare = self._shortlist * np.sqrt(lengths / lengths.sum())
            shortlists = np.maximum(spare, 2 * lengths).astype(np.int32)
        groups = np.append(np.full(self._first_target, -1), groups).astype(np.int32)
        order = np.lexsort([-self._popularity, groups])
        starts = np.searchsorted(groups[order], np.arange(len(lengths) + 1))
        popular = listed_rows(starts - starts[0], order[starts[0] :], len(groups))

        def best(sources: np.ndarray) -> Ranked:
            wanted = self._weights, groups, popular, lengths, shortlists, self._threads
            nodes, scores = self._paths.best(sources.astype(np.int32), *wanted)
            return Ranked(np.maximum(nodes - self._first_target, -1), scores)

        return best

    def scores(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self._describe(sources, targets)[:, 0]

    def _lister_of_all(self, length: int) -> Callable[[np.ndarray], Ranked]:
        return self.lister(np.zeros(self._split.kept.shape[1], int), np.array([length]))

    def _look_at(self, links: sparse.csr_array, embed_again: bool) -> None:
        if self._first_target:
            links = sparse.block_array([[None, links], [links.T.tocsr(), None]], format="csr")
        if embed_again:
            self._vectors = np.zeros((self._node_count, 0), np.float32)
        if embed_again and links.nnz:
            model = embed(links, dim=_DIM, epochs=0, seed=self._seed, threads=self._threads)
            self._vectors = model.vectors
        self._popularity = np.diff(links.indptr).astype(np.float32)
        if self._directed:
            self._popularity[:] = np.bincount(links.indices, minlength=self._node_count)
            links = links.maximum(_FOLLOWER * links.T.sign())
            links.data[links.data < 2 * _FOLLOWER] = 0
        graph = native.csr32(links), self._popularity, self._vectors
        self._paths = _core.Paths(*graph, self._path_budget, self._peer_count)

    def _describe(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """A row for each pair: its features until the ranker is fitted, and then its score."""
        order = np.argsort(sources, kind="stable")
        queries, starts = np.unique(sources[order].astype(np.int32), return_index=True)
        ends = targets[order] + self._first_target
        pairs = listed_rows(np.append(starts, len(order)), ends, self._node_count)
        found = self._paths.describe(queries, self._weights, pairs, self._threads)
        found[order] = found.copy()
        return found

    def _examples(self, rng: np.random.Generator) -> Examples:
        """Every held-out link of some nodes, and non-links sampled at known rates."""
        split, target_count = self._split, self._split.kept.shape[1]
        askers = split.askers[:_MOST_ASKERS]
        kept, held = split.kept[askers], split.held[askers]
        shortlists = self._lister_of_all(self._shortlist)(askers).rows
        rates = np.minimum(1, _SURE_RANKS / np.arange(1, self._shortlist + 1))
        rates = np.append(rates, _STRANGERS / max(target_count, 1))  # rank -1: off the shortlist

        def with_ranks(places: np.ndarray, targets: np.ndarray) -> np.ndarray:
            listed = shortlists[places] == targets[:, None]
            return np.stack([places, targets, np.where(listed.any(1), listed.argmax(1), -1)])

        links = with_ranks(*held.nonzero())
        places, ranks = np.nonzero((rng.random(shortlists.shape) < rates[:-1]) & (shortlists >= 0))
        each = np.repeat(np.arange(len(askers)), _STRANGERS)
        far = with_ranks(each, rng.integers(target_count, size=len(each)))
        far = far[:, (far[2] < 0) & (askers[each] != far[1] + self._first_target)]
        others = np.hstack([[places, shortlists[places, ranks], ranks], far])
        if others.size:
            others = others[:, (kept + held)[others[0], others[1]] == 0]
        places, targets, ranks = np.hstack([links, others])

        # A node is an asker only if it lost a link, so its non-links were sampled at that chance.
        degrees = (np.diff(kept.indptr) + np.diff(held.indptr))[places]
        asking = 1 - (1 - split.share) ** degrees
        # Halfway between counting every link and every node alike. A heavy link counts for more.
        weights = degrees**-0.5
        weights[: held.nnz] *= np.sqrt(held.data)
        return Examples(
            features=self._describe(askers[places], targets),
            is_link=np.arange(len(places)) < held.nnz,
            offsets=-np.log(rates[ranks] * asking),
            weights=weights,
        )
