"""Node classification in one call: read the inputs, train, make the scores fair, audit them."""

from typing import Any

import numpy as np
from scipy.special import softmax

from fastfair._base.checks import (
    check_choice,
    checked_seed,
)
from fastfair._base.runtime import optional_library, require_memory, thread_count
from fastfair.attributes import Attributes, read_attributes
from fastfair.filters import Filter, design_filter
from fastfair.gnn.features import read_features
from fastfair.gnn.groups import LEAST_GROUP, count_groups, outcome_groups, pooled
from fastfair.gnn.matching import match_opportunity, match_parity
from fastfair.gnn.result import Classification, audit_scores
from fastfair.gnn.settings import FAIRNESS, METHODS, Training
from fastfair.gnn.targets import Targets, read_targets
from fastfair.graph import Graph, as_graph, undirected_adjacency
from fastfair.spectral import normalized_adjacency

_FILTERING = ("filter", "filter_scores")


def classify(
    graph: Any,
    labels: Any,
    sensitive: Any = None,
    *,
    features: Any = None,
    train: Any = None,
    validation: Any = None,
    method: str | None = None,
    fairness: str = "parity",
    positive: Any = None,
    graph_filter: Filter | str | None = None,
    kinds: Any = None,
    standardize: bool = True,
    hidden: int = Training.hidden,
    epochs: int = Training.epochs,
    patience: int = Training.patience,
    learning_rate: float = Training.learning_rate,
    weight_decay: float = Training.weight_decay,
    dropout: float = Training.dropout,
    penalty_weight: float = Training.penalty_weight,
    device: Any = "auto",
    seed: int = 0,
    threads: int | None = None,
) -> Classification:
    """Train a two-layer GCN, make its decisions fair between groups, and audit them.

    The default method reads each person's group when it decides, which some lending and hiring
    rules forbid. `method="penalty"` reads the groups of the train and validation rows only.

    Args:
        graph: A Graph, or anything that one can be made from. Direction is ignored.
        labels: A column name, an array in row order, or values by id. None, NaN and blanks mean
            unlabelled, and so does -1 unless it is one of only two classes. Labels outside
            `train` and `validation` serve the audit alone.
        sensitive: The attributes, in the same forms. Several are judged by their intersections,
            and a continuous one by its quartiles.
        features: Column names, an array, a sparse matrix, a tensor or a data frame. None takes a
            plain embedding of the graph.
        train: Row numbers, a mask, or the name of a column that is one. By default 60% of the
            labelled nodes train, 20% validate and 20% test.
        validation: The rows for early stopping; by default a fifth of `train`.
        method: "match" gives all groups the same distribution of scores. "penalty" adds the gap
            to the training loss. "filter" applies `graph_filter` before each aggregation, and
            "filter_scores" to the plain GCN's logits. "none" is the plain GCN. The default is
            "match", or "filter" if `graph_filter` is given, or "none" without `sensitive`.
        fairness: What "match" and "penalty" equalise: "parity" (how often a class is predicted)
            or "opportunity" (how often those who truly have it are found).
        positive: The favourable class. By default the later of two; of more, every class is
            judged, which "opportunity" cannot do.
        graph_filter: A Filter, or the `method` with which `design_filter` should make one.
        kinds: "groups" or "continuous", to override how the attributes are read.
        standardize: Give each feature mean 0 and deviation 1.
        hidden: Units in the hidden layer.
        epochs: The most steps to take. Each step sees every training node.
        patience: Stop after this many steps without a better validation loss.
        learning_rate: Adam's step size.
        weight_decay: L2 penalty on the weights and biases.
        dropout: The share of hidden units dropped in each step.
        penalty_weight: A larger one gives "penalty" a smaller gap, and costs more accuracy.
        device: "cpu", "cuda", "cuda:N", or "auto" for CUDA where there is one.
        seed: On the CPU, the same seed gives the same bytes on any number of threads.
        threads: For the sparse products and the embedding; by default every core.
    """
    settings = Training(
        hidden=hidden,
        epochs=epochs,
        patience=patience,
        learning_rate=learning_rate,
        weight_decay=weight_decay,
        dropout=dropout,
        penalty_weight=penalty_weight,
    )
    seed, threads = checked_seed(seed), thread_count(threads)
    method = _choose_method(method, fairness, sensitive is not None, graph_filter is not None)
    optional_library("torch", "torch")
    from fastfair.gnn import network, penalty, training
    from fastfair.nn import GraphFilter

    device = training.choose_device(device)
    graph = as_graph(graph)
    targets = read_targets(graph, labels, train, validation, seed)
    favoured = _favoured_class(targets, positive, fairness)
    judged = list(range(len(targets.classes))) if favoured is None else [favoured]
    attributes = read_attributes(sensitive, graph, kinds=kinds)
    groups = outcome_groups(attributes, targets.seen)
    require_memory(
        len(graph) * (8 * hidden + 48 * len(targets.classes)),
        f"a network of {hidden:,} units and {len(targets.classes):,} classes",
        "use fewer of either",
    )
    adjacency = undirected_adjacency(graph)

    # Matching cannot reach a node whose group is unknown, so then training must do the work too.
    penalized = None
    if method == "penalty" or (method == "match" and attributes.unknown.any()):
        penalized = _penalized_groups(groups, targets, favoured if fairness != "parity" else None)
    if (method == "penalty" and penalized is None) or (
        method == "match" and count_groups(pooled(groups, np.arange(len(graph)))) < 2
    ):
        raise ValueError(_too_few(method, fairness, attributes))
    inputs = read_features(
        graph,
        features,
        adjacency,
        label=labels,
        standardize=standardize,
        seed=seed,
        threads=threads,
    )
    designed = None
    if method in _FILTERING:
        designed = _design(graph_filter, graph, attributes, seed, threads)

    with training.serial_torch(device.type):
        layer = None
        if designed is not None and method == "filter":
            layer = GraphFilter(designed, threads).to(device)
        propagation = network.Propagation(
            normalized_adjacency(adjacency, self_loops=True, dtype=np.float32),
            inputs,
            device,
            graph_filter=layer,
            threads=threads,
        )
        gap = None
        if penalized is not None:
            gap = penalty.GapPenalty(penalized, judged, penalty_weight, device)
        fit = training.fit(propagation, targets, settings, seed, gap)

    logits, adjusted = fit.logits, []
    if designed is not None and method == "filter_scores":
        prior = logits.mean(axis=0)  # a filter may remove the constant, which sets the base rates
        logits = designed @ (logits - prior) + prior
    elif method == "match":
        if fairness == "parity":
            logits, matched = match_parity(logits, groups, targets, judged, seed)
        else:
            logits, matched = match_opportunity(logits, groups, targets, judged[0], seed)
        if not matched.any():
            raise ValueError(_too_few(method, fairness, attributes))
        if left := np.count_nonzero(~matched & (attributes.known | attributes.unknown)):
            adjusted.append(
                f"{left:,} nodes have an unknown or tiny group and were not matched"
                + ("." if gap is None else "; the training penalty covers them.")
            )

    audited = targets.test if len(targets.test) else targets.validation
    scores = softmax(logits, axis=1)
    truth = (targets.codes[audited], groups[audited], favoured, seed)
    unadjusted = None
    if logits is not fit.logits:
        unadjusted = audit_scores(softmax(fit.logits[audited], axis=1), *truth)
    notes = [
        *_describe_inputs(graph, targets, attributes, favoured),
        *inputs.notes,
        f"Trained on {device} for {len(fit.losses) - 1} epochs; epoch {np.argmin(fit.losses)} won.",
        f"Method {method}: {METHODS[method].format(FAIRNESS[fairness])}",
        *([] if designed is None else [designed.summary()]),
        *adjusted,
    ]
    return Classification(
        graph.ids,
        targets.classes,
        scores,
        targets.train,
        targets.validation,
        targets.test,
        audit_scores(scores[audited], *truth),
        unadjusted,
        tuple(fit.losses),
        tuple(notes),
        graph.sides,
    )


