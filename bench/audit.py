"""What the audit catches, how often it objects to blind vectors, and how long it takes.

python -m bench.audit leaks
python -m bench.audit blind [--runs 50] [--data FOLDER]
python -m bench.audit decisions [--runs 50]
python -m bench.audit power [--runs 20]
python -m bench.audit speed [--nodes 1000000] [--data FOLDER]
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.special import ndtri

import fastfair as ff
from bench.graphs import real_graph
from bench.leaks import FURTHER, KNOWN, make
from bench.tables import print_header, print_row
from fastfair.attributes import read_attributes
from fastfair.synthetic import planted_graph

VERDICTS = ("pass", "inconclusive", "fail")
NODES = 3000
ATTRIBUTES = {
    "two equal groups": lambda rng: rng.random(NODES) < 0.5,
    "a minority of 10%": lambda rng: rng.random(NODES) < 0.1,
    "a minority of 5%": lambda rng: rng.random(NODES) < 0.05,
    "20 groups": lambda rng: rng.integers(20, size=NODES),
    "a skewed number": lambda rng: rng.lognormal(size=NODES),
}


def print_verdicts(name: str, reports: Iterable[ff.Report]) -> None:
    counts = Counter(report.verdict for report in reports)
    print_row(name, *(counts[verdict] for verdict in VERDICTS))


def leaks(options: argparse.Namespace) -> None:
    for title, cases in ("Known leak", KNOWN), ("Further leak", FURTHER):
        print_header(title, "Verdict", "First reason's attack")
        for name, leak in cases.items():
            report = ff.audit(*make(leak))
            attack = re.search(r"attack: (.*)\)", report.reasons[0])
            print_row(name, report.verdict, attack[1] if attack else "")


def blind(options: argparse.Namespace) -> None:
    """Attributes drawn at random for a plain embedding; with --data, the default erasure."""
    print_header("Blind input", *VERDICTS)
    runs = range(options.runs)
    if options.data:
        graph = real_graph(options.data, "rice")
        audits = (ff.audit(ff.embed(graph, "junior", seed=s), "junior", graph=graph) for s in runs)
        print_verdicts("rice, junior erased by default", audits)
        return
    # No run may share the graph's seed, or it would draw the planted groups again.
    vectors = ff.embed(planted_graph(NODES, seed=options.runs).adjacency, dim=32).vectors
    for name, draw in ATTRIBUTES.items():
        audits = (ff.audit(vectors, draw(np.random.default_rng(s)), seed=s + 1) for s in runs)
        print_verdicts(name, audits)


def decisions(options: argparse.Namespace) -> None:
    """Predictions that follow the labels and ignore the attribute."""
    print_header("Fair predictions", *VERDICTS)
    for name in "two equal groups", "a minority of 10%", "a skewed number":
        for kind in "decisions", "scores":
            reports = []
            for rng in map(np.random.default_rng, range(options.runs)):
                labels = rng.random(NODES * 4) < 0.5
                scores = labels + rng.normal(size=len(labels))
                attribute = np.concatenate([ATTRIBUTES[name](rng) for _ in range(4)])
                predictions = scores if kind == "scores" else scores > 0.5
                reports.append(ff.audit(None, attribute, predictions=predictions, labels=labels))
            print_verdicts(f"{kind}, {name}", reports)


def power(options: argparse.Namespace) -> None:
    """Gaussian vectors of 1,000 nodes, shifted so that the best possible attack has a known AUC."""
    groups = np.arange(1000) % 2
    print_header("AUC of the best possible attack", *VERDICTS)
    for best in 0.5, 0.6, 0.65:
        shift = np.sqrt(2) * ndtri(best) * np.outer(groups, np.eye(8)[0])
        noise = (np.random.default_rng(s).normal(size=shift.shape) for s in range(options.runs))
        print_verdicts(f"{best:.2f}", (ff.audit(each + shift, groups) for each in noise))


def speed(options: argparse.Namespace) -> None:
    """A generated graph; with --data, pokec_n_full. Libraries are loaded beforehand."""
    small, groups, _ = planted_graph(300)
    ff.audit(ff.embed(small, groups), groups)
    if options.data:
        graph = real_graph(options.data, "pokec_n_full")
        groups = read_attributes("region", graph)
    else:
        graph, groups, _ = planted_graph(options.nodes)
    print_header("Nodes", "Embedding (s)", "Audit (s)", "Ratio", "Verdict")
    started = time.perf_counter()
    model = ff.embed(graph, groups)
    embedded = time.perf_counter()
    report = ff.audit(model, groups)
    times = embedded - started, time.perf_counter() - embedded
    print_row(
        f"{len(model):,}", *(f"{t:.2f}" for t in (*times, times[1] / times[0])), report.verdict
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (leaks, blind, decisions, power, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=50)
    options = parser.parse_args()
    parts[options.part](options)
