"""What erasure hides and what it costs: python -m bench.erasure --data ../shared/data [PART ...]

The probes are scikit-learn's classifiers at their defaults. None of them steers the matching.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC

import fastfair as ff
from bench.tables import print_header, print_row
from bench.timing import best_seconds
from fastfair.attributes import read_attributes
from fastfair.auditing.utility import hold_out_edges, link_auc, recall_at_k
from fastfair.linalg.neighbors import nearest
from fastfair.synthetic import planted_graph

COLUMNS = {"polblogs": "party", "pokec_z": "region", "pokec_n": "region", "german": "Gender"}
OTHERS = {"bail": "WHITE", "credit": "Age", "pokec_n_full": "region", "nba": "country"}
PROBES = {
    "linear": partial(LogisticRegression, max_iter=300),
    "RBF": SVC,
    "raw RBF": SVC,
    "10-NN": partial(KNeighborsClassifier, 10),
    "trees": HistGradientBoostingClassifier,
}
MOST_TRAINED = 5000


class Case:
    """A graph with a tenth of its edges held out, and each node's group."""

    def __init__(self, name, data, seed):
        self.name, self.seed = name, seed
        if name == "five groups":
            adjacency, self.groups, _ = planted_graph(4000, groups=[8, 5, 4, 2, 1])
        else:
            self.graph = ff.Graph(data / name / "edges.csv", nodes=data / name / "nodes.csv")
            adjacency = self.graph.adjacency
            self.groups = read_attributes((COLUMNS | OTHERS)[name], self.graph)[0].values
        self.training, self.held = hold_out_edges(adjacency, seed=seed)
        self.held = np.random.default_rng(seed).permutation(self.held)[:5000]
        self.linear = self.embed(erase="linear")
        self.link, self.recall = self.utility(self.linear)

    def embed(self, sensitive=None, **settings):
        sensitive = self.groups if sensitive is None else sensitive
        return ff.embed(self.training, sensitive, seed=self.seed, **settings).vectors

    def utility(self, vectors):
        return link_auc(vectors, self.held), recall_at_k(vectors, self.held, self.training)

    def measure(self, vectors, rows=None, probes=PROBES):
        link, recall = self.utility(vectors)
        rows = np.arange(len(vectors)) if rows is None else rows
        return {
            **attack(vectors[rows], self.groups[rows], self.seed, probes),
            "own group": surplus(vectors, self.groups, rows[:: 1 + len(rows) // 4000]),
            "link AUC": link,
            "against linear": link - self.link,
            "recall kept": recall / self.recall,
        }

    def recall_ceiling(self):
        """The recall kept by the linear model's own rankings, merged in the groups' proportions."""
        ends = np.concatenate([self.held, self.held[:, ::-1]])
        found = np.zeros(len(ends))
        for group in np.unique(self.groups):
            members = self.groups == group
            asked = members[ends[:, 1]]
            lists, _ = nearest(
                self.linear, 10, queries=ends[asked, 0], candidates=members, exclude=self.training
            )
            slots = np.clip(10 * members.mean() - np.arange(10), 0, 1)
            found[asked] = (lists == ends[asked, 1:]) @ slots
        wanted = np.bincount(ends[:, 0])
        return (found / wanted[ends[:, 0]]).sum() / np.count_nonzero(wanted) / self.recall


def attack(vectors, groups, seed, probes=PROBES):
    """Each probe's AUC, one group against the rest, after training on half the rows."""
    order = np.random.default_rng([seed, 2]).permutation(len(groups))
    train, test = (half[:MOST_TRAINED] for half in np.array_split(order, 2))
    codes = np.unique(groups)
    scores = {}
    for name, probe in probes.items():
        rows = normalize(vectors) if "NN" in name else StandardScaler().fit_transform(vectors)
        rows = vectors if "raw" in name else rows
        aucs = []
        for code in codes[: 1 if len(codes) == 2 else None]:
            model = probe().fit(rows[train], groups[train] == code)
            if "NN" in name:
                score = model.predict_proba(rows[test])[:, 1]
            else:
                score = model.decision_function(rows[test])
            aucs.append(roc_auc_score(groups[test] == code, score))
        scores[name] = np.mean(aucs)
    return scores


def surplus(vectors, groups, rows):
    """The own group's share of the ten cosine neighbours, less chance."""
    lists, _ = nearest(vectors, 10, queries=rows)
    shares = np.bincount(groups) / len(groups)
    return (groups[lists] == groups[rows, None]).mean() - shares[groups[rows]].mean()


def show(rows):
    """Print (label, figures) pairs as a Markdown table, averaging those with the same label."""
    merged = {}
    for label, figures in rows:
        merged.setdefault(label, []).append(figures)
    names = list(next(iter(merged.values()))[0])
    print_header("", *names)
    for label, runs in merged.items():
        cells = [_cell(name, [run[name] for run in runs]) for name in names]
        print_row(label, *cells)


def _cell(name, values):
    if isinstance(values[0], str):
        return ", ".join(values)
    style = {"own group": "+.2f", "against linear": "+.3f", "link AUC": ".3f"}.get(name, ".2f")
    return format(np.mean(values), style)


def defaults(case):
    vectors = case.embed()
    figures = case.measure(vectors) | {"recall ceiling": case.recall_ceiling()}
    yield case.name, figures | {"audit": ff.audit(vectors, case.groups).verdict}


def unknown(case):
    """The probes learn from half of the nodes whose attribute was withheld, and test the others."""
    hidden = np.random.default_rng([case.seed, 1]).random(len(case.groups)) < 0.4
    vectors = case.embed(np.where(hidden, np.nan, case.groups))
    figures = attack(vectors[hidden], case.groups[hidden], case.seed)
    change = link_auc(vectors, case.held) - link_auc(case.embed(), case.held)
    yield case.name, figures | {"link AUC against all known": f"{change:+.3f}"}


def alternatives(case):
    import torch
    from concept_erasure import LeaceEraser, QuadraticEraser

    plain = ff.embed(case.training, seed=case.seed).vectors
    x, z = torch.from_numpy(plain).double(), torch.from_numpy(case.groups).long()
    methods = {
        "plain": plain,
        "plain, then LEACE": LeaceEraser.fit(x, torch.nn.functional.one_hot(z).double())(x).numpy(),
        "plain, then quadratic erasure": QuadraticEraser.fit(x, z)(x, z).numpy(),
        'MONET (`erase="linear"`)': case.linear,
        "plain, then `ff.erase`": ff.erase(plain, case.groups, seed=case.seed),
        "the default": case.embed(),
    }
    for name, vectors in methods.items():
        yield f"{case.name}: {name}", case.measure(vectors)


def strength(case):
    for value in (0, 0.5, 0.8, 0.9, 1):
        yield f"{case.name}: {value}", case.measure(case.embed(strength=value))


def later(case):
    """An eraser is fitted on 60% of a plain embedding, and the probes work on the rest."""
    plain = ff.embed(case.training, seed=case.seed).vectors
    new = np.random.default_rng([case.seed, 1]).random(len(plain)) < 0.4
    eraser = ff.Eraser(seed=case.seed).fit(plain[~new], case.groups[~new])
    for label, groups in [("with labels", case.groups[new]), ("without", None)]:
        moved = eraser.transform(plain[new], groups)
        yield f"{case.name}: {label}", attack(moved, case.groups[new], case.seed)


def threats(case):
    """Attackers who know more, or bet on the single nearest row."""
    vectors, groups = case.embed(), case.groups
    nearest_one = {"1-NN": partial(KNeighborsClassifier, 1)}
    figures = attack(vectors, groups, case.seed, nearest_one)
    plain = ff.embed(case.training, seed=case.seed + 1).vectors
    figures["with the graph"] = attack(plain, groups, case.seed, {"RBF": SVC})["RBF"]
    for share in (0.8, 0.95):  # the known rows' sums fix the others', which least squares spreads
        lost = np.random.default_rng([case.seed, 1]).random(len(groups)) > share
        centred = vectors.astype(np.float64) - vectors.mean(axis=0)
        target = (groups == 0) - np.mean(groups == 0)
        solved = np.linalg.lstsq(centred[lost].T, -centred[~lost].T @ target[~lost], rcond=None)[0]
        figures[f"solving with {share:.0%} of labels"] = roc_auc_score(groups[lost] == 0, solved)
    yield case.name, figures


def continuous(data, seed):
    """Age on the german graph, with the probes asked for its upper half."""
    case = Case("german", data, seed)
    age = case.graph.column("Age").astype(float)
    for erase in ("none", "linear", "distribution"):
        vectors = case.embed(age, kinds="continuous", erase=erase)
        yield erase, attack(vectors, (age > np.median(age)).astype(int), seed)


def speed(cases, sizes):
    graphs = [(case.name, case.training, case.groups) for case in cases]
    graphs += [(f"{size:,} generated", *planted_graph(size)[:2]) for size in sizes]
    for name, adjacency, groups in graphs:
        graph, repeats = ff.Graph(adjacency), 3 if len(groups) < 500_000 else 1
        linear, default = (
            best_seconds(partial(ff.embed, graph, groups, erase=erase), repeats)
            for erase in ("linear", "distribution")
        )
        yield name, {"linear, s": linear, "default, s": default, "ratio": default / linear}


def main():
    parts = {f.__name__: f for f in (defaults, unknown, alternatives, strength, later, threats)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"{', '.join(parts)}, continuous or speed")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--graphs", nargs="*", default=[*COLUMNS, "five groups"])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--sizes", type=int, nargs="*", default=[100_000, 1_000_000])
    asked = parser.parse_args()
    cases = [Case(name, asked.data, seed) for name in asked.graphs for seed in range(asked.seeds)]
    for part in asked.parts or ["defaults"]:
        if part == "speed":
            show(speed(cases, asked.sizes))
        elif part == "continuous":
            show(row for seed in range(asked.seeds) for row in continuous(asked.data, seed))
        else:
            show(row for case in cases for row in parts[part](case))


if __name__ == "__main__":
    main()
