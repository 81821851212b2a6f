"""Finds the eigenpairs of largest weight |s~| |mu| from sparse products, with a proof.

Small residuals show that the pairs found are eigenpairs. That no heavier one is still hidden
follows from the Chebyshev-Markov-Stieltjes inequalities: between two neighbouring nodes of a
Gauss rule there is at most the sum of their masses. A converged pair holds exactly its own mass,
so it is first taken out of the rule.
"""

from dataclasses import dataclass

import numpy as np

from fastfair.spectral.lanczos import SAME_EIGENVALUE, Lanczos, RitzPairs, run_starts
from fastfair.spectral.product import SparseProduct
from fastfair.spectral.spectrum import Spectrum, align, dense_spectrum, orthonormalizer

TIED = 1e-7  # weights that differ by less than this share are equal
NEGLIGIBLE = 1e-10  # and one below this share of the signals' norm is zero

_SETTLED = 1e-9  # a Ritz pair with a smaller residual has converged
_SAME_DIRECTION = 1e-8  # squared angle within which two signals found the same vector


@dataclass(frozen=True)
class Found:
    """Orthonormal vectors among which are the heaviest: the columns of `span.T @ mixing`.

    `proven` says that they converged and that no other frequency outweighs them.
    `total_weight` is the sum of the weights of all Ritz pairs, these and the others.
    """

    spectrum: Spectrum
    span: np.ndarray
    mixing: np.ndarray | None  # None for the identity
    proven: bool
    steps: int
    total_weight: float

    def vectors(self, chosen: np.ndarray) -> np.ndarray:
        """The vectors of the `chosen` frequencies, as columns."""
        if self.mixing is None:
            return self.span[chosen].T
        return self.span.T @ self.mixing[:, chosen]


def all_frequencies(product: SparseProduct, signals: np.ndarray) -> Found:
    """The whole spectrum, from a dense solver."""
    spectrum, vectors = dense_spectrum(product, signals)
    return Found(spectrum, vectors.T, None, True, 0, spectrum.weights.sum())


def _hidden_mass(ritz: RitzPairs, points: np.ndarray) -> np.ndarray:
    """A bound on the mass, outside converged pairs, in the gap that holds each point."""
    open_ = ritz.residuals > _SETTLED
    masses = np.concatenate([[0.0], ritz.masses[open_], [0.0]])
    return (masses[:-1] + masses[1:])[np.searchsorted(ritz.values[open_], points)]


class _Survey:
    """The Ritz values of all signals on one axis, with what is known of the weight at each."""

    def __init__(self, pairs: list[RitzPairs], floor: float) -> None:
        values = np.sort(np.concatenate([ritz.values for ritz in pairs]))
        values = values[run_starts(values)]
        self.places = [np.searchsorted(values, ritz.values, "right") - 1 for ritz in pairs]
        edges = np.concatenate([[-1 - SAME_EIGENVALUE], values, [1 + SAME_EIGENVALUE]])
        seen, converged, doubt, self.residuals = np.zeros((4, len(values)))
        between = np.zeros(len(values) + 1)
        for ritz, places in zip(pairs, self.places, strict=True):
            hidden = _hidden_mass(ritz, (edges[:-1] + edges[1:]) / 2)
            beside = np.maximum(hidden[:-1], hidden[1:])
            settled = ritz.residuals <= _SETTLED
            beside[places[settled]] = 0.0
            seen[places] += ritz.masses
            converged[places[settled]] += ritz.masses[settled]
            self.residuals[places] = np.maximum(self.residuals[places], ritz.residuals)
            doubt += beside
            between += hidden
        self.weights = np.sqrt(seen) * np.abs(values)
        self.settled = np.sqrt(doubt) <= floor
        self._ceilings = np.sqrt(converged + doubt) * np.abs(values)
        self._between = np.max(np.sqrt(between) * np.maximum(-edges[:-1], edges[1:]))

    def rival(self, chosen: np.ndarray) -> float:
        """The most that a frequency outside `chosen` can weigh."""
        return self._ceilings[~chosen].max(initial=self._between)


def _cutoff(weights: np.ndarray, count: int, floor: float) -> float:
    """Just below the weight of the `count`-th heaviest, so that its ties are above it too."""
    return max(floor, np.sort(weights)[-count] * (1 - TIED) if len(weights) >= count else 0.0)


def _growth(product: SparseProduct, residual: float) -> float:
    """How many times as many steps to have taken before the next look at the Ritz pairs."""
    if product.matrix.nnz > 10**6:  # a look costs less than a step
        return 1.15
    if residual <= _SETTLED:  # only the proof is missing
        return 1.4
    return float(np.clip(np.log(_SETTLED) / np.log(min(residual, 0.5)), 1.15, 2))


def _rayleigh_ritz(
    product: SparseProduct, signals: np.ndarray, span: np.ndarray
) -> tuple[Spectrum, np.ndarray]:
    """Orthogonalise the rows of `span`: the only vectors that ever need it."""
    basis = orthonormalizer(span @ span.T, _SAME_DIRECTION)
    projected = np.reshape([span @ (product @ row) for row in span], (len(span), len(span)))
    values, turn = np.linalg.eigh(basis.T @ projected @ basis)
    mixing = basis @ turn
    amplitudes = align(values, mixing, mixing.T @ (span @ signals))
    return Spectrum(values, amplitudes, complete=False), mixing


def heaviest_frequencies(
    product: SparseProduct, signals: np.ndarray, count: int, max_steps: int
) -> Found:
    """Run Lanczos until the `count` heaviest frequencies are proven, or for `max_steps` steps."""
    floor = NEGLIGIBLE * float(np.linalg.norm(signals))
    lanczos = Lanczos(product, signals)
    steps, lowered = max(32, 2 * count), np.inf
    while True:
        lanczos.advance_to(min(steps, max_steps))
        pairs = lanczos.ritz_pairs()
        survey = _Survey(pairs, floor)
        cutoff = min(lowered, _cutoff(survey.weights, count, floor))
        chosen = survey.weights >= cutoff
        rival = survey.rival(chosen)
        ready = survey.settled[chosen].all() and rival <= cutoff
        steps = int(steps * _growth(product, survey.residuals[chosen].max(initial=0.0)))
        if ready:
            picks = [chosen[places] for places in survey.places]
        elif lanczos.steps == max_steps:
            weights = [np.sqrt(ritz.masses) * np.abs(ritz.values) for ritz in pairs]
            picks = [own >= _cutoff(own, count, floor) for own in weights]
        else:
            continue
        span = lanczos.combine([r.coordinates[:, p] for r, p in zip(pairs, picks, strict=True)])
        spectrum, mixing = _rayleigh_ritz(product, signals, span)
        # Several signals can split a repeated eigenvalue into directions that each weigh less.
        lowered = _cutoff(spectrum.weights, count, floor)
        proven = bool(ready and rival <= lowered)
        if proven or lanczos.steps == max_steps:
            return Found(spectrum, span, mixing, proven, lanczos.steps, survey.weights.sum())
