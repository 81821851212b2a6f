"""Full-batch training with early stopping, on one device."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf, isfinite
from typing import Any

import numpy as np
import torch

from fastfair.gnn.network import Dropout, Network, Propagation, Weights
from fastfair.gnn.settings import Training
from fastfair.gnn.targets import Targets
from fastfair.nn import Map

Objective = Callable[[int], tuple[torch.Tensor, torch.Tensor]]


@dataclass(frozen=True, eq=False)
class Fit:
    """(nodes, classes) logits from the best epoch's weights, and each epoch's validation loss."""

    logits: np.ndarray
    losses: list[float]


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


class Adam:
    """torch.optim.Adam with its default moments. Importing that takes longer than a whole fit."""

    def __init__(self, parameters: Iterable[torch.Tensor], rate: float, decay: float = 0.0) -> None:
        self.parameters, self.rate, self.decay = list(parameters), rate, decay
        # One flat tensor holds all the parameters, so a step is a few operations in all.
        self.values = torch.cat([parameter.detach().flatten() for parameter in self.parameters])
        parts = self.values.split([parameter.numel() for parameter in self.parameters])
        for parameter, part in zip(self.parameters, parts, strict=True):
            parameter.data = part.view(parameter.shape)
        self._mean, self._square = torch.zeros_like(self.values), torch.zeros_like(self.values)
        self._steps = 0

    def descend(self, loss: torch.Tensor) -> None:
        gradients = torch.autograd.grad(loss, self.parameters)
        gradient = torch.cat([g.flatten() for g in gradients]).add_(self.values, alpha=self.decay)
        self._steps += 1
        self._mean.lerp_(gradient, 0.1)
        self._square.lerp_(gradient * gradient, 0.001)
        spread = (self._square / (1 - 0.999**self._steps)).sqrt_().add_(1e-8)
        self.values.addcdiv_(self._mean, spread, value=-self.rate / (1 - 0.9**self._steps))


def cross_entropy(logits: torch.Tensor, codes: torch.Tensor) -> torch.Tensor:
    """Of (classes, rows) logits, a layout in which the softmax vectorises over the rows."""
    return -logits.log_softmax(0).gather(0, codes[None]).mean()


def minimize(objective: Objective, model: torch.nn.Module, settings: Training) -> list[float]:
    """Descend until validation stops improving, and leave the best weights in `model`.

    `objective(epoch)` gives the training and the validation loss of the current weights, so one
    pass serves both. Returns the validation losses.
    """
    adam = Adam(model.parameters(), settings.learning_rate, settings.weight_decay)
    losses: list[float] = []
    best_loss, best_epoch, best_values = inf, 0, adam.values.clone()
    for epoch in range(settings.epochs + 1):
        loss, check = objective(epoch)
        losses.append(check.item())
        if not isfinite(losses[-1]):
            raise ValueError(
                f"the loss is not finite at epoch {epoch}: lower learning_rate, "
                "and leave standardize on"
            )
        if losses[-1] < best_loss:
            best_loss, best_epoch, best_values = losses[-1], epoch, adam.values.clone()
        if epoch == settings.epochs or epoch - best_epoch >= settings.patience:
            break
        adam.descend(loss)
    adam.values.copy_(best_values)
    return losses


def fit(
    propagation: Propagation,
    targets: Targets,
    settings: Training,
    seed: int,
    penalty: Map | None = None,
) -> Fit:
    """Train on the cross-entropy, plus `penalty` of the logits of `targets.seen`."""
    rng, device = np.random.default_rng(seed), propagation.device
    weights = Weights(propagation.width, settings.hidden, len(targets.classes), rng).to(device)
    count = len(targets.train)
    learned = targets.train if penalty is None else targets.seen
    network = Network(propagation, settings.hidden, (learned, targets.validation))
    truth = torch.from_numpy(targets.codes[targets.seen]).to(device)
    dropout = None
    if settings.dropout:
        dropout = Dropout(settings.dropout, network.block_size, rng, device)

    def objective(_: int) -> tuple[torch.Tensor, torch.Tensor]:
        learning, checking = network(weights, dropout)
        check = cross_entropy(checking, truth[count:])
        if penalty is None:
            return cross_entropy(learning, truth[:count]), check
        gap = penalty(learning)
        return cross_entropy(learning[:, :count], truth[:count]) + gap, check + gap.detach()

    losses = minimize(objective, weights, settings)
    return Fit(predict(propagation, weights), losses)


def predict(propagation: Propagation, weights: Weights) -> np.ndarray:
    """The (nodes, classes) logits of every node."""
    with torch.no_grad():
        (logits,) = Network(propagation, len(weights.first))(weights)
    return logits.T.cpu().numpy().astype(np.float64, order="C")
