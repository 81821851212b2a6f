"""The two-layer GCN, arranged so that a training step does as little as it can.

With A the normalised adjacency and h an optional filter, the model is

    logits = A h relu(A h X W1 + b1) W2 + b2.

A h X never changes, so it is computed once. The second aggregation comes after W2, and only for the
rows that are asked for. A softmax sees only differences, so the first class's column is subtracted
from the others beforehand: with two classes, a single column is aggregated.
"""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
import torch
from scipy import sparse

from fastfair.features import Features
from fastfair.filters import Filter
from fastfair.gnn.classifier import Layers
from fastfair.nn import GraphFilter, Map, SparseMatrix
from fastfair.spectral import SparseProduct

_CACHED_UNITS = 2**18  # hidden values in a block of nodes, so that a CPU keeps them in its cache
_MASK_SHIFTS = 2**20
_DENSE_ADVANTAGE = 4  # a dense product's multiplications in the time of a sparse one's one
_THREADED_ENTRIES = 2**19  # a narrow product with fewer gains nothing from a second thread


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
    """W2 relu(W1 x) with and without dropout, for blocks of nodes with a buffer each.

    Autograd would allocate three hidden layers in every step, which costs as much as the
    arithmetic. Here the buffers are reused, and the backward pass consumes them: it runs once.
    """

    @staticmethod
    def forward(
        ctx: Any,
        first: torch.Tensor,
        second: torch.Tensor,
        work: "Network",
        dropout: Dropout | None,
    ) -> Any:
        ctx.work, ctx.second = work, second.detach()
        ctx.first, ctx.scale = first.detach(), dropout.scale if dropout else 1
        whole, dropped = [], []
        for inputs, hidden in work.blocks:
            whole.append(second @ torch.mm(first, inputs.T, out=hidden).relu_())
            if dropout:
                dropped.append(second @ hidden.mul_(dropout.mask(hidden)))
        return torch.cat(dropped or whole, 1), torch.cat(whole, 1) if dropout else None

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor, _: Any) -> Any:
        blocks, back = ctx.work.blocks, ctx.second.T * ctx.scale
        parts = zip(blocks, gradient.contiguous().split(len(blocks[0][0]), 1), strict=True)
        if len(gradient) == 1:  # two classes: one product with the ReLU's mask gives both gradients
            sums: Any = sum(
                (inputs.T * part) @ hidden.sign_().T for (inputs, hidden), part in parts
            )
            return back * sums.T, (ctx.first.T * sums).sum(0)[None] * ctx.scale, None, None
        first, second = torch.zeros_like(ctx.first), torch.zeros_like(ctx.second)
        for (inputs, hidden), part in parts:
            second += part @ hidden.T
            incoming = torch.mm(back, part, out=ctx.work.scratch[: hidden.numel()].view_as(hidden))
            first += (inputs.T @ hidden.sign_().mul_(incoming).T).T  # the faster way round
        return first, second, None, None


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
        self, propagation: Propagation, hidden: int, row_sets: Sequence[np.ndarray] | None = None
    ) -> None:
        self._propagation = propagation
        self._readers = [propagation.aggregate]
        inputs = propagation.aggregated
        if row_sets is not None:
            parts = [propagation.adjacency[rows] for rows in row_sets]
            if inputs is not None and not propagation.filtered:  # a filter mixes all nodes
                needed = np.zeros(len(inputs), bool)
                for part in parts:
                    needed[part.indices] = True
                if needed.mean() < 0.95:
                    parts = [part[:, np.flatnonzero(needed)] for part in parts]
                    inputs = inputs[torch.from_numpy(needed).to(inputs.device)]
            self._readers = [propagation.on_device(part) for part in parts]
        nodes = self._readers[0].shape[1]
        self.blocks = []  # the hidden layer is (units, nodes), the layout that suits a narrow W2
        if inputs is not None:
            if propagation.device.type == "cpu":
                nodes = ceil(nodes / ceil(nodes / max(256, _CACHED_UNITS // hidden)))
            by_column = (block.T.contiguous().T for block in inputs.split(nodes))
            self.blocks = [(x, x.new_empty(hidden, len(x))) for x in by_column]
            self.scratch = inputs.new_empty(hidden * nodes)
        self.block_size = hidden * nodes

    def __call__(self, weights: Weights, dropout: Dropout | None = None) -> list[torch.Tensor]:
        """(classes, rows) logits for each set. Only the first has dropout and gradients."""
        second = weights.second[1:] - weights.second[0]
        if self.blocks:
            learning, checking = _DenseLayers.apply(weights.first, second, self, dropout)
        else:
            hidden = self._propagation.first_layer(weights).relu_().T
            learning = second @ (hidden * dropout.mask(hidden) if dropout else hidden)
            checking = second @ hidden if dropout else None
        messages = self._messages(learning)
        logits = [self._read(self._readers[0], messages, weights)]
        with torch.no_grad():
            messages = messages if checking is None else self._messages(checking)
            return logits + [self._read(reader, messages, weights) for reader in self._readers[1:]]

    def _messages(self, outputs: torch.Tensor) -> torch.Tensor:
        return self._propagation.filter(outputs.T.contiguous())

    @staticmethod
    def _read(reader: SparseMatrix, messages: torch.Tensor, weights: Weights) -> torch.Tensor:
        return torch.nn.functional.pad(reader(messages).T, (0, 0, 1, 0)) + weights.bias[:, None]
