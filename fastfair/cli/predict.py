"""`fastfair predict`"""

from pathlib import Path

from fastfair.cli.options import (
    USUAL_READING,
    GraphOptions,
    Names,
    Output,
    Rare,
    Threads,
    VerbatimIds,
)
from fastfair.filters import Filter
from fastfair.gnn import Classifier
from fastfair.io.export import TABLE_FORMATS, check_export
from fastfair.io.outputs import check_outputs


def run(
    classifier: Path,
    edges: Path,
    /,
    *,
    output: Output[Path],
    vectors: Path | None = None,
    sensitive: Rare[Names] = (),
    graph_filter: Rare[Path | None] = None,
    threads: Threads = None,
    verbatim_ids: VerbatimIds = False,
    reading: GraphOptions = USUAL_READING,
) -> None:
    """Score every node of a graph with a classifier from classify --save.

    Example: `fastfair predict classifier.npz edges.csv --nodes nodes.csv -o predictions.csv`

    Args:
        classifier: The saved classifier.
        edges: The edge list, with the new people and the links around them.
        output: A .csv, .tsv or .parquet file for each node's prediction and scores.
        vectors: The file of features, if training had one. Columns are found by their names in
            training.
        sensitive: The attributes' columns, if their names have changed.
        graph_filter: A filter for this graph, if training was given one from a file.
    """
    check_export(output, allowed=TABLE_FORMATS)
    check_outputs([output], [classifier, edges, vectors, graph_filter, *reading.files])
    result = Classifier.load(classifier).predict(
        reading.read(edges),
        sensitive or None,
        features=vectors,
        graph_filter=Filter.load(graph_filter) if graph_filter else None,
        threads=threads,
    )
    result.export(output, verbatim=verbatim_ids)
    print(f"{result.summary()}\nwrote {output}")
