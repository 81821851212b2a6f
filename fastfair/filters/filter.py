"""A designed filter: how it is applied, what it reports, and its file."""

from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from fastfair._base.checks import explained
from fastfair._base.ids import IdIndex, id_array, sample
from fastfair._base.runtime import require_memory, serial_blas
from fastfair.attributes import Kinds
from fastfair.filters.pictures import plot_filter
from fastfair.graph import as_graph
from fastfair.io.archive import index_entries, restoring, save_archive, saved_index
from fastfair.io.graphs.matrices import checked_csr
from fastfair.io.outputs import PathLike
from fastfair.io.specs import is_pandas
from fastfair.linalg.lowrank import LowRank
from fastfair.spectral import SparseProduct
from fastfair.spectral.chebyshev import Chebyshev

_SHOWN_FREQUENCIES = 10


@dataclass(eq=False, repr=False)
class Filter(LinearOperator):
    """A symmetric n x n filter H, made by `design_filter`. Apply it with `h @ x`.

    x has a row for each node, in the order of `ids`. Filter features before learning, or
    predictions after it. A Filter is also a SciPy LinearOperator.

    Attributes:
        bias_before: rho = |s' Ahat| with no filter.
        bias_after: rho = |s' Ahat H|, exact for this filter whether or not it converged.
        bias_bound: The poster's upper bound on `bias_after`, sqrt(n) sum(m h); None for "exact".
        whole_spectrum: Whether that sum ran over every eigenpair. If not, it ran over Ritz
            pairs, which gives a smaller number that still bounds rho.
        mean_response: The trace of H over n: the poster's tau.
        frequencies: Eigenvalues of the normalised Laplacian, from 0 to 2. For "lp" those that
            are damped, heaviest first; for "polynomial" a grid; for "exact" none.
        response: The share of each of `frequencies` that passes.
        converged: For "lp", whether the frequencies are proven to be the heaviest eigenpairs;
            False means an approximation at the step limit. None for the other methods.
        residuals: For "lp", |L v - frequency v| for each removed unit vector v.
    """

    operator: LowRank | Chebyshev
    index: IdIndex
    _: KW_ONLY
    method: str
    center: bool
    self_loops: bool
    bias_before: float
    bias_after: float
    bias_bound: float | None
    whole_spectrum: bool
    mean_response: float
    converged: bool | None
    notes: list[str]
    frequencies: np.ndarray
    response: np.ndarray
    residuals: np.ndarray

    def __post_init__(self) -> None:
        super().__init__(np.float64, (len(self.index),) * 2)

    @property
    def ids(self) -> np.ndarray:
        """The node of each row."""
        return self.index.ids

    @cached_property
    def _single_precision(self) -> LowRank | Chebyshev:
        if isinstance(self.operator, Chebyshev):  # its product follows the signal's type
            return self.operator
        return LowRank(*(a.astype(np.float32) for a in (self.operator.basis, self.operator.core)))

    def _matmat(self, signal: Any) -> np.ndarray:
        signal = _numbers(signal, self.shape[0])
        operator = self._single_precision if signal.dtype == np.float32 else self.operator
        with serial_blas():
            return operator @ signal

    _matvec = _rmatvec = _rmatmat = _matmat

    def _adjoint(self) -> Self:
        return self

    _transpose = _adjoint

    def rows(self, ids: Any) -> np.ndarray:
        """The row of each of `ids`, which must name every node once."""
        ids = id_array(ids)
        if np.array_equal(ids, self.ids):
            return np.arange(len(ids))
        rows = self.index.rows(ids)
        uses = np.bincount(rows[rows >= 0], minlength=len(self.ids))
        for wrong, fault in [
            (ids[rows < 0], "are not in the graph"),
            (self.ids[uses == 0], "have no row"),
            (self.ids[uses > 1], "have several rows"),
        ]:
            if len(wrong):
                raise ValueError(
                    f"a filter needs one row for each node, but the ids {sample(wrong)} {fault} "
                    f"({len(wrong):,} in all): key the rows by node id, or pass a plain array "
                    "in the order of the graph's ids"
                )
        return rows

    def apply(self, values: Any, ids: Any = None) -> np.ndarray:
        """H x for rows that belong to `ids`, in any order; the result keeps that order."""
        if ids is None:
            return self._matmat(values)
        rows = self.rows(ids)
        return self._matmat(_numbers(values, len(rows))[np.argsort(rows)])[rows]

    def __matmul__(self, signal: Any) -> Any:
        """H x: float32 for float32, and otherwise float64. Sparse features come back dense.

        A pandas frame or Series is matched to the nodes by its index, and keeps its labels.
        """
        if isinstance(signal, LinearOperator):
            return super().__matmul__(signal)
        if is_pandas(signal):
            labels = {"columns": signal.columns} if signal.ndim == 2 else {"name": signal.name}
            return type(signal)(self.apply(signal, signal.index), signal.index, **labels)
        return self._matmat(signal)

    @property
    def bias_left(self) -> float:
        """`bias_after` as a share of `bias_before`."""
        return self.bias_after / self.bias_before if self.bias_before else 0.0

    def summary(self) -> str:
        """What the filter removes, and how far that can be trusted."""
        lines = [
            f'filter "{self.method}" on {self.shape[0]:,} nodes'
            f"{', with self-loops' * self.self_loops}; mean response {self.mean_response:.6g}",
            f"rho: {self.bias_before:.4g} before, {self.bias_after:.4g} after "
            f"({self.bias_left:.1%} left)",
        ]
        if self.bias_bound is not None:
            terms = "all eigenpairs" if self.whole_spectrum else "Ritz pairs"
            lines.append(f"upper bound on rho after: {self.bias_bound:.4g} (summed over {terms})")
        shown = list(zip(self.frequencies, self.response, strict=True))
        more = ""
        if self.method == "polynomial":
            shown = shown[:: (len(shown) - 1) // _SHOWN_FREQUENCIES]
        elif len(shown) > _SHOWN_FREQUENCIES:
            more = f", and {len(shown) - _SHOWN_FREQUENCIES} more"
            shown = shown[:_SHOWN_FREQUENCIES]
        if shown:
            pairs = ", ".join(f"{round(at, 6):.4g}: {passed:.2f}" for at, passed in shown)
            lines.append(f"response by frequency: {pairs}{more}")
        return "\n".join(lines + self.notes)

    def __repr__(self) -> str:
        doubt = ", approximate" * (self.converged is False)
        return (
            f"Filter({self.method!r}, {self.shape[0]:,} nodes, "
            f"rho {self.bias_before:.4g} -> {self.bias_after:.4g}{doubt})"
        )

    def plot(
        self,
        graph: Any,
        sensitive: Any,
        labels: Any = None,
        *,
        path: PathLike | None = None,
        kinds: Kinds = None,
    ) -> Any:
        """A matplotlib Figure of the spectra, the response and the effective topology.

        Args:
            graph: The graph that the filter was designed for.
            sensitive: The attribute, as `design_filter` takes it.
            labels: A task's labels, whose spectrum is drawn beside the attribute's.
            path: A .png, .svg or .pdf file to write.
            kinds: As for `design_filter`.
        """
        graph = as_graph(graph)
        if not np.array_equal(graph.ids, self.ids):
            raise ValueError("this graph does not have the nodes that the filter was designed for")
        title = (
            f'Filter "{self.method}" leaves {self.bias_left:.0%} of rho = {self.bias_before:.4g}'
        )
        return plot_filter(self, title, graph, sensitive, labels, path, kinds)

    def save(self, path: PathLike) -> None:
        """Write an .npz file that only its owner may read, since it reveals the attribute."""
        entries = {field.name: getattr(self, field.name) for field in fields(self) if field.kw_only}
        if isinstance(self.operator, LowRank):
            entries |= vars(self.operator)
        else:
            matrix = self.operator.matrix.matrix
            entries |= {"weights": matrix.data, "columns": matrix.indices, "starts": matrix.indptr}
            entries["coefficients"] = np.array(self.operator.coefficients)
        save_archive(path, "filter", entries | index_entries(self.index), private=True)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file that `save` wrote."""
        with restoring(path, "filter") as saved:
            index = saved_index(saved)
            facts = {field.name: saved[field.name] for field in fields(cls) if field.kw_only}
            return cls(_saved_operator(saved, len(index)), index, **facts)


def _saved_operator(saved: dict[str, Any], nodes: int) -> LowRank | Chebyshev:
    if "basis" in saved:
        if saved["basis"].shape != (nodes, len(saved["core"])):
            raise ValueError("its vectors do not fit its nodes")
        return LowRank(saved["basis"], saved["core"])
    matrix = sparse.csr_array((saved["weights"], saved["columns"], saved["starts"]), (nodes, nodes))
    matrix.check_format()
    return Chebyshev(SparseProduct(matrix), saved["coefficients"].tolist())


def _numbers(signal: Any, nodes: int) -> np.ndarray:
    """A finite float32 or float64 vector or block with a row for each node."""
    if sparse.issparse(signal):
        needed = 3 * 8 * np.prod(signal.shape, dtype=float)
        require_memory(needed, "filtering sparse features", "filter fewer columns at a time")
        signal = checked_csr(signal).toarray()
    signal = np.asarray(signal)
    if signal.ndim not in (1, 2) or len(signal) != nodes:
        raise ValueError(
            f"the filter takes a row for each of its {nodes:,} nodes, not shape {signal.shape}"
        )
    if np.iscomplexobj(signal):
        raise ValueError("the filter takes real numbers, not complex ones")
    with explained("the filter takes numbers only", TypeError, ValueError):
        signal = signal.astype(np.float32 if signal.dtype == np.float32 else np.float64, copy=False)
    if not np.isfinite(signal).all():
        raise ValueError(
            f"row {np.argwhere(~np.isfinite(signal))[0, 0]} holds NaN or infinity, which a filter "
            "would spread to every node: fill in missing values first"
        )
    return signal
