"""The methods, the size of the network and the course of its training."""

from dataclasses import dataclass

from fastfair._base.checks import real_number, whole_number

FAIRNESS = {"parity": "statistical parity", "opportunity": "equal opportunity"}

_AT_DECISION = (
    " This uses each node's group at decision time, which some lending and hiring rules forbid;"
    " method penalty does not."
)
METHODS = {
    "match": "the groups' score distributions were matched for {}." + _AT_DECISION,
    "penalty": "trained for {}, using the groups of the train and validation nodes only.",
    "filter": "the filter was applied before each aggregation." + _AT_DECISION,
    "filter_scores": "the filter was applied to the plain GCN's logits." + _AT_DECISION,
    "none": "the plain GCN, with nothing done for fairness.",
}


@dataclass(frozen=True, kw_only=True)
class Training:
    """How the two-layer GCN is trained.

    Parameters
    ----------
    hidden
        Units in the hidden layer.
    epochs
        The most steps to take. Each step sees every training node.
    patience
        Stop after this many steps without a better validation loss.
    learning_rate
        Adam's step size.
    weight_decay
        L2 penalty on the weights and biases.
    dropout
        The share of hidden units dropped in each step.
    penalty_weight
        For method penalty: a larger weight gives a smaller gap, and costs more accuracy.
    """

    hidden: int = 32
    epochs: int = 300
    patience: int = 30
    learning_rate: float = 0.03
    weight_decay: float = 5e-4
    dropout: float = 0.0
    penalty_weight: float = 100.0

    def __post_init__(self) -> None:
        for name in ("hidden", "epochs", "patience"):
            whole_number(name, getattr(self, name), 1)
        for name in ("learning_rate", "weight_decay", "dropout", "penalty_weight"):
            real_number(name, getattr(self, name), 0, 0.999 if name == "dropout" else 1e30)
        if self.learning_rate == 0:
            raise ValueError("learning_rate must be above 0")
