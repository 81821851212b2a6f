"""`audit`: reads the inputs, measures, and hands down a verdict."""

from numbers import Real
from typing import Any

import numpy as np

from fastfair._base.checks import (
    check_choice,
    checked_seed,
    whole_number,
)
from fastfair._base.runtime import serial_blas, thread_count
from fastfair.auditing.examining import Examiner, with_intersection
from fastfair.auditing.findings import Utility
from fastfair.auditing.links import Recommendations, sampled_link_auc, sampled_recommendations
from fastfair.auditing.notes import notes_on
from fastfair.auditing.outcomes import Classes, prediction_ids, read_labels, read_predictions
from fastfair.auditing.report import Report
from fastfair.auditing.rows import Rows, fingerprint
from fastfair.auditing.sampling import at_most
from fastfair.auditing.scores import in_range
from fastfair.auditing.utility import node_f1
from fastfair.auditing.verdict import CRITERIA, judge
from fastfair.embedding.alignment import links_between
from fastfair.io.files import is_path

_MOST_LABELLED = 40_000


def audit(
    vectors: Any,
    sensitive: Any,
    *,
    graph: Any = None,
    nodes: Any = None,
    kinds: Any = None,
    labels: Any = None,
    held_out: Any = None,
    predictions: Any = None,
    tolerance: float = 0.10,
    criterion: str = "both",
    k: int = 10,
    seed: int = 0,
    threads: int | None = None,
) -> Report:
    """Measure how well an attribute can be read from vectors, or shows in predictions.

    Whatever has ids is joined by id. An array is in the order of the vectors, and vectors without
    ids are in the order of the graph.

    Args:
        vectors: An Embedding, an array, a data frame, or an npz, npy, parquet, csv or word2vec
            file. None audits the predictions alone.
        sensitive: One or several attributes, in any form that `embed` takes.
        graph: The training graph. It supplies ids and columns, and its edges are left out of the
            recommended lists.
        nodes: A node table in which to look up column names.
        kinds: "groups" or "continuous", or a dict of these by name, to say how to read attributes.
        labels: Each node's class, in any form that `sensitive` takes; -1 is unknown. For several
            classes a node, an (n, classes) 0/1 matrix. Adds F1, and accuracy of the predictions.
        held_out: Edges that training did not see, by id, in any form that `Graph` takes. Adds
            link AUC, recall@k and each group's exposure.
        predictions: Predicted classes, the probability of the second of two classes, or a score
            for each class in sorted order: as a table file with ids, or in any form that
            `sensitive` takes. Adds the statistical parity and equal opportunity gaps.
        tolerance: How far a probe's AUC may be from 0.5, and a gap from 0.
        criterion: Which gaps the verdict rests on: "parity", "opportunity" or "both".
        k: The length of the recommended lists.
        seed: For the splits and samples. The same seed gives the same report.
        threads: The number of threads; by default, every core.
    """
    if not isinstance(tolerance, Real) or not 0 < tolerance < 0.5:
        raise ValueError(f"tolerance must be between 0 and 0.5, not {tolerance!r}")
    check_choice("criterion", criterion, CRITERIA)
    if vectors is None and predictions is None:
        raise ValueError("there is nothing to audit: give vectors, predictions or both")
    if vectors is None and held_out is not None:
        raise ValueError("held-out edges need vectors to be predicted from")
    k, seed = whole_number("k", k, 1), checked_seed(seed)
    threads = thread_count(threads)

    rows = Rows(vectors, graph, nodes, lambda: prediction_ids(predictions, nodes))
    attributes = rows.attributes(sensitive, kinds)
    if not attributes:
        raise ValueError("name the sensitive attribute to audit for")
    classes = None if labels is None else read_labels(rows, labels)
    inputs = {"sensitive": fingerprint(None, *(each.values for each in attributes))}
    if is_path(nodes):
        inputs["nodes"] = fingerprint(nodes)
    outcomes = None
    if predictions is not None:
        if classes is not None and not isinstance(classes, Classes):
            raise ValueError("predictions are compared with one label a node, not with a matrix")
        if classes is None and criterion == "opportunity":
            raise ValueError("the opportunity gap needs labels")
        outcomes = read_predictions(rows, predictions, classes)
        inputs["predictions"] = fingerprint(predictions, *outcomes[:2])
    if classes is not None:
        parts = classes[:1] if isinstance(classes, Classes) else (classes.indptr, classes.indices)
        inputs["labels"] = fingerprint(None, *parts)
    links = {}
    for name, source, read in ("graph", graph, rows.graph), ("held_out", held_out, held_out):
        if source is not None:
            links[name] = matrix = links_between(rows.index, read)
            inputs[name] = fingerprint(source, matrix.indptr, matrix.indices, matrix.data)

    zero, utility, lists = np.zeros(len(rows), bool), None, None
    notes: list[str] = []
    with serial_blas():
        if rows.vectors is not None:
            inputs = {"vectors": fingerprint(vectors, rows.vectors), **inputs}
            rows.vectors = in_range(rows.vectors)
            zero = ~rows.vectors.any(axis=1)
            utility, lists, notes = _usefulness(rows, zero, classes, links, k, seed, threads)
        examiner = Examiner(rows.vectors, zero, lists, outcomes, seed, threads)
        findings = [examiner.examine(attribute) for attribute in with_intersection(attributes)]
    if outcomes is not None and not outcomes.present.all():
        notes.append(
            f"The gaps are those of the {outcomes.present.sum():,} nodes with a prediction to test."
        )
    verdict, reasons = judge(findings, tolerance, criterion, rows.vectors is not None)
    return Report(
        verdict=verdict,
        reasons=reasons,
        nodes=len(rows),
        dimensions=0 if rows.vectors is None else rows.vectors.shape[1],
        attributes=findings,
        utility=utility,
        notes=[*notes_on(findings), *notes],
        inputs=inputs,
        settings={"tolerance": float(tolerance), "criterion": criterion, "k": k, "seed": seed},
        model_settings=rows.settings,
    )


