"""The race's results as the tables of docs/results/speed.md, and as a plot."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

from bench.graphs import GENERATED, REAL, TUNING
from bench.speed_page import PAGE, write_section
from bench.tables import header_text, row_text

Score = dict[str, float]  # seconds, f1, link, recall, nodes and maybe gigabytes
Scores = dict[str, Score]  # by library
Results = dict[str, Scores]  # by graph

SPECTRAL = ("prone", "pycleora")
FAST = ("fastrp", "sknetwork")
SKIP_GRAM = ("gensim", "pecanpy", "fastnode2vec", "ensmallen")
# Other settings of ours, by their flags. They trace our curve of quality against time.
VARIANTS: dict[str, dict[str, Any]] = {
    "--epochs 0 --warm-start 0": {"epochs": 0, "warm_start": 0},
    "--epochs 0 --warm-start 4": {"epochs": 0, "warm_start": 4},
    "--epochs 0": {"epochs": 0},
    "--warm-start 0": {"warm_start": 0},
    "--warm-start 24 --sample 0.04": {"warm_start": 24, "sample": 0.04},
}
_CURVE = (*list(VARIANTS)[:3], "fastfair", list(VARIANTS)[-1])
_TITLES = {"prone": "ProNE", "sknetwork": "scikit-network", "fastfair": "fastfair's defaults"}
_MEASURES = {"f1": "F1", "link": "Link AUC", "recall": "Recall@10"}


def _table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join([header_text(*names), *(row_text(*row) for row in rows)])


def _ratio(scores: Scores, peers: Sequence[str], ours: str = "fastfair") -> float:
    """The time of the fastest of `peers`, as a multiple of ours."""
    return (
        min(scores[name]["seconds"] for name in peers if name in scores) / scores[ours]["seconds"]
    )


def _against_best(scores: Scores, key: str) -> str:
    """Our figure, then the best peer's. Bold if ours is over 0.01 lower, or 5% for recall."""
    peers = [name for name in (*SPECTRAL, *FAST, *SKIP_GRAM) if name in scores]
    name = max(peers, key=lambda name: scores[name][key])
    ours, best = scores["fastfair"][key], scores[name][key]
    text = f"{ours:.3f} / {best:.3f} {_TITLES.get(name, name)}"
    return f"**{text}**" if ours < (0.95 * best if key == "recall" else best - 0.01) else text


def _quality(results: Results) -> str:
    rows = ([graph, *(_against_best(s, key) for key in _MEASURES)] for graph, s in results.items())
    return _table(["Graph", *_MEASURES.values()], rows)


def _times(results: Results) -> str:
    peers = (*SPECTRAL, "gensim", *FAST)

    def row(graph: str, scores: Scores) -> list[str]:
        ours = [scores[name] for name in ("fastfair", "fastfair_fair")]
        memories = (scores.get(name) for name in ("fastfair", "fastfair_fair", *SPECTRAL))
        return [
            *(graph, f"{ours[0]['nodes']:,}", *(f"{score['seconds']:#.3g}" for score in ours)),
            *(f"{_ratio(scores, [name]):.1f}" if name in scores else "" for name in peers),
            ", ".join(f"{score['gigabytes']:.2f}" if score else "-" for score in memories),
        ]

    names = ["Graph", "Nodes", "Plain, s", "Fair, s", *(_TITLES.get(name, name) for name in peers)]
    names.append("Peak GB: plain, fair, ProNE, pycleora")
    return _table(names, (row(*item) for item in results.items()))


def _summary(results: Results) -> str:
    def row(title: str, peers: Sequence[str], least: int = 0, most: int = 10**9) -> list[object]:
        raced = [
            scores
            for scores in results.values()
            if least <= scores["fastfair"]["nodes"] < most and any(name in scores for name in peers)
        ]
        cells: list[object] = [title, len(raced)]
        for ours in "fastfair", "fastfair_fair":
            ratios = [_ratio(scores, peers, ours) for scores in raced]
            cells.append(f"{geometric_mean(ratios):.3g} ({min(ratios):.3g})" if raced else "")
        return cells

    rows = [
        row("The faster of ProNE and pycleora", SPECTRAL),
        row("The same, 2,000 to 50,000 nodes", SPECTRAL, 2000, 50_000),
        row("The same, over 50,000 nodes", SPECTRAL, 50_000),
        row("gensim's DeepWalk", ["gensim"]),
        row("scikit-network's RandomProjection", ["sknetwork"]),
        row("fastrp", ["fastrp"]),
    ]
    return _table(["Peer", "Graphs", "Plain run", "Fair run"], rows)


