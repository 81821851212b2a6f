"""The two-layer GCN, arranged so that a training step does as little as it can.

With A the normalised adjacency and h an optional filter, the model is

    logits = A h relu(A h X W1 + b1) W2 + b2.

A h X never changes, so it is computed once. The second aggregation comes after W2, and only for the
rows that are asked for. A softmax sees only differences, so the first class's column is subtracted
from the others beforehand: with two classes, a single column is aggregated.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse

from fastfair import _core
from fastfair.features import Features
from fastfair.filters import Filter
from fastfair.gnn.classifier import Layers
from fastfair.nn import GraphFilter, Map, SparseMatrix
from fastfair.spectral import SparseProduct

_KERNEL_DEVICE = "cpu"  # where fastfair's dense layers run; elsewhere torch's do
_MASK_SHIFTS = 2**20  # far more than there are epochs, so that masks hardly repeat
_DENSE_ADVANTAGE = 4  # a dense product's multiplications in the time of a sparse one's one
_THREADED_ENTRIES = 2**19  # a narrow product with fewer gains nothing from a second thread
_THREADED_TERMS = 2**25  # nor does a dense one with fewer multiplications


class Weights(torch.nn.Module):
    """Glorot weights and zero biases, drawn by NumPy so that every device starts alike."""

    def __init__(self, features: int, hidden: int, classes: int, rng: np.random.Generator) -> None:
        super().__init__()

        def glorot(inputs: int, outputs: int) -> torch.Tensor:
            bound = np.sqrt(6 / (inputs + outputs))
            return torch.tensor(rng.uniform(-bound, bound, (outputs, inputs)), dtype=torch.float32)

        # The last column is the first layer's bias; its input is a constant feature.
        self.first = torch.nn.Parameter(torch.nn.functional.pad(glorot(features, hidden), (0, 1)))
        self.second = torch.nn.Parameter(glorot(hidden, classes))
        self.bias = torch.nn.Parameter(torch.zeros(classes, dtype=torch.float32))

    def layers(self) -> Layers:
        return Layers(*(parameter.detach().cpu().numpy() for parameter in self.parameters()))


class Dropout:
    """Masks of 0 and `scale` that are windows at random places in one long mask.

    Within a step every unit is dropped independently. Drawing afresh would take several times as
    long as the rest of the step.
    """

    def __init__(self, rate: float, size: int, rng: np.random.Generator, device: torch.device):
        self.scale, self._rng = 1 / (1 - rate), rng
        kept = rng.random(size + _MASK_SHIFTS, np.float32) >= rate
        self._mask = torch.from_numpy(kept).to(device, torch.float32) * self.scale

    def mask(self, hidden: torch.Tensor) -> torch.Tensor:
        start = int(self._rng.integers(_MASK_SHIFTS))
        return self._mask[start : start + hidden.numel()].view(hidden.shape)


class _DenseLayers(torch.autograd.Function):
    """relu(inputs first') second' with and without dropout, by fastfair's kernel.

    `hidden` is a buffer with a row for each node. The backward pass consumes it, so it runs once.
    """

    @staticmethod
    def forward(
        ctx: Any,
        first: torch.Tensor,
        second: torch.Tensor,
        inputs: np.ndarray,
        hidden: torch.Tensor,
        dropout: Dropout | None,
        threads: int,
    ) -> Any:
        width, units = inputs.shape[1], len(first)
        both = hidden.new_zeros(width + len(second), hidden.shape[1]).numpy()
        both[:width, :units], both[width:, :units] = first.detach().numpy().T, second.detach()
        shared = both[width:], hidden.numpy(), threads
        ctx.inputs, ctx.shared, ctx.units = inputs, shared, units
        ctx.scale = dropout.scale if dropout else 1
        whole = torch.from_numpy(_core.dense_forward(inputs, both[:width], *shared))
        if dropout is None:
            return whole, None
        return hidden.mul_(dropout.mask(hidden))[:, :units] @ second.T, whole

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor, _: Any) -> Any:
        both = _core.dense_backward(ctx.inputs, gradient.numpy(), *ctx.shared).sum(0)
        first, second = np.split(both[:, : ctx.units], [ctx.inputs.shape[1]])
        return torch.from_numpy(first.T * ctx.scale), torch.from_numpy(second), *[None] * 4


class Propagation:
    """A graph and its features on a device, and the fixed part of the first layer."""

    def __init__(
        self, step: SparseProduct, features: Features, device: torch.device, inside: Filter | None
    ) -> None:
        self.adjacency, self.threads, self.device = step.matrix, step.threads, device
        self.filtered = inside is not None
        self.filter: Map = GraphFilter(inside, self.threads).to(device) if inside else lambda x: x
        self.aggregate = self.on_device(self.adjacency)
        self.aggregated: torch.Tensor | None = None
        values, offset = features.values, features.offset
        if offset is not None:  # aggregating would fill a sparse matrix in, so W1 comes first
            self._sparse, self._offset = self.on_device(values), torch.from_numpy(offset).to(device)
            if np.prod(values.shape) > _DENSE_ADVANTAGE * (values.nnz + self.adjacency.nnz):
                return
            values = values.toarray() - offset  # unless that is no larger than the graph
        values = self.aggregate(self.filter(torch.from_numpy(values).to(device)))
        self.aggregated = torch.nn.functional.pad(values, (0, 1), value=1.0)

    def on_device(self, matrix: sparse.csr_array) -> SparseMatrix:
        threads = self.threads if matrix.nnz >= _THREADED_ENTRIES else 1
        return SparseMatrix(matrix, threads).to(self.device)

    def first_layer(self, weights: Weights) -> torch.Tensor:
        """(nodes, hidden) before the ReLU, from sparse features."""
        linear, bias = weights.first[:, :-1], weights.first[:, -1]
        return self.aggregate(self.filter(self._sparse(linear.T) - linear @ self._offset)) + bias


class Network:
    """The model's logits for fixed sets of rows, from the nodes that those rows can see."""

    def __init__(
        self, propagation: Propagation, hidden: int, row_sets: Sequence[Any] = (slice(None),)
    ) -> None:
        self._propagation, inputs = propagation, propagation.aggregated
        parts = [propagation.adjacency[rows] for rows in row_sets]
        if inputs is not None and not propagation.filtered:  # a filter mixes all nodes
            needed = np.zeros(len(inputs), bool)
            for part in parts:
                needed[part.indices] = True
            if needed.mean() < 0.95:
                parts = [part[:, np.flatnonzero(needed)] for part in parts]
                inputs = inputs[torch.from_numpy(needed).to(inputs.device)]
        self._inputs, self._readers = inputs, [propagation.on_device(part) for part in parts]
        nodes, units = parts[0].shape[1], hidden + -hidden % _core.UNIT_MULTIPLE
        self.hidden_size = nodes * units
        self._buffer = None
        if inputs is not None and inputs.device.type == _KERNEL_DEVICE:
            self._buffer = inputs.new_empty(nodes, units)
            self._threads = propagation.threads if inputs.numel() * units >= _THREADED_TERMS else 1

    def __call__(self, weights: Weights, dropout: Dropout | None = None) -> list[torch.Tensor]:
        """(classes, rows) logits for each set. Only the first has dropout and gradients."""
        learning, checking = self._outputs(weights, dropout)
        messages = self._propagation.filter(learning)
        logits = [self._read(self._readers[0], messages, weights)]
        with torch.no_grad():
            messages = messages if checking is None else self._propagation.filter(checking)
            return logits + [self._read(reader, messages, weights) for reader in self._readers[1:]]

    def _outputs(self, weights: Weights, dropout: Dropout | None) -> Any:
        """Of the second layer, before its aggregation; and with dropout also those without."""
        second = weights.second[1:] - weights.second[0]
        if self._inputs is None:
            hidden = self._propagation.first_layer(weights).relu_()
        elif self._buffer is None:
            hidden = (self._inputs @ weights.first.T).relu_()
        else:
            inputs, threads = self._inputs.numpy(), self._threads
            return _DenseLayers.apply(weights.first, second, inputs, self._buffer, dropout, threads)
        whole = hidden @ second.T
        return ((hidden * dropout.mask(hidden)) @ second.T, whole) if dropout else (whole, None)

    @staticmethod
    def _read(reader: SparseMatrix, messages: torch.Tensor, weights: Weights) -> torch.Tensor:
        leads = reader(messages).T
        return torch.cat([torch.zeros_like(leads[:1]), leads]) + weights.bias[:, None]
