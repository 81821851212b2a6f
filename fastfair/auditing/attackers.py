"""Who attacks vectors, and who attacks lists. The row limits keep each to about a second."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy
from scipy import sparse

from fastfair.auditing.lists import Lists
from fastfair.auditing.probes import Attacker, Task
from fastfair.linalg.neighbors import nearest

NEIGHBORS = 10  # voters, as many as a usual list of suggestions has
_LISTED = 4 * NEIGHBORS  # of 40, 10 are in the known half in all but one list of 3,000
_COMPARISONS = 5 * 10**8  # pairs of rows in the search, which bounds its time
_FEW_COLUMNS = 8  # up to here a k-d tree is quick, and directions say little about distances

Model = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _fitted(task: Task, rows: np.ndarray, name: str, model: Model, trained: int) -> Attacker:
    def guess(known: np.ndarray, test: np.ndarray) -> np.ndarray:
        return model(rows[task.rows[known]], task.members(known), rows[task.rows[test]])

    return Attacker(name, guess, trained, task.most_tested)


def _by_column(task: Task, rows: np.ndarray, name: str) -> Attacker:
    from fastfair.auditing.attacks import single_column

    sortable = max(4_000, 2 * 10**6 // max(rows.shape[1], len(task.names)))
    return _fitted(task, rows, name, single_column, sortable)


def on_scores(task: Task, scores: np.ndarray) -> list[Attacker]:
    """Scores whose distributions match can still give the group away by their exact order."""
    attacker = _by_column(task, scores, "score order")
    return [attacker, attacker._replace(knows_most=True)]


def on_vectors(
    task: Task, vectors: np.ndarray, threads: int | None
) -> tuple[list[Attacker], Lists | None]:
    """The attackers, and the nearest neighbours of the rows that they ask about."""
    from fastfair.auditing import attacks  # loads scikit-learn

    fitted, dim = partial(_fitted, task, vectors), vectors.shape[1]
    # From 400 rows a column on, exactly equal means leak less than the default tolerance.
    solvable = int(np.clip(400 * dim, 10_000, 100_000))
    columns = _by_column(task, vectors, "columns")
    attackers = [
        fitted("trees", attacks.trees, 10_000),
        fitted("rbf", attacks.rbf, 3_000),
        fitted("rbf unscaled", attacks.unscaled_rbf, 3_000),
        fitted("linear", attacks.linear, 10_000),
        fitted("surface", attacks.any_surface, 10_000),
        columns,
    ]
    informed = [
        fitted("linear", attacks.least_squares, solvable),
        fitted("surface", attacks.surface, 10_000),
        columns,
    ]
    neighbors = None
    if dim > 1:  # of a single score, "columns" has the neighbours
        votes, neighbors = _neighbor_votes(task, vectors, threads)
        attackers, informed = attackers + votes, informed + votes
    return attackers + [each._replace(knows_most=True) for each in informed], neighbors


def _neighbor_votes(
    task: Task, vectors: np.ndarray, threads: int | None
) -> tuple[list[Attacker], Lists]:
    """A vote of the 10 known nodes at the smallest angles, and the word of the very nearest.

    The search covers every row however many there are, because a large graph can keep its groups
    apart on a scale so fine that no sample shows it. Only the questions are sampled.
    """
    rows = task.rows
    wanted = max(_COMPARISONS // len(rows), np.clip(100 * len(task.names), 1_000, 4_000))
    tested = min(wanted, task.most_tested)
    tests = [test for most in (False, True) for _, test in task.tests(tested, most)]
    asked = np.unique(np.concatenate(tests))
    found, _ = nearest(vectors, _LISTED, queries=rows[asked], candidates=rows, threads=threads)
    by_angle, own = np.where(found < 0, -1, np.searchsorted(rows, found)), vectors[rows[asked]]
    if vectors.shape[1] <= _FEW_COLUMNS:
        distances, near = scipy.spatial.KDTree(vectors[rows]).query(own, min(len(rows), NEIGHBORS))
    else:
        distances = np.transpose([np.square(vectors[each] - own).sum(axis=1) for each in found.T])
        near = by_angle

    def vote(known: np.ndarray, test: np.ndarray) -> np.ndarray:
        lists = by_angle[np.searchsorted(asked, test)]
        may_vote = np.isin(lists, known, kind="table")
        voters = may_vote & (may_vote.cumsum(axis=1) <= NEIGHBORS)
        slots = zip(lists.T, voters.T, strict=True)
        return np.asarray(sum(task.members(each) & votes[:, None] for each, votes in slots))

    def copy(known: np.ndarray, test: np.ndarray) -> np.ndarray:
        # The nearer it is the surer its word, which puts a few exact copies at the ends.
        place = np.searchsorted(asked, test)
        apart = np.where(np.isin(near[place], known, kind="table"), distances[place], np.inf)
        sureness = 1 / (apart.min(axis=1).astype(float) + 1e-100)
        return np.where(task.members(near[place, apart.argmin(axis=1)]), 1, -1) * sureness[:, None]

    votes = [
        Attacker(*each, len(rows), tested) for each in (("neighbors", vote), ("nearest", copy))
    ]
    return votes, Lists.of_table(rows[asked], found[:, :NEIGHBORS], len(vectors), rows)


def on_zero_rows(task: Task, zero: np.ndarray) -> list[Attacker]:
    """Guesses the group from whether the vector is zero."""

    def guess(_: np.ndarray, test: np.ndarray) -> np.ndarray:
        return np.ones_like(task.members(test)) * zero[task.rows[test], None].astype(float)

    return [Attacker("zero rows", guess, 0, max(task.most_tested, 10**6 // len(task.names)))]


def on_lists(task: Task, lists: Lists) -> list[Attacker]:
    """The attackers of the lists' owners."""
    from sklearn.decomposition import TruncatedSVD

    from fastfair.auditing import attacks

    listed = lists.entries[task.rows]
    popularity = listed.sum(axis=0)

    def centred(known: np.ndarray) -> np.ndarray:
        members = task.members(known)
        return members - members.mean(axis=0, dtype=np.float32)

    def by_listed_groups(known: np.ndarray, test: np.ndarray) -> np.ndarray:
        return listed[test][:, task.rows[known]] @ centred(known)

    def by_shared_items(known: np.ndarray, test: np.ndarray) -> np.ndarray:
        # An item counts by the groups of the known users who got it, and less if few did.
        weights = listed[test] @ sparse.diags_array(1 / (popularity + NEIGHBORS))
        return weights @ (listed[known].T @ centred(known))

    everyone, tested = max(10_000, 2 * 10**7 // len(task.names)), task.most_tested
    attackers = [Attacker("shared items", by_shared_items, everyone, tested)]
    if popularity[task.rows].any():
        attackers.append(Attacker("listed groups", by_listed_groups, everyone, tested))
    attackers += [each._replace(knows_most=True) for each in attackers]
    # The lists' main directions stand in for vectors, beside what their scores and lengths show.
    common = listed[:, np.argsort(-popularity, kind="stable")[:20_000]]
    sketch = TruncatedSVD(min(48, *common.shape), n_iter=2, random_state=0)
    with np.errstate(divide="ignore", invalid="ignore"):  # identical lists have no variance
        directions = common @ sketch.fit(common[:: 1 + len(task.rows) // 20_000]).components_.T
    extras = [listed.sum(axis=1), listed @ np.log1p(popularity), *lists.scores[task.rows].T]
    features = np.zeros((lists.entries.shape[0], directions.shape[1] + len(extras)), np.float32)
    features[task.rows] = np.column_stack([directions, *extras])
    models = {"linear": attacks.linear, "trees": attacks.trees}
    return attackers + [_fitted(task, features, *each, 10_000) for each in models.items()]
