"""Inputs that show their groups, and attackers that share no code with the package."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC


def blobs(count=1500, width=12, shares=(0.6, 0.4), seed=0):
    """Groups that differ in mean, spread and shape, and a label that has nothing to do with it."""
    random = np.random.default_rng(seed)
    groups = random.choice(len(shares), count, p=shares)
    label = random.integers(2, size=count)
    rows = random.normal(size=(count, width))
    rows[:, 1 : width // 2] *= 1 + groups[:, None] % 2
    rows[np.arange(count), -1 - groups] += random.choice([-4, 4], count)
    rows[:, 1] += groups
    rows[:, 0] += 6 * label
    return rows, groups, label


def counts(count=1500, width=10, seed=0):
    """Counts that are higher in one group, and a one-hot code in the last three columns."""
    random = np.random.default_rng(seed)
    groups = random.integers(2, size=count)
    numbers = random.poisson(0.2 + 0.8 * groups[:, None], (count, width - 3))
    return np.column_stack([numbers, np.eye(3, dtype=int)[random.integers(3, size=count)]]), groups


def probe(rows, member):
    """The AUC of an RBF SVM that learns from every other row."""
    model = SVC().fit(rows[::2], member[::2])
    return roc_auc_score(member[1::2], model.decision_function(rows[1::2]))


def trees(rows, member):
    model = ExtraTreesClassifier(30, random_state=0).fit(rows[::2], member[::2])
    return roc_auc_score(member[1::2], model.predict_proba(rows[1::2])[:, 1])


def spheres(rows, member):
    """Fit a sphere to each group's known rows, and ask which one the other rows lie on."""
    rows = rows.astype(float)
    design, squares = np.column_stack([rows, np.ones(len(rows))]), (rows**2).sum(axis=1)
    known, misses = np.arange(len(rows)) % 2 == 0, []
    for group in (0, 1):
        fitted = known & (member == group)
        sphere = np.linalg.lstsq(design[fitted], squares[fitted])[0]
        misses.append(np.abs(design @ sphere - squares)[~known])
    return roc_auc_score(member[~known], misses[0] - misses[1])


def equations(rows, member, unknown=200):
    """If the groups' means are equal, the known rows' sums fix those of the others."""
    rows, target = rows - rows.mean(axis=0, dtype=float), member - member.mean()
    solved = np.linalg.lstsq(rows[:unknown].T, -rows[unknown:].T @ target[unknown:])[0]
    return roc_auc_score(member[:unknown], solved)


def centred(rows, groups):
    """What linear erasure by a shift of each group would give."""
    return (
        rows - np.array([rows[groups == g].mean(axis=0) for g in range(groups.max() + 1)])[groups]
    )


def blind(auc, noise=0.07):
    return abs(auc - 0.5) < noise
