"""Finds the separator, the header and the first row of data from a file's first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from fastfair._base.names import SHEET_ERROR, find_ends, is_usual_name
from fastfair.io.numbers import looks_numeric
from fastfair.io.options import TextOptions
from fastfair.io.text.header import Expected, Row, is_header

SPACES = " "
MARKERS = ("#", "%")
# In order of preference: a file with semicolons also has commas in its numbers, and so on.
_SEPARATORS = ("\t", ";", "::", "|", ",")
_SAMPLE_ROWS = 32  # so that rows of data outnumber the most titles
_MOST_TITLE_ROWS = 12
# Each column has a fixed cost in time and memory, whatever it holds.
_MOST_COLUMNS = 2**16
_HEAD_BYTES = 1 << 22
_QUOTED = r'(?<![^,;\t|: \r\n])"(?:[^"]|""){0,50000}+"'
# A quoted field may run over several lines, but not in a comment.
_RECORD = re.compile(rf'( *[#%][^\r\n]*|(?:[^\r\n"]++|{_QUOTED}|")*+)(?:\r\n|\r|\n|\Z)'.encode())
_PLAIN_LINE = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n|\Z)")


@dataclass
class Line:
    number: int
    text: str
    start: int
    end: int
    before_blank: bool = False


@dataclass
class Layout:
    """The data begins at byte `start`, in line `number`. `above` has the comments and titles."""

    where: str
    separator: str
    names: list[str] | None
    start: int
    number: int
    sample: list[list[str]]
    above: list[str]


def split(text: str, separator: str, quotes: bool = True) -> list[str]:
    """The fields of one row, without padding."""
    if not quotes or '"' not in text:
        return [field.strip() for field in text.split(None if separator == SPACES else separator)]
    if separator == SPACES:
        text = text.replace("\t", " ").strip()
    elif len(separator.encode()) > 1:
        text, separator = text.replace(separator, "\x1f"), "\x1f"
    fields = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    return [field.strip() for field in fields]


def filled_width(fields: Row) -> int:
    """The number of fields, not counting blanks at the end."""
    return next((width for width in range(len(fields), 0, -1) if fields[width - 1]), 0)


def most_common(values: Iterable[int]) -> int:
    """The commonest value; of several, the one that comes last."""
    return max(Counter(reversed(list(values))).items(), key=lambda item: item[1], default=(0, 0))[0]


def is_comment(text: str, markers: str | None) -> bool:
    """A Markdown fence, or by default a marker that stands alone: "#love" may be an id."""
    if markers is not None:
        return text.lstrip().startswith(tuple(markers))
    return bool(re.match(r"\s*(```|[#%](\s|[-=*#%]{2}|[#%]?$|[#%]\s))", text))


def _head(data: bytes, options: TextOptions) -> tuple[list[Line], list[Line]]:
    """The first lines that hold something, and the comments above them."""
    lines: list[Line] = []
    comments: list[Line] = []
    for number, match in enumerate((_RECORD if options.quotes else _PLAIN_LINE).finditer(data), 1):
        line = Line(number, match[1].decode(), *match.span())
        if len(lines) == _SAMPLE_ROWS or not match[0] or (lines and line.start > _HEAD_BYTES):
            break
        if not line.text.strip(' \t,;|"\xa0'):
            for previous in lines[-1:]:
                previous.before_blank = True
        elif not is_comment(line.text, options.comment):
            lines.append(line)
        elif not lines:
            comments.append(line)
    return lines, comments


def _mixes_tabs_and_spaces(texts: list[str], scores: dict[str, int], named: bool) -> bool:
    """Tabs and spaces are one separator, unless the spaces stand inside names."""
    ends = {field.strip() for text in texts if "\t" in text for field in text.split("\t")[:2]}
    words = [word for field in ends if " " in field for word in field.split()]
    if words and not named and all(map(looks_numeric, words)):
        return True
    best = max(scores[separator] for separator in _SEPARATORS)
    return scores[SPACES] > scores["\t"] and (not words or scores[SPACES] > 2 * best)


def _pick_separator(texts: list[str], expected: Expected) -> str:
    """The one under unmistakable names, or else the one that splits most rows alike."""
    sample = "".join(texts)
    if len(present := [mark for mark in (*_SEPARATORS, SPACES) if mark in sample]) < 2:
        return [*present, ","][0]
    bare = [re.sub(_QUOTED, "q", text) if '"' in text else text for text in texts]

    def agreeing(separator: str) -> int:
        counts = [len(t.split()) - 1 if separator == SPACES else t.count(separator) for t in bare]
        return counts.count(most_common(filter(None, counts)) or -1)

    def has_names(row: Row, separator: str) -> bool:
        return expected.named_in(row) or (separator != SPACES and any(map(is_usual_name, row)))

    scores = {separator: agreeing(separator) for separator in (*_SEPARATORS, SPACES)}
    best = max(scores[separator] for separator in _SEPARATORS)
    named = [
        separator
        for separator, score in scores.items()
        for text in texts[:_MOST_TITLE_ROWS]
        if separator in text and 2 * score > best and has_names(split(text, separator), separator)
    ]
    chosen = named[0] if named else next(s for s in _SEPARATORS if scores[s] >= 0.6 * best)
    if chosen == "\t" and scores[SPACES] >= scores["\t"]:
        return SPACES if _mixes_tabs_and_spaces(bare, scores, bool(named)) else chosen
    if named:
        return chosen
    if chosen == "," and all(re.fullmatch(r"\s*([^\s,]+\s+){2}\d+(,\d+)?\s*", t) for t in bare):
        return SPACES
    return chosen if 2 * best > scores[SPACES] else SPACES if scores[SPACES] else ","


def _is_title(line: Line, rows: list[list[str]], width: int, expected: Expected) -> bool:
    """Whether the first of `rows` stands above the table. Where in doubt, it is part of it."""
    row, below = rows[0], rows[1:]
    misfit = filled_width(row) < width or len(row) > most_common(map(len, below))
    words = {field for field in row if field and not looks_numeric(field)}
    foreign = bool(words) and all(map(words.isdisjoint, below))
    if row[0].startswith(MARKERS):  # a comment, unless the table has ids such as "#love"
        hashtags = any(field.startswith(MARKERS) for other in below[-3:] for field in other)
        return misfit or expected.named_in(row) or (foreign and not hashtags)
    if (not misfit and expected.named_in(row)) or not (foreign or misfit or line.before_blank):
        return False
    later = [p for p in range(len(below[:_MOST_TITLE_ROWS])) if filled_width(below[p]) >= width]
    if any(expected.named_in(below[place]) and below[place] != row for place in later):
        return True
    if not foreign or expected.named_in(row) or not (misfit or line.before_blank):
        return False
    if any(is_header(below[place], below[place + 1 :], expected) for place in later):
        return True
    above_numbers = len(row) > width and all(map(looks_numeric, below[-1]))
    is_prose = " " in line.text.strip() and above_numbers and len(line.text.split()) == len(row)
    is_prose |= filled_width(row) == 1 and bool(re.search("[ =:]", row[0]))
    return misfit and (is_prose or line.before_blank)


def _count_titles(
    lines: list[Line], rows: list[list[str]], markers: str | None, expected: Expected
) -> int:
    """How many of the first rows stand above the table."""
    width, most = most_common(map(filled_width, rows)), min(len(rows) - 1, _MOST_TITLE_ROWS)
    for top, (first, *_) in enumerate(rows[:most]):
        is_id = re.match(SHEET_ERROR, first) or (markers is not None and first.startswith(MARKERS))
        if is_id or not _is_title(lines[top], rows[top:], width, expected):
            return top
    return most


def _recurs(data: bytes, line: Line, row: Row, separator: str, place: int) -> bool:
    """Whether one of a row's first fields, where ids stand, occurs in another row."""
    if place > 2:
        return False
    field, gap = re.escape(row[place].encode()), re.escape(separator.encode()) + rb'\t\r\n"'
    whole = re.compile(rb"%b(?<=[ %b]%b) *(?![^%b])" % (field, gap, field, gap))
    return any(
        not data.startswith(data[line.start : line.end], data.rfind(b"\n", 0, found.start()) + 1)
        for found in whole.finditer(data, line.end, line.end + 8 * _HEAD_BYTES)
    )


