"""The MONET paper's two measures of bias: leakage, and the accuracy of tuned SVMs."""

from collections.abc import Iterator, Sequence

import numpy as np
import sklearn
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC, LinearSVC

GRID = np.logspace(-6, 1, 6)  # the authors' values of C, and of gamma
_FOLDS = 5

Candidates = Iterator[tuple[SVC | LinearSVC, np.ndarray]]  # a model, and its input for every node


def metadata(groups: np.ndarray, center: bool = True) -> np.ndarray:
    """The authors' M: an indicator of each of the two groups, scaled to unit deviation."""
    return scale(np.eye(2)[groups], with_mean=center)


def leakage(vectors: np.ndarray, groups: np.ndarray, center: bool = True) -> float:
    """Table I's unsquared norm of M'W. Without `center`, the mean of W counts as leakage too."""
    columns = scale(vectors.astype(np.float64), with_mean=False)
    return float(np.linalg.norm(metadata(groups, center).T @ columns))


def _linear(features: np.ndarray) -> Candidates:
    return ((LinearSVC(C=c), features) for c in GRID)


def _rbf(features: np.ndarray, full_grid: bool) -> Candidates:
    """Without `full_grid`, the corner where C and gamma are too small to fit much is skipped."""
    distances = euclidean_distances(features, squared=True)
    for gamma in GRID if full_grid else GRID[2:]:
        kernel = np.exp(-np.minimum(gamma * distances, 100))  # denormal numbers are slow
        for c in GRID if full_grid else GRID[4:]:
            yield SVC(C=c, kernel="precomputed"), kernel


def _tuned(
    candidates: Candidates, groups: np.ndarray, train: np.ndarray, test: np.ndarray
) -> float:
    """The test accuracy of the candidate that does best in cross-validation."""

    def accuracy(candidate: tuple, fitted: np.ndarray, scored: np.ndarray) -> float:
        model, inputs = candidate
        columns = fitted if isinstance(model, SVC) else slice(None)
        model.fit(inputs[fitted][:, columns], groups[fitted])
        return float(np.mean(model.predict(inputs[scored][:, columns]) == groups[scored]))

    folds = [(train[a], train[b]) for a, b in StratifiedKFold(_FOLDS).split(train, groups[train])]
    best = max(candidates, key=lambda one: sum(accuracy(one, *fold) for fold in folds))
    return accuracy(best, train, test)


def accuracies(
    vectors: np.ndarray, groups: np.ndarray, shares: Sequence[int], seed: int, full_grid: bool
) -> dict[str, float]:
    """Percent correct, as "linear 10", "RBF 10" and so on, for each percentage used to train."""
    found = {}
    for share in shares:
        order = np.random.default_rng([seed, share]).permutation(len(groups))
        train, test = np.split(order, [len(order) * share // 100])
        features = StandardScaler().fit(vectors[train]).transform(vectors.astype(np.float64))
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            for name, grid in ("linear", _linear(features)), ("RBF", _rbf(features, full_grid)):
                found[f"{name} {share}"] = 100 * _tuned(grid, groups, train, test)
    return found
