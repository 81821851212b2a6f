"""torch modules for models of your own: a designed filter, and the MONET unit.

Each is a fixed linear map over the nodes, held in buffers, and none forms an n x n matrix.
"""

import warnings
from collections.abc import Callable
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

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
        operator = designed.converted(
            lambda array: torch.tensor(np.ascontiguousarray(array), dtype=dtype),
            lambda matrix: SparseMatrix(matrix, threads, dtype),
        )
        self.matrix = None if isinstance(operator, LowRank) else operator.matrix
        if isinstance(operator, LowRank):
            self.register_buffer("basis", operator.basis)
            self.register_buffer("weights", operator.core)
        else:
            self.register_buffer("weights", torch.tensor(operator.coefficients, dtype=dtype))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        operator: Any = (
            LowRank(self.basis, self.weights)
            if self.matrix is None
            else Chebyshev(self.matrix, self.weights.tolist())
        )
        return _over_nodes(operator, x, self.nodes, self.weights.dtype)


class MONET(torch.nn.Module):
    """The MONET unit: x -> (I - strength * Q Q') x, where Q spans the attributes.

    It suits any layer with one row for each node. The map is symmetric, so the gradient that
    flows back through it is projected as well. Stored weights are never overwritten, so a
    strength below 1 does not compound from step to step. The module's state reveals the attributes.

    Args:
        sensitive: The attributes, in row order; with `graph`, also column names or values by id.
            None projects only against the `metadata` given to each call.
        graph: The graph whose ids and columns `sensitive` refers to.
        strength: The paper's lambda, from 0 (no change) to 1 (no linear trace of the attributes).
        center: Project out the constant too, so that correlations vanish, not only inner products.
        kinds: "groups" or "continuous", to override how the attributes are read.
        dtype: The precision of the projection.
    """

    basis: torch.Tensor
    strength: torch.Tensor

    def __init__(
        self,
        sensitive: Any,
        graph: Any = None,
        *,
        strength: float = 1.0,
        center: bool = True,
        kinds: Any = None,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        if not (isinstance(strength, Real) and 0 <= strength <= 1):
            raise ValueError(f"strength must be from 0 to 1, not {strength!r}")
        self.center: bool = center
        basis = np.zeros((0, 0))
        if sensitive is not None:
            if graph is None and isinstance(sensitive, str):
                raise ValueError(f"pass the graph that has the column {sensitive!r}")
            rows = _row_count(sensitive) if graph is None else as_graph(graph)
            basis = _orthonormal(read_attributes(sensitive, rows, kinds=kinds).design(center)[0])
        self.register_buffer("basis", torch.tensor(basis, dtype=dtype))
        self.register_buffer("strength", torch.tensor(float(strength), dtype=dtype))

    def forward(self, x: torch.Tensor, metadata: torch.Tensor | None = None) -> torch.Tensor:
        """Project x, of shape (nodes, ...).

        `metadata` is the paper's Z, a (nodes, d) tensor that may change from step to step. Its
        span is removed along with the attributes, and no gradient flows to it.
        """
        basis = self.basis
        if metadata is not None:
            basis = self._widened(metadata.detach().reshape(len(metadata), -1))
        elif not len(basis):
            raise ValueError("this unit was made without attributes, so each call needs metadata")
        return _over_nodes(LowRank(basis, self.strength[None]), x, len(basis), basis.dtype)

    def _widened(self, metadata: torch.Tensor) -> torch.Tensor:
        columns = [metadata.to(self.basis.dtype)]
        if len(self.basis):
            _check_rows(metadata, len(self.basis))
            columns.append(self.basis)
        if self.center:
            columns.append(torch.ones_like(columns[0][:, :1]))
        # On unit columns the rank decision does not depend on anyone's units.
        units = torch.nn.functional.normalize(torch.cat(columns, 1), dim=0, eps=1e-30)
        left, singular, _ = torch.linalg.svd(units, full_matrices=False)
        return left * (singular > 100 * torch.finfo(units.dtype).eps * singular[0])


def _row_count(sensitive: Any) -> int:
    """Without a graph, the ids are the row numbers. A dict may hold whole attributes by name."""
    first = next(iter(sensitive.values()), None) if isinstance(sensitive, dict) else None
    return len(first) if first is not None and np.ndim(first) else len(sensitive)


def _orthonormal(design: sparse.csr_array) -> np.ndarray:
    """Q with Q Q' the projection on the design's columns, which keeps float32 accurate."""
    rows, width = design.shape
    require_memory(16 * rows * width, f"projecting out {width:,} columns", "use fewer groups")
    core = LowRank.projection(design).core
    if core.ndim == 1:
        return design.toarray() * np.sqrt(core)
    with serial_blas():
        weights, directions = np.linalg.eigh(core)
    return design @ (directions * np.sqrt(weights.clip(0)))


def _check_rows(signal: torch.Tensor, nodes: int) -> None:
    if signal.ndim == 0 or len(signal) != nodes:
        raise ValueError(
            f"expected a row for each of the {nodes:,} nodes, not shape {tuple(signal.shape)}: "
            "apply this layer to all nodes, and select a batch afterwards"
        )


def _over_nodes(
    operator: Any, signal: torch.Tensor, nodes: int, dtype: torch.dtype
) -> torch.Tensor:
    """Apply an operator along the first axis, in its own precision even under autocast."""
    _check_rows(signal, nodes)
    with torch.autocast(signal.device.type, enabled=False):
        result = (operator @ signal.reshape(nodes, -1).to(dtype)).reshape(signal.shape)
    return result.to(signal.dtype) if signal.is_floating_point() else result
