"""How useful vectors are: link prediction and node classification."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from fastfair.auditing.scores import auc
from fastfair.graph import Graph
from fastfair.linalg.lengths import to_unit_length


def hold_out_edges(
    adjacency: Any, fraction: float = 0.1, seed: int = 0
) -> tuple[sparse.csr_array, np.ndarray]:
    """Split a graph into a training graph and an (m, 2) array of held-out pairs of rows.

    A random spanning forest always stays, so no component falls apart; a graph with few cycles
    therefore gives fewer than `fraction` of its edges. A pair leaves in both directions.
    """
    if not 0 < fraction < 1:
        raise ValueError(f"fraction must be between 0 and 1, not {fraction!r}")
    rng = np.random.default_rng(seed)
    adjacency = adjacency.adjacency if isinstance(adjacency, Graph) else sparse.csr_array(adjacency)
    linked = adjacency.astype(bool)
    pairs = sparse.triu(linked + linked.T, 1, format="csr").astype(np.float64)
    pairs.data = 1 + rng.random(pairs.nnz)
    spare = sparse.coo_array(pairs - csgraph.minimum_spanning_tree(pairs))
    chosen = rng.choice(spare.nnz, min(round(fraction * pairs.nnz), spare.nnz), replace=False)
    low, high = spare.row[chosen], spare.col[chosen]
    held = sparse.csr_array((np.ones(len(chosen), bool), (low, high)), shape=adjacency.shape)
    training = sparse.csr_array(adjacency - adjacency.multiply(held + held.T))
    # Either end may come first, or the shuffled pairs of `link_auc` would follow the row order.
    edges = rng.permuted(np.column_stack([low, high]), axis=1)
    return training, edges.astype(np.int64)


def link_auc(vectors: np.ndarray, edges: np.ndarray, seed: int = 0) -> float:
    """AUC of the cosine of centred vectors: `edges` against the same endpoints shuffled.

    Shuffling keeps every node's degree, so popularity alone scores 0.5.
    """
    centre = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    sources, targets = (to_unit_length(vectors[ends] - centre) for ends in np.asarray(edges).T)
    shuffled = targets[np.random.default_rng(seed).permutation(len(targets))]
    cosines = np.concatenate([np.einsum("ij,ij->i", sources, to) for to in (targets, shuffled)])
    return auc(cosines, np.arange(len(cosines)) < len(sources))


def label_hits(vectors: np.ndarray, labels: Any, seed: int = 0, repeats: int = 3) -> np.ndarray:
    """For each row, how many of its labels a classifier finds, and how many it looks for.

    It is ridge regression on unit-length rows, trained on `repeats` random halves of the labelled
    nodes. `labels` holds one class per row (negative integers are unknown), or is an (n, classes)
    0/1 matrix, dense or sparse. A node with k labels is given its k best-scoring classes, so
    precision, recall and F1 coincide.
    """
    truth, tally = _indicators(labels), np.zeros((2, len(vectors)))
    labelled = np.flatnonzero(truth.any(axis=1))
    features = to_unit_length(vectors[labelled].astype(np.float32, copy=False))
    truth = truth[labelled]
    rng = np.random.default_rng(seed)
    for _ in range(repeats if len(labelled) > 1 else 0):
        train, test = np.array_split(rng.permutation(len(labelled)), 2)
        centre, prior = features[train].mean(axis=0), truth[train].mean(axis=0, dtype=np.float32)
        centred = features[train] - centre
        gram = centred.T @ centred + np.eye(len(centre))
        weights = np.linalg.solve(gram, centred.T @ (truth[train] - prior)).astype(np.float32)
        ranking = np.argsort(-((features[test] - centre) @ weights + prior), axis=1)
        counts = truth[test].sum(axis=1, keepdims=True)
        hits = np.take_along_axis(truth[test], ranking, axis=1) & (np.arange(len(prior)) < counts)
        tally[:, labelled[test]] += hits.sum(axis=1), counts[:, 0]
    return tally


def _indicators(labels: Any) -> np.ndarray:
    labels = labels.toarray() if sparse.issparse(labels) else np.asarray(labels)
    if labels.ndim == 2:
        return labels != 0
    classes = np.unique(labels[labels >= 0] if labels.dtype.kind in "if" else labels)
    return labels[:, None] == classes
