"""`audit`: reads the inputs, measures, and hands down a verdict."""

from dataclasses import replace
from typing import Any

from fastfair.auditing.case import Rules, read_case
from fastfair.auditing.examining import examine
from fastfair.auditing.report import Report


def audit(
    vectors: Any = None,
    sensitive: Any = None,
    *,
    predictions: Any = None,
    baseline: Any = None,
    graph: Any = None,
    nodes: Any = None,
    kinds: Any = None,
    labels: Any = None,
    held_out: Any = None,
    positive: Any = None,
    threshold: float | None = None,
    tolerance: float = 0.10,
    criterion: str = "all",
    k: int = 10,
    seed: int = 0,
    threads: int | None = None,
) -> Report:
    """Measure how well an attribute can be read from vectors or lists, or shows in predictions.

    Whatever has ids is joined by id. An array is in the order of the vectors, and vectors without
    ids are in the order of the graph.

    Args:
        vectors: An Embedding, an array, a data frame, or an npz, npy, parquet, csv or word2vec
            file. Or lists: a dict, data frame or file with the columns node and neighbor, as
            `recommend` returns; those of items for users need the bipartite `graph`. None audits
            the predictions alone.
        sensitive: One or several attributes, in any form that `embed` takes.
        predictions: Predicted classes, one score or estimate, or a score for each class: as a
            table file with ids, or in any form that `sensitive` takes.
        baseline: The unprotected vectors or lists, to show before and after side by side.
        graph: The training graph. It supplies ids and columns, and its edges are left out of the
            lists that are made from vectors.
        nodes: A node table in which to look up column names.
        kinds: "groups" or "continuous", or a dict of these by name, to say how to read attributes.
        labels: Each node's true class (-1 is unknown) or number, in any form that `sensitive`
            takes. For several classes a node, an (n, classes) 0/1 matrix. Adds F1, and the
            predictions' accuracy, equal opportunity and equalised odds.
        held_out: Edges that training did not see, by id, in any form that `Graph` takes. Adds
            link AUC, recall@k and exposure, overall and for each group.
        positive: The favourable class; for a score without classes, "high" or "low". By default
            1, True or "high". If the classes have other names, each is judged.
        threshold: The score above which the answer is yes. By default every threshold is judged.
        tolerance: How far an attack's AUC may be from 0.5, and a gap from 0.
        criterion: What the verdict on predictions rests on: "parity" (with the four-fifths rule),
            "opportunity", "both" of these, "odds", or "all".
        k: The length of the lists that are made from vectors.
        seed: For the splits and samples. The same seed gives the same figures.
        threads: The number of threads; by default, every core.
    """
    rules = Rules(tolerance, criterion, k, seed, threshold)
    if vectors is None and predictions is None:
        raise ValueError("there is nothing to audit: give vectors, lists or predictions")
    for name, value in ("held_out", held_out), ("baseline", baseline):
        if value is not None and vectors is None:
            raise ValueError(f"{name} must go with vectors or lists")
    for name, value in ("positive", positive), ("threshold", threshold):
        if value is not None and predictions is None:
            raise ValueError(f"{name} must go with predictions")
    if predictions is not None and labels is None and criterion in ("opportunity", "odds"):
        raise ValueError(f"the {criterion} gap needs labels")
    if sensitive is None:
        raise ValueError("name the sensitive attribute to audit for")

    case = read_case(
        vectors,
        sensitive,
        graph=graph,
        nodes=nodes,
        kinds=kinds,
        labels=labels,
        held_out=held_out,
        baseline=baseline,
        predictions=predictions,
        positive=positive,
        threshold=rules.threshold,
    )
    report, before = examine(case, rules, threads), None
    if case.baseline is not None:
        before = examine(replace(case, subject=case.baseline, outcomes=None), rules, threads)
    return replace(report, baseline=before, model_settings=case.rows.settings)
