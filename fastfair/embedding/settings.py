"""Every setting of an embedding, declared once for the API, the flags and the model file."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any, Literal, Self, get_args

import numpy as np

from fastfair._base.checks import (
    check_choice,
    checked_seed,
    checked_strength,
    real_number,
    whole_number,
)

# Inclusive limits. A pair of ints marks a whole number.
_LIMITS: dict[str, tuple[float, float]] = {
    "dim": (1, 16_384),
    "epochs": (0, 100_000),
    "walks_per_node": (1, 1_000_000),
    "length": (1, 1_000_000),
    "p": (1e-12, 1e12),
    "q": (1e-12, 1e12),
    "window": (1, 1000),
    "min_count": (0.0, math.inf),
    "sample": (1e-6, 1.0),
    "learning_rate": (1e-12, 1e12),
    "bias_rate": (0.0, 1e6),
    "zero_weight": (0.0, 1e6),
    "shift": (0.0, 1e6),
    "x_max": (1e-12, 1e30),
    "alpha": (0.0, 10.0),
    "decay": (0.0, 1e6),
    "warm_start": (0, 1000),
    "smoothing": (0, 1000),
    "whitening": (0.0, 1.0),
    "popularity": (0.0, 1.0),
    "projections": (1, 1000),
    "metadata_dim": (1, 1024),
}

# What each objective supplies for a setting that is left unset: (improved, published). The
# improved values were tuned together, on the graphs that bench/graphs.py lists as TUNING.
_BY_OBJECTIVE: dict[str, tuple[float | str, float | str]] = {
    "epochs": (1, 5),
    "sample": (0.015, 1.0),
    "optimizer": ("sgd", "adagrad"),
    "bias_rate": (0.05, 1.0),
    "zero_weight": (0.5, 0.0),
    "shift": (1.0, 0.0),
    "x_max": (1.0, 10.0),
    "decay": (0.01, 0.0),
    "warm_start": (12, 0),
    "smoothing": (2, 0),
    "whitening": (1.0, 0.0),
    "projections": (1, 4),
}
# The default of those settings. `__post_init__` replaces it, so every field has its declared type.
UNSET: Any = None


def checked(name: str, value: Any) -> Any:
    """The numeric setting `name` as a plain int or float, if it is within its limits."""
    least, most = _LIMITS[name]
    if isinstance(least, int):
        return whole_number(name, value, least, int(most))
    return real_number(name, value, least, most)


@dataclass(frozen=True, kw_only=True)
class TrainSettings:
    """How vectors are trained.

    Parameters
    ----------
    dim
        Length of each vector.
    erase
        What is removed: everything that tells the groups apart, their linear trace (MONET), or
        nothing (the attribute is only modelled, as in GloVe_meta).
    strength
        From 0, nothing removed, to 1. For linear erasure it is the paper's lambda.
    seed
        The same seed gives the same bytes on any number of threads.
    center
        Put the constant in the projection, so that correlations are zero and not only inner
        products. The paper leaves it out.
    loss
        Weighted squares on log counts, or DeepWalk's logistic loss.
    objective
        Supplies the settings below that are left unset: ours, or those of the MONET paper.
    epochs
        Passes over the table; 0 leaves averaging alone. Improved: 1. Published: 5.
    optimizer
        SGD with a rate that falls linearly (improved), or AdaGrad (published).
    learning_rate
        For SGD: 0.1, or 0.2 with the logistic loss. For AdaGrad: 0.05.
    bias_rate
        The biases' share of the learning rate. Improved: 0.05. Published: 1.
    zero_weight
        Weight of the sampled zero entries that push unrelated nodes apart. Improved: 0.5.
        Published: 0. With the logistic loss: 1.
    shift
        The target of a count C is log(shift + C). Improved: 1. Published: 0.
    x_max
        The weight of a count C is min(1, C / x_max) ** alpha. Improved: 1. Published: 10.
    alpha
        See x_max.
    decay
        Weight decay. Improved: 0.01. Published: 0.
    warm_start
        Rounds of neighbour averaging applied to the random start. Improved: 12. Published: 0.
    smoothing
        Rounds of neighbour averaging after training. Improved: 2. Published: 0.
    whitening
        From 0 to 1, how far the variance is evened out over the strong directions after training.
        Above 0, rows are also scaled to length 1 ahead of erasure. Improved: 1. Published: 0.
    popularity
        From 0 to 1, the size of a last column that grows with a node's degree, so that cosine
        neighbours lean towards well-linked nodes. It needs whitening, and a dim of 16 or more.
    projections
        MONET projections in each epoch. Improved: 1. Published: 4.
    metadata_dim
        Most dimensions of the metadata embeddings, and so the largest rank of Sigma_T.
    """

    dim: int = 128
    erase: Literal["distribution", "linear", "none"] = "distribution"
    strength: float = 1.0
    seed: int = 0
    center: bool = True
    loss: Literal["glove", "deepwalk"] = "glove"
    objective: Literal["improved", "published"] = "improved"
    epochs: int = UNSET
    optimizer: Literal["sgd", "adagrad"] = UNSET
    learning_rate: float = UNSET
    bias_rate: float = UNSET
    zero_weight: float = UNSET
    shift: float = UNSET
    x_max: float = UNSET
    alpha: float = 0.75
    decay: float = UNSET
    warm_start: int = UNSET
    smoothing: int = UNSET
    whitening: float = UNSET
    popularity: float = 0.6
    projections: int = UNSET
    metadata_dim: int = 14

    def __post_init__(self) -> None:
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            if value is None and field.default is None:
                value = self._supplied(name)
            if name in _LIMITS:
                value = checked(name, value)
            elif name in ("seed", "strength"):
                value = checked_seed(value) if name == "seed" else checked_strength(value)
            elif field.type is bool:
                if not isinstance(value, bool | np.bool_):
                    raise ValueError(f"{name} must be True or False, not {value!r}")
                value = bool(value)
            else:
                check_choice(name, value, get_args(field.type))
            object.__setattr__(self, name, value)
        if self.loss == "deepwalk" and self.zero_weight == 0:
            raise ValueError("the logistic loss has no minimum without zeros: raise zero_weight")

    def _supplied(self, name: str) -> float | str:
        """The value of an unset setting. It may depend on the fields that come before it."""
        logistic = self.loss == "deepwalk"
        if name == "learning_rate":  # the logistic loss has gentler slopes
            return 0.05 if self.optimizer == "adagrad" else 0.2 if logistic else 0.1
        if name == "zero_weight" and logistic:
            return 1.0
        return _BY_OBJECTIVE[name][self.objective == "published"]

    @classmethod
    def given(cls, keywords: Mapping[str, Any]) -> Self:
        """The settings in a call's keywords. A misspelt one is answered with the nearest name."""
        names = [field.name for field in fields(cls)]
        for name in keywords.keys() - names:
            near = get_close_matches(name, names, 1, 0.4)
            raise TypeError(f"there is no setting {name!r}" + "".join(f": try {n!r}" for n in near))
        return cls(**keywords)


@dataclass(frozen=True, kw_only=True)
class Settings(TrainSettings):
    """How a graph is walked and counted, and how its vectors are trained.

    Parameters
    ----------
    walks_per_node
        With length, the size of the corpus whose co-occurrences are counted.
    length
        Nodes in each walk of the corpus.
    p
        node2vec's return parameter.
    q
        node2vec's in-out parameter.
    window
        The largest distance at which two nodes co-occur.
    min_count
        Counts below this are dropped.
    sample
        The share of the corpus's windows that is drawn; counts are scaled up to match.
        Improved: 0.015. Published: 1.
    """

    walks_per_node: int = 10
    length: int = 40
    p: float = 1.0
    q: float = 1.0
    window: int = 5
    min_count: float = 0.0
    sample: float = UNSET

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.length < 2:
            raise ValueError("length must be at least 2, or no two nodes co-occur")
