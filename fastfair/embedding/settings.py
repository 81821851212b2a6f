"""Every setting of an embedding, declared once for the API, the flags and the model file."""

import math
from dataclasses import Field, dataclass
from typing import Any, Literal

from fastfair._base.checks import SEEDS, STRENGTHS
from fastfair._base.settings import Checked, setting

UNSET: Any = None  # replaced when the settings are made, so every field has its declared type


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Checked):
    """How vectors are trained.

    Args:
        dim: Length of each vector.
        erase: What is removed: everything that tells the groups apart, their linear trace (MONET),
            or nothing (the attribute is only modelled, as in GloVe_meta).
        strength: From 0, nothing removed, to 1. For linear erasure it is the paper's lambda.
        seed: The same seed gives the same bytes on any number of threads.
        center: Put the constant in the projection, so that correlations are zero and not only inner
            products. The paper leaves it out.
        loss: Weighted squares on log counts, or DeepWalk's logistic loss.
        objective: Supplies the settings below that are left unset: ours, or those of the MONET
            paper.
        epochs: Passes over the table; 0 leaves averaging alone. Improved: 1. Published: 5.
        optimizer: SGD with a rate that falls linearly (improved), or AdaGrad (published).
        learning_rate: For SGD: 0.1, or 0.2 with the logistic loss. For AdaGrad: 0.05.
        bias_rate: The biases' share of the learning rate. Improved: 0.05. Published: 1.
        zero_weight: Weight of the sampled zero entries that push unrelated nodes apart. Improved:
            0.5. Published: 0. With the logistic loss: 1.
        shift: The target of a count C is log(shift + C). Improved: 1. Published: 0.
        x_max: The weight of a count C is min(1, C / x_max) ** alpha. Improved: 1. Published: 10.
        alpha: See x_max.
        decay: Weight decay. Improved: 0.01. Published: 0.
        warm_start: Rounds of neighbour averaging applied to the random start. Improved: 12.
            Published: 0.
        smoothing: Rounds of neighbour averaging after training. Improved: 2. Published: 0.
        whitening: From 0 to 1, how far the variance is evened out over the strong directions after
            training. Above 0, rows are also scaled to length 1 ahead of erasure. Improved: 1.
            Published: 0.
        popularity: From 0 to 1, the size of a last column that grows with a node's degree, so that
            cosine neighbours lean towards well-linked nodes. It needs whitening, and a dim of 16 or
            more.
        projections: MONET projections in each epoch. Improved: 1. Published: 4.
        metadata_dim: Most dimensions of the metadata embeddings, and so the largest rank of
            Sigma_T.
    """

    # The improved values were tuned together, on the graphs that bench/graphs.py lists as TUNING.
    dim: int = setting(128, 1, 16_384)
    erase: Literal["distribution", "linear", "none"] = "distribution"
    strength: float = setting(1.0, *STRENGTHS)
    seed: int = setting(0, *SEEDS)
    center: bool = True
    loss: Literal["glove", "deepwalk"] = "glove"
    objective: Literal["improved", "published"] = "improved"
    epochs: int = setting(UNSET, 0, 100_000, improved=1, published=5)
    optimizer: Literal["sgd", "adagrad"] = UNSET
    learning_rate: float = setting(UNSET, 1e-12, 1e12)
    bias_rate: float = setting(UNSET, 0, 1e6, improved=0.05, published=1)
    zero_weight: float = setting(UNSET, 0, 1e6, improved=0.5, published=0)
    shift: float = setting(UNSET, 0, 1e6, improved=1, published=0)
    x_max: float = setting(UNSET, 1e-12, 1e30, improved=1, published=10)
    alpha: float = setting(0.75, 0, 10)
    decay: float = setting(UNSET, 0, 1e6, improved=0.01, published=0)
    warm_start: int = setting(UNSET, 0, 1000, improved=12, published=0)
    smoothing: int = setting(UNSET, 0, 1000, improved=2, published=0)
    whitening: float = setting(UNSET, 0, 1, improved=1, published=0)
    popularity: float = setting(0.6, 0, 1)
    projections: int = setting(UNSET, 1, 1000, improved=1, published=4)
    metadata_dim: int = setting(14, 1, 1024)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.loss == "deepwalk" and self.zero_weight == 0:
            raise ValueError("the logistic loss has no minimum without zeros: raise zero_weight")

    def _supplied(self, declared: Field[Any]) -> object:
        logistic = self.loss == "deepwalk"
        if declared.name == "optimizer":
            return "sgd" if self.objective == "improved" else "adagrad"
        if declared.name == "learning_rate":  # the logistic loss has gentler slopes
            return 0.05 if self.optimizer == "adagrad" else 0.2 if logistic else 0.1
        return (
            1 if declared.name == "zero_weight" and logistic else declared.metadata[self.objective]
        )


@dataclass(frozen=True, kw_only=True)
class Settings(TrainSettings):
    """How a graph is walked and counted, and how its vectors are trained.

    Args:
        walks_per_node: With length, the size of the corpus whose co-occurrences are counted.
        length: Nodes in each walk of the corpus.
        p: node2vec's return parameter.
        q: node2vec's in-out parameter.
        window: The largest distance at which two nodes co-occur.
        min_count: Counts below this are dropped.
        sample: The share of the corpus's windows that is drawn; counts are scaled up to match.
            Improved: 0.015. Published: 1.
    """

    walks_per_node: int = setting(10, 1, 1_000_000)
    length: int = setting(40, 1, 1_000_000)
    p: float = setting(1.0, 1e-12, 1e12)
    q: float = setting(1.0, 1e-12, 1e12)
    window: int = setting(5, 1, 1000)
    min_count: float = setting(0.0, 0, math.inf)
    sample: float = setting(UNSET, 1e-6, 1, improved=0.015, published=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.length < 2:
            raise ValueError("length must be at least 2, or no two nodes co-occur")
