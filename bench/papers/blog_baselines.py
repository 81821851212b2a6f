"""Adversarial debiasing of GloVe, the one baseline of the blogs experiment that needs torch."""

import numpy as np
import torch
from scipy import sparse
from torch.nn.functional import binary_cross_entropy_with_logits

from fastfair.embedding.settings import TrainSettings

# The authors' code takes 100 entries a step, with Adam at 0.001. Steps of 1/400 of the table are
# about 25 times as large on the blogs, and as many times fewer.
_STEPS_IN_EPOCH = 400
_ADAM_RATE = 0.01
_HIDDEN = 8


def adversarial(counts: sparse.csr_array, groups: np.ndarray, dim: int, seed: int) -> np.ndarray:
    """U + V of GloVe, trained so that a small network takes each node for the other group."""
    settings = TrainSettings(objective="published")
    torch.manual_seed(seed)
    table = counts.tocoo()
    ends = torch.from_numpy(np.stack(table.coords).astype(np.int64))
    values = torch.from_numpy(table.data.astype(np.float32))
    targets, weights = values.log(), (values / settings.x_max).clamp(max=1) ** settings.alpha
    labels = torch.from_numpy(groups.astype(np.float32))

    # Centres, then contexts; the last column holds the biases.
    glove = ((torch.rand(2, len(groups), dim + 1) - 0.5) / dim).requires_grad_()
    adversary = torch.nn.Sequential(
        torch.nn.Linear(dim, _HIDDEN), torch.nn.ReLU(), torch.nn.Linear(_HIDDEN, 1)
    )
    fit = torch.optim.Adagrad([glove], settings.learning_rate, initial_accumulator_value=1)
    guess = torch.optim.Adam(adversary.parameters(), _ADAM_RATE, fused=True)
    mislead = torch.optim.Adam([glove], _ADAM_RATE, fused=True)

    def descend(optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> None:
        optimizer.zero_grad()
        loss.backward(inputs=optimizer.param_groups[0]["params"])
        optimizer.step()

    for _ in range(settings.epochs):
        for batch in torch.randperm(len(values)).chunk(_STEPS_IN_EPOCH):
            u, v = (
                side.index_select(0, at) for side, at in zip(glove, ends[:, batch], strict=True)
            )
            estimates = (u[:, :dim] * v[:, :dim]).sum(dim=1) + u[:, dim] + v[:, dim]
            descend(fit, weights[batch] @ (estimates - targets[batch]) ** 2 / 2)
            for optimizer, wanted in (guess, labels), (mislead, 1 - labels):
                logits = adversary(glove.sum(dim=0)[:, :dim])[:, 0]
                descend(optimizer, binary_cross_entropy_with_logits(logits, wanted))
    return glove.detach().sum(dim=0)[:, :dim].numpy()
