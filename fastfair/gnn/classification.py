"""Node classification in one call: read the inputs, train, make the scores fair, audit them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from fastfair._base.checks import check_choice, checked_seed
from fastfair._base.runtime import optional_library, require_memory, thread_count
from fastfair.attributes import Attributes, read_attributes
from fastfair.auditing.predictions import Outcomes, favoured_class
from fastfair.embedding.pipeline import embed
from fastfair.erasure.classes import refuse_ids
from fastfair.features import read_features
from fastfair.filters import Filter
from fastfair.gnn.classifier import FILTERING, Classifier, filter_for, filtered_logits, with_degrees
from fastfair.gnn.groups import codings_of, group_numbers, members_of
from fastfair.gnn.matching import match
from fastfair.gnn.result import Audit, Predictions, audit_scores, audit_table
from fastfair.gnn.settings import FAIRNESS, METHODS, Training
from fastfair.gnn.targets import Targets, read_targets
from fastfair.graph import Graph, as_graph, undirected_adjacency
from fastfair.io.outputs import PathLike
from fastfair.spectral import SparseProduct, normalized_adjacency

_EMBEDDING_SIZE = 32  # as wide as the default hidden layer
_NO_FEATURES = "Features: a plain embedding and the degree (node columns count only when named)."
_SMALL_GROUP = 10  # the scores of fewer people say more about them than about their group


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Predictions):
    """The `Predictions` for the graph that was trained on, their audit, and the classifier.

    Attributes:
        train: The rows that were learned from.
        validation: The rows that chose when to stop.
        test: The other labelled rows.
        audit: Accuracy, AUC, the majority-class baseline and the gaps, on the test rows, or on
            the validation rows if there are none.
        unadjusted: The same before the scores were matched or filtered; None if they were not.
        losses: The validation loss after each epoch, from epoch 0. The lowest one's weights won.
        classifier: Scores later graphs.
    """

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    audit: Audit
    unadjusted: Audit | None
    losses: tuple[float, ...]
    classifier: Classifier

    def summary(self) -> str:
        """The notes and the audit, as text."""
        part, rows = ("test", self.test) if len(self.test) else ("validation", self.validation)
        audits = [self.audit] if self.unadjusted is None else [self.audit, self.unadjusted]
        return "\n".join([*self.notes, "", audit_table(f"On {len(rows):,} {part} nodes", audits)])

    def export(self, path: PathLike, *, verbatim: bool = False) -> None:
        """Write each node's id, part of the split, prediction and scores as csv, tsv or parquet."""
        parts = np.full(len(self.ids), "unlabelled", object)
        parts[self.train], parts[self.validation], parts[self.test] = "train", "validation", "test"
        self._write(path, verbatim, split=parts)

    def save(self, path: PathLike) -> None:
        """Save the classifier, which `load` opens."""
        self.classifier.save(path)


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
    device: Any = "auto",
    seed: int = 0,
    threads: int | None = None,
    **training: Any,
) -> Classification:
    """Train a two-layer GCN, make its decisions fair between groups, and audit them.

    The default method reads each person's group when it decides, which some lending and hiring
    rules forbid. `method="penalty"` reads the groups of the train and validation rows only.

    Args:
        graph: A Graph, or anything that one can be made from. Direction is ignored.
        labels: A column name, an array in row order, or values by id. None, NaN and blanks mean
            unlabelled, and so does -1 unless it is one of only two classes. Labels outside
            `train` and `validation` serve the audit alone.
        sensitive: The attributes, in the same forms. Several are matched by their intersections,
            and a number by its bins.
        features: Column names, an array, a sparse matrix, a tensor, a data frame, or vectors with
            ids (a model, a mapping or a file). None takes a plain embedding of the graph.
        train: Row numbers, a mask, or the name of a column that is one. By default 60% of the
            labelled nodes train, 20% validate and 20% test.
        validation: The rows for early stopping; by default a fifth of `train`.
        method: "match" gives all groups the same distribution of scores. "penalty" adds the gap
            to the training loss. "filter" applies `graph_filter` before each aggregation, and
            "filter_scores" to the plain GCN's logits. "none" is the plain GCN. The default is
            "match", or "filter" if `graph_filter` is given, or "none" without `sensitive`.
        fairness: What "match" and "penalty" equalise: "parity" (how often a class is predicted)
            or "opportunity" (how often those who truly have it are found).
        positive: The favourable class. By default 1 or True, if the other class is 0, -1 or False.
            Otherwise every class is judged, which "opportunity" cannot do.
        graph_filter: A Filter, or the `method` with which `design_filter` should make one.
        kinds: "groups" or "continuous", to override how the attributes are read.
        standardize: Give each feature mean 0 and deviation 1.
        device: "cpu", "cuda", "cuda:N", or "auto" for CUDA where there is one.
        seed: On the CPU, the same seed gives the same bytes on any number of threads.
        threads: By default, every core.
        **training: The fields of `Training`, such as `hidden`, `epochs` and `penalty_weight`.
    """
    settings, seed, threads = Training.given(training), checked_seed(seed), thread_count(threads)
    method = _choose_method(method, fairness, sensitive is not None, graph_filter is not None)
    optional_library("torch", "torch")
    from fastfair.gnn.training import choose_device, fit

    device = choose_device(device)
    graph = as_graph(graph)
    targets = read_targets(graph, labels, train, validation, seed)
    favoured = _favoured_class(targets, positive, fairness)
    judged = 1 if favoured is None and len(targets.classes) == 2 else favoured
    attributes = read_attributes(sensitive, graph, kinds=kinds)
    # The penalty must not depend on any other node's attribute, not even through a bin's edge.
    codings = codings_of(attributes, targets.seen if method == "penalty" else slice(None))
    groups = group_numbers(attributes, codings)
    notes = _describe_inputs(graph, targets, attributes, favoured)
    penalized = None
    if method in ("match", "penalty"):
        only = favoured if fairness == "opportunity" else None
        penalized = _penalized_groups(method, attributes, groups, targets, only)
    require_memory(
        len(graph) * (8 * settings.hidden + 48 * len(targets.classes)),
        f"a network of {settings.hidden:,} units and {len(targets.classes):,} classes",
        "use fewer of either",
    )

    adjacency, vectors = undirected_adjacency(graph), None
    if features is None:
        vectors = embed(adjacency, dim=_EMBEDDING_SIZE, seed=seed, threads=threads).vectors
        features = with_degrees(vectors, adjacency)
    inputs = read_features(graph, features, label=labels, standardize=standardize)
    notes += inputs.notes if vectors is None else [_NO_FEATURES]
    design = "exact" if graph_filter is None else graph_filter
    designed = filter_for(graph, attributes, design, threads) if method in FILTERING else None
    inside = designed if method == "filter" else None
    step = SparseProduct(normalized_adjacency(adjacency, True, dtype=np.float32), threads)
    layers, losses = fit(
        step, inputs, inside, targets, settings, penalized, judged, device=device, seed=seed
    )
    notes += [
        f"Trained on {device} for {len(losses) - 1} epochs; epoch {np.argmin(losses)} won.",
        f"Method {method}: {METHODS[method].format(FAIRNESS[fairness])}",
        *([] if designed is None else [designed.summary()]),
    ]

    plain = logits = layers.logits(step, inputs, inside)
    matching = None
    if designed is not None and method == "filter_scores":
        logits = filtered_logits(plain, designed)
    elif method == "match":
        matching = match(plain, groups, targets, judged, fairness, seed)
        logits = matching.after
        notes += _describe_matching(groups, attributes, penalized is not None)
    classifier = Classifier(
        classes=targets.classes,
        method=method,
        design=design if isinstance(design, str) else None,
        codings=codings if matching or (designed and isinstance(design, str)) else [],
        layers=layers,
        preparation=inputs.preparation,
        index=None if matching is None and vectors is None else graph.index,
        matching=matching,
        vectors=vectors,
    )

    return Classification(
        *(graph.ids, targets.classes, softmax(logits, axis=1), tuple(notes), graph.sides),
        *(targets.train, targets.validation, targets.test),
        audit=_audit(logits, targets, attributes, favoured, seed),
        unadjusted=None if logits is plain else _audit(plain, targets, attributes, favoured, seed),
        losses=tuple(losses),
        classifier=classifier,
    )


