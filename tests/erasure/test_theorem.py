"""Over many seeds, every arrangement of the classes over the released rows is equally likely."""

from collections import Counter
from math import factorial, prod

import numpy as np
import pytest
from scipy.stats import chisquare

import fastfair as ff
from fastfair.erasure import deal, scores
from fastfair.erasure.deal import secret_random
from fastfair.erasure.later import Classed, later_picks
from fastfair.erasure.matching import Listed

TWO, THREE = np.array([0, 0, 0, 1, 0, 1]), np.array([0, 0, 1, 2, 1])


def vectors(classes):
    """Two clusters, the first of class 0 alone."""
    rows = np.random.default_rng(0).normal(size=(len(classes), 3))
    return rows + 5 * (np.arange(len(classes)) >= 3)[:, None]


INPUTS = {
    "vectors": (vectors(TWO), TWO),
    "three groups": (vectors(THREE), THREE),
    "counts": (np.round(100 * vectors(TWO)), TWO),
    "scores": (np.round(100 * vectors(TWO)[:, :1]), TWO),
}


def evenness(rows, classes, seeds=500):
    """The p-value of the arrangements seen, with the released rows put in sorted order."""
    seen = Counter()
    for seed in range(seeds):
        erased = ff.erase(rows, classes, seed=seed, threads=1)
        seen[tuple(classes[np.lexsort(erased.T)])] += 1
    possible = factorial(len(classes)) // prod(map(factorial, np.bincount(classes)))
    return chisquare([*seen.values(), *[0] * (possible - len(seen))]).pvalue


@pytest.mark.parametrize("name", INPUTS)
def test_every_arrangement_is_equally_likely(name):
    assert evenness(*INPUTS[name]) > 0.001


@pytest.mark.parametrize("name", INPUTS)
def test_a_shuffle_inside_cells_is_caught(name, monkeypatch):
    whole = deal.shuffled

    def inside_cells(classes, among, random):
        return whole(whole(classes, among[among < 3], random), among[among >= 3], random)

    for module in deal, scores:
        monkeypatch.setattr(module, "shuffled", inside_cells)
    assert evenness(*INPUTS[name], seeds=150) < 1e-6


def test_a_large_later_batch_is_dealt_even_if_it_is_unlike_the_earlier_rows():
    random = np.random.default_rng(0)
    earlier = Classed(random.normal(size=(2000, 2)).astype(np.float32), np.arange(2000) % 2)
    classes = np.arange(200) % 2
    points = (random.normal(size=(200, 2)) + 6 * classes[:, None] - 3).astype(np.float32)

    released = Listed(earlier.points, np.arange(2000))

    def gap(rows):
        new = Classed(points[rows], classes[rows])
        result = earlier.points[later_picks(new, earlier, released, 0, 1)[:, 0], 0]
        return abs(result[classes[rows] == 1].mean() - result[classes[rows] == 0].mean())

    assert gap(slice(100)) < 1 < 2 < gap(slice(99))


def test_the_shuffle_depends_on_the_seed_and_on_every_input():
    rows, classes = np.zeros((2**21, 2), np.float32), np.zeros(5, int)
    other_rows = rows.copy()
    other_rows[-1, -1] = 1e-30
    inputs = [
        (0, rows, classes),
        (1, rows, classes),
        (0, other_rows, classes),
        (0, rows, classes + 1),
    ]
    assert len({secret_random(*each).random() for each in inputs}) == 4
    assert secret_random(*inputs[0], threads=3).random() == secret_random(*inputs[0]).random()


@pytest.mark.parametrize("width", [1, 2])
def test_row_numbers_do_not_decide_between_equal_rows(width):
    random = np.random.default_rng(0)
    groups = random.integers(2, size=8000)
    flags = np.tile(random.random(8000) < 0.1 + 0.8 * groups, (width, 1)).T
    erased = ff.erase(flags, groups)[:, 0]
    for rows in np.array_split(np.arange(8000), 4):
        assert abs(np.corrcoef(erased[rows], groups[rows])[0, 1]) < 0.08


@pytest.mark.parametrize("width", [1, 2])
def test_the_seed_and_the_groups_do_not_repeat_the_shuffle_without_the_exact_rows(width):
    groups = np.arange(400) % 2
    rows = np.tile(2.0 * np.random.default_rng(0).permutation(400), (width, 1)).T
    nearly = rows + (rows == rows.max())
    one, other = (groups[ff.erase(each, groups)[:, 0].argsort()] for each in (rows, nearly))
    assert np.mean(one == other) < 0.6


def test_nor_do_they_repeat_the_draws_for_later_rows():
    random, groups = np.random.default_rng(0), np.arange(200) % 2
    fitted, later = random.normal(size=(2, 200, 2))
    nearly = later + 1e-4 * (later == later.max())
    eraser = ff.Eraser().fit(fitted, groups)
    assert np.mean(eraser.transform(later, groups) == eraser.transform(nearly, groups)) < 0.1
    # In a small batch the secret is the release. Which scores stay as they are shows the draws.
    stay = [
        ff.Eraser(0.5).fit(rows[:, 0], sensitive=groups).transform(later[:99, 0], groups[:99])
        == later[:99, 0]
        for rows in (fitted, fitted + 1e-4)
    ]
    assert 0.3 < np.mean(stay) < 0.7 and np.mean(stay[0] == stay[1]) < 0.7
