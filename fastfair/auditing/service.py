"""How useful vectors or lists are within a time budget, and to which groups."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from fastfair.auditing.case import Case, Rules
from fastfair.auditing.findings import FOUR_FIFTHS, Shortfall, Utility
from fastfair.auditing.lists import Lists
from fastfair.auditing.sampling import at_most
from fastfair.auditing.scores import in_range
from fastfair.auditing.utility import label_hits, link_auc
from fastfair.linalg.neighbors import nearest

Links: TypeAlias = sparse.csr_array | None

_MOST_EDGES = 100_000  # link AUC is then known to about 0.002
_MOST_LABELLED = 40_000  # and F1 to about 0.003
_COMPARISONS = 5 * 10**8  # pairs of rows in the search for lists, which bounds its time
_FEWEST_SERVED = 20  # nodes or edges; fewer say more about them than about their group
_CHANCE = {"link_auc": 0.5}


class Service:
    """Each measure that the case allows, for every node that it was taken on.

    Attributes:
        vectors: The subject if it is vectors, on a scale that is safe to compute with.
        lists: The subject if it is lists.
        utility: The figures for everyone.
        notes: How to read them.
    """

    def __init__(self, case: Case, rules: Rules, threads: int) -> None:
        vectors = in_range(case.subject) if isinstance(case.subject, np.ndarray) else None
        lists = case.subject if isinstance(case.subject, Lists) else None
        self.vectors, self.lists = vectors, lists
        self.notes: list[str] = []
        self._sides, self._seed = case.rows.index.sides, rules.seed
        self._edges = np.zeros((0, 2), int)
        self._by_node: dict[str, tuple[np.ndarray, np.ndarray]] = {}

        labels, known, held, figures = case.labels, case.known, case.held, {}
        if held is not None and known is not None and (seen := known.multiply(held != 0)).nnz:
            known = known - seen
            self.notes.append(
                f"{seen.nnz / held.nnz:.0%} of the held-out edges are also in the graph. If they "
                "were trained on, link AUC and recall are misleading."
            )
        if vectors is not None and labels and (labels.names or labels.values.ndim > 1):  # classes
            figures["f1"] = self._f1(vectors, labels.values)
        if vectors is not None and held is not None:
            self._edges = self._sampled(held)
            figures["link_auc"] = link_auc(vectors, self._edges, self._seed)
            lists = self._nearest(vectors, held, known, rules.k, threads)
        elif vectors is not None and known is not None:
            figures["graph_link_auc"] = link_auc(vectors, self._sampled(known), self._seed)
        if lists is not None:
            self._by_node["exposure"] = lists.candidates, lists.links.sum(axis=0)[lists.candidates]
        if lists is not None and held is not None:
            figures["recall"] = self._recall(lists, held)
        self.utility = Utility(**figures)

    def _f1(self, vectors: np.ndarray, classes: np.ndarray | sparse.csr_array) -> float:
        labelled = classes >= 0 if isinstance(classes, np.ndarray) else np.diff(classes.indptr) > 0
        rows = at_most(np.flatnonzero(labelled), _MOST_LABELLED, self._rng())
        hits, wanted = label_hits(vectors[rows], classes[rows], self._seed)
        self._by_node["f1"] = rows[wanted > 0], hits[wanted > 0] / wanted[wanted > 0]
        return float(hits.sum() / (wanted.sum() or np.nan))

    def _recall(self, lists: Lists, held: sparse.csr_array) -> float:
        wanted = np.diff(held.indptr)
        rows = np.flatnonzero(lists.owners & (wanted > 0))
        recall = lists.links.multiply(held != 0).sum(axis=1)[rows] / wanted[rows]
        self._by_node["recall"] = rows, recall
        self.notes.append(f"Recall comes from the lists of {len(rows):,} nodes.")
        return float(recall.sum() / (len(rows) or np.nan))

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self._seed)

    def _sampled(self, links: sparse.csr_array) -> np.ndarray:
        entries = np.sort(self._rng().choice(links.nnz, min(links.nnz, _MOST_EDGES), replace=False))
        ends = np.c_[np.searchsorted(links.indptr, entries, "right") - 1, links.indices[entries]]
        return ends[
            ends[:, 0] != ends[:, 1] if self._sides is None else self._sides[ends[:, 0]] == 0
        ]

    def _nearest(
        self, vectors: np.ndarray, held: sparse.csr_array, known: Links, k: int, threads: int
    ) -> Lists:
        """Lists for as many nodes with `held` links as the size of the search allows."""
        asking, offered = np.diff(held.indptr) > 0, vectors.any(axis=1)
        if self._sides is not None:
            asking, offered = asking & (self._sides == 0), offered & (self._sides == 1)
        limit = int(np.clip(_COMPARISONS // len(vectors), 500, 20_000))
        asked, rows = at_most(np.flatnonzero(asking), limit, self._rng()), np.flatnonzero(offered)
        found, _ = nearest(
            vectors, k, queries=asked, candidates=rows, exclude=known, threads=threads
        )
        return Lists.of_table(asked, found, len(vectors), rows)

    def by_group(self, groups: np.ndarray, count: int) -> dict[str, np.ndarray]:
        """For each measure, the groups' figures and their standard errors: (2, count)."""
        found = {}
        for measure, (rows, values) in self._by_node.items():
            codes, values = groups[rows][groups[rows] >= 0], values[groups[rows] >= 0].astype(float)
            if not len(values) or (measure == "exposure" and not values.any()):
                continue
            values = values / values.mean() if measure == "exposure" else values
            sizes = np.bincount(codes, minlength=count)
            sizes = np.where(sizes > 0, sizes, np.nan)
            mean, square = (np.bincount(codes, each, count) / sizes for each in (values, values**2))
            error = np.sqrt(np.maximum(square - mean**2, values.var()) / sizes)
            found[measure] = np.array([mean, np.where(sizes < _FEWEST_SERVED, np.inf, error)])
        if self.vectors is not None and len(self._edges):
            codes, found["link_auc"] = groups[self._edges[:, 0]], np.full((2, count), np.nan)
            for code in np.flatnonzero(np.bincount(codes + 1)[1:] >= _FEWEST_SERVED):
                own = self._edges[codes == code]
                # An edge is there in both directions, so half of them may be repeats.
                figures = link_auc(self.vectors, own, self._seed), np.sqrt(1 / (3 * len(own)))
                found["link_auc"][:, code] = figures
        return found


def shortfalls(figures: dict[str, np.ndarray], names: list[str]) -> Iterator[Shortfall]:
    """The worst-served group of each measure, if beyond doubt it gets far less than another."""
    for measure, (values, errors) in figures.items():
        measured = np.flatnonzero(np.isfinite(errors))
        if len(measured) < 2:
            continue
        doubt = -ndtri(0.01 / len(measured) ** 2)
        best = measured[(values - doubt * errors)[measured].argmax()]
        gains = values - _CHANCE.get(measure, 0)
        sure = values[best] - values > doubt * np.hypot(errors, errors[best])
        if len(short := np.flatnonzero(sure & (gains < FOUR_FIFTHS * gains[best]))):
            worst = short[values[short].argmin()]
            yield Shortfall(measure, {names[g]: float(values[g]) for g in (best, worst)})
