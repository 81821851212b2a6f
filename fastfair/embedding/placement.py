"""Where a graph's links put its nodes, given the rows of a model: at their neighbours' mean."""

from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from fastfair._base.runtime import require_memory
from fastfair.embedding.alignment import Rows, graph_rows
from fastfair.erasure.protection import have_unit_length
from fastfair.erasure.seats import lengths
from fastfair.graph import Graph, undirected_adjacency
from fastfair.spectral import SparseProduct

_SURVEYED = 2048  # rows, for their centre and usual length


class Placement:
    """A graph's nodes at their rows of a model, and the others at the mean of their neighbours.

    Attributes:
        vectors: A row for each node of the graph. It may be the model's own array.
        anchors: True for the nodes whose row came from the model.
        placed: True for those, and for the new nodes that have a path to one.
        keeps_row: False for the nodes whose row is to become zero.
    """

    def __init__(
        self, model: Rows, graph: Graph, rows: np.ndarray, new: np.ndarray, threads: int
    ) -> None:
        """`rows` holds each node's row in the model, or -1, and `new` marks the nodes to place."""
        vectors, isolated = model.vectors, model.isolated
        self.graph, self.links, self._threads = graph, undirected_adjacency(graph), threads
        needed = 16.0 * vectors.shape[1] * len(graph) + 32 * self.links.nnz
        require_memory(needed, f"following {len(graph):,} nodes", "use a machine with more")
        if (loops := self.links.diagonal()).any():
            self.links = self.links - sparse.diags_array(loops)
        self.anchors = (rows >= 0) & ~isolated[rows]
        self.placed, self.vectors = self.anchors.copy(), vectors
        self.keeps_row = np.ones(len(graph), bool)
        survey = np.flatnonzero(~isolated)
        survey = vectors[survey[:: 1 + len(survey) // _SURVEYED]]
        self.centre = survey.mean(axis=0) * np.float32(not have_unit_length(survey))
        self._usual_length = lengths(survey - self.centre).mean()
        new = new & (np.diff(self.links.indptr) > 0)
        if new.any() or not np.array_equal(rows, np.arange(len(vectors))):
            self.vectors = vectors[rows]
            self.vectors[~self.anchors] = 0
            self._spread(np.flatnonzero(new))
        # If the model holds one side of a bipartite graph, the other only passes rows along.
        self._relayed = graph.sides is not None and np.ptp(graph.sides[rows >= 0]) == 0

    @cached_property
    def settled(self) -> np.ndarray:
        """True for the old nodes that have another old node's row to go by."""
        others = self.anchors.astype(np.float32)
        if self._relayed:
            others = np.asarray(self.links.astype(bool) @ others > 1, np.float32)
        return np.asarray(self.anchors & (self.links @ others > 0))

    def _spread(self, new: np.ndarray) -> None:
        links = self.links[new]
        touching = np.flatnonzero(links @ self.anchors.astype(np.float32))
        if not len(touching):
            return
        hops = csgraph.dijkstra(links[:, new], indices=touching, unweighted=True, min_only=True)
        order = np.argsort(hops, kind="stable")[: np.isfinite(hops).sum()]
        for begin, end in pairwise(np.flatnonzero(np.diff(hops[order], prepend=-1, append=-1))):
            nodes = new[order[begin:end]]
            self.vectors[nodes] = self._product(_shares(self.links[nodes], self.placed))
            self.placed[nodes] = True

    def _product(self, shares: sparse.csr_array) -> np.ndarray:
        return SparseProduct(shares, self._threads) @ self.vectors

    def directions(self, nodes: np.ndarray, links: sparse.csr_array | None = None) -> np.ndarray:
        """Unit vectors from the centre to old nodes' neighbours, or zeros. `links` may be fewer."""
        shares = _shares(self.links[nodes] if links is None else links, self.placed)
        means, total = self._product(shares), shares.sum(axis=1)[:, None]
        if self._relayed:  # take out what comes back from the node itself
            back = self.links[nodes].multiply(1 / (self.links @ self.anchors).clip(1e-30))
            own = shares.multiply(back).sum(axis=1)[:, None].astype(np.float32)
            means, total = means - own * self.vectors[nodes], total - own
            means[total[:, 0] < 1e-4] = total[total < 1e-4] = 0
        if self.centre.any():
            means -= total * self.centre
        means /= lengths(means)
        return means

    def fit(self, nodes: np.ndarray) -> np.ndarray:
        """The cosine between each of some old nodes and the mean of its neighbours."""
        own = self.vectors[nodes] - self.centre
        return np.asarray(np.einsum("ij,ij->i", own, self.directions(nodes)) / lengths(own)[:, 0])

    def at_usual_length(self, directions: np.ndarray) -> np.ndarray:
        """Rows in the given directions. A mean is shorter than its parts, the more it has."""
        return np.asarray(self.centre + directions * (self._usual_length / lengths(directions)))

    def stand_ins(
        self, nodes: np.ndarray, like: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """The rows that old `nodes` would get, with no more links than some node of `like` has.

        A mean of one neighbour is that neighbour's row, and so unlike a mean of fifty.
        """
        links = self.links[nodes]
        degrees = np.diff(links.indptr)
        most = np.diff(self.links.indptr)[random.choice(like, len(nodes))]
        turned = np.arange(links.nnz) + np.repeat(random.integers(2**30, size=len(nodes)), degrees)
        links.data *= turned % np.repeat(degrees, degrees) < np.repeat(most, degrees)
        return self.at_usual_length(self.directions(nodes, links))

    def changes_since(self, earlier: "Placement") -> np.ndarray:
        """For each node, the share of its links' weight, then and now, that is not in both."""
        now, count = graph_rows(self.graph.index, earlier.graph)[1], len(self.graph)
        before, links, old = np.full(count + 1, -1), self.links, earlier.links
        before[now] = np.arange(len(now))
        # A last column takes the links to deleted nodes, and a last row is empty, for new nodes.
        columns = (now % (count + 1)).astype(old.indices.dtype)[old.indices]
        starts = np.append(old.indptr, old.indptr[-1])
        old = sparse.csr_array((old.data, columns, starts), (len(now) + 1, count + 1))[before[:-1]]
        links = sparse.csr_array((links.data, links.indices, links.indptr), old.shape)
        difference, ones = links - old, np.ones(count + 1)
        np.abs(difference.data, out=difference.data)
        return np.asarray(difference @ ones / (links @ ones + old @ ones).clip(1e-300))


def _shares(links: sparse.csr_array, placed: np.ndarray) -> sparse.csr_array:
    """The links to placed nodes, with weights that add up to one in each row that has any."""
    weights = sparse.csr_array(
        (links.data * placed[links.indices], links.indices, links.indptr), links.shape
    )
    totals = weights.sum(axis=1, dtype=np.float64).clip(1e-300)
    weights.data /= np.repeat(totals, np.diff(links.indptr))
    return weights
