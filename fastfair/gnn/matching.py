"""Gives every group the same distribution of scores, after training and for later nodes.

With one class to judge, what is matched is that class's lead over its best rival, which keeps the
order inside each group. With several, it is the whole row of probabilities.
"""

import hashlib
from dataclasses import dataclass

import numpy as np
import scipy
from scipy.special import expit, logit, softmax

from fastfair.erasure.arrays import erase
from fastfair.erasure.scores import deal_scores, follow_scores
from fastfair.gnn.groups import members_of
from fastfair.gnn.targets import Targets

_LEAST_PART = 100  # nodes; a smaller set says too little about the distribution of its scores
_LEAST_POSITIVES = 10  # an isotonic fit to fewer is a few chance steps
_NEIGHBOURS = 16  # enough that the one chosen says little about who chose it
_NEARLY = 1.0  # in logits; a matching shifts scores that are this close by about the same amount
_ROUNDING = 1e-5  # of a float32 logit
_SHAKE = 1e-3  # of a probability: far above its rounding, and too little to matter
_SURE = 30.0  # beyond this lead a probability rounds to 0 or 1


@dataclass(frozen=True, eq=False)
class Matching:
    """The logits of the training graph's nodes before and after they were matched.

    The nodes whose labels training saw are `apart`, matched among themselves. Their scores are
    more confident and may be a biased sample, so a gap that is closed over all nodes would not
    be closed among those still to be decided.
    """

    groups: np.ndarray  # -1 where a node was not matched
    apart: np.ndarray
    before: np.ndarray
    after: np.ndarray
    judged: int | None  # the one class that is matched
    fairness: str

    def follow(
        self, logits: np.ndarray, groups: np.ndarray, rows: np.ndarray, ids: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Later nodes' matched logits, and which were matched. No node affects another.

        `rows` gives each node's row in training, or -1. A node with the group that it had then,
        and nearly the same logits, moves as it did then.
        """
        change = logits - self.before[rows]
        old = (rows >= 0) & (self.groups[rows] == groups) & (np.ptp(change, axis=1) < _NEARLY)
        result = np.where(old[:, None], self.after[rows] + change, logits)
        matched = np.isin(groups, self.groups) & (groups >= 0)
        for moving in members_of(np.where(matched & ~old, groups, -1)):
            own = self.groups == groups[moving[0]]
            part = (self.groups >= 0) & (~self.apart | self._parts_agree(own))
            result[moving] = self._followed(logits[moving], ids[moving], own & part, part)
        return result, matched

    def _followed(
        self, logits: np.ndarray, ids: np.ndarray, own: np.ndarray, everyone: np.ndarray
    ) -> np.ndarray:
        """Move later logits of one group as its earlier ones, in the rows `own`, moved."""
        shared = self.after[everyone if self.fairness == "parity" else own]
        each = logits, self.before[own], shared
        if (judged := self.judged) is not None:
            leads, before, after = (_leads(rows, judged) for rows in each)
            return _with_leads(logits, judged, _ranked_alike(leads, before, after, ids))
        scores, before, after = (softmax(rows, axis=1) for rows in each)
        first, second = np.hsplit(_noise(ids, 2 * scores.shape[1] + 2), 2)
        model = _near(before, scores, first)
        scores += softmax(self.after[own][model], axis=1) - before[model]
        # That is still next to a result of its own group, so it takes a near one of any group.
        return shared[_near(after, scores, second)]

    def _parts_agree(self, own: np.ndarray) -> bool:
        """Whether a Kolmogorov-Smirnov test at 5% finds one distribution in a group's two parts."""
        apart = self.apart[own][np.argsort(_leads(self.before[own], self.judged or 0))]
        drift = np.abs(np.cumsum(apart - apart.mean())).max()
        return bool(drift <= 1.36 * np.sqrt(len(apart) * apart.var()))


def _ranked_alike(
    leads: np.ndarray, before: np.ndarray, after: np.ndarray, ids: np.ndarray
) -> np.ndarray:
    """The leads of `after` at the ranks that later leads have among their group's `before`."""
    # A tie must be found however the rounding fell, which depends on the other nodes' features.
    before, noise = np.sort(before), _noise(ids, 1)[:, 0]
    first, last = (before.searchsorted(leads + side * _ROUNDING) for side in (-1, 1))
    leads[last > first] = before[(first + noise * (last - first)).astype(int)[last > first]]
    return follow_scores(leads, before, after, noise)


def _near(known: np.ndarray, points: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """For each point, one of its nearest rows of `known`. `noise` has one more column than it.

    Both are shaken a little, or the same few of many equal rows would be found every time.
    """
    count = min(_NEIGHBOURS, len(known))
    tree = scipy.spatial.KDTree(known + _SHAKE * np.random.default_rng(0).random(known.shape))
    nearest = tree.query(points + _SHAKE * noise[:, 1:], range(1, count + 1))[1]
    return nearest[np.arange(len(points)), (noise[:, 0] * count).astype(int)]


def match(
    logits: np.ndarray,
    groups: np.ndarray,
    targets: Targets,
    judged: int | None,
    fairness: str,
    seed: int,
) -> Matching:
    """Equalise how often the class `judged`, or else every class, is predicted or found."""
    apart = np.zeros(len(groups), bool)
    apart[targets.seen] = True
    apart &= np.bincount(apart[groups >= 0], minlength=2).min() >= _LEAST_PART
    after, leads = logits.copy(), _leads(logits, judged or 0)
    chances = _chances(leads, groups, targets, judged or 0) if fairness == "opportunity" else None
    for part in np.unique(apart):
        rows = np.flatnonzero((groups >= 0) & (apart == part))
        codes = np.unique(groups[rows], return_inverse=True)[1]
        if not codes.any():
            continue
        if judged is None:
            scores = softmax(logits[rows], axis=1)
            after[rows] = _logarithm(erase(scores, codes, kinds="groups", seed=seed))
        elif chances is None:
            dealt = logit(deal_scores(expit(leads[rows]), codes, seed))
            after[rows] = _with_leads(logits[rows], judged, dealt)
        else:
            moved = _equally_found(leads[rows], chances[rows], codes, seed)
            after[rows] = _with_leads(logits[rows], judged, moved)
    return Matching(groups, apart, logits, after, judged, fairness)


def _chances(leads: np.ndarray, groups: np.ndarray, targets: Targets, positive: int) -> np.ndarray:
    """Each node's chance of being positive, by an isotonic fit to its own group's seen labels.

    A group with too few positives for that takes the fit to everyone's.
    """
    seen, chances = targets.seen, np.zeros(len(groups))
    for rows in members_of(groups):
        fitted = seen[groups[seen] == groups[rows[0]]]
        if np.sum(targets.codes[fitted] == positive) < _LEAST_POSITIVES:
            fitted = seen
        knots, places, counts = np.unique(leads[fitted], return_inverse=True, return_counts=True)
        shares = np.bincount(places, targets.codes[fitted] == positive) / counts
        rising = scipy.optimize.isotonic_regression(shares, weights=counts).x
        chances[rows] = np.interp(leads[rows], knots, rising)
    return chances


def _equally_found(
    leads: np.ndarray, chances: np.ndarray, codes: np.ndarray, seed: int
) -> np.ndarray:
    """Match the leads of the true positives, who are unknown where it matters.

    So each group is stood in for by a sample in which a node counts by its chance of being one.
    """
    members, samples = [rows[np.argsort(leads[rows])] for rows in members_of(codes)], []
    for rows in members:
        weights, count = chances[rows] + 1e-9, max(len(rows), _LEAST_PART)
        places = (np.arange(count) + 0.5) * weights.sum() / count
        samples.append(np.interp(places, weights.cumsum() - weights / 2, leads[rows]))
    moved, noise = leads.copy(), np.random.default_rng(seed).random(len(leads))
    shared = np.concatenate(samples)
    for rows, sample in zip(members, samples, strict=True):
        # A lead beyond its group's sample moves as far as the end of the sample does.
        inside = leads[rows].clip(sample[0], sample[-1])
        moved[rows] += follow_scores(inside, sample, shared, noise[rows]) - inside
    return moved


def _noise(ids: np.ndarray, width: int) -> np.ndarray:
    """Rows of uniform numbers in [0, 1) that depend on the id alone, alike for 7 and "7"."""
    digests = (hashlib.shake_128(str(id_).encode()).digest(4 * width) for id_ in ids.tolist())
    return np.frombuffer(b"".join(digests), "<u4").reshape(-1, width) / 2**32


def _leads(logits: np.ndarray, code: int) -> np.ndarray:
    """A class's lead over its best rival: the class is predicted if that is above 0."""
    return (logits[:, code] - np.delete(logits, code, axis=1).max(axis=1)).clip(-_SURE, _SURE)


def _with_leads(logits: np.ndarray, code: int, leads: np.ndarray) -> np.ndarray:
    result = logits - np.delete(logits, code, axis=1).max(axis=1, keepdims=True)
    result[:, code] = leads.clip(-_SURE, _SURE)
    return result


def _logarithm(scores: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(scores, np.exp(-_SURE), dtype=np.float64))