def _choose_method(method: str | None, fairness: str, has_groups: bool, has_filter: bool) -> str:
    if method is None:
        method = "filter" if has_filter else "match" if has_groups else "none"
    check_choice("method", method, METHODS)
    check_choice("fairness", fairness, FAIRNESS)
    if has_filter and method not in FILTERING:
        raise ValueError(f"a graph filter needs method {' or '.join(FILTERING)}, not {method!r}")
    if not has_groups and (fairness != "parity" or not (method == "none" or has_filter)):
        raise ValueError("fairness needs a sensitive attribute, and none was given")
    if fairness != "parity" and method in FILTERING:
        raise ValueError("a filter never sees labels: for equal opportunity use match or penalty")
    return method


def _favoured_class(targets: Targets, positive: Any, fairness: str) -> int | None:
    classes = targets.classes.tolist()
    favoured = favoured_class(classes, positive)
    if favoured is None and fairness == "opportunity":
        raise ValueError(
            "equal opportunity is about one favourable class: give it as `positive`"
            f"; the classes are {classes}"
        )
    return favoured


def _penalized_groups(
    method: str, attributes: Attributes, groups: np.ndarray, targets: Targets, only: int | None
) -> np.ndarray | None:
    """The group of each seen row (of class `only`, if given), if training needs the penalty.

    Matching cannot reach a node whose group is unknown, so then training must do the work too.
    """
    seen = groups[targets.seen]
    if only is not None:
        seen = np.where(targets.codes[targets.seen] == only, seen, -1)
    if len(members_of(seen if method == "penalty" else groups)) < 2:
        among = "train and validation nodes that count" if method == "penalty" else "nodes"
        described = "; ".join(attributes.summary().splitlines())
        raise ValueError(f"method {method!r} needs two groups among the {among}: {described}")
    refuse_ids(attributes)
    needed = method == "penalty" or attributes.unknown.any()
    return seen if needed and len(members_of(seen)) > 1 else None


