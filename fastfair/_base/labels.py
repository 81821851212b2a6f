"""Class labels, which `classify` and `audit` must read alike."""

from collections.abc import Sequence

import numpy as np


def without_unlabelled(
    codes: np.ndarray, names: Sequence[str], visible: np.ndarray | None = None
) -> tuple[np.ndarray, list[str]]:
    """The codes and names of the classes, with code -1 for the label "-1" where it means none.

    That is scikit-learn's convention, and it holds beside two or more other classes: in -1 / +1
    labels, -1 is a class. If `visible` is given, only the classes with those codes are counted.
    """
    names = list(names)
    if "-1" not in names:
        return codes, names
    marker = names.index("-1")
    classes = np.arange(len(names)) if visible is None else visible
    if len(np.setdiff1d(classes, [-1, marker])) < 2:
        return codes, names
    del names[marker]
    return np.where(codes == marker, -1, codes - (codes > marker)), names
