"""Joins node features to the vectors that were learned from the links.

A node has three views: its link vector, its features smoothed over its neighbourhood, and its own
features' principal components. Each view is weighted by how far it stands out from what chance
would give, and the result is the leading principal components of all three, side by side.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy import sparse

from fastfair._base.parallel import for_chunks
from fastfair._base.runtime import require_memory, serial_blas
from fastfair.embedding.job import Job
from fastfair.embedding.removal import Removal
from fastfair.features import Features
from fastfair.graph import undirected_adjacency
from fastfair.linalg.lengths import to_unit_length
from fastfair.spectral import SparseProduct, normalized_adjacency
from fastfair.spectral.spectrum import orthonormalizer

# The weights were chosen on the graphs of bench/features.py.
_SMOOTHED_WEIGHT = 1.7  # against 1 for the links, much of which the smoothed features repeat
_STAY = 0.12  # a node's own share in its smoothed features
_STRONG = 20  # times what chance gives
_RANDOM_LINKS_WEIGHT = 0.1  # against 1 for a node's own features
_OWN_VARIANCE = 4.0  # the most that one of many feature components gets, in mean link columns
# Own features stay whole up to the first share of `dim`, and are otherwise cut to the second.
# Useless ones take that much from the links.
_ROOM = {"random links": (3 / 4, 3 / 4), "related": (1 / 4, 1 / 10), "else": (1 / 7, 1 / 10)}
_LEAST_TRUST = 0.1  # chance gives less
_CLOSELY = 0.5  # the trust from which the smoothed features carry the result
_POWER_STEPS = 5  # the components need only span the strong directions roughly
_SAMPLED_ROWS = 3072  # enough for a covariance that only has to be roughly right


class _Centred:
    """Products with the features less their means, which never fill a sparse matrix in."""

    def __init__(self, features: Features, threads: int) -> None:
        values, self._offset = features.values, features.offset
        self.count, self.width = values.shape
        if self._offset is None:
            self._rows, self._columns = values, values.T
            self.squares = np.einsum("ij,ij->j", values, values)
        else:
            self._rows, self._columns = (SparseProduct(m, threads) for m in (values, values.T))
            squares = np.bincount(values.indices, values.data**2, self.width)
            self.squares = squares - self.count * self._offset**2

    def times(self, directions: np.ndarray) -> np.ndarray:
        product = self._rows @ (directions := directions.astype(np.float32, copy=False))
        if self._offset is not None:
            product -= self._offset @ directions
        return product

    def overlaps(self, signal: np.ndarray) -> np.ndarray:
        """Each feature's inner product with each column, which must have mean 0."""
        return self._columns @ signal


def with_features(
    trained: np.ndarray, job: Job, removal: Removal, threads: int
) -> tuple[np.ndarray, list[str]]:
    """From the vectors of the job's linked rows to those of its filled rows, and what was done."""
    if job.features is None:
        return trained, []
    adjacency, dim = undirected_adjacency(job.graph), trained.shape[1]
    require_memory(14 * len(job.graph) * dim, "joining the features", "lower dim")
    nodes = np.arange(len(job.graph))[job.rows]  # one side of a bipartite graph, or all
    with serial_blas(), ThreadPoolExecutor(1) as helper:
        start = helper.submit if threads > 1 else _at_once
        normalized = start(normalized_adjacency, adjacency, True, dtype=np.float32)
        x = _Centred(job.features, threads)
        trained -= np.full(len(trained), 1 / len(trained), np.float32) @ trained
        links, energy = trained, float(np.vdot(trained, trained))
        if len(links) < len(job.graph):
            links = np.zeros((len(job.graph), dim), np.float32)
            links[nodes[job.linked]] = trained
        directions, strong, trust = _following_the_links(x, links, energy)

        kept, chance = np.ones(dim), 0.0  # links that the features follow closely are not random
        if trust < _CLOSELY:
            kept, chance = _kept_by_a_step(links, adjacency, threads)
        are_random = kept.max() <= chance
        most, cut = _ROOM[
            "random links" if are_random else "related" if trust >= _CLOSELY else "else"
        ]
        # With few strong directions, the other two views need few columns.
        whole = x.width <= dim * most or (trust > 0 and x.width + 4 * strong.shape[1] <= dim)
        count, skipped = (x.width, strong[:, :0]) if whole else (max(1, int(dim * cut)), strong)
        components = start(_principal_components, x, count, skipped, job.settings.seed)
        signal = x.times(directions)
        if removal.strength and (present := job.features.present[job.rows]).any():
            own, rows = components.result()[0], nodes[present]
            cleaned = removal.from_features(np.hstack([own[rows], signal[rows]]), present)
            own[rows], signal[rows] = np.split(cleaned, [own.shape[1]], axis=1)
        step = SparseProduct(normalized.result(), threads)
        step.multiply(step @ signal, signal, carry=_STAY)
        to_unit_length(signal, threads)

        own, strengths = components.result()
        variances = np.minimum(strengths / strengths.min(initial=np.inf), _OWN_VARIANCE) / dim
        link_weights = np.ones(dim)
        if are_random:
            link_weights *= _RANDOM_LINKS_WEIGHT * np.sqrt(variances.sum() or 1)
        elif not trust and np.any(strengths > 1):  # the features have a structure that links lack
            link_weights = np.where(kept > chance, 1, kept / kept.max())
        weights = [
            link_weights / np.sqrt(energy / len(trained) or 1),
            np.full(signal.shape[1], _SMOOTHED_WEIGHT * trust),
            # A few columns that the links bear out are worth as much as the other views.
            np.sqrt(variances) * (1 + 3 * trust * whole),
        ]
        views = [links, signal, own]
        joined, shares = _leading_components(views, weights, nodes[job.filled], whole, threads)
    note = "links {:.0%}, smoothed features {:.0%}, own features {:.0%}".format(*shares)
    return joined, [*job.features.notes, f"shares of the vectors: {note}"]


