"""Recommendations against the standard methods, the price of fair lists, and their speed.

python -m bench.recommending friends balance --data FOLDER
python -m bench.recommending items --movielens ml-100k
python -m bench.recommending million neighbors
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import fastfair as ff
from bench.graphs import power_law, real_graph
from bench.tables import print_header, print_row
from bench.timing import best_seconds
from fastfair.attributes import read_attributes
from fastfair.auditing.utility import hold_out_edges

SOCIAL = (
    *("polblogs", "polblogs_monet", "nba", "pokec_z", "pokec_n", "pokec_n_full", "lastfm_asia"),
    *("facebook_ego", "facebook_pages", "rice", "vassar", "blogcatalog", "cora", "pubmed"),
)
BALANCED = (
    ("pokec_n_full", "region"),
    ("rice", "junior"),
    ("rice", "gender"),
    ("polblogs", "party"),
)
MOST_JUDGED = 5000  # nodes; the baselines are slow


class Task(NamedTuple):
    """The links that a method sees, those it should find, and the rows that have some to find."""

    seen: sparse.csr_array
    hidden: sparse.csr_array
    judged: np.ndarray

    def recalls(self, lists: np.ndarray) -> np.ndarray:
        """For each judged row. `lists` has a row of columns for each."""
        return self._hits(lists).sum(axis=1) / np.diff(self.hidden.indptr)[self.judged]

    def ndcg(self, lists: np.ndarray) -> float:
        worth = 1 / np.log2(np.arange(lists.shape[1]) + 2)
        wanted = np.minimum(np.diff(self.hidden.indptr)[self.judged], len(worth))
        return float(np.mean(self._hits(lists) @ worth / np.cumsum(worth)[wanted - 1]))

    def _hits(self, lists: np.ndarray) -> np.ndarray:
        return self.hidden[self.judged[:, None], lists].toarray() > 0


def task(links: Any, seed: int, ratings: bool = False, most: int | None = None) -> Task:
    """Hide a fifth of the ratings, or a tenth of the edges without breaking a component."""
    rng = np.random.default_rng(1000 + seed)
    if ratings:
        hidden = links.copy()
        hidden.data *= rng.random(hidden.nnz) < 0.2
        hidden.eliminate_zeros()
    else:
        hidden = links - hold_out_edges(links, 0.1, 1000 + seed)[0]
    judged = np.sort(rng.permutation(np.flatnonzero(np.diff(hidden.indptr)))[:most])
    return Task(links - hidden, hidden, judged)


def ours(job: Task, k: int, bipartite: bool = False, **options: Any) -> np.ndarray:
    graph = ff.Graph(job.seen, bipartite=bipartite)
    return ff.recommend(graph, k, job.judged, **options)["neighbor"].reshape(-1, k)


def top(job: Task, k: int, scores_of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The k best unseen columns for each judged row, from dense scores."""
    lists = []
    for rows in np.array_split(job.judged, 1 + len(job.judged) // 200):
        scores = scores_of(rows)
        scores[job.seen[rows].nonzero()] = -np.inf
        best = np.argpartition(-scores, k, axis=1)[:, :k]
        order = np.argsort(-np.take_along_axis(scores, best, axis=1), axis=1)
        lists.append(np.take_along_axis(best, order, axis=1))
    return np.vstack(lists)


def by_common_neighbours(job: Task, worth: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Ties, and the places that common neighbours leave empty, go to the most popular."""
    degrees = np.diff(job.seen.indptr)
    onward = sparse.diags_array(worth(np.maximum(degrees, 2.0))) @ job.seen

    def scores_of(rows: np.ndarray) -> np.ndarray:
        scores = (job.seen[rows] @ onward).toarray() + 1e-12 * degrees
        scores[np.arange(len(rows)), rows] = -np.inf
        return scores

    return top(job, 10, scores_of)


def friends(options: argparse.Namespace) -> None:
    print_header("Graph", "Cosine", "Adamic-Adar", "Resource allocation", "`recommend`", "Ratio")
    ratios = []
    for name in SOCIAL:
        links, runs = real_graph(options.data, name).adjacency, []
        for seed in range(options.repeats):
            job = task(links, seed, most=MOST_JUDGED)
            cosines = ff.embed(job.seen).neighbors(job.judged, exclude=job.seen)
            nearest = np.repeat(job.judged[:, None], 10, axis=1)  # an isolated node finds nothing
            nearest[np.searchsorted(job.judged, cosines["node"]), cosines["rank"] - 1] = cosines[
                "neighbor"
            ]
            counted = [
                by_common_neighbours(job, f) for f in (lambda d: 1 / np.log(d), np.reciprocal)
            ]
            runs.append([job.recalls(x).mean() for x in (nearest, *counted, ours(job, 10))])
        means = np.mean(runs, axis=0)
        ratios.append(means[3] / means[1:3].max())
        print_row(name, *(f"{mean:.3f}" for mean in means), f"{ratios[-1]:.2f}")
    print_row("Geometric mean", "", "", "", "", f"{np.exp(np.log(ratios).mean()):.2f}")


def balance(options: argparse.Namespace) -> None:
    print_header(
        "Graph",
        "Own group: plain",
        "Balanced",
        "Chance",
        "Recall kept",
        "By group (its share of the nodes)",
    )
    for name, column in BALANCED:
        graph = real_graph(options.data, name)
        values = graph.column(column)
        groups = read_attributes(column, graph)[0].values
        shares, runs = np.bincount(groups[groups >= 0]) / np.sum(groups >= 0), []
        for seed in range(options.repeats):
            job = task(graph.adjacency, seed)
            own, run = groups[job.judged], []
            for lists in ours(job, 10), ours(job, 10, balance=values):
                known = (own[:, None] >= 0) & (groups[lists] >= 0)
                recalls = job.recalls(lists)
                by_group = [recalls[own == group].mean() for group in range(len(shares))]
                same = np.mean((groups[lists] == own[:, None])[known])
                run.append([same, shares[own[own >= 0]].mean(), recalls.mean(), *by_group])
            runs.append(run)
        plain, fair = np.mean(runs, axis=0)
        kept = fair[2:] / plain[2:]
        each = ", ".join(
            f"{k:.0%} ({share:.0%})" for k, share in zip(kept[1:], shares, strict=True)
        )
        own_shares = (f"{share:.3f}" for share in (plain[0], fair[0], fair[1]))
        print_row(f"{name}, {column}", *own_shares, f"{kept[0]:.0%}", each)


def als(job: Task) -> Any:
    from implicit.cpu.als import AlternatingLeastSquares

    with threadpool_limits(1, "blas"):  # as implicit advises
        model = AlternatingLeastSquares(32, regularization=10, alpha=2, random_state=0)
        model.fit(sparse.csr_matrix(job.seen), show_progress=False)
    return model


def als_lists(job: Task, erased: np.ndarray | None = None) -> np.ndarray:
    model = als(job)
    if erased is not None:
        model.user_factors = ff.erase(model.user_factors, erased)
    with threadpool_limits(1, "blas"):
        return model.recommend(job.judged, sparse.csr_matrix(job.seen[job.judged]), 20)[0]


def movielens(folder: Path) -> tuple[sparse.csr_array, np.ndarray]:
    """Who rated what, and each user's gender."""
    users, items = np.loadtxt(folder / "u.data", np.int32, usecols=(0, 1), unpack=True) - 1
    lines = (folder / "u.user").read_text().splitlines()
    gender = np.array([line.split("|")[2] for line in lines])
    return sparse.csr_array((np.ones(len(users), np.float32), (users, items))), gender


def generated_ratings(users: int = 6000, items: int = 4000) -> tuple[sparse.csr_array, np.ndarray]:
    """About a million, from 40 tastes of falling strength. A group leans towards one of them."""
    rng = np.random.default_rng(0)
    tastes, traits = rng.standard_normal((users, 40)), rng.standard_normal((items, 40))
    rates = np.exp(tastes / np.sqrt(np.arange(3, 43)) @ traits.T + rng.normal(0, 1.5, items))
    rates *= rng.lognormal(5.2, 0.9, (users, 1)) / rates.sum(axis=1, keepdims=True)
    rated = sparse.csr_array(rng.exponential(size=rates.shape) < rates, dtype=np.float32)
    return rated, tastes[:, 0] + rng.standard_normal(users) > 0.8


def with_rated_items(job: Task, hide: Any) -> np.ndarray:
    """The top of each user's scores, with nothing left out."""
    graph, pairs = ff.Graph(job.seen, bipartite=True), np.argwhere(np.ones(job.seen.shape))
    scores = ff.score_links(graph, pairs, hide).reshape(job.seen.shape)
    return np.argsort(-scores[job.judged])[:, :20]


def readable(lists: np.ndarray, groups: np.ndarray) -> float:
    """How well logistic regression tells a user's group from the items in the list."""
    starts = np.arange(len(lists) + 1) * lists.shape[1]
    holds = sparse.csr_matrix((np.ones(lists.size), lists.ravel(), starts))
    return cross_val_score(LogisticRegression(C=0.1), holds, groups, scoring="roc_auc").mean()


def readable_by_gaps(job: Task, hide: Any, groups: np.ndarray) -> float:
    """The same from a list's scores and its items' popularity, which fall as more is left out."""
    lists = ff.recommend(ff.Graph(job.seen, bipartite=True), 20, hide=hide)
    scores = lists["score"].reshape(-1, 20).astype(float)
    popularity = np.log1p(job.seen.sum(axis=0))[lists["neighbor"]].reshape(-1, 20)
    features = np.column_stack([scores[:, [0, 4, 9, 19]], popularity.mean(1), popularity.std(1)])
    return cross_val_score(LogisticRegression(), scale(features), groups, scoring="roc_auc").mean()


def items(options: argparse.Namespace) -> None:
    sets = {"MovieLens 100k": movielens(options.movielens), "Generated": generated_ratings()}
    for name, (ratings, groups) in sets.items():
        jobs = [task(ratings, seed, ratings=True) for seed in range(options.repeats)]
        by_row = dict(enumerate(groups.tolist()))
        methods: dict[str, Callable[[Task], np.ndarray]] = {
            "Popularity": lambda job: top(
                job, 20, lambda rows: np.tile(job.seen.sum(0), (len(rows), 1))
            ),
            "ALS": als_lists,
            "`recommend`": partial(ours, k=20, bipartite=True),
            "ALS, then `erase`": partial(als_lists, erased=groups),
            "`recommend` with `hide`": partial(ours, k=20, bipartite=True, hide={"source": by_row}),
        }
        print_header(
            f"{name}: {ratings.nnz:,} ratings", "Recall@20", "NDCG@20", "Group read, AUC", "Seconds"
        )
        for method, run in methods.items():
            lists = [(job, run(job)) for job in jobs]
            figures = np.mean(
                [
                    (job.recalls(x).mean(), job.ndcg(x), readable(x, groups[job.judged]))
                    for job, x in lists
                ],
                axis=0,
            )
            print_row(
                method, *(f"{x:.3f}" for x in (*figures, best_seconds(partial(run, jobs[0]), 5)))
            )
        read = np.mean([readable_by_gaps(job, {"source": by_row}, groups) for job in jobs])
        print_row("`hide`, read from scores and popularity", "", "", f"{read:.3f}", "")
        if ratings.shape[0] < 1000:  # this scores every pair
            lists = [(job, with_rated_items(job, {"source": by_row})) for job in jobs]
            read = np.mean([readable(x, groups[job.judged]) for job, x in lists])
            print_row("`hide`, with rated items left in", "", "", f"{read:.3f}", "")


def million(options: argparse.Namespace) -> None:
    links = power_law(options.nodes or 1_000_000)[0]
    users = links.shape[0] * 3 // 4
    graphs = {
        "Friends": ff.Graph(links),
        "Users and items": ff.Graph(
            power_law(links.shape[0], degree=40)[0][:users][:, users:], bipartite=True
        ),
    }
    print_header("Graph", "Nodes", "Edges", "`embed`, s", "All lists, s", "Ratio")
    for name, graph in graphs.items():
        times = [best_seconds(partial(call, graph), 1) for call in (ff.embed, ff.recommend)]
        print_row(
            name,
            f"{len(graph):,}",
            f"{graph.edge_count:,}",
            *(f"{x:.1f}" for x in (*times, times[1] / times[0])),
        )


def neighbors(options: argparse.Namespace) -> None:
    """An exact list costs the same for every node, so the time of all is scaled from a sample's."""
    graphs = {
        f"Generated, {n:,} nodes": partial(lambda n: power_law(n)[0], n)
        for n in ([options.nodes] if options.nodes else [300_000, 1_000_000])
    }
    if options.data:
        graphs["pokec_n_full"] = partial(real_graph, options.data, "pokec_n_full")
    print_header("Vectors", "Exact, s", "Approximate, s", "Times as fast", "Exact neighbours found")
    for name, graph in graphs.items():
        model, found = ff.embed(graph()), []
        asked = np.sort(np.random.default_rng(1).choice(model.ids[~model.isolated], 8192, False))
        exact, rough = (
            best_seconds(lambda: found.append(model.neighbors(nodes, exact=nodes is not None)), 1)  # noqa: B023
            for nodes in (asked, None)
        )
        exact *= len(model) / len(asked)
        truth, lists = (x["neighbor"][np.isin(x["node"], asked)].reshape(-1, 10) for x in found)
        recall = (truth[:, :, None] == lists[:, None]).any(axis=2).mean()
        print_row(name, f"{exact:.0f}", f"{rough:.1f}", f"{exact / rough:.0f}", f"{recall:.1%}")


def main() -> None:
    parts = {part.__name__: part for part in (friends, balance, items, million, neighbors)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--data", type=Path, help="the folder of real graphs")
    parser.add_argument("--movielens", type=Path, help="the folder with u.data and u.user")
    parser.add_argument("--repeats", type=int, default=3, help="splits of each graph")
    parser.add_argument("--nodes", type=int, help="of the generated graphs")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
