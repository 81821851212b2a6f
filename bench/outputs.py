"""Times saving, exporting and neighbour search, each against a common way to do the same.

python -m bench.outputs --rows 1000000
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

import fastfair as ff
from bench.tables import print_header, print_row
from bench.timing import best_seconds
from fastfair._base.runtime import thread_count

DIM = 128
PEER_TEXT_ROWS = 10_000  # the peers write text too slowly for all the rows
ALL_PAIRS_ROWS = 30_000


def row(job, ours, peer, theirs):
    print_row(job, f"{ours:.2f}", peer, f"{theirs:.2f}", f"{theirs / ours:.1f}")


def keyed(model):
    vectors = KeyedVectors(DIM)
    vectors.index_to_key, vectors.vectors = model.ids.tolist(), model.vectors
    vectors.key_to_index = {id_: place for place, id_ in enumerate(vectors.index_to_key)}
    vectors.expandos = {"count": np.arange(len(model), 0, -1)}
    return vectors


def head(model, rows):
    return ff.Embedding(model.ids[:rows], model.vectors[:rows])


def time_files(model, folder):
    def seconds(write, name):
        return best_seconds(lambda: write(str(folder / name)), 1)

    def plain_save(path):
        np.savez(path, ids=model.ids, vectors=model.vectors)

    row("save", seconds(model.save, "m.npz"), "numpy.savez", seconds(plain_save, "p.npz"))
    theirs = seconds(lambda path: dict(np.load(path)), "p.npz")
    row("load", seconds(ff.load, "m.npz"), "numpy.load", theirs)
    theirs = seconds(model.to_frame().to_parquet, "p.parquet")
    row("parquet", seconds(model.export, "m.parquet"), "pandas", theirs)
    some = head(model, PEER_TEXT_ROWS)
    scale = len(model) / len(some)
    theirs = scale * seconds(some.to_frame().to_csv, "p.csv")
    row("csv", seconds(model.export, "m.csv"), "pandas, scaled up", theirs)
    theirs = scale * seconds(keyed(some).save_word2vec_format, "p.txt")
    row("word2vec text", seconds(model.export, "m.txt"), "gensim, scaled up", theirs)


def time_neighbors(model):
    def scikit_learn(vectors, queries):
        # On unit rows, its fast Euclidean search ranks as the cosine does.
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        NearestNeighbors(n_neighbors=11, algorithm="brute").fit(units).kneighbors(units[queries])

    peer = keyed(model)
    ours = best_seconds(lambda: model.neighbors(0), 1)
    row("one node, first call", ours, "gensim", best_seconds(lambda: peer.most_similar(0), 1))
    ours = best_seconds(lambda: model.neighbors(0))
    row("one node, again", ours, "gensim", best_seconds(lambda: peer.most_similar(0)))
    ours = best_seconds(lambda: model.neighbors(range(1000)), 1)
    theirs = best_seconds(lambda: scikit_learn(model.vectors, slice(1000)), 1)
    row("1,000 nodes", ours, "scikit-learn", theirs)
    some = head(model, ALL_PAIRS_ROWS)
    theirs = best_seconds(lambda: scikit_learn(some.vectors, slice(None)), 1)
    row(f"all of {len(some):,} nodes", best_seconds(some.neighbors, 1), "scikit-learn", theirs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", choices=["files", "neighbors"])
    arguments = parser.parse_args()
    vectors = np.random.default_rng(0).standard_normal((arguments.rows, DIM), np.float32)
    model = ff.Embedding(np.arange(arguments.rows), vectors)
    print_header("Job", "Seconds", "Peer", "Peer's seconds", "Ratio")
    with threadpool_limits(thread_count(None)), tempfile.TemporaryDirectory() as folder:
        if arguments.only != "neighbors":
            time_files(model, Path(folder))
        if arguments.only != "files":
            time_neighbors(model)


if __name__ == "__main__":
    main()
