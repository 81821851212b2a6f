import numpy as np
import pytest
from scipy import sparse

import fastfair as ff
from fastfair.gnn.targets import read_targets

GRAPH = ff.Graph(sparse.eye_array(100, k=1))
LABELS = np.arange(100) % 2


def read(labels=LABELS, train=None, validation=None):
    return read_targets(GRAPH, labels, train, validation, seed=0)


@pytest.mark.parametrize(
    ("values", "classes", "codes"),
    [
        ([10, 2, -1, 2], [2, 10], [1, 0, -1, 0]),
        ([1, -1, 1, -1], [-1, 1], [1, 0, 1, 0]),
        ([1.0, np.nan, 0.0, 0.0], [0, 1], [1, -1, 0, 0]),
        (["yes", " no", "", None], ["no", "yes"], [1, 0, -1, -1]),
        ([True, False, True, True], [False, True], [1, 0, 1, 1]),
    ],
)
def test_labels_keep_their_values(values, classes, codes):
    targets = read(values * 25)
    assert [(type(c), c) for c in targets.classes.tolist()] == [(type(c), c) for c in classes]
    assert targets.codes[:4].tolist() == codes


def test_what_is_left_open_is_drawn():
    def sizes(targets):
        assert len(np.unique([*targets.seen, *targets.test])) == 100
        return len(targets.train), len(targets.validation), len(targets.test)

    assert sizes(read()) == (60, 20, 20)
    assert sizes(read(train=range(50))) == (40, 10, 50)
    assert sizes(read(validation=range(10))) == (70, 10, 20)


def test_rows_masks_and_unlabelled_rows():
    labels, mask = np.where(np.arange(100) < 4, -1, LABELS), np.arange(100) < 30
    for train in (mask, mask.astype(int), mask.tolist(), np.arange(30)[::-1], set(range(30))):
        targets = read(labels, train, [40, 41])
        assert targets.train.tolist() == list(range(4, 30))
        assert "4 train or validation nodes have no label" in targets.notes[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train": [0, 1, 2], "validation": [2, 3]}, "in both"),
        ({"train": [0, 100]}, "0 to 99"),
        ({"train": [-1, 0]}, "0 to 99"),
        ({"train": ["a", "b"]}, "row numbers"),
        ({"train": 0.5}, "row numbers"),
        ({"train": [True, False]}, "mask of 100"),
        ({"train": [0, 2, 4], "validation": [1]}, "two or more classes"),
        ({"train": [0, 1], "validation": []}, "validation node"),
        ({"train": []}, "two or more classes"),
        ({"labels": np.linspace(0, 1, 100)}, "not ids or measurements"),
        ({"labels": np.eye(2)[LABELS]}, "one class for each node"),
        ({"labels": None}, "one class for each node"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        read(**options)