def _at_once(function: Callable[..., Any], /, *args: Any, **options: Any) -> Future[Any]:
    done: Future[Any] = Future()
    done.set_result(function(*args, **options))
    return done


def _kept_by_a_step(
    links: np.ndarray, adjacency: sparse.csr_array, threads: int
) -> tuple[np.ndarray, float]:
    """The share of each column's variance that averaging over neighbours keeps.

    Also the most that any column could keep in a random graph: 4 (d - 1) / d^2 for degree d.
    """
    degrees = adjacency.sum(axis=1, dtype=np.float32)
    step = sparse.csr_array(adjacency, copy=True)
    step.data /= np.repeat(degrees, np.diff(step.indptr))
    links = links - degrees @ links / degrees.sum()  # a constant would keep everything
    moved = SparseProduct(step, threads) @ links
    before, after = (np.einsum("i,ij,ij->j", degrees, s, s) for s in (links, moved))
    # The chance of being back after two steps, which is 1 / d for even degrees.
    back = np.sum(step.data * adjacency.data / degrees[step.indices]) / np.count_nonzero(degrees)
    return after / np.maximum(before, 1e-30), min(4 * back * (1 - back), 0.8)


def _principal_components(
    x: _Centred, count: int, skipped: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Columns of variance 1, and their variances over the most that unrelated features reach.

    The orthonormal directions in `skipped` are left out.
    """
    directions = np.random.default_rng(seed).standard_normal((x.width, min(count, x.width)))
    for _ in range(_POWER_STEPS - 2 * bool(skipped.size)):  # the smoothed view then matters more
        directions = x.overlaps(x.times(directions))
        directions = (directions - skipped @ (skipped.T @ directions)).astype(np.float64)
        directions = directions @ orthonormalizer(directions.T @ directions, 1e-12)
    scores = x.times(directions)
    turn = orthonormalizer((scores.T @ scores).astype(np.float64) / x.count, 1e-6)
    # The edge of the Marchenko-Pastur law, as a bound for columns of unequal variance.
    variances = x.squares.clip(0) / x.count
    chance = (np.sqrt(variances.max()) + np.sqrt(variances.sum() / x.count)) ** 2
    return scores @ turn.astype(np.float32), 1 / (np.sum(turn**2, axis=0) * chance)


def _following_the_links(
    x: _Centred, links: np.ndarray, energy: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """The weighted directions in which the features vary with the link vectors.

    Also the strongest of those directions, and the trust: the share of the features' overlap with
    the link vectors that is not chance.
    """
    overlaps = x.overlaps(links)
    found = float(np.vdot(overlaps, overlaps))
    chance = float(x.squares.sum()) * energy / x.count  # what shuffled rows would give
    if found * (1 - _LEAST_TRUST) <= chance:
        return overlaps[:, :0], overlaps[:, :0], 0.0
    turn = orthonormalizer(overlaps.T @ overlaps, 1e-6)
    directions = overlaps @ turn
    # The strongest directions mostly repeat the link vectors, and are brought down to the others.
    strengths = links.shape[1] / (np.sum(turn**2, axis=0) * _STRONG * chance)
    damping = np.sqrt((1 + strengths.min()) / (1 + strengths))
    return directions * damping, directions[:, strengths > 1], 1 - chance / found


def _leading_components(
    views: list[np.ndarray], weights: list[np.ndarray], rows: np.ndarray, whole: bool, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Of the weighted views side by side, as unit rows; and each view's share of their variance.

    With `whole`, the last view is kept whole, even where the others nearly repeat it. The first
    may be overwritten.
    """
    dim, ends = len(weights[0]), np.cumsum([len(weight) for weight in weights[:-1]])
    sampled = np.sort(np.random.default_rng(0).permutation(rows)[:_SAMPLED_ROWS])
    sample, weight = np.hstack([view[sampled] for view in views]), np.concatenate(weights)
    covariance = (sample.T @ sample) * np.outer(weight, weight)
    priority = np.where(np.arange(len(weight)) >= ends[-1], 1 + 100 * whole, 1)
    directions = np.linalg.eigh(covariance * np.outer(priority, priority))[1][:, : -dim - 1 : -1]
    turn = (directions * weight[:, None]).astype(np.float32)
    everyone = len(rows) == len(views[0])
    joined = views[0] if everyone else np.empty((len(rows), dim), np.float32)

    def project(at: slice) -> None:
        parts = [view[at if everyone else rows[at]] for view in views]
        to_unit_length(np.matmul(np.hstack(parts), turn, out=joined[at]))

    for_chunks(project, len(rows), threads)
    shares = np.array([v.sum() for v in np.split(covariance.diagonal(), ends)])
    return joined, shares / (shares.sum() or 1)
