"""The MONET paper's shilling attack (Figure 6, Table II), our defence, and other attacks.

python -m bench.papers.shilling --ratings ml-100k/u.data --out results
"""

import argparse
import json
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

import fastfair as ff
from bench.papers.attacks import (
    OTHER_ATTACKS,
    Attack,
    Attacked,
    keenest_fans,
    load_genres,
    load_likes,
)
from bench.papers.monet_tables import Runs, column, markdown, mean_table
from fastfair.linalg.neighbors import nearest

TOP = 20
STRENGTHS = (0.25, 0.5, 0.75, 1)
FORMATS = {
    "Promoted in top 20": "{:.1f} ± {:.1f}",
    "MRR, dot": "{:.1f}",
    "MRR, cosine": "{:.1f}",
    "MRR, real": "{:.1f}",
    "Real neighbours": "{:.1f}",
    "RSM r": "{:.2f}",
    "Seconds": "{:.2f}",
}
ON_OTHER_ATTACKS = (
    "Default, no defence",
    "Default, suspects deleted",
    "MONET, campaign columns",
    "Default, campaign columns",
    "Default, cleaned",
)

Method = Callable[[int], np.ndarray]  # item vectors from a seed


def graph_of(likes: np.ndarray) -> ff.Graph:
    """Its rows are the users, then the items."""
    return ff.Graph(sparse.csr_array(likes, dtype=np.float32), bipartite=True)


def item_walks(graph: ff.Graph, seed: int) -> np.ndarray:
    """The paper's corpus: 100 walks of 5 steps from every node, with the users left out."""
    users = int(np.sum(graph.sides == 0))
    walks = ff.random_walks(graph, 100, 6, seed=seed, threads=1)
    return np.maximum(np.where(walks[:, :1] >= users, walks[:, ::2], walks[:, 1::2]) - users, -1)


def item_counts(graph: ff.Graph, seed: int) -> sparse.csr_array:
    return ff.cooccurrence(item_walks(graph, seed), 5, nodes=int(graph.sides.sum()), threads=1)


def deepwalk(graph: ff.Graph, dim: int, seed: int) -> np.ndarray:
    """gensim's skip-gram with hierarchical softmax, as in the paper, but for 2 epochs."""
    from gensim.models import Word2Vec

    options = {"sg": 1, "hs": 1, "negative": 0, "sample": 0, "min_count": 0, "workers": 1}
    walks = item_walks(graph, seed).tolist()
    model = Word2Vec(walks, vector_size=dim, epochs=2, seed=seed, **options).wv
    return model.vectors[[model.key_to_index[item] for item in range(graph.sides.sum())]]


