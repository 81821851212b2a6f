"""The MONET paper's political blogs: Table I, Figures 4 and 5, and Corollary 1.

python -m bench.papers.blogs --data FOLDER --out results
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from joblib import Memory
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.decomposition import PCA

import fastfair as ff
from bench.graphs import real_graph
from bench.papers.blog_baselines import adversarial
from bench.papers.blog_probes import accuracies, leakage, metadata
from bench.papers.monet_tables import Runs, column, markdown, mean_table
from fastfair.auditing.utility import link_auc
from fastfair.synthetic import planted_graph

DIM = 16
SHARES = tuple(range(10, 100, 10))
SIZES = (500, 2000, 8000, 32_000)
PROBES = ("linear", "RBF")
PICTURED = ("GloVe", "GloVe_meta", "MONET", "Default")
FORMATS = {
    "Leakage": "{:.4g} ± {:.4g}",
    "Centred leakage": "{:.4g} ± {:.4g}",
    **{f"{probe} SVM": "{:.1f} ± {:.1f}" for probe in PROBES},
    "RBF 90": "{:.1f} ± {:.1f}",
    "Edge AUC": "{:.3f}",
}
PUBLISHED = {"dim": DIM, "objective": "published", "center": False, "kinds": "continuous"}
WITH_METADATA = {"GloVe_meta": "none", "MONET": "linear"}  # and their values of `erase`


def deepwalk(counts: sparse.csr_array, seed: int) -> ff.Embedding:
    """Skip-gram on a table: a pair weighs as much as its count, and the zeros as much in all."""
    cap = np.quantile(counts.data, 0.99)
    weights = {"x_max": cap, "alpha": 1, "zero_weight": np.minimum(counts.data / cap, 1).mean()}
    return ff.train(counts, loss="deepwalk", learning_rate=0.2, seed=seed, **weights, **PUBLISHED)


def embeddings(
    graph: ff.Graph, groups: np.ndarray, seed: int, cache: Memory
) -> Iterator[tuple[str, ff.Embedding]]:
    """Each method's model. All but FairWalk and the default train on the same walks."""
    counts, fair_counts = (
        ff.cooccurrence(ff.random_walks(graph, 80, 41, seed=seed, fairwalk=fairwalk), window=10)
        for fairwalk in (None, groups)
    )
    noise = np.random.default_rng(seed).standard_normal((len(graph), DIM))
    yield "Random", ff.Embedding(graph.ids, noise)
    yield "DeepWalk", deepwalk(counts, seed)
    yield "GloVe", ff.train(counts, seed=seed, **PUBLISHED)
    yield "FairWalk, DeepWalk", deepwalk(fair_counts, seed)
    yield "FairWalk, GloVe", ff.train(fair_counts, seed=seed, **PUBLISHED)
    yield "Adversary", ff.Embedding(graph.ids, cache.cache(adversarial)(counts, groups, DIM, seed))
    for method, erase in WITH_METADATA.items():
        yield method, ff.train(counts, metadata(groups), erase=erase, seed=seed, **PUBLISHED)
    yield "Default", ff.embed(graph, groups, dim=DIM, seed=seed)


def importance_table(matrices: Mapping[str, list[np.ndarray]]) -> str:
    rows = (
        [method, *(f"{x.mean():.3f} ± {x.std():.3f}" for x in np.reshape(found, (-1, 4)).T)]
        for method, found in matrices.items()
    )
    return markdown(["Σ_T", "0, 0", "0, 1", "1, 0", "1, 1"], rows)


def leakage_by_size(sizes: Sequence[int]) -> dict[str, list[float]]:
    """Corollary 1, on generated graphs that differ only in their number of nodes."""
    found = defaultdict(list)
    for size in sizes:
        adjacency, groups, _ = planted_graph(size)
        for method, erase in WITH_METADATA.items():
            model = ff.embed(adjacency, metadata(groups), erase=erase, sample=0.05, **PUBLISHED)
            found[method].append(leakage(model.vectors, groups))
        noise = np.random.default_rng(0).standard_normal((size, DIM))
        found["Random"].append(leakage(noise, groups))
    return dict(found)


def plot_accuracy(results: Mapping[str, Runs], shares: Sequence[int], path: Path) -> None:
    figure = Figure((9, 3.4), layout="constrained")
    for axes, probe in zip(figure.subplots(1, 2, sharey=True), PROBES, strict=True):
        axes.set(title=f"{probe} SVM", xlabel="nodes used to train (%)")
        for method, runs in results.items():
            means = [column(runs, f"{probe} {share}").mean() for share in shares]
            axes.plot(shares, means, ".-", label=method)
    figure.axes[0].set_ylabel("accuracy (%)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=90)


def plot_components(vectors: Mapping[str, np.ndarray], groups: np.ndarray, path: Path) -> None:
    figure = Figure((9, 2.5), layout="constrained")
    for axes, method in zip(figure.subplots(1, len(PICTURED)), PICTURED, strict=True):
        order = np.random.default_rng(0).permutation(len(groups))  # no colour is always on top
        points = PCA(2, random_state=0).fit_transform(vectors[method][order])
        colors = np.array(["tab:blue", "tab:red"])[groups[order]]
        axes.scatter(*points.T, s=5, c=colors, linewidths=0)
        axes.set(title=method, xticks=[], yticks=[])
    figure.savefig(path, dpi=90)


def run(
    graph: ff.Graph,
    groups: np.ndarray,
    out: Path,
    repeats: int = 10,
    shares: Sequence[int] = SHARES,
    sizes: Sequence[int] = SIZES,
    full_grid: bool = False,
) -> dict[str, Runs]:
    """Write blogs.md, blogs.json and two figures. Groups are 0 or 1. The slow steps are cached."""
    out.mkdir(parents=True, exist_ok=True)
    cache = Memory(out / "cache", verbose=0)
    edges = np.transpose(graph.adjacency.nonzero())
    results, importance, last = defaultdict(list), defaultdict(list), {}
    for seed in range(repeats):
        for method, model in embeddings(graph, groups, seed, cache):
            vectors = last[method] = model.vectors
            figures = cache.cache(accuracies)(vectors, groups, shares, seed, full_grid)
            for probe in PROBES:
                figures[f"{probe} SVM"] = np.mean([figures[f"{probe} {s}"] for s in shares])
            figures["Edge AUC"] = link_auc(vectors, edges)
            figures["Centred leakage"] = leakage(vectors, groups)
            # The authors measure these two against Z, which spans the centred attribute.
            figures["Leakage"] = leakage(vectors, groups, center=method in WITH_METADATA)
            if method in WITH_METADATA:
                importance[method].append(model.importance)
            results[method].append(figures)

    growth = ([name, *(f"{x:.4g}" for x in row)] for name, row in leakage_by_size(sizes).items())
    tables = [
        mean_table(results, FORMATS),
        importance_table(importance),
        markdown(["Leakage", *(f"n = {size:,}" for size in sizes)], growth),
    ]
    print(*tables, sep="\n")
    (out / "blogs.md").write_text("\n".join(tables), "utf-8")
    (out / "blogs.json").write_text(json.dumps(results, indent=1))
    plot_accuracy(results, shares, out / "blogs-accuracy.png")
    plot_components(last, groups, out / "blogs-pca.png")
    return dict(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--full-grid", action="store_true", help="all 36 RBF settings, not 8")
    options = parser.parse_args()
    graph = real_graph(options.data, "polblogs_monet")
    groups = graph.column("party").astype(np.int64)
    run(graph, groups, options.out, options.repeats, full_grid=options.full_grid)


if __name__ == "__main__":
    main()
