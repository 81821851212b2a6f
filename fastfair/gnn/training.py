"""Full-batch training with early stopping, on one device."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf, isfinite
from typing import Any

import numpy as np
import torch
from torch.optim.adam import adam

from fastfair.features import Features
from fastfair.filters import Filter
from fastfair.gnn.classifier import Layers
from fastfair.gnn.network import Dropout, Network, Propagation, Weights
from fastfair.gnn.penalty import GapPenalty
from fastfair.gnn.settings import Training
from fastfair.gnn.targets import Targets
from fastfair.spectral import SparseProduct

Objective = Callable[[int], tuple[torch.Tensor, torch.Tensor]]
_ADAM = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}


def choose_device(device: Any) -> torch.device:
    """The CPU or a CUDA device; "auto" takes CUDA where there is one."""
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        chosen = torch.device(device)
    except (RuntimeError, TypeError):
        chosen = None
    if chosen is None or chosen.type not in ("cpu", "cuda"):
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    if chosen.type == "cuda" and (chosen.index or 0) >= torch.cuda.device_count():
        raise ValueError(f"device is {device!r}, but torch sees {torch.cuda.device_count()} GPUs")
    return chosen


@contextmanager
def serial_torch(device_type: str = "cpu") -> Iterator[None]:
    """Run torch on one thread, in float32 and with gradients, whatever the caller has set.

    Its rounding changes with its thread count, and its thread pool hangs in a forked child.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with (
            torch.inference_mode(False),
            torch.enable_grad(),
            torch.autocast(device_type, enabled=False),
        ):
            yield
    except torch.cuda.OutOfMemoryError:
        raise MemoryError("the graph does not fit on the GPU: use device 'cpu'") from None
    finally:
        torch.set_num_threads(threads)


def cross_entropy(logits: torch.Tensor, codes: torch.Tensor) -> torch.Tensor:
    """Of (classes, rows) logits, a layout in which the softmax vectorises over the rows."""
    return -logits.log_softmax(0).gather(0, codes[None]).mean()


def minimize(objective: Objective, model: torch.nn.Module, settings: Training) -> list[float]:
    """Descend until validation stops improving, and leave the best weights in `model`.

    `objective(epoch)` gives the training and the validation loss of the current weights, so one
    pass serves both. Returns the validation losses.
    """
    values: list[torch.Tensor] = [parameter.detach() for parameter in model.parameters()]
    means, squares, best = ([torch.zeros_like(value) for value in values] for _ in range(3))
    steps = [value.new_zeros(()) for value in values]
    rates: Any = _ADAM | {"lr": settings.learning_rate, "weight_decay": settings.weight_decay}
    losses: list[float] = []
    best_loss, best_epoch = inf, 0
    for epoch in range(settings.epochs + 1):
        loss, check = objective(epoch)
        losses.append(check.item())
        if not isfinite(losses[-1]):
            raise ValueError(
                f"the loss is not finite at epoch {epoch}: lower the learning rate, "
                "and leave standardize on"
            )
        if losses[-1] < best_loss:
            best_loss, best_epoch, best = losses[-1], epoch, [value.clone() for value in values]
        if epoch == settings.epochs or epoch - best_epoch >= settings.patience:
            break
        gradients = [g.contiguous() for g in torch.autograd.grad(loss, list(model.parameters()))]
        # The class torch.optim.Adam would import torch's compiler, which takes longer than a fit.
        adam(values, gradients, means, squares, [], steps, fused=True, **rates)
    for value, kept in zip(values, best, strict=True):
        value.copy_(kept)
    return losses


def fit(
    step: SparseProduct,
    inputs: Features,
    inside: Filter | None,
    targets: Targets,
    settings: Training,
    penalized: np.ndarray | None,
    judged: int | None,
    *,
    device: torch.device,
    seed: int,
) -> tuple[Layers, list[float]]:
    """The best epoch's weights, and each epoch's validation loss.

    With the `penalized` group of each seen row, the gap between the groups joins the loss.
    """
    with serial_torch(device.type):
        rng, count, classes = np.random.default_rng(seed), len(targets.train), len(targets.classes)
        weights = Weights(inputs.values.shape[1], settings.hidden, classes, rng).to(device)
        learned, penalty = targets.train, None
        if penalized is not None:
            learned = targets.seen
            penalty = GapPenalty(penalized, judged, settings.penalty_weight, device)
        propagation = Propagation(step, inputs, device, inside)
        network = Network(propagation, settings.hidden, (learned, targets.validation))
        truth = torch.from_numpy(targets.codes[targets.seen]).to(device)
        dropout = None
        if settings.dropout:
            dropout = Dropout(settings.dropout, network.hidden_size, rng, device)

        def objective(_: int) -> tuple[torch.Tensor, torch.Tensor]:
            learning, checking = network(weights, dropout)
            check = cross_entropy(checking, truth[count:])
            if penalty is None:
                return cross_entropy(learning, truth[:count]), check
            gap = penalty(learning)
            return cross_entropy(learning[:, :count], truth[:count]) + gap, check + gap.detach()

        losses = minimize(objective, weights, settings)
    return weights.layers(), losses
