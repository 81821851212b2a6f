"""The scikit-learn models behind the probes.

Each takes standardised training rows, their 0/1 membership of each group, and test rows, and
returns a score for every test row and group. Least squares on the memberships fits all groups in
one solve, so a thousand groups cost little more than two.
"""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeCV

_MOST_BOOSTED_GROUPS = 6


def linear(training: np.ndarray, members: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Ridge regression, its penalty chosen by leave-one-out error."""
    penalties = len(training) * np.logspace(-6, 1, 8)
    model = RidgeCV(penalties, alpha_per_target=True).fit(training, members.astype(np.float64))
    return model.predict(test).reshape(len(test), -1)


def rbf(training: np.ndarray, members: np.ndarray, test: np.ndarray) -> np.ndarray:
    """A least-squares SVM with the RBF kernel and the width that `SVC` would take."""
    training, test = training.astype(np.float32), test.astype(np.float32)
    gamma = 1 / max(1.0, float(training.var(axis=0).sum()))
    centred = members - members.mean(axis=0, dtype=np.float32)
    model = KernelRidge(kernel="rbf", gamma=gamma).fit(training, centred)
    return np.concatenate([model.predict(test[at : at + 2048]) for at in range(0, len(test), 2048)])


def trees(training: np.ndarray, members: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Boosted trees for each group, or one forest of extra trees where that would take too long."""
    groups = members.shape[1]
    if groups > _MOST_BOOSTED_GROUPS:
        classes = np.where(members.any(axis=1), members.argmax(axis=1), groups)
        forest = ExtraTreesClassifier(30, max_leaf_nodes=256, max_features=0.2, random_state=0)
        scores = np.zeros((len(test), groups + 1))
        forest.fit(training, classes)
        scores[:, forest.classes_] = forest.predict_proba(test)
        return scores[:, :groups]
    model = HistGradientBoostingClassifier(
        max_iter=40,
        learning_rate=0.2,
        max_leaf_nodes=12,
        max_bins=32,
        min_samples_leaf=min(20, 1 + len(training) // 20),
        l2_regularization=1.0,
        early_stopping=False,
        random_state=0,
    )
    return np.column_stack([model.fit(training, y).decision_function(test) for y in members.T])