def nlp_debiased(vectors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Equations 8 and 9, with means in place of sums as in the authors' code."""
    direction = np.average(vectors, 0, counts) - vectors[counts == 0].mean(axis=0)
    return vectors - np.outer(vectors @ direction, direction) / (direction @ direction)


def methods(likes: np.ndarray, attacked: Attacked, dim: int) -> dict[str, Method]:
    """Every way to embed the items. Each draws its own walks, as in the authors' code."""
    graph, suspects = graph_of(attacked.likes), attacked.suspects
    items = graph.sides == 1
    counts = attacked.likes[suspects].sum(axis=0)  # the paper's covariate
    popularity = attacked.likes.sum(axis=0)
    without_suspects = graph_of(np.delete(attacked.likes, suspects, axis=0))
    common = {"dim": dim, "kinds": "continuous", "threads": 1}

    def random(seed: int) -> np.ndarray:
        return np.random.default_rng(seed).standard_normal((len(counts), dim), np.float32)

    def published(seed: int, on: ff.Graph = graph, **options) -> np.ndarray:
        options = {"objective": "published", "epochs": 20, "erase": "linear", **common, **options}
        return ff.train(item_counts(on, seed), seed=seed, **options).vectors

    def default(seed: int, on: ff.Graph = graph, **options) -> np.ndarray:
        return ff.embed(on, side=1, seed=seed, erase="linear", **common, **options).vectors

    def columns(rows: np.ndarray | slice) -> dict[str, np.ndarray] | None:
        found = ff.find_shilling(graph, suspects).attributes
        return found and {name: values[rows] for name, values in found.items()}

    def cleaned() -> ff.Graph:
        return ff.find_shilling(graph, suspects).cleaned

    monet = partial(published, sensitive=counts, center=False)
    return {
        "GloVe": published,
        "Random": random,
        "Popularity alone": lambda seed: np.column_stack([popularity, random(seed)[:, 1:] / dim]),
        "DeepWalk": partial(deepwalk, graph, dim),
        "GloVe_meta": partial(monet, erase="none"),
        "NLP debiasing": lambda seed: nlp_debiased(published(seed), counts),
        **{f"MONET, λ = {strength}": partial(monet, strength=strength) for strength in STRENGTHS},
        "MONET, campaign columns": lambda seed: published(seed, sensitive=columns(items)),
        "GloVe, suspects deleted": partial(published, on=without_suspects),
        "GloVe, cleaned": lambda seed: published(seed, cleaned()),
        "GloVe, no attack": partial(published, on=graph_of(likes)),
        "Default, no defence": default,
        "Default, suspects deleted": partial(default, on=without_suspects),
        "Default, campaign columns": lambda seed: default(seed, sensitive=columns(slice(None))),
        "Default, cleaned": lambda seed: default(seed, cleaned()),
        "Default, no attack": partial(default, on=graph_of(likes)),
    }


def mrr_lift(vectors: np.ndarray, answers: np.ndarray) -> float:
    """MRR by dot product, over the exact mean for random vectors, which rank themselves first."""
    scores = vectors @ vectors.T
    ranks = np.count_nonzero(scores >= scores[np.arange(len(scores)), answers, None], axis=1)
    return float(np.mean(1 / ranks) / np.mean(1 / np.arange(2, len(scores) + 1)))


def _closest(likes: np.ndarray, seed: int) -> np.ndarray:
    """For each item, the other that it co-occurs with most."""
    counts = item_counts(graph_of(likes), seed).toarray()
    np.fill_diagonal(counts, -1)
    # Counts are multiples of 1/2, so the noise only breaks ties.
    return np.argmax(counts + np.random.default_rng(seed).random(counts.shape) / 4, axis=1)


class Judge:
    """Scores item vectors against one attack."""

    def __init__(self, likes: np.ndarray, attacked: Attacked, seed: int) -> None:
        self._items = attacked.items
        self._bystanders = np.setdiff1d(np.arange(likes.shape[1]), attacked.items)
        self._real, _ = nearest(likes.T.astype(np.float32), TOP, queries=self._items.ravel())
        self._answers, self._real_answers = (_closest(x, seed) for x in (attacked.likes, likes))

    def figures(self, vectors: np.ndarray) -> dict[str, float]:
        lists, _ = nearest(vectors, TOP, queries=self._items.ravel())
        of_targets = lists[:: self._items.shape[1]]
        return {
            "Promoted in top 20": _mean_overlap(of_targets, self._items),
            "MRR, dot": mrr_lift(vectors, self._answers),
            "MRR, cosine": mrr_lift(normalize(vectors), self._answers),
            "MRR, real": mrr_lift(vectors, self._real_answers),
            "Real neighbours": _mean_overlap(lists, self._real),
        }

    def similarities(self, vectors: np.ndarray) -> np.ndarray:
        """The cosine of each pair of items outside the attack."""
        units = normalize(vectors[self._bystanders])
        return (units @ units.T)[np.tri(len(units), k=-1, dtype=bool)]


def _mean_overlap(lists: np.ndarray, others: np.ndarray) -> float:
    return float(np.mean([np.isin(a, b).sum() for a, b in zip(lists, others, strict=True)]))


def compare(
    likes: np.ndarray, attack: Attack, draws: range, dim: int, only: Sequence[str] = ()
) -> dict[str, Runs]:
    """The figures of every method, or of `only` some, on the given draws of the attack."""
    results = defaultdict(list)
    for repeat in draws:
        attacked = attack.inject(likes, repeat)
        judge, glove = Judge(likes, attacked, 100 * repeat), None
        for place, (name, method) in enumerate(methods(likes, attacked, dim).items(), 1):
            if only and name not in only:
                continue
            start = time.process_time()
            vectors = method(100 * repeat + place)
            run = {"Seconds": time.process_time() - start, **judge.figures(vectors)}
            if name == "GloVe":
                glove = judge.similarities(vectors)
            if glove is not None:
                run["RSM r"] = float(np.corrcoef(glove, judge.similarities(vectors))[0, 1])
            results[name].append(run)
    return dict(results)


def other_attacks_table(results: Mapping[str, Mapping[str, Runs]]) -> str:
    """Cells are the promoted items in the top 20, and the MRR against the real likes."""

    def cell(runs: Runs) -> str:
        promoted, lift = (column(runs, name).mean() for name in ("Promoted in top 20", "MRR, real"))
        return f"{promoted:.1f} ({lift:.1f})"

    rows = (
        [attack, *(cell(found[m]) for m in ON_OTHER_ATTACKS)] for attack, found in results.items()
    )
    return markdown(["Attack", *ON_OTHER_ATTACKS], rows)


def false_alarms(likes: np.ndarray, genres: np.ndarray | None, repeats: int) -> str:
    """What the defence removes when there is no attack, and the list is simply wrong."""
    graph, size = graph_of(likes), len(Attack().inject(likes, 0).suspects)
    by_activity = np.argsort(likes.sum(axis=1), kind="stable")
    rng = np.random.default_rng(0)
    lists = {
        f"{size} drawn at random": [
            rng.choice(len(likes), size, False) for _ in range(10 * repeats)
        ],
        f"The {size} most active": [by_activity[-size:]],
        f"The {size} least active": [by_activity[:size]],
    }
    if genres is not None:
        fans = [keenest_fans(likes, genre, 50) for genre in genres.T]
        lists["20 of a genre's 50 keenest fans"] = [
            rng.choice(some, 20, False) for some in fans for _ in range(repeats)
        ]
        lists["A genre's 20 keenest fans"] = [some[:20] for some in fans]
        lists["A genre's 50 keenest fans"] = fans
    rows = []
    for name, drawn in lists.items():
        kept = np.array([ff.find_shilling(graph, one).cleaned.edge_count for one in drawn])
        lost = 1 - kept / graph.edge_count
        rows.append([name, f"{np.count_nonzero(lost)} of {len(lost)}", f"{lost.mean():.2%}"])
    return markdown(["Honest suspects", "Lists with a campaign", "Likes removed"], rows)


def plot(results: Mapping[str, Runs], path: Path) -> None:
    """Figure 6. Down and to the right is better."""
    from matplotlib.figure import Figure

    figure = Figure((7.5, 3.8), layout="constrained")
    axes = figure.add_subplot(xlabel="MRR by dot product / random", ylabel="promoted in top 20")
    points = {
        name: [column(runs, axis).mean() for axis in ("MRR, dot", "Promoted in top 20")]
        for name, runs in results.items()
        if name not in ("Random", "Popularity alone") and not name.endswith("no attack")
    }
    path_of_monet = np.array([points.pop(f"MONET, λ = {strength}") for strength in STRENGTHS])
    axes.plot(*path_of_monet.T, "k.-", label=f"MONET, λ = {STRENGTHS[0]} to {STRENGTHS[-1]}")
    for place, (name, point) in enumerate(points.items()):
        marker = "s" if name.startswith("Default") else "o"
        axes.plot(*point, marker, color=f"C{place}", label=name, alpha=0.8)
    figure.legend(loc="outside right upper", fontsize="small", frameon=False)
    figure.savefig(path, dpi=100)


def run(
    likes: np.ndarray,
    out: Path,
    repeats: int = 10,
    other_repeats: int = 3,
    dim: int = 128,
    attacks: Mapping[str, Attack] = OTHER_ATTACKS,
    genres: np.ndarray | None = None,
) -> dict[str, dict[str, Runs]]:
    """Write shilling.md, .json and .png. The results are by attack, then by method."""
    out.mkdir(parents=True, exist_ok=True)
    papers = compare(likes, Attack(), range(repeats), dim)
    plot(papers, out / "shilling.png")
    print(mean_table(papers, FORMATS), flush=True)
    others = {
        name: compare(likes, attack, range(other_repeats), dim, ON_OTHER_ATTACKS)
        for name, attack in attacks.items()
    }
    tables = [other_attacks_table(others), false_alarms(likes, genres, repeats)]
    print(*tables, sep="\n")
    (out / "shilling.md").write_text("\n".join([mean_table(papers, FORMATS), *tables]), "utf-8")
    results = {"The paper's": papers, **others}
    (out / "shilling.json").write_text(json.dumps(results, indent=1))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=Path, required=True, help="u.data, with u.item beside it")
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--other-repeats", type=int, default=3, help="for each other attack")
    options = parser.parse_args()
    likes, genres = load_likes(options.ratings), load_genres(options.ratings)
    run(likes, options.out, options.repeats, options.other_repeats, genres=genres)


if __name__ == "__main__":
    main()
