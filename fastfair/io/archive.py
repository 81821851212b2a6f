"""The .npz format of everything that we save, and the limits on unpacking anyone's archive."""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from fastfair._base.checks import explained
from fastfair._base.ids import SIDES, IdIndex, object_array
from fastfair._base.runtime import require_memory
from fastfair.io.outputs import PathLike, replacing

FORMAT_VERSION = 2
_HEADER = "fastfair"
# Real graphs and vectors pack to a third or a tenth, and wordy XML to a fiftieth. A file may
# outgrow this ratio by the allowance, which takes about a second to unpack.
MOST_PACKING, _ALLOWANCE = 100, 2**28
# What zipfile and NumPy raise on damaged bytes, depending on where the damage falls.
_DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError, TokenError)
# What using an entry raises if it is missing, or of another type or shape.
_INCOMPLETE = (LookupError, TypeError, AttributeError, ValueError, RecursionError)
# NumPy uses no other compression, and zipfile unpacks the others without a bound.
PACKINGS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def save_archive(
    path: PathLike, kind: str, entries: Mapping[str, Any], *, private: bool = False
) -> None:
    """Write the arrays among `entries`, and the others as JSON with the kind and the version."""
    arrays: dict[str, Any] = {n: e for n, e in entries.items() if isinstance(e, np.ndarray)}
    header = {name: entry for name, entry in entries.items() if name not in arrays}
    text = json.dumps({"kind": kind, "version": FORMAT_VERSION, **header})
    arrays[_HEADER] = np.frombuffer(text.encode(), np.uint8)
    with replacing(path, private=private) as file:
        np.savez(file, **arrays)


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


def _reporting_damage(path: PathLike) -> AbstractContextManager[None]:
    return explained(f"{path} is damaged or is not an .npz file", *_DAMAGE)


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
            # A damaged length in the directory turns the entries after it into a comment.
            if entry.comment or entry.compress_type not in PACKINGS:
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


def load_archive(path: PathLike, kind: str | None = None) -> dict[str, Any]:
    """The entries that `save_archive` wrote. Zip checksums catch damage; pickles are never run."""
    unread = f"{path} is damaged or was not saved by fastfair"
    with verified_archive(path) as archive, explained(unread, *_INCOMPLETE):
        saved = dict(archive)
        saved |= json.loads(saved.pop(_HEADER).tobytes())
        version, found = int(saved["version"]), saved["kind"]
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this fastfair reads up to "
            f"{FORMAT_VERSION}: upgrade fastfair"
        )
    if kind not in (None, found):
        raise ValueError(f"{path} holds a saved {found}, not the {kind} that is needed here")
    return saved


@contextmanager
def restoring(path: PathLike, kind: str) -> Iterator[dict[str, Any]]:
    """Yield the entries, to a block that fails if they do not make a whole object."""
    saved = load_archive(path, kind)
    with explained(f"{path} is not a whole {kind}", *_INCOMPLETE):
        yield saved


def index_entries(index: IdIndex) -> dict[str, Any]:
    """Entries that hold the nodes' ids exactly, and need no pickle."""
    entries = {"sides": index.sides, "side_names": index.side_names, "origin": index.origin}
    if index.ids.dtype == np.int64:
        return {"ids": index.ids, **entries}
    text = json.dumps([id_ if type(id_) is str else _to_json(id_) for id_ in index.ids.tolist()])
    return {"ids_json": np.frombuffer(text.encode(), np.uint8), **entries}


def saved_index(saved: Mapping[str, Any]) -> IdIndex:
    """The inverse of `index_entries`. Format 1 may lack all but the ids."""
    if (ids := saved.get("ids")) is None:
        values = json.loads(saved["ids_json"].tobytes())
        ids = object_array([id_ if type(id_) is str else _from_json(id_) for id_ in values])
    sides = saved.get("sides"), saved.get("side_names", SIDES)
    return IdIndex(ids, *sides, saved.get("origin", "given"))


def _to_json(id_: Any) -> Any:
    if isinstance(id_, np.generic):
        id_ = id_.item()
    if isinstance(id_, tuple):
        return [_to_json(part) for part in id_]
    if isinstance(id_, frozenset):
        return {"frozenset": [_to_json(part) for part in sorted(id_, key=repr)]}
    if isinstance(id_, bytes):
        return {"bytes": id_.hex()}
    if id_ is None or isinstance(id_, str | int | float):
        return id_
    raise ValueError(
        f"the id {id_!r} cannot be saved: a file holds text, numbers, bytes, and tuples or "
        "frozensets of them, so relabel the nodes first"
    )


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_from_json, value))
    if isinstance(value, dict):
        if "bytes" in value:
            return bytes.fromhex(value["bytes"])
        return frozenset(map(_from_json, value["frozenset"]))
    return value
