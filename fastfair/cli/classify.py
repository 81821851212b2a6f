"""fastfair classify: train a fair node classifier, print its audit and write its predictions."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from cyclopts import Parameter

from fastfair.attributes import read_attributes
from fastfair.cli.feature_options import NO_FEATURES, FeatureOptions
from fastfair.cli.options import (
    USUAL_READING,
    GraphOptions,
    Kind,
    Names,
    Output,
    Rare,
    Seed,
    Threads,
    VerbatimIds,
    settings_group,
)
from fastfair.filters import Filter
from fastfair.gnn import classify
from fastfair.gnn.settings import Training
from fastfair.graph import Graph
from fastfair.io.export import TABLE_FORMATS, check_export
from fastfair.io.outputs import check_outputs

_TRAINING = Parameter(name="*", group=settings_group("Training"))
_PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "test": 2, "testing": 2}


def run(
    edges: Path,
    /,
    *,
    label: str,
    sensitive: Names = (),
    output: Output[Path | None] = None,
    save: Path | None = None,
    chosen: FeatureOptions = NO_FEATURES,
    split: str | None = None,
    method: Literal["match", "penalty", "filter", "filter_scores", "none"] | None = None,
    fairness: Literal["parity", "opportunity"] = "parity",
    positive: str | None = None,
    kind: Kind = None,
    graph_filter: Rare[str | None] = None,
    standardize: Rare[bool] = True,
    device: Rare[str] = "auto",
    seed: Seed = 0,
    threads: Threads = None,
    verbatim_ids: VerbatimIds = False,
    training: Annotated[Training, _TRAINING] = Training(),  # noqa: B008
    reading: GraphOptions = USUAL_READING,
) -> None:
    """Train a fair GCN node classifier, and print its accuracy and its fairness gaps.

    Example: `fastfair classify edges.csv --nodes nodes.csv --label repaid --sensitive region
    --features income age -o predictions.csv --save classifier.npz`

    Args:
        edges: The edge list.
        label: The node column with the classes. Blanks and -1 mean unlabelled.
        sensitive: The node columns with the attributes.
        output: A .csv, .tsv or .parquet file for each node's prediction and scores.
        save: An .npz file for the classifier, which fastfair predict reads.
        split: A node column that says train, validation or test. By default 60/20/20 at random.
        method: match (the default) equalises the groups' scores and needs each node's group at
            decision time, which some lending and hiring rules forbid. penalty uses groups in
            training only.
        fairness: The gap that match and penalty close.
        positive: The favourable class; by default 1 or True, and otherwise every class is judged.
        graph_filter: For the filter methods: exact, lp, polynomial, or a file from fastfair filter.
        standardize: Give each feature mean 0 and deviation 1.
        device: cpu, cuda, cuda:N, or auto for CUDA where there is one.
    """
    if output is not None:
        check_export(output, allowed=TABLE_FORMATS)
    check_outputs([output, save], [edges, chosen.vectors, graph_filter, *reading.files])
    graph = reading.read(edges)
    if output is not None:
        check_export(output, graph.ids, verbatim=verbatim_ids)
    used = [label, *sensitive, *([split] if split else [])]
    train, validation = (None, None) if split is None else _split_rows(graph, split)
    saved = graph_filter not in (None, "exact", "lp", "polynomial")
    result = classify(
        graph,
        label,
        sensitive or None,
        features=chosen.of(graph, used),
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
        result.export(output, verbatim=verbatim_ids)
        print(f"wrote {output}")
    if save is not None:
        result.save(save)
        print(f"wrote {save}")


def _split_rows(graph: Graph, column: str) -> tuple[np.ndarray, np.ndarray | None]:
    (parts,) = read_attributes(column, graph, kinds="groups")
    if strays := [name for name in parts.groups if name.casefold() not in _PARTS]:
        raise ValueError(
            f"column {column!r} must say train, validation or test, or be blank, not {strays[0]!r}"
        )
    codes = np.array([*(_PARTS[name.casefold()] for name in parts.groups), 2])[parts.values]
    return codes == 0, codes == 1 if np.any(codes == 1) else None
