"""Files that appear whole or not at all, and the archive format of everything we save."""

import json
import os
import secrets
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

PathLike = str | os.PathLike[str]

FORMAT_VERSION = 1
_HEADER = "fastfair"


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


def load_archive(
    path: PathLike, kind: str | None = None
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read what `save_archive` wrote. Zip checksums catch damage; pickles are never run."""
    with Path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = dict(archive)
            header = json.loads(arrays.pop(_HEADER).tobytes())
            version, found = int(header["version"]), header["kind"]
        except (zipfile.BadZipFile, KeyError, ValueError, TypeError, EOFError) as error:
            raise ValueError(f"{path} is damaged or was not saved by fastfair ({error})") from None
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this fastfair reads up to "
            f"{FORMAT_VERSION}: upgrade fastfair"
        )
    if kind not in (None, found):
        raise ValueError(f"{path} holds a saved {found}, not the {kind} that is needed here")
    return header, arrays
