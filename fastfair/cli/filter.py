"""`fastfair filter`."""

from pathlib import Path
from typing import Literal

from fastfair.cli.options import (
    USUAL_READING,
    GraphOptions,
    Kind,
    Names,
    Output,
    Rare,
    Seed,
    Switch,
    Threads,
    VerbatimIds,
)
from fastfair.erasure.columns import discrete_columns
from fastfair.filters import Filter, design_filter
from fastfair.filters.pictures import check_picture
from fastfair.io.export import check_export, write_vectors
from fastfair.io.outputs import check_outputs
from fastfair.io.vectors import read_vectors


def run(
    edges: Path | None = None,
    /,
    *,
    sensitive: Names = (),
    kind: Kind = None,
    method: Literal["exact", "lp", "polynomial"] | None = None,
    remove: float | None = None,
    keep: float | None = None,
    order: int | None = None,
    self_loops: Switch = False,
    output: Output[Path | None] = None,
    saved: Path | None = None,
    apply: Path | None = None,
    filtered: Path | None = None,
    plot: Path | None = None,
    labels: str | None = None,
    allow_discrete: Rare[Switch] = False,
    center: Rare[bool] = True,
    max_steps: Rare[int | None] = None,
    seed: Seed = 0,
    threads: Threads = None,
    verbatim_ids: VerbatimIds = False,
    reading: GraphOptions = USUAL_READING,
) -> None:
    """Design a fairness-aware graph filter, and apply it to features or predictions.

    Example: `fastfair filter edges.csv --nodes nodes.csv --sensitive region -o filter.npz`

    Args:
        edges: The graph's edge file.
        sensitive: The node table's columns to filter out.
        method: By default exact; lp if a budget is given, and polynomial if an order is.
        remove: The budget as a number of frequencies (3 for lp).
        keep: The budget as the least mean response (0.9 for polynomial).
        order: The polynomial's degree (40).
        center: Subtract the attribute's mean; --no-center reads two groups as +1 and -1.
        self_loops: Normalise A + I, as a GCN does.
        max_steps: Stop lp after this many Lanczos steps.
        output: Save the filter to this .npz file, readable by its owner only.
        saved: Use this saved filter, in place of designing one.
        apply: Features or scores to filter: a table keyed by node id, or any vector file.
        filtered: Where to write them (.csv, .tsv, .parquet, .npy, .npz or .txt).
        plot: Draw the spectra, response and topology to this .png, .svg or .pdf file.
        labels: A column whose spectrum is drawn beside the attribute's.
        allow_discrete: Filter flags, counts and codes too, though that can write the attribute into
            them.
    """
    if (apply is None) != (filtered is None):
        raise ValueError("--apply names the input and --filtered the output: give both")
    if labels and not plot:
        raise ValueError("--labels only adds to the picture: give --plot too")
    designing = (
        edges,
        sensitive or None,
        kind,
        method,
        remove,
        keep,
        order,
        max_steps,
        output,
        plot,
    )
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
        index, values, *_ = read_vectors(apply)
        check_export(filtered)
        if not allow_discrete and (discrete := discrete_columns(values)).any():
            raise ValueError(
                f"value column {discrete.argmax() + 1} of {apply} is discrete, and a filter can "
                "write the attribute into it: use fastfair erase, or give --allow-discrete"
            )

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
        ids = None if index is None else index.keys()
        index = h.index if ids is None else h.index.take(h.rows(ids))  # in the input's order
        result = h.apply(values, ids)
        write_vectors(filtered, index, result, threads=threads, verbatim=verbatim_ids)
        print(f"wrote {filtered}")
    if plot:
        h.plot(graph, sensitive, labels, path=plot, kinds=kind)
        print(f"wrote {plot}")
