"""Joins node features to the vectors that were learned from the links.

A node has three views: its link vector, its features smoothed over its neighbourhood, and its own
features' principal components. Each view is weighted by how far it stands out from what chance
would give, and the result is the leading principal components of all three, side by side.
"""

import numpy as np
from scipy import sparse

from fastfair._base.parallel import ordered_map
from fastfair._base.runtime import require_memory, serial_blas
from fastfair.embedding.job import Job
from fastfair.embedding.removal import Removal
from fastfair.features import Features
from fastfair.graph import undirected_adjacency
from fastfair.spectral import SparseProduct, normalized_adjacency
from fastfair.spectral.spectrum import orthonormalizer

# The weights were chosen on the graphs of bench/features.py.
_SMOOTHED_WEIGHT = 2.0  # against 1 for the links, much of which the smoothed features repeat
_RANDOM_LINKS_WEIGHT = 0.2
_OWN_VARIANCE = 4.0  # the most that one of many feature components gets, in mean link columns
# The share of `dim` for a node's own features. Useless ones take that much from the links.
_ROOM_FOR_ALL, _ROOM_FOR_SOME, _ROOM_IF_RANDOM = 1 / 7, 1 / 10, 3 / 4
_LEAST_TRUST = 0.1  # chance gives less
_CLOSELY = 0.5  # the trust from which the smoothed features carry the result
_POWER_STEPS = 6  # for own features that must carry it
_SAMPLED_ROWS = 2048  # enough for a covariance that only has to be roughly right
_CHUNK = 1024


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
        product = self._rows @ directions.astype(np.float32)
        if self._offset is not None:
            product -= (self._offset @ directions).astype(np.float32)
        return product

    def overlaps(self, signal: np.ndarray) -> np.ndarray:
        """Each feature's inner product with each column, which must have mean 0."""
        return (self._columns @ signal).astype(np.float64)


def with_features(
    trained: np.ndarray, job: Job, removal: Removal, threads: int
) -> tuple[np.ndarray, list[str]]:
    """From the vectors of the job's linked rows to those of its filled rows, and what was done."""
    if job.features is None:
        return trained, []
    adjacency, dim = undirected_adjacency(job.graph), trained.shape[1]
    require_memory(14 * len(job.graph) * dim, "joining the features", "lower dim")
    nodes = np.arange(len(job.graph))[job.rows]  # one side of a bipartite graph, or all
    with serial_blas():
        trained -= np.full(len(trained), 1 / len(trained), np.float32) @ trained
        links, energy = trained, float(np.vdot(trained, trained))
        if len(links) < len(job.graph):
            links = np.zeros((len(job.graph), dim), np.float32)
            links[nodes[job.linked]] = trained
        x = _Centred(job.features, threads)
        signal, trust = _following_the_links(x, links, energy)
        kept, chance = np.ones(dim), 0.0  # links that the features follow closely are not random
        if trust < _CLOSELY:
            kept, chance = _kept_by_a_step(links, adjacency, threads)
        links_are_random = kept.max() <= chance
        whole = x.width <= dim * (_ROOM_IF_RANDOM if links_are_random else _ROOM_FOR_ALL)
        room = max(1, int(dim * (_ROOM_IF_RANDOM if links_are_random else _ROOM_FOR_SOME)))
        steps = 2 if trust >= _CLOSELY else _POWER_STEPS
        own, strengths = _principal_components(
            x, x.width if whole else room, steps, job.settings.seed
        )
        if removal.strength and (present := job.features.present[job.rows]).any():
            rows = nodes[present]
            cleaned = removal.from_features(np.hstack([own[rows], signal[rows]]), present)
            own[rows], signal[rows] = np.split(cleaned, [own.shape[1]], axis=1)
        if trust:
            step = SparseProduct(normalized_adjacency(adjacency, True, dtype=np.float32), threads)
            _to_unit_rows(step.multiply(step @ signal, signal))
        link_weights = np.ones(dim)
        if links_are_random:
            link_weights *= _RANDOM_LINKS_WEIGHT
        elif not trust and np.any(strengths > 1):  # the features have a structure that links lack
            link_weights = np.where(kept > chance, 1, kept / kept.max())
        variances = np.minimum(strengths / strengths.min(initial=np.inf), _OWN_VARIANCE) / dim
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
    x: _Centred, most: int, steps: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Columns of variance 1, and their variances over the most that unrelated features reach."""
    directions = np.random.default_rng(seed).standard_normal((x.width, min(most, x.width)))
    for _ in range(steps):
        directions = x.overlaps(x.times(directions))
        directions = directions @ orthonormalizer(directions.T @ directions, 1e-12)
    scores = x.times(directions)
    turn = orthonormalizer((scores.T @ scores).astype(np.float64) / x.count, 1e-6)
    # The edge of the Marchenko-Pastur law, as a bound for columns of unequal variance.
    variances = x.squares.clip(0) / x.count
    chance = (np.sqrt(variances.max()) + np.sqrt(variances.sum() / x.count)) ** 2
    return scores @ turn.astype(np.float32), 1 / (np.sum(turn**2, axis=0) * chance)


def _following_the_links(x: _Centred, links: np.ndarray, energy: float) -> tuple[np.ndarray, float]:
    """The features in the directions in which they vary with the link vectors.

    Also the share of their overlap with those vectors that is not chance, from 0 to 1.
    """
    overlaps = x.overlaps(links)
    found = np.einsum("ij,ij->i", overlaps, overlaps)
    chance = x.squares * energy / x.count  # for shuffled rows
    trust = 1 - chance.sum() / found.sum() if found.sum() > chance.sum() else 0.0
    if trust < _LEAST_TRUST:
        return links[:, :0], 0.0
    overlaps *= (1 - chance / np.maximum(found, 1e-300)).clip(0)[:, None]
    turn = orthonormalizer(overlaps.T @ overlaps, 1e-9)
    # A lift for the weaker directions, since the strong ones mostly repeat the link vectors.
    sizes = np.linalg.norm(turn, axis=0)
    return x.times(overlaps @ (turn * (sizes / sizes.min()) ** 0.25)), float(trust)


def _leading_components(
    views: list[np.ndarray], weights: list[np.ndarray], rows: np.ndarray, whole: bool, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Of the weighted views side by side, as unit rows; and each view's share of their variance.

    With `whole`, the last view is kept whole, even where the others nearly repeat it.
    """
    dim, ends = len(weights[0]), np.cumsum([len(weight) for weight in weights[:-1]])
    sampled = np.random.default_rng(0).permutation(rows)[:_SAMPLED_ROWS]
    sample, weight = np.hstack([view[sampled] for view in views]), np.concatenate(weights)
    covariance = (sample.T @ sample) * np.outer(weight, weight)
    priority = np.where(np.arange(len(weight)) >= ends[-1], 1 + 100 * whole, 1)
    directions = np.linalg.eigh(covariance * np.outer(priority, priority))[1][:, : -dim - 1 : -1]
    turn = (directions * weight[:, None]).astype(np.float32)
    joined = np.empty((len(rows), dim), np.float32)

    def project(first: int) -> None:
        part = slice(first, first + _CHUNK)
        _to_unit_rows(
            np.matmul(np.hstack([view[rows[part]] for view in views]), turn, out=joined[part])
        )

    list(ordered_map(project, range(0, len(rows), _CHUNK), threads))
    shares = np.array([v.sum() for v in np.split(covariance.diagonal(), ends)])
    return joined, shares / (shares.sum() or 1)


def _to_unit_rows(rows: np.ndarray) -> np.ndarray:
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-30)[:, None]
    return rows
