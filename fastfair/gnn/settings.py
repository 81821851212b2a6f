"""The methods, the size of the network and the course of its training."""

from dataclasses import dataclass

from fastfair._base.settings import Checked, setting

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
class Training(Checked):
    """How the two-layer GCN is trained.

    Args:
        hidden: Units in the hidden layer.
        epochs: The most steps to take. Each step sees every training node.
        patience: Stop after this many steps without a better validation loss.
        learning_rate: Adam's step size.
        weight_decay: L2 penalty on the weights and biases.
        dropout: The share of hidden units dropped in each step.
        penalty_weight: For method penalty: a larger weight gives a smaller gap, and costs more
            accuracy.
    """

    hidden: int = setting(32, 1, 2**31 - 1)
    epochs: int = setting(300, 1, 2**31 - 1)
    patience: int = setting(30, 1, 2**31 - 1)
    learning_rate: float = setting(0.03, 1e-30, 1e30)
    weight_decay: float = setting(5e-4, 0, 1e30)
    dropout: float = setting(0.0, 0, 0.999)
    penalty_weight: float = setting(100.0, 0, 1e30)
