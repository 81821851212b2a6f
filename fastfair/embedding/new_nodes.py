"""Vectors for nodes that arrive after training. Old rows never change.

A new node starts as the mean of its neighbours' vectors. That mean reveals its group again, since
erasure makes the groups' vectors alike one by one, and not their averages along links. So the same
mean is made for old nodes, whose groups show how it differs, and all the means are erased together.
Only the new nodes' results are kept.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from fastfair._base.ids import id_array, sample
from fastfair._base.runtime import require_memory, serial_blas, thread_count
from fastfair.attributes import Attributes, Kinds, read_attributes
from fastfair.embedding.alignment import graph_rows, graph_sides
from fastfair.embedding.model import Embedding
from fastfair.erasure.guesses import graph_evidence, with_guesses
from fastfair.erasure.protection import protect
from fastfair.linalg.lowrank import LowRank
from fastfair.spectral import SparseProduct

MOST_REFERENCES = 32_768  # old nodes that are erased along with the new ones


class _Placement:
    """Gives a graph's nodes the mean vector of their neighbours, outwards from the old nodes.

    Attributes:
        hops: For each node, its distance from an old node that has a vector; inf without a path.
        slots: For each node, its row in `vectors`, which starts with the model's rows.
    """

    def __init__(
        self, model: Embedding, links: sparse.csr_array, rows: np.ndarray, threads: int
    ) -> None:
        self.links, self.threads = links, threads
        absent = rows < 0
        self.slots = np.where(absent, len(model) + np.cumsum(absent) - 1, rows)
        require_memory(
            4.0 * model.dim * (2 * len(model) + 6 * absent.sum()) + 24 * links.nnz,
            f"adding {absent.sum():,} nodes",
            "add fewer at a time",
        )
        blank = np.zeros((absent.sum(), model.dim), np.float32)
        self.vectors = np.concatenate([model.vectors, blank])
        self.anchors = ~absent & ~model.isolated[rows]
        self.hops = np.where(self.anchors, 0, np.inf)
        self._spread(np.flatnonzero(absent))

    def _spread(self, new: np.ndarray) -> None:
        touching = np.flatnonzero((self.links @ self.anchors.astype(np.float32))[new])
        if not len(touching):
            return
        among = self.links[new][:, new]
        self.hops[new] = 1 + csgraph.dijkstra(
            among, indices=touching, unweighted=True, min_only=True
        )
        new = new[np.isfinite(self.hops[new])]
        new = new[np.argsort(self.hops[new], kind="stable")]
        shares = self._shares(new, self.hops[new] - 1)
        starts = np.flatnonzero(np.diff(self.hops[new], prepend=0, append=np.inf))
        for begin, end in pairwise(starts):
            self.vectors[self.slots[new[begin:end]]] = self._product(shares[begin:end])

    def _shares(self, nodes: np.ndarray, most_hops: Any) -> sparse.csr_array:
        """Weights that add up to one over each node's neighbours of at most so many hops."""
        links = self.links[nodes].tocoo()
        limits = np.broadcast_to(most_hops, nodes.shape)[links.row]
        used = (self.hops[links.col] <= limits) & (links.col != nodes[links.row])
        rows, weights = links.row[used], links.data[used].astype(np.float64)
        weights /= np.bincount(rows, weights)[rows]
        places = (rows, self.slots[links.col[used]])
        return sparse.csr_array((weights, places), (len(nodes), len(self.vectors)))

    def _product(self, shares: sparse.csr_array) -> np.ndarray:
        return SparseProduct(shares, self.threads) @ self.vectors

    def references(self, most_hops: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Some old nodes, and the vectors that they would get if they were new."""
        near = (self.hops <= most_hops).astype(np.float32)
        nodes = np.flatnonzero(self.anchors & (self.links @ near > self.links.diagonal()))
        if len(nodes) > MOST_REFERENCES:
            chosen = np.random.default_rng(seed).choice(nodes, MOST_REFERENCES, replace=False)
            nodes = np.sort(chosen)
        return nodes, self._product(self._shares(nodes, most_hops))


def _at_usual_length(means: np.ndarray, model: Embedding) -> np.ndarray:
    """A mean is shorter than its parts, the more so the more links a node has."""
    rows = np.flatnonzero(~model.isolated)
    old = model.vectors[rows[:: 1 + len(rows) // MOST_REFERENCES]]
    centre = old.mean(axis=0, dtype=np.float64).astype(np.float32)
    means = means - centre
    lengths = np.linalg.norm(means, axis=1, keepdims=True)
    usual = np.linalg.norm(old - centre, axis=1).mean()
    return centre + means * (usual / np.maximum(lengths, 1e-6 * usual + 1e-30))


def _erased(
    means: np.ndarray,
    nodes: np.ndarray,
    attributes: Attributes,
    links: sparse.csr_array,
    model: Embedding,
    threads: int,
) -> np.ndarray:
    """Remove the attributes from the means of `nodes`, as they were removed from the model."""
    filled = with_guesses(attributes, graph_evidence(links, threads)).take(nodes)
    strength = model.settings.get("strength") or 1.0
    if model.settings.get("erase") == "linear":
        design, _ = filled.design(model.settings["center"])
        with serial_blas():
            return LowRank.projection(design, strength) @ means
    among, seed = links[nodes][:, nodes], model.settings.get("seed", 0)
    return protect(means, filled, adjacency=among, strength=strength, seed=seed, threads=threads)[0]


def _had_removal(model: Embedding) -> bool:
    return bool(model.attribute_columns and model.settings.get("strength", 1))


def extend(
    model: Embedding, source: Any, sensitive: Any, kinds: Kinds, threads: int | None
) -> Embedding:
    """See `Embedding.extend`."""
    graph, rows = graph_rows(model.index, source)
    attributes, threads = read_attributes(sensitive, graph, kinds=kinds), thread_count(threads)
    if _had_removal(model) and not attributes:
        raise ValueError(
            f"this model had an attribute removed ({sample(model.attribute_columns)}), and new "
            "nodes would reveal it again: give `sensitive`, as you did to embed. Its values may be "
            "unknown for the new nodes"
        )
    wanted, sides = rows < 0, None
    if model.sides is not None:
        sides = graph_sides(model.index, graph)
        # If one side was embedded, the other only passes vectors along.
        wanted &= np.isin(sides, model.sides)
    links = graph.adjacency + graph.adjacency.T if graph.directed else graph.adjacency
    placement = _Placement(model, links, rows, threads)
    new = np.flatnonzero(wanted)
    reached = np.isfinite(placement.hops[new])
    vectors = np.zeros((len(new), model.dim), np.float32)
    notes = [
        f"added {len(new):,} nodes from their links; {np.sum(~reached):,} have no path to an old "
        "node and are isolated"
    ]
    if reached.any():
        nodes = new[reached]
        means = _at_usual_length(placement.vectors[placement.slots[nodes]], model)
        if attributes:
            one_side = model.sides is not None and model.named_sides() is None
            old, old_means = placement.references(int(one_side), model.settings.get("seed", 0))
            if 2 * len(old) < min(np.sum(~model.isolated), MOST_REFERENCES):
                raise ValueError(
                    "protecting new nodes needs the links between the old ones too: give the "
                    "whole graph, with its old and its new edges"
                )
            means = np.concatenate([means, _at_usual_length(old_means, model)])
            means = _erased(means, np.append(nodes, old), attributes, links, model, threads)
            notes.append(
                f"removed {', '.join(attribute.name for attribute in attributes)} from the added "
                "nodes; for them no guarantee is exact, so audit them"
            )
        vectors[reached] = means[: len(nodes)]
    del placement
    return Embedding(
        id_array(np.concatenate([model.ids, graph.ids[new]])),
        np.concatenate([model.vectors, vectors]),
        isolated=np.concatenate([model.isolated, ~reached]),
        sides=None if sides is None else np.append(np.asarray(model.sides), sides[new]),
        side_names=model.side_names,
        importance=model.importance,
        attribute_columns=model.attribute_columns,
        transforms=model.transforms,
        settings=model.settings,
        notes=[*model.notes, *notes],
    )
