"""How well `update` follows a changing graph, what its releases reveal, and how long it takes.

    python -m bench.updates --data DATA quality
    python -m bench.updates --data DATA attacks
    python -m bench.updates --data DATA moved
    python -m bench.updates speed

bench/nights.py says how the graph changes.
"""

import argparse
from functools import reduce
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import fastfair as ff
from bench.graphs import real_graph
from bench.nights import SCENARIOS, replay
from bench.tables import print_header, print_row
from bench.timing import best_seconds
from fastfair.auditing.utility import link_auc
from fastfair.linalg.neighbors import nearest
from fastfair.synthetic import planted_graph

GRAPHS = {"rice": "junior", "pokec_n_full": "region"}
SAMPLE = 3000  # nodes that an attack trains on, and as many that it is scored on
MOST_MOVED = 2000  # rows that the attacks on moved rows use
REPEATS = 8  # replays, for those attacks


def read(data, name, column):
    """The adjacency matrix and the group codes, with -1 where the group is unknown."""
    graph = real_graph(data, name)
    return graph.adjacency, pd.factorize(graph.column(column), sort=True)[0]


def sensitive(night):
    return np.where(night.groups < 0, np.nan, night.groups)


def releases(nights, method, fair=True):
    """Yields each night with its model."""
    model = before = None
    for seed, night in enumerate(nights):
        hidden = sensitive(night) if fair else None
        if model is None or method == "fresh runs":
            model = ff.embed(night.graph, hidden, seed=seed)
        else:
            previous = {"update": before, "no `previous`": None, "frozen": night.graph}[method]
            model = model.update(night.graph, hidden, previous=previous)
        before = night.graph
        yield night, model


def common_ids(models):
    return reduce(np.intersect1d, (model.ids[~model.isolated] for model in models))


def lists(model, ids):
    return model.ids[nearest(model.vectors, 10, queries=model.index.rows(ids))[0]]


def staying(*models):
    """The share of the entries of top-10 lists that two models have in common."""
    ids = np.random.default_rng(0).choice(common_ids(models), 500, replace=False)
    first, second = (lists(model, ids) for model in models)
    return (first[:, :, None] == second[:, None, :]).any(axis=2).mean()


def quality(name, adjacency, groups):
    for scenario in SCENARIOS[:3]:
        nights = list(replay(adjacency, groups, scenario))
        for fair in False, True:
            label = (name, scenario, "fair" if fair else "plain")
            fresh = releases((nights[5], nights[20]), "fresh runs", fair)
            aucs = [link_auc(model.vectors, night.hidden) for night, model in fresh]
            print_row(*label, "fresh run", "", *(f"{auc:.3f}" for auc in aucs), "")
            for method in ("update", "frozen") if fair else ("update", "no `previous`", "frozen"):
                stays, gaps = [], []
                steps = enumerate(pairwise(releases(nights, method, fair)), 1)
                for number, ((_, before), (night, model)) in steps:
                    if number in (1, 5, 20):
                        stays.append(staying(before, model))
                    if number in (5, 20):
                        gaps.append(link_auc(model.vectors, night.hidden) - aucs[len(gaps)])
                gaps = (f"{gap:+.3f}" for gap in gaps)
                print_row(*label, method, f"{min(stays):.0%}", *gaps, f"{model.turnover:.0%}")


