"""A file's format, by its name, and its bytes, unpacked."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastfair._base.runtime import require_memory

# Measured peak memory of reading a table, for each byte of its text.
_BYTES_PER_BYTE = 5


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _unzip(data: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        names = [name for name in names if not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise ValueError(f"it holds {len(names)} files, not one")
        return archive.read(names[0])


_UNPACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
    ".zip": _unzip,
}


def format_suffix(path: Any) -> str:
    """The suffix that names the format: ".csv" for edges.CSV.gz."""
    name = Path(Path(path).name.lower())
    return (Path(name.stem) if name.suffix in _UNPACKERS else name).suffix


def read_bytes(path: Any) -> bytes:
    """The whole of a file or a pipe."""
    file = Path(path).expanduser()
    require_memory(_BYTES_PER_BYTE * file.stat().st_size, f"reading {path}", "use a part of it")
    data = file.read_bytes()
    unpack = _UNPACKERS.get(file.suffix.lower())
    if unpack is None:
        return data
    try:
        data = unpack(data)
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} cannot be unpacked: {error}") from None
    require_memory((_BYTES_PER_BYTE - 1) * len(data), f"reading {path}", "use a part of it")
    return data
