"""Opens anything that fastfair saved."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path
from typing import Any

import numpy as np

import fastfair
from fastfair.storage import PathLike

_CLASSES = {"embedding": "Embedding", "filter": "Filter", "eraser": "Eraser"}
_HEADER = "fastfair"
# What zipfile and NumPy raise on damaged bytes, depending on where the damage falls.
_DAMAGE = (zipfile.BadZipFile, zlib.error, LZMAError, OSError, EOFError, RuntimeError, ValueError)


@contextmanager
def verified_archive(path: PathLike) -> Iterator[Any]:
    """An .npz file whose checksums all hold.

    NumPy alone is not enough: a checksum is compared at the end of an entry, and damage to an
    array's header can make NumPy stop short of it.
    """
    with Path(path).open("rb") as file:
        try:
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
            entries: Any = archive.zip
            # A damaged length in the directory turns the entries after it into a comment.
            if any(entry.comment for entry in entries.infolist()):
                raise ValueError("bad directory")
            if (name := entries.testzip()) is not None:
                raise ValueError(f"bad checksum in {name}")
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged or is not an .npz file ({error})") from None
        with archive:
            yield archive


def saved_kind(archive: Any) -> str | None:
    """What fastfair saved in an archive; None if another program wrote it."""
    try:
        return str(json.loads(archive[_HEADER].tobytes())["kind"])
    except (KeyError, TypeError, ValueError):
        return None


def load(path: PathLike) -> Any:
    """Open a saved `Embedding`, `Filter` or `Eraser`.

    No code in the file is ever run. A file that is truncated, altered or from a newer release
    raises ValueError.
    """
    with verified_archive(path) as archive:
        kind = saved_kind(archive)
    if kind is None:
        raise ValueError(f"{path} was not saved by fastfair")
    if kind not in _CLASSES:
        raise ValueError(f"{path} holds a saved {kind}, unknown to this release: upgrade fastfair")
    return getattr(fastfair, _CLASSES[kind]).load(path)
