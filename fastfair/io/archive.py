"""Files that appear whole or not at all, and the archive format of everything we save."""

import json
import os
import secrets
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

PathLike = str | os.PathLike[str]

FORMAT_VERSION = 1
_HEADER = "fastfair"
# What zipfile and NumPy raise on damaged bytes, depending on where the damage falls.
_DAMAGE = (zipfile.BadZipFile, zlib.error, LZMAError, OSError, EOFError, RuntimeError, ValueError)


def _open_beside(target: Path, mode: int) -> tuple[Path, BinaryIO]:
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {target}: it is a folder")
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        return draft, os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb")
    except OSError as error:
        raise type(error)(f"cannot write {target}: {error.strerror}") from None


def check_writable(path: PathLike) -> None:
    """Raise now the error that writing `path` would raise after the work is done."""
    draft, file = _open_beside(Path(path).resolve(), 0o600)
    file.close()
    draft.unlink()


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Refuse an output that cannot be written, or that would replace an input or another output."""
    taken = [Path(path).resolve() for path in inputs if path]
    for output in filter(None, outputs):
        path = Path(output).resolve()
        if any(
            path == other or (path.exists() and other.exists() and path.samefile(other))
            for other in taken
        ):
            raise ValueError(f"{output} is an input or is named twice: write to another file")
        check_writable(output)
        taken.append(path)


@contextmanager
def replacing(path: PathLike, *, private: bool = False) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once complete. A private one is owner-only."""
    target = Path(path).resolve()
    kept_mode = target.stat().st_mode & 0o777 if target.exists() else 0o666
    draft, file = _open_beside(target, 0o600 if private else kept_mode)
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def save_archive(
    path: PathLike,
    kind: str,
    header: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    *,
    private: bool = False,
) -> None:
    """Write an .npz file with a versioned JSON entry that says what kind of object it holds."""
    text = json.dumps({"kind": kind, "version": FORMAT_VERSION, **header})
    entries: dict[str, Any] = {_HEADER: np.frombuffer(text.encode(), np.uint8), **arrays}
    with replacing(path, private=private) as file:
        np.savez(file, **entries)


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


def saved_kind(path: PathLike) -> str | None:
    """What fastfair saved in an archive, unverified; None if it cannot be told."""
    with Path(path).open("rb") as file:
        try:
            return str(json.loads(np.lib.npyio.NpzFile(file)[_HEADER].tobytes())["kind"])
        except (*_DAMAGE, KeyError, TypeError):
            return None


def load_archive(
    path: PathLike, kind: str | None = None
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read what `save_archive` wrote. Zip checksums catch damage; pickles are never run."""
    with verified_archive(path) as archive:
        try:
            arrays = dict(archive)
            header = json.loads(arrays.pop(_HEADER).tobytes())
            version, found = int(header["version"]), header["kind"]
        except (KeyError, ValueError, TypeError) as error:
            raise ValueError(f"{path} is damaged or was not saved by fastfair ({error})") from None
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this fastfair reads up to "
            f"{FORMAT_VERSION}: upgrade fastfair"
        )
    if kind not in (None, found):
        raise ValueError(f"{path} holds a saved {found}, not the {kind} that is needed here")
    return header, arrays
