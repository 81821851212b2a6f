"""Files that appear whole or not at all, and the archive format of everything we save."""

import fcntl
import glob
import json
import math
import os
import secrets
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, BinaryIO

import numpy as np

from fastfair._base.runtime import require_memory

PathLike = str | os.PathLike[str]

FORMAT_VERSION = 2
_HEADER = "fastfair"
# Real graphs and vectors pack to a third or a tenth, and wordy XML to a fiftieth. A file may
# outgrow this ratio by the allowance, which takes about a second to unpack.
MOST_PACKING, _ALLOWANCE = 100, 2**28
# What zipfile and NumPy raise on damaged bytes, depending on where the damage falls.
_DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError, TokenError)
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


def check_writable(path: PathLike) -> None:
    """Raise now the error that writing `path` would raise after the work is done."""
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


def check_unpacked_size(path: Any, unpacked: float, packed: int) -> None:
    """Refuse a file that claims, or turns out, to hold far more than its size can."""
    if unpacked > _ALLOWANCE + MOST_PACKING * packed:
        raise ValueError(
            f"{path} unpacks to over {MOST_PACKING} times its size, which real data does not: "
            "if it is sound, save it without compression"
        )


def array_bytes(file: IO[bytes], size: int) -> int:
    """What reading a .npy file of `size` bytes may cost. NumPy allocates what the header claims."""
    first = np.lib.format.read_magic(file) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
    shape, _, dtype = read(file)
    if not dtype.hasobject and math.prod(shape) * dtype.itemsize > size:
        raise ValueError(f"it claims an array of shape {shape} in {size:,} bytes")
    # An array without bytes still has rows, for which its reader makes ids.
    return math.prod(max(length, 1) for length in shape) * max(dtype.itemsize, 1)


@contextmanager
def _reporting_damage(path: PathLike) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise ValueError(f"{path} is damaged or is not an .npz file ({error})") from None


def bounded_archive(file: IO[bytes], path: PathLike) -> Any:
    """The .npz archive in `file`, refused before it is unpacked if memory cannot hold it."""
    with _reporting_damage(path):
        archive: Any = np.lib.npyio.NpzFile(file, allow_pickle=False)
    entries, needed, advice = archive.zip.infolist(), 0, "use a machine with more"
    unpacked = sum(entry.file_size for entry in entries)
    require_memory(unpacked, f"unpacking {path}", advice)
    check_unpacked_size(path, unpacked, file.seek(0, os.SEEK_END))
    with _reporting_damage(path):
        for entry in entries:
            # A damaged length in the directory turns the entries after it into a comment. NumPy
            # uses no other compression, and zipfile unpacks the others without a bound.
            if entry.comment or entry.compress_type not in (
                zipfile.ZIP_STORED,
                zipfile.ZIP_DEFLATED,
            ):
                raise ValueError("bad directory")
            with archive.zip.open(entry) as member:
                if member.peek(8).startswith(np.lib.format.MAGIC_PREFIX):
                    needed += array_bytes(member, entry.file_size)
    require_memory(needed, f"unpacking {path}", advice)
    return archive


@contextmanager
def verified_archive(path: PathLike) -> Iterator[Any]:
    """An .npz file that fits in memory and whose checksums all hold.

    NumPy alone is not enough: a checksum is compared at the end of an entry, and damage to an
    array's header can make NumPy stop short of it.
    """
    with Path(path).open("rb") as file, bounded_archive(file, path) as archive:
        with _reporting_damage(path):
            if (name := archive.zip.testzip()) is not None:
                raise ValueError(f"bad checksum in {name}")
        yield archive


def saved_kind(path: PathLike) -> str | None:
    """What fastfair saved in an archive, unverified; None if it cannot be told."""
    with Path(path).open("rb") as file:
        try:
            return str(json.loads(bounded_archive(file, path)[_HEADER].tobytes())["kind"])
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
