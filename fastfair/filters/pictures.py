"""What a filter does, drawn: the spectra, the response and the effective topology."""

from pathlib import Path
from typing import Any, Protocol

import numpy as np

from fastfair._base.runtime import optional_library
from fastfair.attributes import Attributes, Kinds, read_attributes
from fastfair.filters.problem import aggregation, signal_matrix
from fastfair.graph import Graph
from fastfair.io.outputs import PathLike, check_writable, replacing
from fastfair.linalg.lowrank import LowRank
from fastfair.spectral import SparseProduct
from fastfair.spectral.spectrum import TINY_GRAPH, Spectrum, dense_spectrum, signal_spectrum

_BLUE, _GREEN, _ORANGE, _GREY = "#0072b2", "#009e73", "#d55e00", "#555555"
_FREQUENCY_AXIS = {"xlabel": "frequency (eigenvalue of L)", "xlim": (-0.04, 2.04)}


class Drawn(Protocol):
    """What the pictures read of a Filter."""

    operator: Any
    method: str
    center: bool
    self_loops: bool
    converged: bool | None
    frequencies: np.ndarray
    response: np.ndarray

    def __matmul__(self, signal: Any) -> Any: ...


def check_picture(path: PathLike) -> None:
    """Raise now the error that drawing to `path` would raise after the work is done."""
    optional_library("matplotlib", "plot")
    check_writable(path, (".png", ".svg", ".pdf"))


def _spectrum(product: SparseProduct, signals: np.ndarray) -> Spectrum:
    if len(signals) <= TINY_GRAPH:
        return dense_spectrum(product, signals)[0]
    steps = np.clip(10**9 // (product.matrix.nnz * signals.shape[1]), 40, 400)
    return signal_spectrum(product, signals, int(steps))


def _draw_spectrum(axes: Any, product: SparseProduct, attributes: Attributes, h: Drawn) -> None:
    spectrum = _spectrum(product, signal_matrix(attributes, h.center))
    heights = spectrum.amplitudes / np.linalg.norm(spectrum.amplitudes)
    axes.vlines(1 - spectrum.values, 0, heights, color=_BLUE, linewidth=1.2)
    names = ", ".join(attribute.name for attribute in attributes)
    kind = "" if spectrum.complete else " (Ritz pairs)"
    axes.set_title(f"Spectrum of {names:.40}{kind}", parse_math=False)
    axes.set(ylabel="amplitude, for a signal of norm 1", **_FREQUENCY_AXIS)


def _draw_response(axes: Any, product: SparseProduct, h: Drawn) -> None:
    title, frequencies, response = "Response", h.frequencies, h.response
    if not isinstance(h.operator, LowRank):
        axes.plot(frequencies, response, color=_BLUE)
    else:
        if h.method == "exact" and h.operator.basis.size:
            # H is not diagonal in the eigenbasis, so show how much of each frequency it takes.
            removed = _spectrum(product, h.operator.basis)
            frequencies, response = 1 - removed.values, 1 - removed.amplitudes**2
            title = "Response, on the diagonal only"
        else:
            axes.plot(frequencies, response, "o", color=_BLUE, markersize=4)
        axes.axhline(1, color=_BLUE)
        axes.vlines(frequencies, response.clip(0), 1, color=_BLUE, linewidth=1)
    title += " (approximate frequencies)" * (h.converged is False)
    axes.set(title=title, ylabel="share that passes", ylim=(-0.05, 1.05), **_FREQUENCY_AXIS)


def _draw_topology(axes: Any, product: SparseProduct, attributes: Attributes, h: Drawn) -> None:
    groups = attributes[0].binned().values
    members = groups[:, None] == np.unique(groups[groups >= 0])
    aggregated = product @ members
    # Sums of the entries of Ahat, then of Ahat H: rows (before, after) by (inside, between).
    blocks = aggregated.T @ members, aggregated.T @ (h @ members)
    weights = np.array([[block.trace(), block.sum() - block.trace()] for block in blocks])
    places = np.arange(2)
    for column, (name, color) in enumerate([("inside groups", _GREEN), ("between", _ORANGE)]):
        bars = axes.bar(places + 0.36 * column - 0.18, weights[:, column], 0.34, color=color)
        bars.set_label(name)
        axes.bar_label(bars, fmt="{:,.0f}" if abs(weights).max() > 100 else "{:.2f}", padding=2)
    chance = np.sum((members.sum(axis=0) / members.sum()) ** 2) * weights.sum(axis=1)
    axes.hlines(chance, places - 0.37, places + 0.01, _GREY, "dashed", label="inside, by chance")
    axes.set_xticks(places, ["before", "after"])
    axes.set(title="Effective topology", ylabel="total weight")
    axes.margins(y=0.25)
    axes.legend(frameon=False, ncols=3, loc="upper center", fontsize="small", columnspacing=1)


def plot_filter(
    h: Drawn,
    title: str,
    graph: Graph,
    sensitive: Any,
    labels: Any,
    path: PathLike | None,
    kinds: Kinds,
) -> Any:
    """The work of `Filter.plot`."""
    figures = optional_library("matplotlib.figure", "plot")
    if path is not None:
        check_picture(path)
    product = aggregation(graph, h.self_loops, None)
    attributes = read_attributes(sensitive, graph, kinds=kinds)
    signals = [attributes] if labels is None else [attributes, read_attributes(labels, graph)]

    rows, columns = (1, 3) if labels is None else (2, 2)
    figure = figures.Figure(figsize=(4.8 * columns, 3.6 * rows + 0.3), layout="constrained")
    *spectra, response, topology = figure.subplots(rows, columns).flat
    spectra[-1].sharey(spectra[0])
    for axes, signal in zip(spectra, signals, strict=True):
        _draw_spectrum(axes, product, signal, h)
    spectra[0].set_ylim(bottom=0)
    _draw_response(response, product, h)
    _draw_topology(topology, product, attributes, h)
    figure.suptitle(title)
    if path is not None:
        with replacing(path) as file:
            figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=130)
    return figure
