"""Attackers who know the groups of half the nodes and guess the rest from the vectors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastfair._base.parallel import ordered_map
from fastfair._base.runtime import serial_blas
from fastfair.auditing.estimates import Estimate, Trial, pool, score_trial
from fastfair.auditing.sampling import Split, even_sample
from fastfair.linalg.neighbors import nearest

NEIGHBORS = 10
FEWEST_PROBED = 4
MOST_GROUPS = 1000

# Of the 40 nearest nodes, 10 are in the training half in all but one list of 3,000.
_LISTED = 4 * NEIGHBORS
_MOST_TRAINED = {"linear": 10_000, "rbf": 4_000, "trees": 10_000}
_COMPARISONS = 5 * 10**8


@dataclass(frozen=True)
class Probe:
    """What one attacker achieved.

    Attributes:
        overall: The AUC; with more than two groups, the mean of each against the rest.
        groups: Each probed group's AUC against the rest, by code; in a report, by name.
        shuffled: The AUC of one more run with the groups shuffled, which shows what noise gives.
        trained: The nodes whose group it was told, in each split.
        tested: The nodes it was scored on, in each split.
    """

    overall: Estimate
    groups: dict[Any, Estimate]
    shuffled: float
    trained: int
    tested: int


class Probing(NamedTuple):
    """The probes by name, and each group's share of its own nodes' neighbours (or NaN)."""

    probes: dict[str, Probe]
    own_share: np.ndarray
    splits: int


class _Task:
    """The groups to tell apart, and the splits that every probe is run on."""

    def __init__(self, codes: np.ndarray, probed: np.ndarray, seed: int) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.probed = probed
        # With two groups, one against the rest is the same question twice.
        self.is_pair = len(probed) == 2 and bool(np.isin(codes, probed).all())
        self.repeats = 4 if len(codes) <= 3_000 else 2 if len(codes) <= 12_000 else 1
        self.most_tested = int(np.clip(200 * len(probed), 4_000, 20_000))
        # Groups that are not probed stay in as one, which all the others are told apart from.
        relabel = np.full(codes.max() + 1, len(probed))
        relabel[probed] = np.arange(len(probed))
        labels = relabel[codes]
        labelings = [labels] * self.repeats + [rng.permutation(labels)]
        self.runs = [(labeling, Split(labeling, rng)) for labeling in labelings]

    def members(self, labels: np.ndarray) -> np.ndarray:
        return labels[..., None] == np.arange(1 if self.is_pair else len(self.probed))

    def result(self, trials: list[Trial], trained: int, tested: int) -> Probe:
        *each, overall = pool(trials[:-1])
        groups = dict(zip(self.probed.tolist(), each * (1 + self.is_pair), strict=True))
        return Probe(overall, groups, float(trials[-1].auc[-1]), trained, tested)


def probed_groups(codes: np.ndarray) -> np.ndarray:
    """The codes of the groups that can be split in two and told from somebody else."""
    sizes = np.bincount(codes)
    largest = np.argsort(-sizes, kind="stable")[:MOST_GROUPS]
    smaller_side = np.minimum(sizes, len(codes) - sizes)
    return np.sort(largest[smaller_side[largest] >= FEWEST_PROBED])


def probe_groups(
    vectors: np.ndarray, codes: np.ndarray, *, seed: int = 0, threads: int | None = None
) -> Probing:
    """Run the "linear", "rbf", "trees" and "neighbors" probes on rows whose code is 0 or more."""
    rows = np.flatnonzero(codes >= 0)
    codes = codes[rows]
    own_share = np.full(codes.max(initial=-1) + 1, np.nan)
    probed = probed_groups(codes)
    if not len(probed):
        return Probing({}, own_share, 0)
    task = _Task(codes, probed, seed)
    probes = _fitted_probes(vectors, rows, task, threads)
    if vectors.shape[1] > 1:  # a single score has no direction to compare
        probes["neighbors"], own_share = _neighbor_probe(vectors, rows, codes, task, threads)
    return Probing(probes, own_share, task.repeats)


def probe_zero_rows(zero: np.ndarray, codes: np.ndarray, *, seed: int = 0) -> dict[str, Probe]:
    """Guess the group from whether the vector is zero, if any is."""
    zero, codes = zero[codes >= 0], codes[codes >= 0]
    if not zero.any() or not len(probed := probed_groups(codes)):
        return {}
    task = _Task(codes, probed, seed)
    trials = []
    for labels, _ in task.runs[0], task.runs[-1]:
        test = even_sample(labels, task.most_tested, task.rng)
        members = task.members(labels[test])
        trials.append(score_trial(np.broadcast_to(zero[test, None], members.shape), members))
    return {"zero rows": task.result(trials, 0, len(test))}


def _fitted_probes(
    vectors: np.ndarray, rows: np.ndarray, task: _Task, threads: int | None
) -> dict[str, Probe]:
    from sklearn.preprocessing import StandardScaler
    from threadpoolctl import ThreadpoolController

    from fastfair.auditing import classifiers

    openmp = ThreadpoolController().select(user_api="openmp")

    def attack(job: tuple[str, int]) -> tuple[Trial, int, int]:
        name, run = job
        labels, split = task.runs[run]
        training, test = split.training(_MOST_TRAINED[name]), split.test(task.most_tested)
        scaled = StandardScaler().fit_transform(vectors[rows[np.r_[training, test]]].astype(float))
        model: Callable[..., np.ndarray] = getattr(classifiers, name)
        with openmp.limit(limits=1):  # the jobs already share out the cores
            known, unknown = np.split(scaled, [len(training)])
            scores = model(known, task.members(labels[training]), unknown)
        return score_trial(scores, task.members(labels[test])), len(training), len(test)

    jobs = [(name, run) for run in range(len(task.runs)) for name in _MOST_TRAINED]
    with serial_blas():
        done = dict(zip(jobs, ordered_map(attack, jobs, threads), strict=True))
    return {
        name: task.result([done[job][0] for job in jobs if job[0] == name], *done[name, 0][1:])
        for name in _MOST_TRAINED
    }


def _neighbor_probe(
    vectors: np.ndarray, rows: np.ndarray, codes: np.ndarray, task: _Task, threads: int | None
) -> tuple[Probe, np.ndarray]:
    """A vote of the nearest training nodes, and the own-group shares, from one search.

    The search covers every row however many there are, because a large graph can keep its groups
    apart on a scale so fine that no sample shows it. Only the questions are sampled.
    """
    wanted = max(_COMPARISONS // len(rows), np.clip(100 * len(task.probed), 1_000, 4_000))
    tests = [split.test(min(wanted, task.most_tested)) for _, split in task.runs[:-1]]
    asked = np.unique(np.concatenate(tests))
    found, _ = nearest(vectors, _LISTED, queries=rows[asked], candidates=rows, threads=threads)
    lists, listed = np.searchsorted(rows, found), found >= 0

    def vote(labels: np.ndarray, split: Split, test: np.ndarray) -> Trial:
        place = np.searchsorted(asked, test)
        told = listed[place] & split.is_training[lists[place]]
        voter, slot = np.nonzero(told & (told.cumsum(axis=1) <= NEIGHBORS))
        votes = np.zeros((len(test), len(task.probed) + 1))
        np.add.at(votes, (voter, labels[lists[place[voter], slot]]), 1)
        members = task.members(labels[test])
        return score_trial(votes[:, : members.shape[1]], members)

    trials = [vote(*run, test) for run, test in zip(task.runs, tests, strict=False)]
    # The baseline reuses the first split's lists, so each side of it is shuffled on its own.
    labels, split = task.runs[0]
    shuffled = labels.copy()
    for side in (split.is_training, tests[0]):
        shuffled[side] = task.rng.permutation(labels[side])
    trials.append(vote(shuffled, split, tests[0]))

    top = listed[:, :NEIGHBORS]
    own = (top & (codes[lists[:, :NEIGHBORS]] == codes[asked, None])).sum(axis=1)
    slots = np.bincount(codes[asked], top.sum(axis=1), codes.max() + 1)
    shares = np.bincount(codes[asked], own, len(slots)) / np.where(slots > 0, slots, np.nan)
    return task.result(trials, int(split.is_training.sum()), len(tests[0])), shares