def _relative(results: Results, name: str) -> Score:
    """Means over the graphs that a library raced on, against our defaults on the same graph."""
    pairs = [(scores[name], scores["fastfair"]) for scores in results.values() if name in scores]
    ratios = {
        key: geometric_mean(max(theirs[key], 1e-4) / ours[key] for theirs, ours in pairs)
        for key in ("seconds", "recall")
    }
    gaps = {key: fmean(theirs[key] - ours[key] for theirs, ours in pairs) for key in ("f1", "link")}
    return ratios | gaps | {"graphs": len(pairs)}


def _curve(results: Results) -> str:
    def row(name: str) -> list[object]:
        mean = _relative(results, name)
        title = f"`{name}`" if name in VARIANTS else _TITLES.get(name, name)
        return [
            *(title, mean["graphs"], f"{mean['seconds']:.2f}"),
            *(f"{mean['f1']:+.3f}", f"{mean['link']:+.3f}", f"{mean['recall']:.0%}"),
        ]

    names = (*_CURVE, "--warm-start 0", *FAST, *SPECTRAL, *SKIP_GRAM)
    raced = [name for name in names if any(name in scores for scores in results.values())]
    return _table(["Settings or peer", "Graphs", "Time", *_MEASURES.values()], map(row, raced))


def _ablation(results: Results) -> str:
    def row(graph: str, scores: Scores) -> list[str]:
        without, full = scores["--epochs 0"], scores["fastfair"]
        return [
            graph,
            *(f"{full[key] - without[key]:+.3f}" for key in ("f1", "link")),
            *(f"{full[key] / without[key] - 1:+.0%}" for key in ("recall", "seconds")),
        ]

    rows = (row(graph, scores) for graph, scores in results.items() if "--epochs 0" in scores)
    return _table(["Graph", *_MEASURES.values(), "Time"], rows)


def _plot(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.3), layout="constrained")
    curve = [_relative(results, name) for name in _CURVE]
    peers = [
        name for name in (*FAST, *SPECTRAL, "gensim") if any(name in s for s in results.values())
    ]
    for axes, (key, title) in zip(figure.subplots(1, 3), _MEASURES.items(), strict=True):
        times, values = ([mean[part] for mean in curve] for part in ("seconds", key))
        axes.plot(times, values, ".-", color="black", label="fastfair, other settings")
        axes.plot(1, int(key == "recall"), "*", color="black", ms=15, label=_TITLES["fastfair"])
        for name, marker in zip(peers, "osD^v", strict=False):
            mean = _relative(results, name)
            axes.plot(mean["seconds"], mean[key], marker, ms=8, label=_TITLES.get(name, name))
        relation = "as a share of" if key == "recall" else "less"
        axes.set(xscale="log", xlabel="time, as a multiple of fastfair's")
        axes.set(title=title, ylabel=f"{relation} fastfair's")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(color="0.9")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=110)


def publish(stored: Results) -> None:
    """Rewrite the tables and the plot, from the graphs on which the main libraries have run."""
    needed = {"fastfair", "fastfair_fair", "pycleora"}
    results = {g: stored[g] for g in (*REAL, *GENERATED) if needed <= stored.get(g, {}).keys()}
    real = {graph: scores for graph, scores in results.items() if graph in REAL}
    if not any(VARIANTS.keys() <= scores.keys() for scores in real.values()):
        return
    tables = {
        "summary": _summary(results),
        "held out": _quality({g: scores for g, scores in results.items() if g not in TUNING}),
        "tuning": _quality({g: scores for g, scores in results.items() if g in TUNING}),
        "times": _times(results),
        "curve": _curve(real),
        "ablation": _ablation(results),
    }
    for name, table in tables.items():
        write_section(name, table)
    _plot(real, PAGE.parents[1] / "images" / "race.png")
    print(f"\n{tables['summary']}")
