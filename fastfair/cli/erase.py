"""`fastfair erase`: remove attributes from vectors that any tool made."""

from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import Parameter

from fastfair import erasure
from fastfair.cli.options import Kind, Names
from fastfair.erasure.arrays import Table, checked, erase_table
from fastfair.io.archive import check_outputs
from fastfair.io.export import check_export, write_vectors


def run(
    vectors: Path,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    nodes: Path | None = None,
    sensitive: Names | None = None,
    kind: Kind | None = None,
    strength: float | None = None,
    save_eraser: Path | None = None,
    eraser: Path | None = None,
    seed: int | None = None,
    threads: int | None = None,
) -> None:
    """Remove an attribute from vectors made by any tool.

    Parameters
    ----------
    vectors
        A model, or an npz, npy, parquet, csv or word2vec file. One column is taken as scores.
    output
        A .parquet, .csv, .tsv, .npy, .npz, .txt or .vec file.
    nodes
        A table with a node id and attributes in each row. Vectors without ids count as 0, 1, ...
    sensitive
        A column of the node table to remove. Repeat it for several.
    kind
        How to read those columns. By default text and whole numbers with few values are groups.
    strength
        From 0, nothing removed, to 1, the default.
    save_eraser
        Also write the fitted eraser to this .npz file. It holds attributes, so keep it private.
    eraser
        Apply a saved eraser and fit nothing. --nodes and --sensitive are then optional.
    seed
        The same seed gives the same bytes on any number of threads. By default, 0.
    threads
        By default, every core.
    """
    if bool(nodes) != bool(sensitive) or not (sensitive or eraser):
        raise ValueError("name the attribute with --nodes TABLE --sensitive COLUMN")
    if eraser and (save_eraser or kind):
        raise ValueError("--eraser applies an earlier fit, so it takes no --save-eraser or --kind")
    settings = checked(1.0 if strength is None else strength, seed or 0, threads)
    check_outputs([output, save_eraser], [vectors, nodes, eraser])
    table = Table.read(vectors)
    ids = None if table.ids is None else table.ids.ids
    check_export(output, ids)

    if eraser or save_eraser:
        fitted = erasure.Eraser.load(eraser) if eraser else erasure.Eraser(kinds=kind)
        given = {"strength": strength, "seed": seed, "threads": threads}
        fitted.set_params(**{name: value for name, value in given.items() if value is not None})
        apply = fitted.transform if eraser else fitted.fit_transform
        erased = apply(table, sensitive=sensitive, nodes=nodes)
        notes = [f"applied {eraser}" if eraser else fitted.summary()]
        if save_eraser:
            fitted.save(save_eraser)
            notes.append(f"wrote {save_eraser}, which holds attributes: keep it private")
    else:
        erased, notes = erase_table(table, table.attributes(sensitive, kind, nodes), *settings)
        erased = table.towards(erased, settings[0])
    sides = None
    if table.ids is not None and table.ids.sides is not None:
        sides = np.take(table.ids.side_names, table.ids.sides)
    write_vectors(output, ids, erased, sides=sides, threads=threads)
    print(*notes, f"wrote {len(erased):,} vectors to {output}", sep="\n")
