"""`fastfair filter`."""

from pathlib import Path
from typing import Literal

import numpy as np

from fastfair.cli.options import USUAL_READING, GraphOptions, Kind, Names, Output, Switch
from fastfair.filters import Filter, design_filter
from fastfair.filters.pictures import check_picture
from fastfair.io.archive import check_outputs
from fastfair.io.export import check_export, write_vectors
from fastfair.io.vectors import read_vectors


def run(
    edges: Path | None = None,
    /,
    *,
    sensitive: Names | None = None,
    kind: Kind | None = None,
    method: Literal["exact", "lp", "polynomial"] | None = None,
    remove: float | None = None,
    keep: float | None = None,
    order: int | None = None,
    center: bool = True,
    self_loops: Switch = False,
    max_steps: int | None = None,
    output: Output = None,
    saved: Path | None = None,
    apply: Path | None = None,
    filtered: Path | None = None,
    plot: Path | None = None,
    labels: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    reading: GraphOptions = USUAL_READING,
) -> None:
    """Design a fairness-aware graph filter, and apply it to features or predictions.

    Parameters
    ----------
    edges
        The graph's edge file.
    sensitive
        The node table's column to filter out; repeat the flag for several.
    kind
        How to read those columns; by default it follows from their values.
    method
        By default exact; lp if a budget is given, and polynomial if an order is.
    remove
        The budget as a number of frequencies (3 for lp).
    keep
        The budget as the least mean response (0.9 for polynomial).
    order
        The polynomial's degree (40).
    center
        Subtract the attribute's mean; --no-center reads two groups as +1 and -1.
    self_loops
        Normalise A + I, as a GCN does.
    max_steps
        Stop lp after this many Lanczos steps.
    output
        Save the filter to this .npz file, readable by its owner only.
    saved
        Use this saved filter, in place of designing one.
    apply
        Features or scores to filter: a table keyed by node id, or any vector file.
    filtered
        Where to write them (.csv, .tsv, .parquet, .npy, .npz or .txt).
    plot
        Draw the spectra, response and topology to this .png, .svg or .pdf file.
    labels
        A column whose spectrum is drawn beside the attribute's.
    seed
        For the polynomial's estimate of how the eigenvalues are spread.
    threads
        By default every core.
    """
    if (apply is None) != (filtered is None):
        raise ValueError("--apply names the input and --filtered the output: give both")
    if labels and not plot:
        raise ValueError("--labels only adds to the picture: give --plot too")
    designing = (edges, sensitive, kind, method, remove, keep, order, max_steps, output, plot)
    if saved and (self_loops or not center or any(flag is not None for flag in designing)):
        raise ValueError("--saved goes with --apply and --filtered only: its design is fixed")
    if not saved and not (edges and sensitive):
        raise ValueError("give an edge file and --sensitive COLUMN, or --saved FILTER.npz")
    check_outputs([output, filtered, plot], [edges, saved, apply, *reading.files])
    if output and output.suffix.lower() != ".npz":
        raise ValueError("--output saves the filter as .npz; filtered values go to --filtered")
    if plot:
        check_picture(plot)
    if apply and filtered:
        ids, values = read_vectors(apply)
        check_export(filtered)

    if saved:
        h = Filter.load(saved)
    elif edges:
        graph = reading.read(edges)
        print(graph.summary())
        h = design_filter(
            graph,
            sensitive,
            method,
            remove=remove,
            keep=keep,
            order=order,
            center=center,
            self_loops=self_loops,
            kinds=kind,
            max_steps=max_steps,
            seed=seed,
            threads=threads,
        )
    print(h.summary())
    if output:
        h.save(output)
        print(f"wrote {output}")
    if filtered:
        _write_filtered(filtered, h, ids, values, threads)
        print(f"wrote {filtered}")
    if plot:
        h.plot(graph, sensitive, labels, path=plot, kinds=kind)
        print(f"wrote {plot}")


def _write_filtered(
    path: Path, h: Filter, ids: np.ndarray | None, values: np.ndarray, threads: int | None
) -> None:
    """Keep the input's row order, so that the output can take its place."""
    rows = np.arange(len(h.ids)) if ids is None else h.rows(ids)
    sides = None if h.index.sides is None else np.take(h.index.side_names, h.index.sides[rows])
    write_vectors(path, h.ids[rows], h.apply(values, ids), sides=sides, threads=threads)