def probe_aucs(features, groups):
    """The AUCs of four probes that know the groups of half of the rows."""
    order = np.random.default_rng(0).permutation(len(groups))[: 2 * SAMPLE]
    known, asked, aucs = order[::2], order[1::2], []
    trees = HistGradientBoostingClassifier(
        max_iter=30, max_bins=16, max_features=0.2, random_state=0
    )
    for probe in RidgeClassifier(), SVC(), KNeighborsClassifier(10), trees:
        rows = known[: SAMPLE // 2] if isinstance(probe, SVC) else known
        probe.fit(features[rows], groups[rows])
        if hasattr(probe, "decision_function"):
            scores = probe.decision_function(features[asked])
        else:
            scores = probe.predict_proba(features[asked])[:, 1]
        aucs.append(roc_auc_score(groups[asked], scores))
    return aucs


def strongest(repeats):
    """Of several attacks' mean AUCs over the repeats, the farthest from 0.5, on either side."""
    return f"{0.5 + np.abs(np.mean(repeats, axis=0) - 0.5).max():.2f}"


def recurring(models, ids, groups):
    """The AUC of a vote by the suggestions in a node's lists, weighted by how often they recur."""
    asked = np.random.default_rng(0).permutation(len(ids))[: min(SAMPLE, len(ids) // 2)]
    votes = pd.Series(groups - groups.mean(), ids).drop(ids[asked])
    listed = np.hstack([lists(model, ids[asked]) for model in models])
    repeats = (listed[:, :, None] == listed[:, None, :]).sum(axis=2)
    cast = votes.reindex(listed.ravel(), fill_value=0).to_numpy().reshape(listed.shape)
    return roc_auc_score(groups[asked], (cast * repeats).sum(axis=1))


def small_steps(nights):
    """The control: fair rows that are updated as plain ones are."""
    models = [ff.embed(nights[0].graph, sensitive(nights[0]))]
    for before, night in pairwise(nights):
        bare = ff.Embedding(models[-1].ids, models[-1].vectors)
        models.append(bare.update(night.graph, previous=before.graph))
    return models


def attacks(name, adjacency, groups):
    for scenario in SCENARIOS:
        nights = list(islice(replay(adjacency, groups, scenario), 6))
        others = {"growth": ["fresh runs", "small steps"]}
        for method in "update", *others.get(scenario, ()):
            if method == "small steps":
                models = small_steps(nights)
            else:
                models = [model for _, model in releases(nights, method)]
            ids = np.intersect1d(common_ids(models), np.flatnonzero(groups >= 0))
            rows, truth = np.stack([model[ids] for model in models], axis=1), groups[ids]
            distances, whole = (
                np.linalg.norm(np.diff(rows, axis=1), axis=2),
                rows[:, -1] - rows[:, 0],
            )
            turn = whole / np.linalg.norm(whole, axis=1, keepdims=True).clip(1e-9)
            moved = whole.any(axis=1)
            aucs = [
                probe_aucs(rows.reshape(len(ids), -1), truth),
                probe_aucs(turn, truth),
                probe_aucs(np.hstack([distances, rows[:, 0, :8]]), truth),
                recurring(models, ids, truth),
            ]
            cells = [strongest([each]) for each in aucs]
            shares = (f"{moved[truth == group].mean():.1%}" for group in (0, 1))
            print_row(name, scenario, method, *cells, ", ".join(shares))


def moved_rows(nights, groups):
    """The first and last rows of a sample of the nodes that moved, their groups, and the count."""
    models = (model for _, model in releases(nights, "update"))
    first = last = next(models)
    ids = np.flatnonzero(groups >= 0)
    for last in models:
        ids = np.intersect1d(ids, common_ids([first, last]))
    moved = np.random.default_rng(0).permutation(ids[(first[ids] != last[ids]).any(axis=1)])
    ids = moved[:MOST_MOVED]
    return first[ids], last[ids], groups[ids], len(moved)


def pair_aucs(old, new, groups):
    """For each view of the moved rows, the AUCs of its attacks."""
    step = new - old
    views = old, new, np.hstack([old, new]), step, np.linalg.norm(step, axis=1, keepdims=True)
    heirs = KNeighborsClassifier(1).fit(old[::2], groups[::2]).predict(new[1::2])
    return [*(probe_aucs(view, groups) for view in views), [roc_auc_score(groups[1::2], heirs)]]


def moved(name, adjacency, groups):
    rng = np.random.default_rng(0)
    for scenario in SCENARIOS:
        counts, real, shuffled = [], [], []
        for seed in range(REPEATS):
            old, new, truth, count = moved_rows(replay(adjacency, groups, scenario, seed), groups)
            counts.append(count)
            if np.bincount(truth, minlength=2).min() >= 12:
                real.append(pair_aucs(old, new, truth))
                shuffled.append(np.concatenate(pair_aucs(old, new, rng.permutation(truth))))
        cells = (
            [*map(strongest, zip(*real, strict=True)), strongest(shuffled)] if real else [""] * 7
        )
        print_row(name, scenario, f"{np.mean(counts):,.0f}", str(len(real)), *cells)


def speed(count):
    adjacency, groups, _ = planted_graph(count)
    before, today = islice(replay(adjacency, groups, "moves"), 2)
    for fair in False, True:
        old, new = (night.groups if fair else None for night in (before, today))
        model = ff.embed(before.graph, old)
        calls = [
            lambda new=new: ff.embed(today.graph, new),
            lambda new=new, model=model: model.update(today.graph, new, previous=before.graph),
            lambda new=new, model=model: model.update(today.graph, new),
        ]
        fresh, *updates = (
            best_seconds(call, 1 if count > 300_000 else 3) for call in calls[: 3 - fair]
        )
        cells = [f"{seconds:.2f} ({seconds / fresh:.2f})" for seconds in updates] + [""] * fair
        print_row(f"{count:,}", "fair" if fair else "plain", f"{fresh:.2f}", *cells)


VIEWS = "Old row", "New row", "Both", "Difference", "Its length", "Place taken"
PARTS = {
    "quality": (quality, ("Model", "Method", "Lists that stay", "Night 5", "Night 20", "Turnover")),
    "attacks": (attacks, ("Method", "Rows", "Difference", "Who moved", "Lists", "Moved")),
    "moved": (moved, ("Rows moved", "Replays scored", *VIEWS, "Shuffled")),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*PARTS, "speed"])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--graphs", nargs="+", default=list(GRAPHS), choices=list(GRAPHS))
    parser.add_argument("--nodes", type=int, nargs="+", default=[100_000, 1_000_000])
    options = parser.parse_args()
    if options.part == "speed":
        print_header("Nodes", "Model", "Fresh run", "`update`", "No `previous`")
        for count in options.nodes:
            speed(count)
        return
    if options.data is None:
        parser.error(f"{options.part} needs --data")
    run, columns = PARTS[options.part]
    print_header("Graph", "Change", *columns)
    for name in options.graphs:
        run(name, *read(options.data, name, GRAPHS[name]))


if __name__ == "__main__":
    main()
