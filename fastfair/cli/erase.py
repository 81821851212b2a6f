"""`fastfair erase`: hide attributes in vectors that any tool made."""

from pathlib import Path

from fastfair.cli.options import (
    USUAL_NODES,
    Kind,
    Names,
    NodeOptions,
    Output,
    Rare,
    Threads,
    VerbatimIds,
)
from fastfair.embedding.model import Embedding
from fastfair.erasure.arrays import erase_given
from fastfair.erasure.given import Given
from fastfair.erasure.protection import Dealing
from fastfair.io.archive import saved_kind
from fastfair.io.export import check_export, write_vectors
from fastfair.io.outputs import check_outputs


def run(
    vectors: Path,
    /,
    *,
    output: Output[Path],
    sensitive: Names = (),
    kind: Kind = None,
    strength: float | None = None,
    save_eraser: Path | None = None,
    eraser: Path | None = None,
    table: NodeOptions = USUAL_NODES,
    seed: Rare[int | None] = None,
    threads: Threads = None,
    verbatim_ids: VerbatimIds = False,
) -> None:
    """Hide an attribute in vectors or scores made by any tool.

    Example: `fastfair erase vectors.csv --nodes nodes.csv --sensitive party -o clean.csv`

    Args:
        vectors: A model, or an npz, npy, parquet, csv or word2vec file. One column is taken as
            scores.
        output: A .parquet, .csv, .tsv, .npy, .npz, .txt or .vec file. A model stays a model in
            .npz.
        sensitive: One or more columns of the node table to hide.
        strength: The share of the rows that is dealt, from 0 to 1. Only 1, the default, is proved.
        save_eraser: Also write the fitted eraser to this .npz file. It holds attributes, so keep it
            private.
        eraser: Apply a saved eraser and fit nothing. --nodes and --sensitive are then optional.
        seed: The same seed gives the same bytes on any number of threads. By default, 0.
    """
    nodes = table.node_table
    if bool(nodes) != bool(sensitive) or not (sensitive or eraser):
        raise ValueError("name the attribute with --nodes TABLE --sensitive COLUMN")
    if eraser and (save_eraser or kind):
        raise ValueError("--eraser applies an earlier fit, so it takes no --save-eraser or --kind")
    check_outputs([output, save_eraser], [vectors, eraser, *table.files])
    is_model = output.suffix.lower() == ".npz" and saved_kind(vectors) == "embedding" and not eraser
    given = Given.read(Embedding.load(vectors) if is_model else vectors)
    check_export(output, given.ids and given.ids.ids, verbatim=verbatim_ids)

    attributes = None if eraser else given.attributes(sensitive, kind, nodes)
    share = 1.0 if strength is None else strength
    if attributes and not save_eraser:  # without scikit-learn, which takes a second to load
        erased, notes = erase_given(given, attributes, Dealing.checked(share, seed or 0, threads))
    else:
        from fastfair.erasure.eraser import Eraser

        fitted = Eraser.load(eraser) if eraser else Eraser(kinds=kind)
        chosen = {"strength": strength, "seed": seed, "threads": threads}
        fitted.set_params(**{name: value for name, value in chosen.items() if value is not None})
        apply = fitted.transform if eraser else fitted.fit_transform
        erased = apply(given, sensitive=sensitive or None, nodes=nodes)
        notes = [f"applied {eraser}"] if eraser else fitted.summary().splitlines()
        if save_eraser:
            fitted.save(save_eraser)
    if is_model:
        given.source._after_erasure(erased, attributes, share, notes).save(output)
    else:
        write_vectors(
            output, given.ids, erased, names=given.names, threads=threads, verbatim=verbatim_ids
        )
    print(*notes, f"wrote {len(erased):,} vectors to {output}", sep="\n")
    if save_eraser:
        print(f"wrote {save_eraser}, which holds attributes: keep it private")
