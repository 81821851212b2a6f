"""A file's format, by its name, and its bytes or text, within the limits on what is read."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np
import webencodings

from fastfair._base.checks import explained
from fastfair._base.runtime import require_memory
from fastfair.io.archive import MOST_PACKING, PACKINGS, array_bytes, check_unpacked_size

# Measured peak memory of reading a table, for each byte of its text.
_BYTES_PER_BYTE = 5
# Enough for a vector of 100,000 numbers.
LONGEST_LINE = 2**22
_SAME_FORMAT = {"pq": "parquet", "parq": "parquet", "arrow": "feather", "ndjson": "jsonl"}
_SAME_FORMAT |= {"net": "pajek", "paj": "pajek", "adj": "adjlist"}


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    members = [m for m in archive.infolist() if not (m.is_dir() or "__MACOSX/" in m.filename)]
    if len(members) != 1 or members[0].compress_type not in PACKINGS:
        raise zipfile.BadZipFile(f"it must hold one deflated file, and holds {len(members)}")
    return archive.open(members[0])


_OPENERS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def file_format(path: Any) -> str:
    """The format that the name tells: "csv" for edges.CSV.gz. A folder holds parquet files."""
    name = Path(Path(path).name.lower())
    ending = (Path(name.stem) if name.suffix in _OPENERS else name).suffix[1:]
    return "parquet" if Path(path).expanduser().is_dir() else _SAME_FORMAT.get(ending, ending)


def read_bytes(path: Any) -> bytes:
    """The whole of a file or a pipe. What has no known size is checked as it arrives."""
    file, job = Path(path).expanduser(), (f"reading {path}", "use a part of it")
    opener = _OPENERS.get(file.suffix.lower())
    if opener is None and file.is_file():
        require_memory(_BYTES_PER_BYTE * file.stat().st_size, *job)
        return file.read_bytes()
    whole, surplus = io.BytesIO(), 0
    with file.open("rb") as raw, explained(f"{path} cannot be {'unpacked' if opener else 'read'}"):
        stream = opener(raw) if opener else raw
        start = raw.tell() if opener else 0
        while piece := stream.read(2**24):
            if opener:  # piece by piece, so that sound data in front excuses nothing
                surplus += max(0, len(piece) - MOST_PACKING * (raw.tell() - start))
                start = raw.tell()
                check_unpacked_size("it", surplus, 0)
            whole.write(piece)
            require_memory((_BYTES_PER_BYTE - 1) * whole.tell(), *job)
    return whole.getvalue()


def read_npy(data: bytes, path: Any) -> np.ndarray:
    with explained(f"{path} is not an .npy file of numbers"):
        require_memory(array_bytes(io.BytesIO(data), len(data)), "its array", "use a part of it")
        return np.lib.format.read_array(io.BytesIO(data))


def check_lines(data: bytes, path: Any) -> bytes:
    """The same data, unless a line in it is too long."""
    start = 0
    while (end := start + LONGEST_LINE) < len(data):
        after = (data.rfind(b"\n", start, end) + 1) or (data.rfind(b"\r", start, end) + 1)
        if not after:
            line = data.count(b"\n", 0, start) + 1
            raise ValueError(f"{path}, line {line}: a line has at most {LONGEST_LINE >> 20} MB")
        start = after
    return data


def as_utf8(data: bytes, path: Any, encoding: str | None) -> bytes:
    """Text as UTF-8 without a byte-order mark."""
    if encoding is None and data.isascii():  # saves two copies
        return data
    codec = codecs.lookup(encoding or "utf-8")
    try:
        if codec.name.startswith("utf-32"):  # its byte-order mark starts like UTF-16's
            return data.decode(codec.name).removeprefix("\ufeff").encode()
        text, _ = webencodings.decode(data, webencodings.Encoding(codec.name, codec), "strict")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path}, line {line}: this is not {error.encoding.upper()} text; save it as csv in "
            "UTF-8, or name its encoding, as in encoding='cp1252'"
        ) from None
    return text.encode()
