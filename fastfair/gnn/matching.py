"""Gives every group the same distribution of scores, after training."""

import numpy as np
from scipy.special import expit, logit

from fastfair.attributes import Attributes, read_attributes
from fastfair.erasure import Eraser, erase
from fastfair.gnn.groups import count_groups, pooled
from fastfair.gnn.targets import Targets

_LEAST_PART = 100
_ROUNDS = 12
_SURE = 30.0  # beyond this margin a probability rounds to 0 or 1


def match_parity(
    logits: np.ndarray, groups: np.ndarray, targets: Targets, judged: list[int], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Logits that choose each `judged` class equally often in all groups, and the rows matched.

    The rows that training saw are scored more confidently than the rest and may be a biased
    sample, so parity over all nodes would not be parity among those still to be decided. Each
    part is matched by itself where both are large enough.
    """
    seen = np.zeros(len(groups), bool)
    seen[targets.seen] = True
    parts = [np.flatnonzero(part & (groups >= 0)) for part in (seen, ~seen)]
    if min(map(len, parts)) < _LEAST_PART:
        parts = [np.flatnonzero(groups >= 0)]
    logits, matched = logits.copy(), np.zeros(len(groups), bool)
    for rows in parts:
        codes = pooled(groups, rows)
        rows = rows[codes[rows] >= 0]
        if count_groups(codes[rows]) > 1:
            logits[rows], matched[rows] = _level(logits[rows], codes[rows], judged, seed), True
    return logits, matched


def _level(logits: np.ndarray, groups: np.ndarray, judged: list[int], seed: int) -> np.ndarray:
    """Matching one class's margin disturbs the other classes, less in each round."""
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    for _ in range(_ROUNDS):
        for code in judged:
            margins = _margins(logits, code)
            matched = erase(expit(margins), _named(groups), seed=seed)
            logits[:, code] += logit(matched) - margins
        decided = logits.argmax(axis=1)
        rates = np.array([np.bincount(groups, decided == code) / sizes for code in judged])
        if np.ptp(rates, axis=1).max() <= max(0.002, 2 / sizes.min()):
            break
    return logits


def match_opportunity(
    logits: np.ndarray, groups: np.ndarray, targets: Targets, positive: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Logits that find the `positive` class equally often in all groups, and the rows matched.

    Each group's map is fitted on its train and validation rows of that class.
    """
    deserving = targets.seen[targets.codes[targets.seen] == positive]
    codes = pooled(groups, deserving)
    deserving, matched = deserving[codes[deserving] >= 0], codes >= 0
    present = np.unique(codes[deserving])
    if len(present) < 2:
        return logits, np.zeros_like(matched)
    margins = _margins(logits, positive)
    eraser = Eraser(seed=seed).fit(expit(margins[deserving]), _named(codes[deserving]))
    # A score beyond those of its group's examples moves as far as the nearest example does.
    low, high = np.full(present[-1] + 1, np.inf), np.full(present[-1] + 1, -np.inf)
    np.minimum.at(low, codes[deserving], margins[deserving])
    np.maximum.at(high, codes[deserving], margins[deserving])
    codes = codes[matched]
    inside = margins[matched].clip(low[codes], high[codes])
    logits = logits.copy()
    logits[matched, positive] += logit(eraser.transform(expit(inside), _named(codes))) - inside
    return logits, matched


def _margins(logits: np.ndarray, code: int) -> np.ndarray:
    """How far a class leads its best rival: it is the prediction where this is above zero."""
    return (logits[:, code] - np.delete(logits, code, axis=1).max(axis=1)).clip(-_SURE, _SURE)


def _named(codes: np.ndarray) -> Attributes:
    return read_attributes(codes, len(codes), kinds="groups")
