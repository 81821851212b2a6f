"""The models behind the probes.

Each takes the known rows, their 0/1 membership of each set of people, and test rows, and returns
a score for every test row and set. Least squares on the memberships fits all sets in one solve,
so a thousand groups cost little more than two.
"""

import numpy as np
from scipy import linalg
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

_MOST_BOOSTED = 3  # sets; beyond them one forest for all is quicker
_MOST_SURFACES = 20  # sets, the largest; each costs a pass over the test rows
_ROWS_FOR_SQUARES = 5  # for each column; with fewer, half of them cannot fix twice the columns
_ROUNDING = 1e-12  # a share of the variance that float32 inputs cannot carry


def _standardised(known: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
    both = StandardScaler(copy=False).fit_transform(np.concatenate([known, test], dtype=float))
    return np.split(both, [len(known)])


def _with_summaries(rows: np.ndarray) -> np.ndarray:
    """The rows and what no single column shows: their length, their peak and their zeros."""
    squares = np.einsum("ij,ij->i", rows, rows)
    summaries = [squares, np.abs(rows).max(axis=1), np.count_nonzero(rows, axis=1)]
    return np.hstack([rows, np.transpose(summaries).astype(rows.dtype)])


def linear(known: np.ndarray, members: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Ridge regression, its penalty chosen by leave-one-out error."""
    known, test = _standardised(known, test)
    model = RidgeCV(len(known) * np.logspace(-8, 1, 7), alpha_per_target=True)
    return model.fit(known, members.astype(float)).predict(test).reshape(len(test), -1)


def least_squares(known: np.ndarray, members: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Regression with hardly any penalty.

    Where the groups' means were made equal over all rows, whatever difference the known rows show
    is reversed in the others. Only an unpenalised fit uses that in every dimension.
    """
    known, test = _standardised(known, test)
    known = known - known.mean(axis=0)
    gram = known.T @ known + np.sqrt(_ROUNDING) * len(known) * np.eye(known.shape[1])
    return test @ linalg.cho_solve(linalg.cho_factor(gram), known.T @ members)


def unscaled_rbf(known: np.ndarray, members: np.ndarray, test: np.ndarray) -> np.ndarray:
    """A least-squares SVM with the RBF kernel and the width that `SVC` would take."""
    centre, spread = known.mean(axis=0, dtype=float), known.var(axis=0, dtype=float).sum()
    known, test = (((x - centre) / np.sqrt(spread or 1)).astype(np.float32) for x in (known, test))
    centred = members - members.mean(axis=0, dtype=np.float32)
    model = KernelRidge(kernel="rbf", gamma=1).fit(known, centred)
    return np.concatenate([model.predict(test[at : at + 1024]) for at in range(0, len(test), 1024)])


def rbf(known: np.ndarray, members: np.ndarray, test: np.ndarray) -> np.ndarray:
    """The same, with every column at the same scale."""
    known, test = _standardised(known, test)
    return unscaled_rbf(known, members, test)


def trees(known: np.ndarray, members: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Boosted trees for each set, or one forest of extra trees where that would take too long."""
    known, test = _with_summaries(known), _with_summaries(test)
    if members.shape[1] > _MOST_BOOSTED:
        _, first, classes = np.unique(
            np.packbits(members, axis=1), axis=0, return_index=True, return_inverse=True
        )
        forest = ExtraTreesClassifier(30, max_leaf_nodes=256, max_features=0.2, random_state=0)
        return forest.fit(known, classes.ravel()).predict_proba(test) @ members[first]
    model = HistGradientBoostingClassifier(
        max_iter=40,
        learning_rate=0.2,
        max_leaf_nodes=12,
        max_bins=32,
        min_samples_leaf=min(20, 1 + len(known) // 20),
        l2_regularization=1.0,
        early_stopping=False,
        random_state=0,
    )
    return np.column_stack([model.fit(known, y).decision_function(test) for y in members.T])


def surface(known: np.ndarray, members: np.ndarray, test: np.ndarray) -> np.ndarray:
    """How much better a row fits its set's own spread than everyone else's.

    With the squared length as one more column, a sphere of any centre is a plane. A set that lies
    on one has next to no spread across it, so a row off it is at a huge Mahalanobis distance.
    """
    lifted = (np.c_[x, np.einsum("ij,ij->i", x, x, dtype=float)] for x in (known, test))
    return _by_own_spread(members, *lifted)


def any_surface(known: np.ndarray, members: np.ndarray, test: np.ndarray) -> np.ndarray:
    """`surface`, and where there are rows enough the same with every column's square.

    That makes a plane of an ellipsoid too: a sphere whose columns were then rescaled, or a length
    that is fixed in only some of the columns.
    """
    scores = surface(known, members, test)
    if len(known) < _ROWS_FOR_SQUARES * known.shape[1]:
        return scores
    lifted = (np.c_[x, np.square(x)] for x in _standardised(known, test))
    return scores + _by_own_spread(members, *lifted)


def _by_own_spread(members: np.ndarray, known: np.ndarray, test: np.ndarray) -> np.ndarray:
    known, test = _standardised(known, test)
    centre = known.mean(axis=0)
    known, test = known - centre, test - centre
    spreads, axes = np.linalg.eigh(known.T @ known / len(known))
    kept = spreads > _ROUNDING * spreads[-1]
    whitening = axes[:, kept] / np.sqrt(spreads[kept])
    known, test, identity = known @ whitening, test @ whitening, np.eye(kept.sum())

    def misfit(count: int, total: np.ndarray, gram: np.ndarray) -> np.ndarray | float:
        if count < 1.2 * len(gram) + 2:  # so few rows lie on some surface whatever they are
            return 0.0
        mean = total / count
        spread = gram / count - np.outer(mean, mean) + np.sqrt(_ROUNDING) * identity
        offsets = (test - mean) @ np.linalg.inv(np.linalg.cholesky(spread)).T
        return np.log1p(np.einsum("ij,ij->i", offsets, offsets))

    scores, whole = np.zeros((len(test), members.shape[1])), known.T @ known
    for place in np.argsort(-members.sum(axis=0), kind="stable")[:_MOST_SURFACES]:
        own = known[members[:, place]]
        total, gram = own.sum(axis=0), own.T @ own
        others = misfit(len(known) - len(own), known.sum(axis=0) - total, whole - gram)
        scores[:, place] = others - misfit(len(own), total, gram)
    return scores


def single_column(known: np.ndarray, members: np.ndarray, test: np.ndarray) -> np.ndarray:
    """The groups of the known rows with the same value, or the next ones, in one column.

    The column is the one in whose order the groups follow each other least like chance. That finds
    a discrete column whose values are marked, and scores that are dealt to the groups in turn.
    """
    rng = np.random.default_rng(0)
    shuffled = rng.permutation(len(known))  # or ties would stand in the order of the groups
    columns, members = _with_summaries(known[shuffled]).T.copy(), members[shuffled]
    classes = members @ rng.integers(2**50, size=members.shape[1])
    orders = np.argsort(columns, axis=1)
    repeats = np.mean(np.diff(classes[orders], axis=1) == 0, axis=1)
    by_chance = np.square(np.unique(classes, return_counts=True)[1] / len(classes)).sum()
    column = np.abs(repeats - by_chance).argmax()
    values, asked = columns[column, orders[column]], _with_summaries(test)[:, column]
    left, right = (np.searchsorted(values, asked, side)[:, None] for side in ("left", "right"))
    share = members.mean(axis=0)
    reach = np.round(0.5 / np.minimum(share, 1 - share)).astype(int)  # half a turn of the rarer
    reach = np.where(right - left >= reach, 0, reach)
    left, right = (left - reach).clip(0), (right + reach).clip(0, len(values))
    counts = np.cumsum(np.vstack([members[:1] & False, members[orders[column]]]), 0, np.int32)
    inside = np.take_along_axis(counts, right, 0) - np.take_along_axis(counts, left, 0)
    return inside / (right - left)
