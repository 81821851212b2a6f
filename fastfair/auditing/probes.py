"""Attackers who know the groups of half the nodes, or of nine in ten, and guess the rest."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy
from threadpoolctl import ThreadpoolController

from fastfair._base.parallel import ordered_map
from fastfair._base.progress import stages
from fastfair._base.runtime import serial_blas
from fastfair.auditing.estimates import (
    Estimate,
    Exposure,
    estimates,
    exposures,
    mean_trial,
    score_trial,
)
from fastfair.auditing.grouping import Grouping
from fastfair.auditing.sampling import Fold, shuffled_groups

MOST_GROUPS = 1000  # each is a dense column of every attacker's scores
_FEWEST_PROBED = 4  # members: two to learn from, and two to test on
_FOLDS = 10  # so that the best-informed attacker knows nine in ten
_ENOUGH_TESTED = 1500  # of the smallest group: its AUC is then known to about 0.015


@dataclass(frozen=True)
class Probe:
    """What one attacker achieved.

    Attributes:
        overall: The AUC; with more than two groups, the mean of each against the rest.
        groups: Each group's AUC against the rest, by name; for a number, also each tail's.
        exposed: The same groups' most exposed members, if half the nodes are known.
        known: The share of the nodes whose group the attacker has.
        trained: How many of those it used, in each split.
        tested: The nodes it was scored on.
    """

    overall: Estimate
    groups: dict[str, Estimate]
    exposed: dict[str, Exposure]
    known: float
    trained: int
    tested: int


class Attacker(NamedTuple):
    """`guess(known, test)` scores the test rows for each set, from at most `trained` known rows."""

    name: str
    guess: Callable[[np.ndarray, np.ndarray], np.ndarray]
    trained: int
    tested: int
    knows_most: bool = False


class Task:
    """The sets of people to tell from everyone else among `rows`, and the splits to do it on.

    Attackers speak of places in `rows`. The first `main` sets are the attribute's main groups.
    """

    def __init__(self, grouping: Grouping, rows: np.ndarray, seed: int) -> None:
        self.rows, self.codes = rows, grouping.codes[rows]
        below = np.cumsum(np.bincount(self.codes + 1, minlength=len(grouping.sizes) + 1))

        def probed(spans: list[tuple[int, int]]) -> dict[tuple[int, int], int]:
            sizes = {(start, stop): below[stop] - below[start] for start, stop in spans}
            largest = sorted(sizes, key=lambda span: -sizes[span])[:MOST_GROUPS]
            smaller = {span: min(sizes[span], len(rows) - sizes[span]) for span in sorted(largest)}
            return {span: size for span, size in smaller.items() if size >= _FEWEST_PROBED}

        main = probed(list(pairwise(grouping.bounds.tolist())))
        spans = main | probed(grouping.tails)
        self.main, self.names = len(main), [grouping.name(*span) for span in spans]
        self._spans = np.array(list(spans), int).reshape(-1, 2).T
        # With two groups, one against the rest is the same question twice.
        self.is_pair = len(spans) == 2 and bool(self._inside(self.codes).any(axis=1).all())
        self.most_tested = int(np.clip(200 * len(spans), 6_000, 20_000))
        # Classes between which no set starts or stops are drawn from as one.
        strata = np.searchsorted(np.unique(self._spans), self.codes, "right")
        smallest = min(main.values(), default=len(rows) + 1)
        # Small groups need more splits, and many groups make each split costly.
        repeats = 1 if len(rows) > 12_000 and smallest > 2_000 else 2
        repeats = 4 if smallest < 600 and len(rows) * len(spans) < 100_000 else repeats
        # With about 150 members, the last of the variance decides whether blind vectors can pass.
        repeats = 8 if 100 < smallest < 200 and len(rows) * len(spans) < 20_000 else repeats
        rng = np.random.default_rng(seed)
        orders = [shuffled_groups(strata, rng) for _ in range(repeats)]
        self.halves = [Fold(order, 0, 2) for order in orders]
        folds = min(_FOLDS, -(-_FOLDS * _ENOUGH_TESTED // smallest))
        self.folds = [Fold(orders[0], fold, _FOLDS) for fold in range(folds)]

    def _inside(self, codes: np.ndarray) -> np.ndarray:
        return (codes[..., None] >= self._spans[0]) & (codes[..., None] < self._spans[1])

    def members(self, places: np.ndarray) -> np.ndarray:
        """Whether each place is in each set that attackers are to score."""
        return self._inside(self.codes[places])[..., : 1 if self.is_pair else None]

    def tests(self, limit: int, knows_most: bool) -> list[tuple[Fold, np.ndarray]]:
        """Each split and the places to guess in it. The folds share the `limit`."""
        splits, limit = (
            (self.folds, limit // len(self.folds)) if knows_most else (self.halves, limit)
        )
        # In the order of the groups, rounding that depends on a row's place would look like a leak.
        tests = map(np.random.default_rng(0).permutation, (split.test(limit) for split in splits))
        return [(split, test) for split, test in zip(splits, tests, strict=True) if len(test)]

    def run(self, attackers: list[Attacker], threads: int | None) -> dict[str, Probe]:
        openmp = ThreadpoolController().select(user_api="openmp")

        def attack(job: tuple[Attacker, Fold, np.ndarray]) -> _Guess:
            attacker, split, test = job
            known = split.known(attacker.trained)
            with openmp.limit(limits=1):  # the jobs already share out the cores
                scores = attacker.guess(known, test)
            scores = np.hstack([scores, -scores]) if self.is_pair else scores
            return _Guess(scores, self._inside(self.codes[test]), len(known))

        def run_all(
            team: list[Attacker], workers: int | None
        ) -> Iterator[tuple[str, Probe | None]]:
            tests = [self.tests(each.tested, each.knows_most) for each in team]
            jobs = [(each, *test) for each, own in zip(team, tests, strict=True) for test in own]
            guesses = ordered_map(attack, jobs, workers)
            for each, own in zip(team, tests, strict=True):
                begin("attacking")
                name = each.name + ", 90% known" * each.knows_most
                yield name, self._judged([next(guesses) for _ in own], each.knows_most)

        # scikit-learn's ensembles rewrite the process's warning filters, which is not safe beside
        # other threads. Its other models only add to them, which leaving the block undoes.
        with serial_blas(), warnings.catch_warnings(), stages(len(attackers)) as begin:
            probes = dict(run_all([each for each in attackers if each.name == "trees"], 1))
            probes |= run_all([each for each in attackers if each.name != "trees"], threads)
        return {name: probe for name, probe in probes.items() if probe}

    def _judged(self, guesses: list["_Guess"], knows_most: bool) -> Probe | None:
        # Two halves share half their rows, so repeats can remove only half the variance.
        spread, trained = (1 + 1 / len(guesses)) / 2, guesses[0].trained
        if knows_most:
            # Ranks put the folds' models on one scale. Each row's group also sways the others'
            # scores, which can double the variance.
            ranks = [
                (scipy.stats.rankdata(g.scores, axis=0) - 0.5) / len(g.scores) for g in guesses
            ]
            members = np.concatenate([each.members for each in guesses])
            spread, guesses = 2, [_Guess(np.concatenate(ranks), members, trained)]
            if not (members.any(axis=0) & ~members.all(axis=0)).all():
                return None  # the few folds that were run missed a tiny set
        trial = mean_trial([score_trial(each.scores, each.members, self.main) for each in guesses])
        *each, overall = estimates(trial, spread)
        exposed = {} if knows_most else dict(zip(self.names, exposures(trial), strict=True))
        groups, known = dict(zip(self.names, each, strict=True)), 0.9 if knows_most else 0.5
        return Probe(overall, groups, exposed, known, trained, len(guesses[0].scores))


class _Guess(NamedTuple):
    scores: np.ndarray
    members: np.ndarray
    trained: int
