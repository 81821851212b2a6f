"""Turns a text file's bytes into what Arrow can split: UTF-8, with one byte between fields."""

import json
import re
from typing import Any

import numpy as np
import pyarrow as pa

from fastfair.io.files import read_bytes
from fastfair.io.options import option
from fastfair.io.text.layout import SPACES, Layout

# networkx's write_edgelist ends each line with a dict of the edge's attributes.
_ATTRIBUTE_DICT = re.compile(
    rb"\{(?:(?:'.*)?'weight': (?:np\.\w+\()?([^,)}]+).*|'.*)?\}(?=\r?$)", re.M
)
_FOREIGN = {
    b"PK\x03\x04": "a workbook or zip archive: save the sheet as csv",
    b"\xd0\xcf\x11\xe0": "a workbook: save the sheet as csv",
    b"\x1f\x8b": "compressed: end its name with .gz",
    b"PAR1": "a parquet file: end its name with .parquet",
    b"%%MatrixMarket": "a Matrix Market file: end its name with .mtx",
    b"<?xml": "XML: if it is GraphML, end its name with .graphml",
    b"*Vertices": "a Pajek file: read it with networkx and pass the graph",
}


def _as_utf8(data: bytes, where: str, encoding: str | None) -> bytes:
    for start, advice in _FOREIGN.items():
        if data.startswith(start):
            raise ValueError(f"{where} is {advice}")
    encoding = encoding or json.detect_encoding(data)
    if encoding == "utf-8" and data.isascii():
        return data
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{where}, line {line}: the text is not {error.encoding.upper()}; save the file as "
            f"UTF-8, or name its encoding, as in {option('encoding', 'cp1252')}"
        ) from None


def read_text(path: Any, encoding: str | None) -> bytes:
    """A text file as UTF-8, with networkx's dicts of attributes cut down to their weights."""
    data = _as_utf8(read_bytes(path), str(path), encoding)
    if b"\0" in data:
        raise ValueError(f"{path} is not a text file")
    if re.match(rb"(#.*\n)*[^{\n]+[ \t,]\{('.*)?\}\r?(\n|\Z)", data):
        weighted = b"'weight': " in data
        data = _ATTRIBUTE_DICT.sub(lambda found: found[1] or b"1" * weighted, data)
    return data


def _single_spaced(body: Any) -> np.ndarray:
    """One space between fields and none at the ends of a line. Quoted text is left alone."""
    text = np.frombuffer(body, np.uint8)
    blank = (text == ord(" ")) | (text == ord("\t"))
    if (quotes := text == ord('"')).any():
        blank &= ~np.logical_xor.accumulate(quotes)
    text = np.where(blank, np.uint8(ord(" ")), text)
    gap = blank | (text == ord("\n")) | (text == ord("\r"))
    kept = ~(blank & np.append(gap[1:], True))
    text, blank, gap = text[kept], blank[kept], gap[kept]
    return text[~(blank & np.append(True, gap[:-1]))]


def splittable_body(data: bytes, layout: Layout, quoted: bool) -> tuple[pa.Buffer, str]:
    """The text below the first row, rewritten if need be so that Arrow can split it."""
    body: Any = memoryview(data)[layout.line.end : len(data) - _trailing_blanks(data)]
    separator = layout.separator
    if separator == SPACES:
        text = np.frombuffer(body, np.uint8)
        gap = text <= ord(" ")
        if b"\t" in data or gap[:1].any() or np.any(gap[1:] & gap[:-1]):
            body = _single_spaced(body)
    else:
        if len(separator.encode()) > 1:
            body, separator = bytes(body).replace(separator.encode(), b"\x1f"), "\x1f"
        if quoted and b" " in data and b' "' in data:
            mark = re.escape(separator).encode()
            field = rb'(?<![^%b\r\n]) *("[^"]*(?:""[^"]*)*")' % mark
            body = re.sub(field, rb"\1", bytes(body))
    # Arrow's threads may outlive this call, so they get memory that Python does not own.
    buffer = pa.allocate_buffer(len(body) + 1)
    target = np.frombuffer(buffer, np.uint8)
    target[:-1], target[-1] = np.frombuffer(body, np.uint8), ord("\n")
    return buffer, separator


def _trailing_blanks(data: bytes) -> int:
    tail = data[-4096:]
    return len(tail) - len(tail.rstrip(b"\r\n\x1a"))
