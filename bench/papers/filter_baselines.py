"""The methods that the fair-filter poster compares with, on the same GCN as fastfair's."""

from collections.abc import Iterable
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import torch
from scipy import sparse
from scipy.special import softmax

import fastfair as ff
from bench.classification_data import Problem
from fastfair.features import read_features
from fastfair.gnn.network import Network, Propagation, Weights
from fastfair.gnn.settings import Training
from fastfair.gnn.training import cross_entropy, minimize, serial_torch
from fastfair.spectral import SparseProduct, normalized_adjacency

DENSE_LIMIT = 10_000


class _Run:
    """The plain GCN's starting point on one split."""

    def __init__(self, problem: Problem, seed: int, settings: Training) -> None:
        self.rows = problem.split(seed)[:2]
        self.truth = [torch.from_numpy(problem.labels[rows]) for rows in self.rows]
        self.features = read_features(problem.graph, problem.features)
        self.whole = self.propagation(problem.graph.adjacency)
        self.rng = np.random.default_rng(seed)
        self.weights = Weights(problem.features.shape[1], settings.hidden, 2, self.rng)

    def propagation(self, adjacency: sparse.csr_array) -> Propagation:
        normalized = normalized_adjacency(adjacency, self_loops=True, dtype=np.float32)
        return Propagation(SparseProduct(normalized), self.features, torch.device("cpu"), None)

    def scores(self) -> np.ndarray:
        step = SparseProduct(self.whole.adjacency)
        return softmax(self.weights.layers().logits(step, self.features, None), axis=1)


@serial_torch()
def adversarial(problem: Problem, weight: float, seed: int, settings: Training) -> np.ndarray:
    """FairGNN (Dai & Wang 2021), given every node's group.

    A linear adversary reads the group from the aggregated hidden layer, which climbs `weight`
    times the adversary's loss. The covariance of group and score costs 10 x `weight`.
    """
    run = _Run(problem, seed, settings)
    adversary = Weights(1, settings.hidden, 2, run.rng)
    del adversary.first  # it shares the classifier's first layer
    classifier, spy = (Network(run.whole, settings.hidden) for _ in range(2))
    groups = torch.from_numpy(problem.groups)
    centred = (groups - groups.float().mean()) / len(groups)
    rows = [torch.from_numpy(part) for part in run.rows]

    def objective(_: int) -> tuple[torch.Tensor, torch.Tensor]:
        (logits,) = classifier(run.weights)
        first = run.weights.first
        reversed_first = first.detach() - weight * (first - first.detach())
        (guesses,) = spy(
            SimpleNamespace(first=reversed_first, second=adversary.second, bias=adversary.bias)
        )
        covariance = 10 * weight * (logits.softmax(0)[1] @ centred).abs()
        loss, check = (
            cross_entropy(logits.index_select(1, part), truth) + covariance
            for part, truth in zip(rows, run.truth, strict=True)
        )
        return loss + cross_entropy(guesses, groups), check

    minimize(objective, torch.nn.ModuleList([run.weights, adversary]), settings)
    return run.scores()


def drop_edges(
    upper: sparse.coo_array, groups: np.ndarray, delta: float, rng: np.random.Generator
) -> sparse.csr_array:
    """Keep an edge with chance 1/2 + delta between groups, and 1/2 - delta inside one."""
    between = groups[upper.row] != groups[upper.col]
    kept = between == (rng.random(upper.nnz) < 0.5 + delta)
    half = sparse.csr_array((upper.data[kept], (upper.row[kept], upper.col[kept])), upper.shape)
    return half + half.T


@serial_torch()
def fairdrop(problem: Problem, delta: float, seed: int, settings: Training) -> np.ndarray:
    """FairDrop (Spinelli et al. 2021): train on a new biased sample of the edges every 10 epochs,
    and predict on the whole graph."""
    run = _Run(problem, seed, settings)
    upper = sparse.triu(problem.graph.adjacency, 1, "coo")
    checker = Network(run.whole, settings.hidden, run.rows[1:])
    learner = checker

    def objective(epoch: int) -> tuple[torch.Tensor, torch.Tensor]:
        nonlocal learner
        if epoch % 10 == 0:
            sample = run.propagation(drop_edges(upper, problem.groups, delta, run.rng))
            learner = Network(sample, settings.hidden, run.rows[:1])
        with torch.no_grad():
            check = cross_entropy(checker(run.weights)[0], run.truth[1])
        return cross_entropy(learner(run.weights)[0], run.truth[0]), check

    minimize(objective, run.weights, settings)
    return run.scores()


@serial_torch()
def edits(problem: Problem, thresholds: Iterable[float], steps: int = 40) -> list[Problem]:
    """EDITS (Dong et al. 2022): the edited graph and features at each threshold.

    It lowers a clipped linear critic's gap between the groups in [X, A X, A^2 X], at a price of
    |A - A0|^2, by changing a dense A and weighting the features. The four lightest features then
    go, and a pair is flipped if its change is at least `threshold` of the largest in its direction.

    The critic's best reply has a closed form, and the gradient for A has rank two, so a step is a
    few passes over A. The authors' L1 terms are left out: a constant pull on every entry would
    swamp a gradient that is averaged over all nodes, where theirs is over a small training set.
    """
    nodes = len(problem.graph)
    if nodes >= DENSE_LIMIT:
        raise ValueError(f"EDITS is dense, and runs only below {DENSE_LIMIT:,} nodes")
    original = (problem.graph.adjacency + sparse.eye_array(nodes, dtype=np.float32)).tocsr()
    edges = tuple(map(torch.from_numpy, np.array(original.nonzero(), np.int64)))
    features = torch.nn.functional.normalize(torch.from_numpy(problem.features), dim=0)
    sizes = np.bincount(problem.groups)
    contrast = torch.tensor(np.array([-1, 1]) / sizes, dtype=torch.float32)[problem.groups]
    change, scales = torch.zeros(nodes, nodes), torch.ones(features.shape[1])
    clip, rate = 0.02, 0.1

    def propagate(signal: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(original @ signal.numpy()) + change @ signal

    for _ in range(steps):
        once = propagate(contrast)
        gaps = torch.stack([contrast, once, propagate(once)]) @ features
        critic = clip * gaps.sign()
        pull = (critic * gaps).sum(0) + 0.03 * torch.nn.functional.normalize(scales - 1, dim=0)
        scales = (scales - rate * pull).clamp(0, 1)
        _, near, far = (critic * scales) @ features.T
        left = torch.stack([contrast, once], 1)
        right = torch.stack([near + propagate(far), far], 1)
        symmetric = torch.cat([left, right], 1), torch.cat([right, left], 1).T
        change.addmm_(*symmetric, beta=1 - 2 * rate, alpha=-15 * rate / 2)
        on_edges = change[edges].clamp(-1, 0)
        change.clamp_(0, 1)[edges] = on_edges

    kept = np.sort(scales.argsort()[min(4, len(scales) // 2) :].numpy())
    change.fill_diagonal_(0)
    low, high = (bound.item() for bound in change.aminmax())
    edited = []
    for threshold in thresholds:
        added, removed = (
            sparse.csr_array(flipped.numpy()).astype(np.float32)
            for flipped in (change > threshold * high, change < threshold * low)
        )
        adjacency = problem.graph.adjacency + added - removed
        graph = ff.Graph(adjacency.maximum(adjacency.T))
        edited.append(replace(problem, graph=graph, features=problem.features[:, kept]))
    return edited
