"""Turns a text file into what Arrow can split: UTF-8, with one byte between fields."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from fastfair.io.files import as_utf8, check_lines
from fastfair.io.text.layout import SPACES, Layout

# networkx's write_edgelist ends each line with a dict of the edge's attributes.
_ATTRIBUTE_DICT = re.compile(
    rb"\{(?:(?:'.*)?'weight': (?:np\.\w+\()?([^,)}]+).*|'.*)?\}(?=\r?$)", re.M
)
# Other formats, which would be split into nonsense.
_FOREIGN = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook or zip archive: save the sheet as csv",
    rb"\x1f\x8b": "compressed: end its name with .gz",
    rb"PAR1": "a parquet file: end its name with .parquet",
    rb"%%?MatrixMarket": "a Matrix Market file: end its name with .mtx",
    rb"<(\?xml|graphml|gexf)": "XML: end its name with .graphml or .gexf",
    rb"(?i)(%.*\s+)*\*(vertices|network)\s": "a Pajek file: end its name with .net",
    rb'\s*(\[\s*)?\{\s*"': "JSON: end its name with .json or .jsonl",
    rb'(.*\n)?[(\[{][^])}"\t;\n]*,[^\t;\n]*(\n|\Z)': "a printed list: remove its brackets",
    rb"(Creator .*\s+)?graph\s*\[": "a GML file: end its name with .gml",
    rb"(strict )?(di)?graph\b.*\{|@prefix ": "DOT or Turtle, which is not read: export csv",
}


def table_text(data: bytes, path: Any, encoding: str | None) -> bytes:
    """A file's bytes as UTF-8, with networkx's dicts of attributes cut down to their weights."""
    for start, advice in _FOREIGN.items():
        if re.match(start, data[:4096]):
            raise ValueError(f"{path} is {advice}")
    data = as_utf8(check_lines(data, path), path, encoding)
    if b"\0" in data:
        raise ValueError(f"{path} is not a text file, or needs encoding='utf-16-le' or the like")
    if re.match(rb"(#.*\n)*[^{\n]+[ \t,]\{('.*)?\}\r?(\n|\Z)", data):
        weighted = b"'weight': " in data
        data = _ATTRIBUTE_DICT.sub(lambda found: found[1] or b"1" * weighted, data)
    return data


def _single_spaced(text: np.ndarray, quoted: bool) -> np.ndarray:
    """One space between fields and none at the ends of a line. Quoted text is left alone."""
    blank = (text == ord(" ")) | (text == ord("\t"))
    if quoted:
        blank &= ~np.logical_xor.accumulate(text == ord('"'))
    text = np.where(blank, np.uint8(ord(" ")), text)
    gap = blank | (text == ord("\n")) | (text == ord("\r"))
    kept = ~(blank & np.append(gap[1:], True))
    text, blank, gap = text[kept], blank[kept], gap[kept]
    return text[~(blank & np.append(True, gap[:-1]))]


def splittable_body(data: bytes, layout: Layout, quoted: bool) -> tuple[pa.Buffer, str]:
    """The rows of data, rewritten if need be so that Arrow can split them, and their separator."""
    tail = data[-4096:]
    end = len(data) - len(tail) + len(tail.rstrip(b"\r\n\x1a"))
    body: Any = memoryview(data)[layout.start : end]
    separator = layout.separator
    if separator == SPACES:
        text = np.frombuffer(body, np.uint8)
        gap = text <= ord(" ")
        if b"\t" in data or gap[:1].any() or gap[-1:].any() or np.any(gap[1:] & gap[:-1]):
            body = _single_spaced(text, quoted)
    else:
        if len(separator.encode()) > 1:
            body, separator = bytes(body).replace(separator.encode(), b"\x1f"), "\x1f"
        if quoted and b" " in data and b' "' in data:
            field = rb'(?<![^%b\r\n]) *("[^"]*(?:""[^"]*)*")' % re.escape(separator).encode()
            body = re.sub(field, rb"\1", bytes(body))
    # Arrow's threads may outlive this call, so they get memory that Python does not own.
    buffer = pa.allocate_buffer(len(body) + 1)
    target = np.frombuffer(buffer, np.uint8)
    target[:-1], target[-1] = np.frombuffer(body, np.uint8), ord("\n")
    return buffer, separator