def _choose_method(method: str | None, fairness: str, has_groups: bool, has_filter: bool) -> str:
    if method is None:
        method = "filter" if has_filter else "match" if has_groups else "none"
    check_choice("method", method, METHODS)
    check_choice("fairness", fairness, FAIRNESS)
    if has_filter and method not in _FILTERING:
        raise ValueError(f"a graph filter needs method {' or '.join(_FILTERING)}, not {method!r}")
    if not has_groups and (fairness != "parity" or not (method == "none" or has_filter)):
        raise ValueError("fairness needs a sensitive attribute, and none was given")
    if fairness != "parity" and method in _FILTERING:
        raise ValueError("a filter never sees labels: for equal opportunity use match or penalty")
    return method


def _favoured_class(targets: Targets, positive: Any, fairness: str) -> int | None:
    if positive is not None:
        return targets.code_of(positive)
    if len(targets.classes) > 2 and fairness == "opportunity":
        raise ValueError(
            "equal opportunity is about one favourable class: give it as positive "
            f"(the classes are {targets.classes.tolist()})"
        )
    return 1 if len(targets.classes) == 2 else None


def _penalized_groups(groups: np.ndarray, targets: Targets, only: int | None) -> np.ndarray | None:
    """The group of each seen row (of class `only`, if given); None if no two can be compared."""
    codes = groups[targets.seen]
    if only is not None:
        codes = np.where(targets.codes[targets.seen] == only, codes, -1)
    codes = pooled(codes, np.arange(len(codes)))
    return codes if count_groups(codes) > 1 else None


def _too_few(method: str, fairness: str, attributes: Attributes) -> str:
    among = "train and validation nodes" if method == "penalty" else "nodes"
    if fairness == "opportunity":
        among = "train and validation nodes of the positive class"
    return (
        f"method {method!r} needs two groups with at least {LEAST_GROUP} {among} each; "
        f"the attributes are {'; '.join(attributes.summary().splitlines())}"
    )


def _design(choice: Any, graph: Graph, attributes: Attributes, seed: int, threads: int) -> Filter:
    if choice is None or isinstance(choice, str):
        return design_filter(graph, attributes, choice, self_loops=True, seed=seed, threads=threads)
    if not isinstance(choice, Filter):
        raise ValueError(f"graph_filter must be a Filter or a method's name, not {choice!r:.60}")
    # A filter that was designed from the bare matrix has the row numbers for ids.
    if not any(np.array_equal(choice.ids, ids) for ids in (graph.ids, np.arange(len(graph)))):
        raise ValueError("the filter was designed for other nodes, or for another order of them")
    return choice


def _describe_inputs(
    graph: Graph, targets: Targets, attributes: Attributes, favoured: int | None
) -> list[str]:
    sizes = [len(rows) for rows in (targets.train, targets.validation, targets.test)]
    counts = "{:,} train, {:,} validation, {:,} test".format(*sizes)
    judged = "" if favoured is None else f"; the positive class is {targets.classes[favoured]}"
    cut = {"groups": "", "continuous": ", judged by its quartiles"}
    return [
        f"{len(graph):,} nodes: {counts}, {len(graph) - sum(sizes):,} unlabelled.",
        *["The direction of the edges was ignored."] * graph.directed,
        f"{len(targets.classes)} classes{judged}.",
        *targets.notes,
        *(f"Sensitive {attribute.summary()}{cut[attribute.kind]}." for attribute in attributes),
    ]
