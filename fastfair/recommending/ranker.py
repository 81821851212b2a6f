"""A small network from a pair's features to the log-odds that it is a missing link.

score = direct . x + output . relu(hidden x + bias) + constant. It starts as a fixed formula, from
which it moves as far as the number of examples allows.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from fastfair._base.runtime import serial_blas

_HIDDEN = 16  # as in cpp/recommending/paths.hpp, which also gives the order of the weights
# Resource allocation, cosine, popularity and the two kinds of longer path. The rest start at 0.
_FORMULA = (0.7, 2.0, 0.2, 0.2, 0.2)
_BATCH = 1024  # pairs; with fewer, a step's time goes to Python and not to arithmetic
_MOST_STEPS = 1500  # so that fitting takes the same time on any large graph
_LINKS_PER_STEP = 2  # so a small graph, which could be learned by heart, stays near the formula
_RATE = 0.02  # at the start, for standardised features; it falls to 0


class Examples(NamedTuple):
    """Pairs. `offsets` is the log of how much likelier a link was to be sampled than a non-link."""

    features: np.ndarray
    is_link: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray


def fit_ranker(examples: Examples, rng: np.random.Generator) -> np.ndarray:
    """The float32 weights for the kernel, by Adam on the logistic loss."""
    count, width = examples.features.shape
    weights = np.zeros(width * _HIDDEN + 2 * _HIDDEN + width + 1, np.float32)
    slopes, mean_slope, mean_square = (np.zeros_like(weights) for _ in range(3))
    hidden, bias, output, direct, constant = _parts(weights, width)
    direct[: len(_FORMULA)] = _FORMULA
    steps = min(_MOST_STEPS, int(examples.is_link.sum()) // _LINKS_PER_STEP)
    if not steps:
        return weights

    centre, spread = examples.features.mean(axis=0), examples.features.std(axis=0)
    spread[spread < 1e-2] = 1  # a constant feature
    order = rng.permutation(count)
    features = (examples.features[order] - centre) / spread
    is_link, offsets, worth = (part[order].astype(np.float32) for part in examples[1:])
    direct *= spread
    hidden[:] = rng.standard_normal(hidden.shape) / np.sqrt(width)
    by_hidden, by_bias, by_output, by_direct, by_constant = _parts(slopes, width)
    with serial_blas():
        start = features @ direct + offsets
        for _ in range(8):  # until it expects as many links as there are
            constant += np.log((worth @ is_link) / (worth @ special.expit(start + constant)))
        for step in range(1, steps + 1):
            first = rng.integers(max(1, count - _BATCH))
            batch = slice(first, first + _BATCH)
            x = features[batch]
            active = np.maximum(x @ hidden + bias, 0)
            scores = x @ direct + active @ output + constant + offsets[batch]
            errors = (special.expit(scores) - is_link[batch]) * worth[batch]
            on = np.sign(active)
            by_hidden[:], by_bias[:] = (x.T * errors) @ on * output, errors @ on * output
            by_output[:], by_direct[:], by_constant[:] = errors @ active, errors @ x, errors.sum()
            mean_slope += (slopes - mean_slope) / min(step, 10)
            mean_square += (slopes**2 - mean_square) / min(step, 100)
            weights -= _RATE * (1 - (step - 1) / steps) * mean_slope / np.sqrt(mean_square + 1e-12)

        # The kernel gets the features as they are.
        hidden /= spread[:, None]
        direct /= spread
        bias -= centre @ hidden
        constant -= centre @ direct
    return weights


def _parts(weights: np.ndarray, width: int) -> list[np.ndarray]:
    """Views of the hidden weights, their bias, the output and direct weights, and the constant."""
    hidden, *others = np.split(weights, np.cumsum([width * _HIDDEN, _HIDDEN, _HIDDEN, width]))
    return [hidden.reshape(width, _HIDDEN), *others]
