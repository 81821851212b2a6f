"""Two quick attackers, whose scores tell the matching how far it has left to go."""

from itertools import pairwise

import numpy as np
from scipy import linalg

from fastfair._base.parallel import ordered_map
from fastfair.erasure.guesses import lift
from fastfair.linalg.neighbors import nearest

_LIST = 10
_SVM_EDGE = 0.025  # of AUC: what a true SVM tends to find beyond ridge regression
_RAW_ALLOWANCE = 0.025  # of AUC, where pressing the raw probe would invert the standardised one
_AUC_PER_SURPLUS = 0.10 / 0.06  # the two limits that users are promised
_GLANCE_FROM, _GROSS = 50_000, 0.8  # on so many rows, a few questions may settle it
_COMPARISONS = 12_000_000  # for one reading of the neighbours, unless that is too few to tell


def inverts_easily(points: np.ndarray) -> bool:
    """With few rows for their width, exactly equal means already push probes below 0.5."""
    return len(points) < 12 * points.shape[1]


def _mean_auc(scores: np.ndarray, members: np.ndarray) -> float:
    """The mean AUC of each class against the rest, ties counting half."""
    edges = [
        np.sign(score[member, None] - score[~member]).mean()
        for score, member in zip(scores.T, members.T, strict=True)
        if 0 < member.sum() < len(member)
    ]
    return float(1 + np.mean(edges or 0)) / 2


def _sample(codes: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    """Random rows, sorted by class. Small classes get more than their share, to be heard."""
    sizes = np.bincount(codes)
    chances = np.minimum(1, size * np.sqrt(sizes) / np.sqrt(sizes).sum() / sizes)
    rows = np.flatnonzero(random.random(len(codes)) < (chances[codes] if len(codes) > size else 1))
    rows = random.permutation(rows)
    return rows[np.argsort(codes[rows], kind="stable")]


def _members(codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Who is in which class. Of two classes, one says it all."""
    count = codes.max() + 1
    return codes[rows, None] == np.arange(1 if count == 2 else count)


class Gauge:
    """Asks the same rows every time, so that two readings differ by more than their noise.

    `views` are the labellings to attack. The first is the classes, which may be so many that one
    attribute could leak and barely move their mean, so the others are single attributes.
    """

    def __init__(self, views: list[np.ndarray], angular: bool, seed: int, threads: int) -> None:
        random, count = np.random.default_rng([seed, 1]), len(views[0])
        self.views, self.angular, self.threads = views, angular, threads
        self.probed = _sample(views[0], 4096, random)
        self.asked = _sample(views[0], int(np.clip(_COMPARISONS // count, 256, 2048)), random)
        self.told = random.random(count) < 0.5
        # A faint edge grows with the root of the rows that an attacker learns from.
        self.reach = float(np.clip(np.sqrt(count / len(self.probed)), 1, 2))

    def leak(self, points: np.ndarray, enough: float) -> float:
        """The best AUC of any attacker on centred rows, or the first that is above `enough`."""
        if len(points) > _GLANCE_FROM and (gross := self.neighbors(points, 8)) > _GROSS:
            return gross
        found, allowance = self.neighbors(points), _RAW_ALLOWANCE * inverts_easily(points)
        found = found if found > enough else max(found, self._kernel(points, 0))
        return found if found > enough else max(found, self._kernel(points, None) - allowance)

    def _kernel(self, points: np.ndarray, axis: int | None) -> float:
        """The AUC of RBF ridge regression, trained on each half of a sample for the other.

        `axis` is 0 to standardise each column, or None to leave their proportions as they are.
        """
        sample = points[self.probed]
        sample -= sample.mean(axis=0)
        sample /= np.maximum(sample.std(axis=axis), 1e-12) * np.float32(
            np.sqrt(points.shape[1] / 2)
        )
        halves = [np.ascontiguousarray(sample[start::2]) for start in (0, 1)]
        each = [_members(codes, self.probed) for codes in self.views]
        members = [np.hstack(each)[start::2] for start in (0, 1)]

        def similarities(left: np.ndarray, right: np.ndarray) -> np.ndarray:
            products = left @ right.T
            products -= np.einsum("ij,ij->i", left, left)[:, None] / 2
            products -= np.einsum("ij,ij->i", right, right) / 2
            return np.exp(products.clip(-30, 0, out=products), out=products)

        def solve(side: int) -> np.ndarray:
            if side == 2:
                return similarities(*halves)
            gram = similarities(halves[side], halves[side])
            gram.flat[:: len(gram) + 1] += 1
            targets = members[side] - members[side].mean(axis=0, dtype=np.float32)
            factor = linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
            return linalg.cho_solve(factor, targets, check_finite=False)

        first, second, across = ordered_map(solve, range(3), self.threads)
        folds = [(across.T @ first, members[1]), (across @ second, members[0])]
        ends = np.cumsum([0, *(columns.shape[1] for columns in each)])
        best = max(
            np.mean([_mean_auc(scores[:, a:b], truth[:, a:b]) for scores, truth in folds])
            for a, b in pairwise(ends)
        )
        return min(0.5 + self.reach * (float(best) - 0.5) + _SVM_EDGE, 1)

    def neighbors(self, points: np.ndarray, stride: int = 1) -> float:
        """The AUC of a vote among neighbours, or the own class's surplus in a top ten if worse.

        It searches every row: classes can stay apart on a scale too fine for a sample to show.
        """
        asked = self.asked[::stride]
        points = points if self.angular else lift(points)
        lists, _ = nearest(points, 2 * _LIST, queries=asked, threads=self.threads)
        told, found = self.told[lists], []
        for codes in self.views:
            own, shares = codes[asked], np.bincount(codes) / len(codes)
            surplus = (codes[lists[:, :_LIST]] == own[:, None]).mean(axis=1) - shares[own]
            by_class = np.bincount(own, surplus) / np.maximum(np.bincount(own), 1)
            found.append(0.5 + float(by_class @ shares[: len(by_class)]) * _AUC_PER_SURPLUS)
            votes = _members(codes, lists.ravel()).reshape(*lists.shape, -1) & told[..., None]
            votes = votes.sum(axis=1) / np.maximum(told.sum(axis=1, keepdims=True), 1)
            found.append(_mean_auc(votes, _members(codes, asked)))
        return min(max(found), 1)
