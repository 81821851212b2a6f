"""torch modules for models of your own: a designed filter, and the MONET unit.

Each is a linear map over the nodes, held in buffers, and none forms an n x n matrix.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from fastfair._base.checks import checked_strength, real_number
from fastfair._base.runtime import optional_library, require_memory, serial_blas
from fastfair.attributes import read_attributes
from fastfair.filters import Filter
from fastfair.graph import as_graph
from fastfair.io.graphs.matrices import checked_csr
from fastfair.linalg.lowrank import LowRank
from fastfair.spectral import SparseProduct
from fastfair.spectral.chebyshev import Chebyshev

if TYPE_CHECKING:
    import torch
else:
    torch = optional_library("torch", "torch")

__all__ = ["MONET", "GraphFilter", "SparseMatrix"]

Map = Callable[[torch.Tensor], torch.Tensor]

_KERNEL_DEVICE = "cpu"  # where fastfair's sparse product runs; elsewhere torch's does
_PRIOR_ROWS = 4  # in a batch, the running estimate counts as this many nodes of each group


class SparseMatrix(torch.nn.Module):
    """A fixed SciPy matrix that multiplies tensors: `matrix @ x`, differentiable in x.

    Args:
        matrix: Any SciPy sparse matrix.
        threads: For products on the CPU; by default every core.
        dtype: Of the stored values, and so of the tensors that it multiplies.
    """

    starts: torch.Tensor
    columns: torch.Tensor
    values: torch.Tensor

    def __init__(
        self, matrix: Any, threads: int | None = None, dtype: torch.dtype = torch.float32
    ) -> None:
        super().__init__()
        matrix = checked_csr(matrix)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        self.shape, self.threads = matrix.shape, threads
        index = torch.int32 if matrix.nnz < 2**31 else torch.int64
        self.register_buffer("starts", torch.tensor(matrix.indptr, dtype=index))
        self.register_buffer("columns", torch.tensor(matrix.indices, dtype=index))
        self.register_buffer("values", torch.tensor(matrix.data, dtype=dtype))
        # Products by whether they are transposed, each beside the buffer that it was made from.
        self._products: dict[bool, tuple[torch.Tensor, Map]] = {}
        self.register_load_state_dict_post_hook(_forget_products)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_products": {}}

    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        return _Product.apply(signal, self, False)

    def __matmul__(self, signal: torch.Tensor) -> torch.Tensor:
        return self(signal)

    def product(self, transposed: bool) -> Map:
        """Multiplication by the matrix or its transpose, outside autograd."""
        source, product = self._products.get(transposed, (None, None))
        if product is None or source is not self.values:
            on_kernel = self.values.device.type == _KERNEL_DEVICE
            product = (self._kernel_product if on_kernel else self._torch_product)(transposed)
            self._products[transposed] = self.values, product
        return product

    def _kernel_product(self, transposed: bool) -> Map:
        parts = (self.values.numpy(), self.columns.numpy(), self.starts.numpy())
        matrix = sparse.csr_array(parts, self.shape)
        matrix.check_format()  # the buffers may have come from a file
        product = SparseProduct(matrix.T if transposed else matrix, self.threads)
        return lambda signal: torch.from_numpy(product @ signal.detach().numpy())

    def _torch_product(self, transposed: bool) -> Map:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse ")
            matrix = torch.sparse_csr_tensor(
                self.starts, self.columns, self.values, self.shape, check_invariants=True
            )
            # Left to autograd, this conversion would sort the entries again in every step.
            matrix = matrix.t().to_sparse_csr() if transposed else matrix
        return lambda signal: matrix @ signal.contiguous()


def _forget_products(module: SparseMatrix, _: Any) -> None:
    module._products.clear()


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, signal: torch.Tensor, matrix: SparseMatrix, transposed: bool) -> Any:
        ctx.matrix, ctx.transposed = matrix, transposed
        return matrix.product(transposed)(signal)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> Any:
        return _Product.apply(gradient, ctx.matrix, not ctx.transposed), None, None


class GraphFilter(torch.nn.Module):
    """A designed filter as a layer: x -> H x, for x of shape (nodes, ...).

    Its state reveals the attribute, as the filter's own file does.

    Args:
        designed: What `design_filter` returned, by any method. Rows follow its `ids`.
        threads: For a polynomial filter's sparse products on the CPU; by default every core.
        dtype: The precision of the filter.
    """

    basis: torch.Tensor
    weights: torch.Tensor  # the share of each basis vector to remove, or Chebyshev coefficients

    def __init__(
        self, designed: Filter, threads: int | None = None, *, dtype: torch.dtype = torch.float32
    ) -> None:
        super().__init__()
        if not isinstance(designed, Filter):
            raise ValueError(f"expected a Filter from design_filter, not {designed!r:.60}")
        self.nodes = designed.shape[0]
        operator, self.matrix = designed.operator, None
        if isinstance(operator, LowRank):
            basis, weights = np.ascontiguousarray(operator.basis), operator.core
            self.register_buffer("basis", torch.tensor(basis, dtype=dtype))
        else:
            self.matrix = SparseMatrix(operator.matrix.matrix, threads, dtype)
            weights = operator.coefficients
        self.register_buffer("weights", torch.tensor(np.array(weights), dtype=dtype))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        operator: Any = (
            LowRank(self.basis, self.weights)
            if self.matrix is None
            else Chebyshev(self.matrix, self.weights.tolist())
        )
        return _over_nodes(operator.__matmul__, x, self.nodes, self.weights.dtype)


class MONET(torch.nn.Module):
    """The MONET unit: x -> (I - strength * Q Q') x, where Q spans the attributes.

    It suits any layer with a row for each node of the graph, or of a mini-batch. The gradient
    that flows back through it is projected as well. Stored weights are never overwritten, so a
    strength below 1 does not compound from step to step. The module's state reveals the attributes.

    Args:
        sensitive: The attributes, in row order; with `graph`, also column names or values by id.
            None projects only against the `metadata` given to each call.
        graph: The graph whose ids and columns `sensitive` refers to.
        strength: The paper's lambda, from 0 (no change) to 1 (no linear trace of the attributes).
        center: Project out the constant too, so that correlations vanish, not only inner products.
        kinds: "groups" or "continuous", to override how the attributes are read.
        momentum: How far each training batch moves the running estimate, as in batch norm.
        dtype: The precision of the projection.
    """

    basis: torch.Tensor
    strength: torch.Tensor
    running: torch.Tensor  # the estimate of Q' x over all nodes; empty until a training call

    def __init__(
        self,
        sensitive: Any,
        graph: Any = None,
        *,
        strength: float = 1.0,
        center: bool = True,
        kinds: Any = None,
        momentum: float = 0.1,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        self.momentum = real_number("momentum", momentum, 0, 1)
        self.center: bool = center
        basis = np.zeros((0, 0))
        if sensitive is not None:
            if graph is None and isinstance(sensitive, str):
                raise ValueError(f"pass the graph that has the column {sensitive!r}")
            rows = _row_count(sensitive) if graph is None else as_graph(graph)
            design = read_attributes(sensitive, rows, kinds=kinds).design(center)[0]
            job = f"projecting out {design.shape[1]:,} columns"
            require_memory(16 * design.shape[0] * design.shape[1], job, "use fewer groups")
            basis = design @ _orthonormalizer(design)
        self.register_buffer("basis", torch.tensor(basis, dtype=dtype))
        self.register_buffer("strength", torch.tensor(checked_strength(strength), dtype=dtype))
        self.register_buffer("running", torch.zeros(0, dtype=dtype))
        self.register_load_state_dict_pre_hook(_make_room)

    def forward(
        self, x: torch.Tensor, metadata: torch.Tensor | None = None, *, nodes: Any = None
    ) -> torch.Tensor:
        """Project x, of shape (nodes, ...).

        Args:
            x: A row for each node of the graph, or for each of `nodes`.
            metadata: The paper's Z, a (nodes, d) tensor that may change from step to step. Its
                span is removed along with the attributes, and no gradient flows to it.
            nodes: The row numbers of a mini-batch, such as PyTorch Geometric's `batch.n_id`.
                Training then removes what the attributes explain in the batch. `eval()` removes
                the running estimate of that, so a node's output does not depend on its batch.
        """
        if metadata is not None and nodes is not None:
            raise ValueError("metadata needs a row for every node, so it cannot go with nodes=")
        basis = self.basis if metadata is None else self._widened(metadata.detach())
        if not len(basis):
            raise ValueError("this unit was made without attributes, so each call needs metadata")
        if nodes is not None:
            nodes = torch.as_tensor(nodes, device=basis.device)
            if nodes.ndim != 1 or nodes.dtype not in (torch.int32, torch.int64):
                raise ValueError(f"nodes must be row numbers, not {nodes.dtype} {[*nodes.shape]}")
            if len(nodes) and not (nodes.min() >= 0 and nodes.max() < len(basis)):
                raise ValueError(f"nodes must be row numbers from 0 to {len(basis) - 1:,}")
            return _over_nodes(partial(self._batch, basis[nodes]), x, len(nodes), basis.dtype)

        def project(rows: torch.Tensor) -> torch.Tensor:
            if self.training and metadata is None:
                self.running = basis.T @ rows.detach()
            return LowRank(basis, self.strength[None]) @ rows

        return _over_nodes(project, x, len(basis), basis.dtype)

    def _batch(self, basis: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        known = self.running
        if known.shape != (basis.shape[1], rows.shape[1]):
            if known.numel() or not self.training:
                raise ValueError(
                    f"this unit has no running estimate for {rows.shape[1]} columns: give each "
                    "layer its own unit, and call it in training mode first"
                )
            known = rows.new_zeros(basis.shape[1], rows.shape[1])
        if self.training:
            # Least squares, drawn towards the estimate: a few rows cannot explain themselves away.
            one_row = basis.pow(4).sum(0) / basis.square().sum(0).clamp(min=1e-20)
            prior = torch.diag(_PRIOR_ROWS * one_row.clamp(min=1 / len(self.basis)))
            change = torch.linalg.solve(basis.T @ basis + prior, basis.T @ (rows - basis @ known))
            self.running = known + (self.momentum if self.running.numel() else 1) * change.detach()
            known = known + change
        return rows - self.strength * (basis @ known)

    def _widened(self, metadata: torch.Tensor) -> torch.Tensor:
        columns = [metadata.reshape(len(metadata), -1).double()]
        if len(self.basis):
            _check_rows(metadata, len(self.basis))
            columns.append(self.basis)
        joined = torch.cat([*columns, torch.ones_like(columns[0][:, : int(self.center)])], 1)
        # R has the same inner products as the columns, and is small enough to leave the device.
        turn = _orthonormalizer(torch.linalg.qr(joined, mode="r").R.cpu().numpy())
        return (joined @ joined.new_tensor(turn)).to(self.basis.dtype)


def _make_room(module: MONET, state: dict[str, Any], prefix: str, *_: Any) -> None:
    """The running estimate takes its shape from the first call, or from the state to be loaded."""
    saved = state.setdefault(prefix + "running", torch.zeros(0))
    module.running = module.running.new_empty(saved.shape)


def _row_count(sensitive: Any) -> int:
    """Without a graph, the ids are the row numbers. A dict may hold whole attributes by name."""
    first = next(iter(sensitive.values()), None) if isinstance(sensitive, dict) else None
    return len(first) if first is not None and np.ndim(first) else len(sensitive)


def _orthonormalizer(columns: Any) -> np.ndarray:
    """T such that Q = columns @ T has Q Q' their projection, which keeps float32 accurate."""
    core = LowRank.projection(columns).core
    if core.ndim == 1:
        return np.diag(np.sqrt(core))
    sizes = np.sqrt(core.diagonal())
    with serial_blas():  # scaled, since the columns' units may differ by any amount
        weights, directions = np.linalg.eigh(core / np.maximum(np.outer(sizes, sizes), 1e-300))
    return np.asarray(sizes[:, None] * directions * np.sqrt(weights.clip(0)))


def _check_rows(signal: torch.Tensor, nodes: int) -> None:
    if signal.ndim == 0 or len(signal) != nodes:
        raise ValueError(
            f"expected a row for each of the {nodes:,} nodes, not shape {tuple(signal.shape)}: "
            "a filter takes all nodes at once, and MONET takes a batch with nodes="
        )


def _over_nodes(
    operator: Map, signal: torch.Tensor, nodes: int, dtype: torch.dtype
) -> torch.Tensor:
    """Apply an operator along the first axis, in its own precision even under autocast."""
    _check_rows(signal, nodes)
    with torch.autocast(signal.device.type, enabled=False):
        result = operator(signal[..., None].flatten(1).to(dtype)).reshape(signal.shape)
    return result.to(signal.dtype) if signal.is_floating_point() else result
