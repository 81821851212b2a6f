"""Where a graph's links put its nodes, given the rows of a model: at their neighbours' mean."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from fastfair._base.parallel import for_chunks
from fastfair._base.runtime import require_memory
from fastfair.embedding.alignment import Rows, graph_rows
from fastfair.graph import Graph, undirected_adjacency
from fastfair.linalg.lengths import have_unit_length, lengths
from fastfair.spectral import SparseProduct

_SURVEYED = 2048  # rows, for their centre and usual length
_POOR_FIT = (
    0.75  # of the usual fit; a tenth of dealt rows fit worse, and a better one gains nothing
)
_LEAST_FALL = (
    0.1  # of the usual fit; what a node loses when about a tenth of its links go elsewhere
)
ROUNDING = 1e-5  # a share of a node's links that float32 cannot tell from none


class Placement:
    """A graph's nodes at their rows of a model, and the others at the mean of their neighbours.

    Attributes:
        vectors: A row for each node of the graph.
        anchors: True for the nodes whose row came from the model.
        settled: True for those of them that have another one's row to go by.
        placed: True for the anchors, and for the new nodes that have a path to one.
    """

    def __init__(
        self, model: Rows, graph: Graph, rows: np.ndarray, new: np.ndarray, threads: int
    ) -> None:
        """`rows` holds each node's row in the model, or -1, and `new` marks the nodes to place."""
        self.graph, self.links, self._threads = graph, _links(graph), threads
        needed = 12.0 * model.vectors.shape[1] * len(graph) + 32 * self.links.nnz
        require_memory(needed, f"following {len(graph):,} nodes", "use a machine with more")
        survey = np.flatnonzero(~model.isolated)
        survey = model.vectors[survey[:: 1 + len(survey) // _SURVEYED]]
        self.centre, self._unit = survey.mean(axis=0), have_unit_length(survey)
        self.usual_length = lengths(survey - self.centre).mean()
        self.anchors = (rows >= 0) & ~model.isolated[rows]
        self.vectors, self.placed = model.vectors.take(rows, axis=0), self.anchors.copy()
        self.vectors[~self.anchors] = 0
        self._weight_on_anchors = others = self.links @ self.anchors.astype(np.float32)
        self._spread(np.flatnonzero(new))
        # If the model holds one side of a bipartite graph, the other only passes rows along.
        self._relayed = graph.sides is not None and np.ptp(graph.sides[rows >= 0]) == 0
        if self._relayed:
            others = self.links @ (self.links.astype(bool) @ self.anchors.astype(np.int32) > 1)
        self.settled = self.anchors & (others > 0)

    def _spread(self, new: np.ndarray) -> None:
        if not len(touching := np.flatnonzero(self._weight_on_anchors[new])):
            return
        among = self.links[new][:, new]
        hops = sparse.csgraph.dijkstra(among, indices=touching, unweighted=True, min_only=True)
        order = np.argsort(hops, kind="stable")[: np.isfinite(hops).sum()]
        for begin, end in pairwise(np.flatnonzero(np.diff(hops[order], prepend=-1, append=-1))):
            nodes = new[order[begin:end]]
            shares = _shares(self.links[nodes], self.placed)
            self.vectors[nodes] = SparseProduct(shares, self._threads) @ self.vectors
            self.placed[nodes] = True

    def directions(self, nodes: np.ndarray, links: sparse.csr_array | None = None) -> np.ndarray:
        """Unit vectors from the centre to old nodes' neighbours, or to those in `links`; or 0."""
        shares = _shares(self.links[nodes] if links is None else links, self.placed)
        means = SparseProduct(shares, self._threads) @ self.vectors
        if self._relayed:  # take out what comes back from the node itself
            back = self.links[nodes].multiply(1 / self._weight_on_anchors.clip(1e-30))
            own = shares.multiply(back).sum(axis=1)[:, None]
            means -= own * (self.vectors[nodes] - self.centre)
            shares = sparse.csr_array(shares.multiply(own < 1 - ROUNDING))
        means -= self.centre
        means *= (shares.sum(axis=1)[:, None] > 0) / lengths(means)
        return means

    def fit(self, nodes: np.ndarray, links: sparse.csr_array | None = None) -> np.ndarray:
        """The cosine between each of some old nodes and its `directions`."""
        cosines = np.empty(len(nodes), np.float32)

        def fill(at: slice) -> None:
            own = self.vectors[nodes[at]] - self.centre
            towards = self.directions(nodes[at], None if links is None else links[at])
            cosines[at] = np.einsum("ij,ij->i", own, towards) / lengths(own)[:, 0]

        for_chunks(fill, len(nodes), self._threads)
        return cosines

    def moved(
        self, nodes: np.ndarray, shares: np.ndarray, gains: sparse.csr_array | None
    ) -> np.ndarray:
        """Old rows at their own length, a share of the way to their gained links, or to all."""
        own, shares = self.vectors[nodes] - self.centre, shares[:, None]
        length, rows = lengths(own), self.directions(nodes, None if gains is None else gains[nodes])
        rows *= shares * length
        own *= np.where(rows.any(axis=1, keepdims=True), 1 - shares, 1)
        rows += own
        return self.at_length(rows, length)

    def at_length(self, directions: np.ndarray, length: np.ndarray | None = None) -> np.ndarray:
        """Directions as rows, in place, by default as far from the centre as the model's rows."""
        directions *= (self.usual_length if length is None else length) / lengths(directions)
        directions += self.centre
        return np.divide(directions, lengths(directions), directions) if self._unit else directions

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
        return self.at_length(self.directions(nodes, links))

    def shares_in(self, previous: object) -> sparse.csr_array:
        """Each link's share of its node's weight in an earlier graph."""
        earlier, now = graph_rows(self.graph.index, previous, "`previous`")
        old, before = _shares(_links(earlier)), np.full(len(self.graph) + 1, -1)
        before[now] = np.arange(len(now))
        # In today's numbering, without the deleted nodes. New nodes get a last row, which is empty.
        columns = now.astype(old.indices.dtype)[old.indices]
        parts = (old.data * (columns >= 0), columns.clip(0), np.append(old.indptr, old.indptr[-1]))
        old = sparse.csr_array(parts, (len(now) + 1, len(self.graph)))
        old.eliminate_zeros()
        return old[before[:-1]]

    def gains_since(self, shares: sparse.csr_array) -> sparse.csr_array:
        """How much each link's share of its node's weight has grown. Rows add up to 1 at most."""
        return (_shares(self.links) - shares).maximum(0)

    def left_behind(self, change: np.ndarray, before: sparse.csr_array | None) -> np.ndarray:
        """The old nodes whose `change` has taken their neighbours far from their rows.

        Rows that fitted as badly `before` are not among them: where those lie shows their class.
        """
        nodes, settled = np.flatnonzero(change > _LEAST_FALL / 2), np.flatnonzero(self.settled)
        if before is None or not len(nodes):
            return nodes[:0]
        usual = np.median(self.fit(settled[:: 1 + len(settled) // _SURVEYED]))
        fit = self.fit(nodes)
        nodes, fit = nodes[fit < _POOR_FIT * usual], fit[fit < _POOR_FIT * usual]
        fallen = self.fit(nodes, before[nodes]) - fit > _LEAST_FALL * usual
        nodes = nodes[fallen | (change[nodes] > 1 - ROUNDING)]
        # A node that only looks far because its new neighbour's row is out of date should stay.
        fit = self.fit(nodes, self.steady_links(nodes))
        return nodes[(fit != 0) & (fit < _POOR_FIT * usual)]

    def steady_links(self, nodes: np.ndarray) -> sparse.csr_array:
        """The links of some nodes, without those to each other."""
        links = self.links[nodes]
        links.data *= ~np.isin(links.indices, nodes)
        return links


def _links(graph: Graph) -> sparse.csr_array:
    links = undirected_adjacency(graph)
    return links - sparse.diags_array(loops) if (loops := links.diagonal()).any() else links


def _shares(links: sparse.csr_array, placed: np.ndarray | None = None) -> sparse.csr_array:
    """The links, or those to placed nodes, with weights that add up to one in each row."""
    weights = links.data.copy() if placed is None else links.data * placed[links.indices]
    shares = sparse.csr_array((weights, links.indices, links.indptr), links.shape)
    weights /= np.repeat(shares.sum(axis=1).clip(1e-37), np.diff(links.indptr))
    return shares
