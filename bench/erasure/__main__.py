"""What erasure hides and what it costs: python -m bench.erasure --data FOLDER [PART ...]"""

import argparse
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import sparse

import fastfair as ff
from bench.erasure.attackers import attack, strongest
from bench.erasure.cases import GRAPHS, Case
from bench.tables import print_header, print_row
from bench.timing import best_seconds
from fastfair.erasure import protection, teams
from fastfair.synthetic import planted_graph

Rows = Iterator[tuple[str, dict[str, float | str]]]
STRONG, WEAK = list(GRAPHS)[:5], list(GRAPHS)[5:7]


def show(rows: Iterable[tuple[str, dict[str, float | str]]]) -> None:
    """Print a Markdown table, with the mean of the rows that have the same label."""
    merged: dict[str, list[dict[str, float | str]]] = {}
    for label, figures in rows:
        merged.setdefault(label, []).append(figures)
    names = list(dict.fromkeys(name for runs in merged.values() for name in runs[0]))
    print_header("", *names)
    for label, runs in merged.items():
        print_row(
            label, *(_cell(name, [run[name] for run in runs if name in run]) for name in names)
        )


def _cell(name: str, values: list) -> str:
    if not values or isinstance(values[0], str):
        return ", ".join(values)
    style = "+.3f" if name.startswith(("link", "F1", "larger", "smaller")) else ".2f"
    return format(np.mean(values), ".0%" if name == "recall" else style)


def cases(data: Path, names: Iterable[str], seeds: int = 1) -> Iterator[Case]:
    return (Case(name, data, seed) for name in names for seed in range(seeds))


