"""The other jobs through each interface: python -m bench.jobs --data FOLDER"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

import fastfair as ff
from bench.tables import print_header, print_row
from bench.timing import best_seconds

# The sensitive column of each graph, and a column that serves as a feature.
GRAPHS = {"pokec_n": ("region", "age"), "pokec_n_full": ("region", "age")}


def time_jobs(folder: Path, sensitive: str, feature: str, scratch: Path) -> None:
    files = folder / "edges.csv", folder / "nodes.csv"
    frames = pd.read_csv(files[0]), pd.read_csv(files[1])
    graph, earlier = ff.Graph(*files), scratch / "earlier.csv"
    frames[0].sample(frac=0.98, random_state=0).to_csv(earlier, index=False)
    before = ff.Graph(earlier, files[1])
    model = ff.embed(before, sensitive)
    model.save(saved := scratch / "model.npz")
    named = f"--nodes {files[1]} --sensitive {sensitive}"
    jobs: dict[str, tuple[Callable[[ff.Graph], object], str]] = {
        "embed": (partial(ff.embed, sensitive=sensitive), f"embed {files[0]} {named} -o out.npz"),
        "embed, features": (
            partial(ff.embed, sensitive=sensitive, features=[feature]),
            f"embed {files[0]} {named} --features {feature} -o out.npz",
        ),
        "recommend": (ff.recommend, f"recommend {files[0]} -o out.csv"),
        "update": (
            partial(model.update, sensitive=sensitive, previous=before),
            f"update {saved} {files[0]} --previous {earlier} {named} -o out.npz",
        ),
        "audit": (
            lambda graph: ff.audit(model, sensitive, graph=graph),
            f"audit {saved} --graph {files[0]} {named} -o out.json",
        ),
    }
    for name, (job, words) in jobs.items():
        command = [sys.executable, "-m", "fastfair", *words.split()]
        calls = [
            partial(job, graph),
            lambda job=job: job(ff.Graph(*files)),
            lambda job=job: job(ff.Graph(*frames)),
            partial(subprocess.run, command, cwd=scratch, check=True, capture_output=True),
        ]
        print_row(folder.name, name, *(f"{best_seconds(call, 2):.2f}" for call in calls))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data.resolve()
    print_header("Graph", "Job", "`Graph`, s", "Files", "Data frames", "Command")
    for name, columns in GRAPHS.items():
        with tempfile.TemporaryDirectory() as scratch:
            time_jobs(data / name, *columns, Path(scratch))


if __name__ == "__main__":
    main()