def _commented_names(
    above: list[str], rows: list[list[str]], separator: str, expected: Expected, sure: bool
) -> list[str] | None:
    """A header in a comment, as in SNAP files. Any sentence is words above numbers."""
    for text in (text for text in above[:-4:-1] if text.startswith(MARKERS)):
        for mark in separator, SPACES:
            names = split(text.lstrip("#% \t"), mark)
            terse = mark != SPACES and not any(" " in name for name in names)
            usual = sure or expected.named_in(names) or find_ends(names)
            fits = len(names) in (len(rows[0]), filled_width(rows[0]))
            if fits and (usual or (terse and is_header(names, rows, expected))):
                return names
    return None


def find_layout(data: bytes, where: str, options: TextOptions, expected: Expected) -> Layout:
    """The layout of UTF-8 text."""
    lines, comments = _head(data, options)
    if not lines:
        raise ValueError(f"{where} is empty")
    for line in (line for line in lines if len(line.text) > _MOST_COLUMNS):
        if max(map(line.text.count, (*_SEPARATORS, SPACES))) > _MOST_COLUMNS:
            raise ValueError(f"{where}, line {line.number}: it has over {_MOST_COLUMNS:,} fields")
    separator = options.separator or _pick_separator([line.text for line in lines], expected)
    rows = [split(line.text, separator, options.quotes) for line in lines]
    top = _count_titles(lines, rows, options.comment, expected)
    line, rows = lines[top], rows[top:]
    above = [other.text.strip() for other in (*comments, *lines[:top])]
    recurs = partial(_recurs, data, line, rows[0], separator)
    header = is_header(rows[0], rows[1:], expected, recurs)
    names = None
    if not header and options.header is not False:
        sure = bool(options.header) and header is False
        names = _commented_names(above, rows, separator, expected, sure)
    if names is None and options.header is not None:
        header = options.header
    elif names is None and header is None:
        # Among rows that name nodes, words that name none are the header.
        header = expected.nodes is not None and not any(map(looks_numeric, rows[0]))
        if not header:
            option = "NodeTable(header=...)" if expected.nodes else "header=True or header=False"
            raise ValueError(
                f"{where}, line {line.number}: {rows[0]!s:.80} may be a header or a row of "
                f"data; set {option}, or give the columns their usual names"
            )
    if header:
        return Layout(where, separator, rows[0], line.end, line.number + 1, rows[1:], above)
    return Layout(where, separator, names, line.start, line.number, rows, above)