def _usefulness(
    rows: Rows,
    zero: np.ndarray,
    classes: Any,
    links: dict[str, Any],
    k: int,
    seed: int,
    threads: int,
) -> tuple[Utility, Recommendations | None, list[str]]:
    """Whichever measures of utility the inputs allow, the lists behind them, and notes."""
    vectors, sides = np.asarray(rows.vectors), rows.index.sides
    f1 = held_auc = recall = graph_auc = float("nan")
    lists, notes = None, []
    if classes is not None:
        truth: Any = classes.codes if isinstance(classes, Classes) else classes
        has_label = truth >= 0 if truth.ndim == 1 else np.diff(truth.indptr) > 0
        chosen = at_most(np.flatnonzero(has_label), _MOST_LABELLED, np.random.default_rng(seed))
        f1 = node_f1(vectors[chosen], truth[chosen], seed)
        if len(chosen) < has_label.sum():
            notes.append(f"F1 is measured on a sample of {len(chosen):,} labelled nodes.")
    known, held = links.get("graph"), links.get("held_out")
    if held is None:
        if known is not None:
            graph_auc = sampled_link_auc(vectors, known, sides, seed)
        return Utility(f1, held_auc, recall, graph_auc), None, notes
    if not held.nnz:
        raise ValueError("no held-out edge joins two of the audited nodes")
    if known is not None and (seen := known.multiply(held.astype(bool))).nnz:
        known = known - seen
        notes.append(
            f"{seen.nnz / held.nnz:.0%} of the held-out edges are also in the graph. If the "
            "vectors were trained on them, link AUC and recall are too high."
        )
    held_auc = sampled_link_auc(vectors, held, sides, seed)
    lists = sampled_recommendations(
        vectors, held, known, ~zero, sides, k=k, seed=seed, threads=threads
    )
    notes.append(f"Recall and exposure come from the lists of {len(lists.asked):,} nodes.")
    return Utility(f1, held_auc, float(lists.recall.mean()), graph_auc), lists, notes
