"""Files that appear whole or not at all, and never in the place of an input."""

import fcntl
import glob
import os
import secrets
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]

_OPEN_FILES = Path("/proc/self/fd")


@contextmanager
def _draft(target: Path, mode: int) -> Iterator[tuple[Path, BinaryIO]]:
    """A new file beside `target`, and a name for it that is free again afterwards.

    Where the system allows, the file does not have that name yet, so a kill leaves nothing behind.
    Elsewhere the next draft clears up: a writer locks its own, so an unlocked one is abandoned.
    """
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {target}: it is a folder")
    stem = f".{target.name[:50]}."
    for left in target.parent.glob(f"{glob.escape(stem)}{'[0-9a-f]' * 8}.partial"):
        with suppress(OSError), left.open("r+b") as abandoned:
            fcntl.flock(abandoned, fcntl.LOCK_EX | fcntl.LOCK_NB)
            left.unlink()
    name, handle = target.with_name(f"{stem}{secrets.token_hex(4)}.partial"), None
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with suppress(OSError):  # not every file system has it
            handle = os.open(target.parent, os.O_WRONLY | os.O_TMPFILE, mode)
    try:
        if handle is None:
            handle = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except OSError as error:
        raise type(error)(f"cannot write {target}: {error.strerror}") from None
    try:
        with os.fdopen(handle, "wb") as file:
            with suppress(OSError):  # without locks, no draft is taken for abandoned either
                fcntl.flock(file, fcntl.LOCK_EX)
            yield name, file
    finally:
        name.unlink(missing_ok=True)


def check_writable(path: PathLike, endings: Collection[str] = ()) -> None:
    """Raise now the error that writing `path`, with one of any `endings`, would raise later."""
    if endings and Path(path).suffix.lower() not in endings:
        raise ValueError(f"cannot tell what to write to {path}: end it with {', '.join(endings)}")
    with _draft(Path(path).resolve(), 0o600):
        pass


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
    with _draft(target, 0o600 if private else kept_mode) as (name, file):
        yield file
        file.flush()
        os.fsync(file.fileno())
        if not name.exists():  # the unused src_dir_fd makes Python follow the link, with linkat
            os.link(_OPEN_FILES / str(file.fileno()), name, src_dir_fd=file.fileno())
        name.replace(target)