def _attacked_inputs(data: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """A name, rows before and after erasure, and whom the attackers look for."""
    import networkx as nx

    def embedded(name: str, graph: object, groups: np.ndarray, member: np.ndarray) -> tuple:
        fair = ff.embed(graph, groups, kinds="groups").vectors
        return name, ff.embed(graph).vectors, fair, member

    club = nx.karate_club_graph()
    officer = np.array([club.nodes[node]["club"] == "Officer" for node in club])
    yield embedded("karate club", club, officer, officer)
    for case in cases(data, ["polblogs", "pokec_z", "pokec_n_full"]):
        yield case.name, case.plain, case.embed(), case.groups == 0
    for name, shares in ("a 1% minority", [1, 99]), ("one of 50 groups", [1] * 50):
        graph, groups, _ = planted_graph(10_000, groups=shares)
        yield embedded(name, graph, groups, groups == 0)
    groups = np.arange(3000) // 3 % 2
    yield embedded("triangles", sparse.kron(sparse.eye_array(1000), 1 - np.eye(3)), groups, groups)
    random = np.random.default_rng(0)
    groups = random.permutation(5000) % 2
    counts = random.poisson(0.5 + 0.5 * groups[:, None], (5000, 20))
    for name, rows in ("counts", counts), ("scores", random.normal(size=5000) + 2 * groups):
        yield name, rows, ff.erase(rows, groups), groups
    income = random.lognormal(size=10_000)
    rows = random.normal(size=(10_000, 32)) + np.sqrt(income)[:, None]
    yield (
        "top 4% of a skewed number",
        rows,
        ff.erase(rows, income),
        income > np.quantile(income, 0.96),
    )


def attacks(data: Path) -> Rows:
    for name, before, after, member in _attacked_inputs(data):
        readings = attack(after, member, (0.1, 0.5, 0.9))
        aucs, errors = np.array([reading[1:] for reading in readings]).T
        yield (
            name,
            {
                "rows": f"{len(after):,}",
                "strongest before": strongest(before, member),
                "attacks": str(len(readings)),
                "mean AUC": aucs.mean(),
                "range": f"{aucs.min():.2f} to {aucs.max():.2f}",
                "furthest, in standard errors": f"{np.abs(errors).max():.1f}",
            },
        )


def price(data: Path) -> Rows:
    for case in [*cases(data, STRONG + WEAK, 5), *cases(data, ["pokec_n_full"])]:
        yield case.name, case.price(case.embed())


def ways(data: Path) -> Rows:
    """Other ways to make seats, each made by changing one constant."""
    changes = {
        "the default": (teams, "_MOST_TURNED", teams._MOST_TURNED),
        "no blending": (protection, "_MOST_BLENDED", 0),
        "half blended": (protection, "_MOST_BLENDED", 0.5),
        "no rotation": (teams, "_TURNING_ROUNDS", 0),
        "no second pairing": (teams, "_MOST_COMPARED", 0),
        "weights by share": (teams, "_WEIGHT_POWER", 1),
        "equal weights": (teams, "_WEIGHT_POWER", 0),
    }
    for case in cases(data, STRONG, 2):
        for name, change in changes.items():
            with patch.object(*change):
                yield name, case.price(case.embed())


def strength(data: Path) -> Rows:
    for case in cases(data, ["polblogs", *WEAK]):
        known = case.groups >= 0
        for value in 0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1:
            vectors = case.embed(strength=value)
            verdict = ff.audit(vectors[known], case.groups[known]).verdict
            leak = {
                "strongest attack": strongest(vectors[known], case.groups[known]),
                "audit": verdict,
            }
            yield f"{case.name}: {value}", leak | case.price(vectors)


def unknown(data: Path) -> Rows:
    """The attackers learn from half of the nodes whose attribute was withheld."""
    for case in cases(data, STRONG[:4]):
        hidden = np.random.default_rng(3).random(len(case.groups)) < 0.4
        vectors = case.embed(hidden)
        before, after = (strongest(v[hidden], case.groups[hidden]) for v in (case.plain, vectors))
        yield case.name, {"plain": before, "erased": after} | case.price(vectors)


def later(data: Path) -> Rows:
    """An eraser is fitted on half of a plain embedding, and the attackers work on the rest."""
    for case in cases(data, STRONG[:4]):
        new = np.random.default_rng(3).random(len(case.groups)) < 0.5
        eraser = ff.Eraser().fit(case.plain[~new], case.groups[~new])
        rows, groups = case.plain[new], case.groups[new]
        results = {"one batch": eraser.transform(rows, groups)}
        for name, size in ("batches of 100", 100), ("single rows", 50):  # under 100, each is alone
            parts = np.array_split(np.arange(len(rows)), len(rows) // size)
            results[name] = np.concatenate([eraser.transform(rows[at], groups[at]) for at in parts])
        results["without the attribute"] = eraser.transform(rows)
        yield case.name, {name: strongest(moved, groups) for name, moved in results.items()}


def alternatives(data: Path) -> Rows:
    import torch
    from concept_erasure import LeaceEraser, QuadraticEraser

    case = Case("polblogs", data, 0)
    x, z = torch.from_numpy(case.plain).double(), torch.from_numpy(case.groups).long()
    methods = {
        "plain": case.plain,
        "plain, then LEACE": LeaceEraser.fit(x, torch.nn.functional.one_hot(z).double())(x).numpy(),
        "plain, then quadratic erasure": QuadraticEraser.fit(x, z)(x, z).numpy(),
        'MONET (`erase="linear"`)': case.embed(erase="linear"),
        "plain, then `ff.erase`": ff.erase(case.plain, case.groups),
        "the default": case.embed(),
    }
    for name, vectors in methods.items():
        yield name, {"strongest attack": strongest(vectors, case.groups)} | case.price(vectors)


def speed(data: Path) -> Rows:
    graphs = [(case.name, case.training, case.groups) for case in cases(data, STRONG[:3])]
    graphs += [(f"{size:,} generated", *planted_graph(size)[:2]) for size in (10**5, 10**6)]
    for name, adjacency, groups in graphs:
        graph, repeats = ff.Graph(adjacency), 5 if len(groups) < 500_000 else 2
        linear, default = (
            best_seconds(partial(ff.embed, graph, groups, erase=erase), repeats)
            for erase in ("linear", "distribution")
        )
        yield name, {"linear, s": linear, "default, s": default, "ratio": default / linear}


def main() -> None:
    every = attacks, price, ways, strength, unknown, later, alternatives, speed
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"by default all of: {', '.join(parts)}")
    parser.add_argument("--data", type=Path, required=True)
    asked = parser.parse_args()
    for part in asked.parts or parts:
        show(parts[part](asked.data))


if __name__ == "__main__":
    main()
