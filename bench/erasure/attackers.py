"""Attackers who hold all the rows and some of the labels. None of them steers the erasure."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

# Takes the known rows, their labels and all the other rows. Gives the others' scores.
Attacker = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

MOST_SCORED = 3000


def learner(make: Callable[[], object], most: int) -> Attacker:
    def attack(known: np.ndarray, labels: np.ndarray, others: np.ndarray) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):
            model, others = make().fit(known[:most], labels[:most]), others[:MOST_SCORED]
        if hasattr(model, "decision_function"):
            return model.decision_function(others)
        return model.predict_proba(others)[:, 1]

    return attack


def spheres(known: np.ndarray, labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Fit a sphere to each group, and see which one a row lies on."""
    misses = []
    for rows in known[~labels], known[labels]:
        sphere = np.linalg.lstsq(np.c_[rows, np.ones(len(rows))], (rows**2).sum(axis=1))[0]
        misses.append(
            np.abs(np.c_[others, np.ones(len(others))] @ sphere - (others**2).sum(axis=1))
        )
    return misses[0] - misses[1]


def equations(known: np.ndarray, labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Solve for the labels that would make the groups' means equal."""
    centre = np.concatenate([known, others]).mean(axis=0)
    return np.linalg.lstsq((others - centre).T, -(known - centre).T @ (labels - labels.mean()))[0]


def ranks(known: np.ndarray, labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Look for the groups taking turns, in the order of the first column."""
    turns = rankdata(np.concatenate([known, others])[:, 0], "ordinal")[:, None] % np.arange(2, 8)
    return ATTACKERS["trees"](turns[: len(known)], labels, turns[len(known) :])


ATTACKERS: dict[str, Attacker] = {
    "ridge": learner(lambda: make_pipeline(StandardScaler(), RidgeClassifier()), 10**6),
    "RBF": learner(SVC, 2000),
    "1-NN": learner(lambda: KNeighborsClassifier(1), 10**6),
    "10-NN": learner(lambda: KNeighborsClassifier(10), 10**6),
    "trees": learner(lambda: HistGradientBoostingClassifier(max_iter=30, max_bins=63), 10_000),
    "MLP": learner(lambda: make_pipeline(StandardScaler(), MLPClassifier(32, max_iter=20)), 5000),
    "spheres": spheres,
    "equations": equations,
    "ranks": ranks,
}


class Reading(NamedTuple):
    """One attack's AUC, and its distance from 0.5 in the standard errors of blind guessing."""

    attacker: str
    auc: float
    errors: float


def attack(
    rows: np.ndarray, member: np.ndarray, shares: tuple[float, ...] = (0.5,), seed: int = 0
) -> list[Reading]:
    """Every attacker that the known rows suffice for, with each share of the labels."""
    order = np.random.default_rng([seed, 2]).permutation(len(rows))
    rows, member = rows.reshape(len(rows), -1)[order].astype(float), member[order].astype(bool)
    readings = []
    for share in shares:
        cut = round(share * len(rows))
        for name, attacker in ATTACKERS.items():
            if len(set(member[:cut])) < 2 or (name == "10-NN" and cut < 10):
                continue
            scores = attacker(rows[:cut], member[:cut], rows[cut:])
            truth = member[cut:][: len(scores)]
            if pairs := truth.sum() * (~truth).sum():
                auc = roc_auc_score(truth, scores)
                readings.append(
                    Reading(name, auc, (auc - 0.5) / np.sqrt((len(truth) + 1) / 12 / pairs))
                )
    return readings


def strongest(rows: np.ndarray, member: np.ndarray, seed: int = 0) -> float:
    """The best AUC with half the labels, where an attacker may bet against its own answer."""
    return max(0.5 + abs(reading.auc - 0.5) for reading in attack(rows, member, seed=seed))
