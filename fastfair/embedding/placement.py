"""Where a graph's links put its nodes, given the rows of a model: at their neighbours' mean."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastfair._base.parallel import for_chunks
from fastfair._base.runtime import require_memory
from fastfair.embedding.alignment import Rows, graph_rows
from fastfair.graph import Graph, undirected_adjacency
from fastfair.linalg.lengths import have_unit_length, lengths, to_unit_length
from fastfair.spectral import SparseProduct

_SURVEYED = 2048  # rows, for their centre and usual length
_ROUNDING = 1e-5  # a share of a node's links that float32 cannot tell from none
_MISFIT = 0.5  # of the median cosine to one's neighbours; hardly any trained row is that far off
_MOST_MISFITS = 0.02  # of the rows, where many fit badly from the start


class Change(NamedTuple):
    """How the old nodes' links differ from those that their rows were made for."""

    shares: np.ndarray  # of each node's weight, that went to other links
    gains: sparse.csr_array  # the links that it went to
    degrees: np.ndarray  # before the change


class Moves(NamedTuple):
    """Some nodes of the graph and their new rows, with lines for the summary."""

    nodes: np.ndarray
    rows: np.ndarray
    notes: tuple[str, ...] = ()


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

    def _directions(self, nodes: np.ndarray, links: sparse.csr_array) -> np.ndarray:
        """Unit vectors from the centre to old nodes' neighbours in `links`, a row each; or 0."""
        shares = _shares(links, self.placed)
        means = SparseProduct(shares, self._threads) @ self.vectors
        if self._relayed:  # take out what comes back from the node itself
            back = self.links[nodes].multiply(1 / self._weight_on_anchors.clip(1e-30))
            own = shares.multiply(back).sum(axis=1)[:, None]
            means -= own * (self.vectors[nodes] - self.centre)
            shares = sparse.csr_array(shares.multiply(own < 1 - _ROUNDING))
        means -= self.centre
        means *= (shares.sum(axis=1)[:, None] > 0) / lengths(means)
        return means

    def _at_length(self, directions: np.ndarray, length: np.ndarray) -> np.ndarray:
        """Directions as rows, in place, at some distance from the centre."""
        directions *= length / lengths(directions)
        directions += self.centre
        return to_unit_length(directions) if self._unit else directions

    def new_rows(self, nodes: np.ndarray) -> np.ndarray:
        """New nodes' rows, as far from the centre as the model's."""
        return self._at_length(self.vectors[nodes] - self.centre, self.usual_length)

    def afresh(self, nodes: np.ndarray, links: sparse.csr_array) -> np.ndarray:
        """The rows that old nodes would get if they were new and had `links`, a row each."""
        return self._at_length(self._directions(nodes, links), self.usual_length)

    def followed(self, new: np.ndarray, change: Change) -> Moves:
        """Rows for `new`, and old rows the changed share of the way to the links that gained."""
        nodes = np.flatnonzero(change.shares)
        own, shares = self.vectors[nodes] - self.centre, change.shares[nodes, None]
        length, rows = lengths(own), self._directions(nodes, change.gains[nodes])
        rows *= shares * length
        own *= np.where(rows.any(axis=1, keepdims=True), 1 - shares, 1)
        rows += own
        rows = np.concatenate([self.new_rows(new), self._at_length(rows, length)])
        return Moves(np.append(new, nodes), rows)

    def fits(self) -> np.ndarray:
        """The cosine between each settled row and the mean of its neighbours."""
        settled = np.flatnonzero(self.settled)
        cosines = np.empty(len(settled), np.float32)

        def fill(at: slice) -> None:
            nodes = settled[at]
            own = self.vectors[nodes] - self.centre
            ahead = self._directions(nodes, self.links[nodes])
            cosines[at] = np.einsum("ij,ij->i", own, ahead) / lengths(own)[:, 0]

        for_chunks(fill, len(settled), self._threads)
        return cosines

    def no_change(self) -> Change:
        return Change(np.zeros(len(self.graph), np.float32), self.links, np.diff(self.links.indptr))

    def guessed_change(self) -> Change:
        """All links count as new where a row is so far from its neighbours that they must be."""
        change = self.no_change()
        if len(fits := self.fits()):
            lowest, usual = np.quantile(fits, [_MOST_MISFITS, 0.5])
            limit = min(_MISFIT * usual, lowest if usual < _MISFIT else 1)
            change.shares[self.settled] = fits < limit
        return change

    def change_since(self, previous: object) -> Change:
        """How much each link's share of its node's weight has grown since an earlier graph."""
        earlier, now = graph_rows(self.graph.index, previous, "`previous`")
        old, before = _shares(_links(earlier)), np.full(len(self.graph) + 1, -1)
        before[now] = np.arange(len(now))
        # In today's numbering, without the deleted nodes. New nodes get a last row, which is empty.
        columns = now.astype(old.indices.dtype)[old.indices]
        parts = (old.data * (columns >= 0), columns.clip(0), np.append(old.indptr, old.indptr[-1]))
        old = sparse.csr_array(parts, (len(now) + 1, len(self.graph)))
        old.eliminate_zeros()
        old = old[before[:-1]]
        gains = (_shares(self.links) - old).maximum(0)
        shares = gains.sum(axis=1).clip(max=1)
        return Change(shares * (self.settled & (shares > _ROUNDING)), gains, np.diff(old.indptr))

    def relinked(self, change: Change) -> np.ndarray:
        """The old nodes whose links are mostly new, also without the neighbours like that.

        A leaf whose hub was replaced has not gone anywhere: it is the hub's row that is stale.
        """
        most = 0.5 + _ROUNDING
        nodes, steady = np.flatnonzero(change.shares > most), change.shares <= most
        return nodes[change.gains[nodes] @ steady > most * (_shares(self.links[nodes]) @ steady)]


def _links(graph: Graph) -> sparse.csr_array:
    links = undirected_adjacency(graph)
    return links - sparse.diags_array(loops) if (loops := links.diagonal()).any() else links


def _shares(links: sparse.csr_array, placed: np.ndarray | None = None) -> sparse.csr_array:
    """The links, or those to placed nodes, with weights that add up to one in each row."""
    weights = links.data.copy() if placed is None else links.data * placed[links.indices]
    shares = sparse.csr_array((weights, links.indices, links.indptr), links.shape)
    weights /= np.repeat(shares.sum(axis=1).clip(1e-37), np.diff(links.indptr))
    return shares
