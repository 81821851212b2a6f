"""fastfair classify: train a fair node classifier, print its audit and write its predictions."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from cyclopts import Parameter

from fastfair._base.ids import IdIndex, sample
from fastfair._base.names import find_column
from fastfair.attributes import read_attributes
from fastfair.cli.options import USUAL_READING, GraphOptions, Kind, Names, Output, Switch
from fastfair.filters import Filter
from fastfair.gnn import classify
from fastfair.gnn.settings import Training
from fastfair.graph import Graph
from fastfair.io.archive import check_outputs
from fastfair.io.export import TABLE_FORMATS, check_export
from fastfair.io.vectors import read_vectors

Several = Annotated[Names, Parameter(consume_multiple=True)]

_PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "test": 2, "testing": 2}


def run(
    edges: Path,
    /,
    *,
    label: str,
    sensitive: Names = (),
    output: Output = None,
    features: Several = (),
    all_features: Switch = False,
    ignore: Several = (),
    vectors: Path | None = None,
    split: str | None = None,
    method: Literal["match", "penalty", "filter", "filter_scores", "none"] | None = None,
    fairness: Literal["parity", "opportunity"] = "parity",
    positive: str | None = None,
    graph_filter: str | None = None,
    kind: Kind | None = None,
    standardize: bool = True,
    device: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    training: Annotated[Training, Parameter(name="*", group="Training")] = Training(),  # noqa: B008
    reading: GraphOptions = USUAL_READING,
) -> None:
    """Train a fair GCN node classifier, and print its accuracy and both fairness gaps.

    Parameters
    ----------
    edges
        The edge list.
    label
        The node column with the classes. Blanks and -1 mean unlabelled.
    sensitive
        The node columns with the attributes.
    output
        A .csv, .tsv or .parquet file for each node's prediction and scores.
    features
        Node columns to learn from. With no features at all, a plain embedding is used.
    all_features
        Learn from every node column but the label, the attributes, the split and --ignore.
    ignore
        Columns that --all-features leaves out.
    vectors
        A file of feature vectors to learn from, joined by id.
    split
        A node column that says train, validation or test. By default 60/20/20 at random.
    method
        match (the default) equalises the groups' scores and needs each node's group at decision
        time, which some lending and hiring rules forbid. penalty uses groups in training only.
    fairness
        The gap that match and penalty close.
    positive
        The favourable class; by default the later of two.
    graph_filter
        For the filter methods: exact, lp, polynomial, or a file from fastfair filter.
    kind
        Override how the attributes are read.
    standardize
        Give each feature mean 0 and deviation 1.
    device
        cpu, cuda, cuda:N, or auto for CUDA where there is one.
    seed
        For the split and the starting weights.
    threads
        By default every core.
    """
    if bool(features) + all_features + (vectors is not None) > 1:
        raise ValueError("give only one of --features, --all-features and --vectors")
    if ignore and not all_features:
        raise ValueError("--ignore goes with --all-features")
    if output is not None:
        check_export(output, allowed=TABLE_FORMATS)
        check_outputs([output], [edges, vectors, *reading.files])
    graph = reading.read(edges)
    if output is not None:
        check_export(output, graph.ids)

    inputs: Any = features or None
    if all_features:
        inputs = _other_columns(graph, [label, *sensitive, *ignore, *([split] if split else [])])
    elif vectors is not None:
        inputs = _joined_vectors(graph, vectors)
    train, validation = (None, None) if split is None else _split_rows(graph, split)
    saved = graph_filter not in (None, "exact", "lp", "polynomial")
    result = classify(
        graph,
        label,
        sensitive or None,
        features=inputs,
        train=train,
        validation=validation,
        method=method,
        fairness=fairness,
        positive=positive,
        graph_filter=Filter.load(str(graph_filter)) if saved else graph_filter,
        kinds=kind,
        standardize=standardize,
        device=device,
        seed=seed,
        threads=threads,
        **asdict(training),
    )
    print(result.summary())
    if output is not None:
        result.export(output)
        print(f"wrote {output}")


def _other_columns(graph: Graph, used: list[str]) -> list[str]:
    names = graph.column_names
    taken = {find_column(names, name, "the node table") for name in used}
    return [name for place, name in enumerate(names) if place not in taken]


def _joined_vectors(graph: Graph, path: Path) -> np.ndarray:
    ids, vectors = read_vectors(path)
    if ids is None or np.array_equal(ids, graph.ids):
        return vectors
    rows = IdIndex(ids).rows(graph.ids)
    if np.any(rows < 0):
        raise ValueError(
            f"{path} has no vector for {np.sum(rows < 0):,} nodes, such as "
            f"{sample(graph.ids[rows < 0])}"
        )
    return vectors[rows]


def _split_rows(graph: Graph, column: str) -> tuple[np.ndarray, np.ndarray | None]:
    (parts,) = read_attributes(column, graph, kinds="groups")
    if strays := [name for name in parts.groups if name.casefold() not in _PARTS]:
        raise ValueError(
            f"column {column!r} must say train, validation or test, or be blank, not {strays[0]!r}"
        )
    codes = np.array([*(_PARTS[name.casefold()] for name in parts.groups), 2])[parts.values]
    return codes == 0, codes == 1 if np.any(codes == 1) else None
