"""`tradeoff`: one set of vectors, erased and audited at each strength."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fastfair._base.checks import checked_strength
from fastfair._base.progress import stages
from fastfair.auditing.case import Rules, read_case
from fastfair.auditing.examining import examine
from fastfair.auditing.findings import Point, Results
from fastfair.auditing.lists import holds_lists
from fastfair.auditing.report import Tradeoff
from fastfair.auditing.rows import fingerprint
from fastfair.auditing.utility import hold_out_edges
from fastfair.auditing.verdict import SMALLEST_GROUP
from fastfair.embedding.model import Embedding
from fastfair.embedding.pipeline import embed
from fastfair.erasure.arrays import erase
from fastfair.graph import Graph

STRENGTHS = (0, 0.2, 0.4, 0.6, 0.8, 0.9, 1)


def tradeoff(
    graph: Any = None,
    sensitive: Any = None,
    labels: Any = None,
    *,
    vectors: Any = None,
    held_out: Any = None,
    nodes: Any = None,
    kinds: Any = None,
    strengths: Iterable[float] = STRENGTHS,
    tolerance: float = 0.10,
    k: int = 10,
    seed: int = 0,
    threads: int | None = None,
    **settings: Any,
) -> Tradeoff:
    """Show what each strength of erasure protects and what it costs, and the lowest that passes.

    The graph is embedded once, plainly. Those vectors are erased and audited at each strength.

    Args:
        graph: A Graph, or anything that `Graph` takes. With `vectors` it may be None. An Embedding
            or an array of vectors may stand here too.
        sensitive: One or several attributes, in any form that `embed` takes.
        labels: Each node's class, as `audit` takes it. Adds F1.
        vectors: Another tool's vectors, in any form that `audit` takes, in place of an embedding.
        held_out: Edges that are not in the graph, for link AUC and recall. By default a tenth of
            the graph's own is set aside.
        nodes: A node table in which to look up column names.
        kinds: "groups" or "continuous", or a dict of these by name, to say how to read attributes.
        strengths: The strengths to try.
        tolerance: How far an attack's AUC may be from 0.5 in a pass.
        k: The length of the lists behind recall.
        seed: For the embedding, the erasure and the audits.
        threads: By default, every core.
        **settings: Passed to `embed`, such as `dim`.
    """
    rules = Rules(tolerance, "all", k, seed)
    strengths = sorted({*map(checked_strength, strengths)}) if np.iterable(strengths) else []
    if not strengths:
        raise ValueError("strengths must be a list of numbers from 0 to 1")
    # An edge list has at most three columns, and an adjacency matrix is square.
    is_wide = isinstance(graph, np.ndarray) and graph.ndim == 2 and 3 < graph.shape[1] != len(graph)
    if vectors is None and (is_wide or isinstance(graph, Embedding)):
        graph, vectors = None, graph
    if graph is None and vectors is None:
        raise ValueError("give a graph to embed, or vectors")
    if vectors is not None and settings:
        raise ValueError(f"{', '.join(settings)} would be for embedding, but vectors were given")
    if holds_lists(vectors):
        raise ValueError("lists cannot be erased: give the vectors or the graph behind them")
    own, notes = vectors is None, []
    case = read_case(
        vectors, sensitive, graph=graph, nodes=nodes, kinds=kinds, labels=labels, held_out=held_out
    )
    if case.known is not None and case.held is None:
        known, _ = hold_out_edges(case.known, seed=seed)
        held = case.known - known
        case = replace(case, known=known, held=held if held.nnz else None)
        notes.append(
            "A tenth of the edges was set aside to measure link AUC and recall."
            + (not own) * " If the vectors were trained on them, both are too high."
        )
    index, plain = case.rows.index, case.rows.vectors
    if plain is None:
        training = Graph(case.known, directed=bool(case.rows.graph and case.rows.graph.directed))
        plain = embed(training, seed=seed, threads=threads, **settings).vectors
        case = replace(case, inputs=case.inputs | {"vectors": fingerprint(None, plain)})
    source = plain if index.sides is None else Embedding(index, plain)
    points = []
    with stages(len(strengths)) as begin:
        for strength in strengths:
            begin(f"at {strength:g}")
            erased = erase(source, case.attributes, strength=strength, seed=seed, threads=threads)
            report = examine(replace(case, subject=np.asarray(erased)), rules, threads)
            points.append(_point(strength, report))
    return _concluded(points, settings if own else None, notes)


def _point(strength: float, report: Results) -> Point:
    attacks = [each.gain for found in report.attributes if (each := found.strongest)]
    groups = [g for found in report.attributes for g in found.groups if g.size >= SMALLEST_GROUP]
    overall, worst = {}, {}
    for measure in "link_auc", "recall", "f1":
        if not np.isnan(value := getattr(report.utility, measure)):
            overall[measure] = value
            worst[measure] = float(np.fmin.reduce([np.nan, *(getattr(g, measure) for g in groups)]))
    return Point(
        strength, report.verdict, 0.5 + max(attacks, default=np.nan), overall, worst, report
    )


def _concluded(points: list[Point], settings: dict[str, Any] | None, notes: list[str]) -> Tradeoff:
    """`settings` are those of the embedding, or None for another tool's vectors."""
    chosen = next((point for point in points if point.verdict == "pass"), None)
    strength = 1 if chosen is None else chosen.strength
    if chosen is None:
        last = points[-1]
        conclusion = f"No strength passes the audit. At {last.strength:g}, {last.report.reasons[0]}"
    else:
        conclusion = f"The lowest strength that passes the audit is {strength:g}."
        if later := [p.strength for p in points if p.strength > strength and p.verdict == "fail"]:
            conclusion += f" But {later[-1]:g} fails, so that pass may be luck."
    conclusion += (
        " Only strength 1 is proved: below it, a pass says only that these attackers failed."
    )
    vectors, file = "vectors", "run"
    if settings is not None:
        arguments = "".join(f", {name}={value!r}" for name, value in settings.items())
        vectors, file = f"ff.embed(graph{arguments})", "embed with no attribute, then run"
    advice = [
        f"To get strength {strength:g} in Python, call `ff.erase({vectors}, sensitive, "
        f"strength={strength:g})`. From the command line, {file} `fastfair erase` with "
        f"`--strength {strength:g}`.",
        "Audit the vectors that you release: the lowest pass of several can be a lucky one.",
    ]
    if chosen is None and points[-1].strength == 1:
        advice = points[-1].report.advice
    warnings = [f"At {strength:g}, {line}" for line in (chosen or points[-1]).report.warnings]
    return Tradeoff(points, strength if chosen else None, conclusion, warnings, advice, notes)