def _audit(
    logits: np.ndarray, targets: Targets, attributes: Attributes, favoured: int | None, seed: int
) -> Audit:
    rows = targets.test if len(targets.test) else targets.validation
    scores, classes = softmax(logits[rows], axis=1), list(map(str, targets.classes))
    if not attributes:  # then everyone is in one group
        attributes = read_attributes(np.zeros(len(logits), int), len(logits))
    outcomes = Outcomes(rows, scores, targets.codes[rows], classes, favoured)
    return audit_scores(outcomes, attributes, seed)


def _describe_matching(groups: np.ndarray, attributes: Attributes, penalized: bool) -> list[str]:
    notes = []
    if unknown := np.count_nonzero(attributes.unknown):
        cover = "; the training penalty covers them" * penalized
        notes.append(f"{unknown:,} nodes have an unknown group and were not matched{cover}.")
    if few := sum(len(rows) for rows in members_of(groups) if len(rows) < _SMALL_GROUP):
        notes.append(
            f"{few:,} nodes are in groups of under {_SMALL_GROUP}, so their scores are mostly "
            "chance: merge small groups if that is not wanted."
        )
    return notes


def _describe_inputs(
    graph: Graph, targets: Targets, attributes: Attributes, favoured: int | None
) -> list[str]:
    sizes = [len(rows) for rows in (targets.train, targets.validation, targets.test)]
    counts = "{:,} train, {:,} validation, {:,} test".format(*sizes)
    judged = "none is named as favourable, so each is judged"
    if favoured is not None:
        judged = f"the favourable class is {targets.classes[favoured]}"
    return [
        f"{len(graph):,} nodes: {counts}, {len(graph) - sum(sizes):,} unlabelled.",
        *["The direction of the edges was ignored."] * graph.directed,
        f"{len(targets.classes)} classes; {judged}.",
        *targets.notes,
        *(f"Sensitive {attribute.summary()}." for attribute in attributes),
    ]
