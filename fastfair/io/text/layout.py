"""Finds the separator and the first row of a delimited file from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from fastfair.io.text.numbers import looks_numeric
from fastfair.io.values import MISSING

Recognizer = Callable[[Sequence[str]], bool]

SPACES = " "
# In order of preference: a file with semicolons also has commas in its numbers, and so on.
_SEPARATORS = ("\t", ";", "::", "|", ",")
_SAMPLE_ROWS = 32
_MOST_TITLE_ROWS = 12
_HEAD_BYTES = 1 << 22
_QUOTED = r'(?<![^,;\t|: \r\n])"(?:[^"]|""){0,5000}+"'
_RECORD = re.compile(rf"((?:{_QUOTED}|[^\r\n])*+)(?:\r\n|\r|\n|\Z)".encode())
_PLAIN_LINE = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n|\Z)")


@dataclass
class Line:
    number: int
    text: str
    end: int
    before_blank: bool = False


@dataclass
class Layout:
    """`first` is the header or the first data row, and `sample` holds the rows that follow it."""

    separator: str
    first: list[str]
    line: Line
    sample: list[list[str]]
    comments: list[str]
    # Column names from a comment, as in SNAP's "# FromNodeId ToNodeId".
    commented_names: list[str] | None


def split(text: str, separator: str) -> list[str]:
    """The fields of one row, without padding."""
    if separator == SPACES:
        text = text.replace("\t", " ").strip()
    elif len(separator.encode()) > 1:
        text, separator = text.replace(separator, "\x1f"), "\x1f"
    if '"' not in text and separator != SPACES:
        return [field.strip() for field in text.split(separator)]
    fields = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    return [field.strip() for field in fields]


def filled_width(fields: Sequence[str]) -> int:
    """The number of fields, not counting blanks at the end."""
    return max((place + 1 for place, field in enumerate(fields) if field), default=0)


def most_common(values: Iterable[int]) -> int:
    """The commonest value; of several, the one that comes last."""
    return max(Counter(reversed(list(values))).items(), key=lambda item: item[1], default=(0, 0))[0]


def text_above_numbers(row: Sequence[str], below: Sequence[Sequence[str]]) -> list[int]:
    """The columns in which `row` has a word and the rows below it have numbers."""
    found = []
    for place, field in enumerate(row):
        if field.casefold() in MISSING or looks_numeric(field):
            continue
        cells = [other[place] for other in below if len(other) > place and other != row]
        cells = [cell for cell in cells if cell.casefold() not in MISSING]
        if cells and all(map(looks_numeric, cells)):
            found.append(place)
    return found


def is_comment(text: str, markers: str | None) -> bool:
    """A Markdown fence, or by default a marker that stands alone: "#love" may be an id."""
    text = text.lstrip()
    if markers is not None:
        return text.startswith(tuple(markers))
    return bool(re.match(r"```|[#%](\s|[-=*#%]{2}|[#%]?$|[#%]\s)", text))


def _head(data: bytes, markers: str | None) -> tuple[list[Line], list[Line]]:
    """The first lines that hold something, and the comments above them."""
    lines: list[Line] = []
    comments: list[Line] = []
    start = number = 0
    while start < len(data) and len(lines) < _SAMPLE_ROWS and not (lines and start > _HEAD_BYTES):
        match = _PLAIN_LINE.match(data, start)
        if match and b'"' in match[1] and match[1].lstrip()[:1] not in b"#%":
            match = _RECORD.match(data, start)
        assert match  # both patterns match anywhere
        start, number = match.end(), number + 1
        line = Line(number, match[1].decode(), start)
        if not line.text.strip(' \t,;|"\xa0'):
            if lines:
                lines[-1].before_blank = True
        elif not is_comment(line.text, markers):
            lines.append(line)
        elif not lines:
            comments.append(line)
    return lines, comments


def _pick_separator(texts: list[str], recognizes: Recognizer) -> str:
    bare = [re.sub(_QUOTED, "q", text) if '"' in text else text for text in texts]

    def agreeing(separator: str) -> int:
        """How many rows split into the usual number of fields."""
        counts = [len(t.split()) - 1 if separator == SPACES else t.count(separator) for t in bare]
        return counts.count(most_common(filter(None, counts)) or -1)

    scores = {separator: agreeing(separator) for separator in _SEPARATORS}
    best, spaces = max(scores.values()), agreeing(SPACES)
    named = [
        separator
        for separator in (*_SEPARATORS, SPACES)
        for text in texts[:_MOST_TITLE_ROWS]
        if separator in text and 2 * scores.get(separator, spaces) > best
        if len(fields := split(text, separator)) > 1 and recognizes(fields)
    ]
    chosen = named[0] if named else next(s for s in _SEPARATORS if scores[s] >= 0.6 * best)
    if chosen == "\t" and spaces > scores["\t"]:  # columns lined up by hand
        wordy = any(" " in field.strip() for t in bare if "\t" in t for field in t.split("\t"))
        return chosen if wordy and best >= spaces / 2 else SPACES
    if named:
        return chosen
    if chosen == "," and all(re.fullmatch(r"\s*([^\s,]+\s+){2}\d+(,\d+)?\s*", t) for t in bare):
        return SPACES
    if 2 * best <= spaces:
        return SPACES if spaces else ","
    return chosen


def _title_rows(
    lines: list[Line], rows: list[list[str]], spaced: bool, recognizes: Recognizer
) -> int:
    """How many rows stand above the table. Where in doubt, a row is part of the table."""
    width = most_common(map(filled_width, rows))
    top = range(min(len(rows), _MOST_TITLE_ROWS + 1))

    def has_usual_names(place: int) -> bool:
        return filled_width(rows[place]) >= min(width, 2) and recognizes(rows[place])

    def stands_on_numbers(place: int) -> bool:
        fits = filled_width(rows[place]) == width
        return fits and bool(text_above_numbers(rows[place], rows[place + 1 :]))

    def is_title(place: int) -> bool:
        line, row, below = lines[place], rows[place], rows[place + 1 :]
        marked = line.text.lstrip().startswith(("#", "%"))
        misfit = filled_width(row) != width
        if has_usual_names(place) and not marked and filled_width(row) >= width:
            return False
        words = {field for field in row if field and not looks_numeric(field)}
        foreign = bool(words) and words.isdisjoint(field for other in below for field in other)
        if marked and misfit:
            return True
        if not (foreign or misfit or marked or line.before_blank):
            return False
        if any(has_usual_names(other) and rows[other] != row for other in top[place + 1 :]):
            return True
        if not foreign or recognizes(row):
            return False
        if marked:  # a comment, unless the table has ids such as "#love"
            return not any(field.startswith(("#", "%")) for other in below[-3:] for field in other)
        if not (misfit or line.before_blank):
            return False
        if any(map(stands_on_numbers, top[place + 1 :])):
            return True
        if filled_width(row) == 1 and re.search(r"[ =:]", row[0]):
            return misfit
        sentence = spaced and filled_width(row) > width and all(map(looks_numeric, rows[-1]))
        return misfit and (sentence or line.before_blank)

    return next((place for place in top[:-1] if not is_title(place)), top[-1])


def find_layout(
    data: bytes, separator: str | None, markers: str | None, recognizes: Recognizer
) -> Layout | None:
    """The layout of UTF-8 text, or None if it has no rows. `recognizes` knows a header by sight."""
    lines, comments = _head(data, markers)
    if not lines:
        return None
    separator = separator or _pick_separator([line.text for line in lines], recognizes)
    rows = [split(line.text, separator) for line in lines]
    skipped = _title_rows(lines, rows, separator == SPACES, recognizes)
    first, sample = rows[skipped], rows[skipped + 1 :]
    if first[0].startswith(("#", "%")) and recognizes([first[0][1:], *first[1:]]):
        first[0] = first[0][1:].strip()
    above = [line.text.strip() for line in (*comments, *lines[:skipped])]
    names = [
        split(text.lstrip("#% \t"), mark) for text in above[-3:] for mark in (SPACES, separator)
    ]
    names = [row for row in names if len(row) == filled_width(first) and recognizes(row)]
    commented = names[-1] if names and not recognizes(first) else None
    return Layout(separator, first, lines[skipped], sample, above, commented)
