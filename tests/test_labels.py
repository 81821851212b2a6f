import numpy as np
import pytest

from fastfair._base.labels import without_unlabelled


@pytest.mark.parametrize(
    ("names", "visible", "codes", "classes"),
    [
        (["-1", "0", "1"], None, [-1, -1, 0, 1], ["0", "1"]),
        (["-2", "-1", "1"], None, [-1, 0, -1, 1], ["-2", "1"]),
        (["-1", "1"], None, [-1, 0, 1], ["-1", "1"]),
        (["-1", "1", "2"], np.array([-1, 0, 1]), [-1, 0, 1, 2], ["-1", "1", "2"]),
        (["0", "1", "2"], None, [-1, 0, 1, 2], ["0", "1", "2"]),
    ],
)
def test_minus_one_is_unlabelled_beside_two_other_classes(names, visible, codes, classes):
    found, kept = without_unlabelled(np.arange(-1, len(names)), names, visible)
    assert (found.tolist(), kept) == (codes, classes)
