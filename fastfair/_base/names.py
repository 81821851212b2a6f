"""The names that people give to columns, and finding a column by name."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any


def _pairs(text: str) -> list[list[str]]:
    return [pair.split("/") for pair in text.split()]


# Each pair names the two ends of an edge. Earlier pairs win where a table has several. The sure
# ones make a row a header; the others could also be two ids.
_SURE_ENDS = _pairs("""
    source/target src/dst source/destination source/dest src/dest src/tgt src/trg src/target
    from/to origin/destination origin/dest sender/receiver sender/recipient follower/followee
    follower/followed citing/cited user/item user/movie customer/product
""")
_OTHER_ENDS = _pairs("""
    head/tail subject/object parent/child ego/alter user/product user/friend 1/2 a/b u/v i/j
    row/col row/column node/neighbor
""")
WEIGHTS = ("weight", "weights", "edgeweight", "w")
IDS = ("id", "node", "nodeid", "vertex", "vertexid")
# What else an id column is called, and what the columns beside it often are.
_ENTITIES = {"user", "item", "person", "member", "name", "key", "customer", "student", "account"}
_ENTITIES |= {"author", "paper", "who", "index", "idx", "movie", "product", "patient"}
_ENTITIES |= {"employee", "page", "blog", "actor", "player", "respondent", "client", "entity"}
_OUTCOMES = {"label", "class", "prediction", "score", "decision", "outcome", "embedding", "vector"}

# Words in a column's name that tell whether its whole numbers are codes or amounts.
CODE_WORDS = {"zip", "zipcode", "postcode", "postal", "plz", "code", "id", "fips", "tract", "dorm"}
CODE_WORDS |= {"region", "district", "county", "state", "country", "city", "school", "major"}
AMOUNT_WORDS = {"age", "year", "years", "months", "days", "hours", "time", "duration", "degree"}
AMOUNT_WORDS |= {
    "income",
    "salary",
    "wage",
    "amount",
    "price",
    "count",
    "score",
    "height",
    "weight",
}

# Control codes, line separators, marks that reverse the direction of text, and lone surrogates.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

# Patterns, for both re and Arrow, of what a spreadsheet leaves where an id should be.
SHEET_ERROR = r"^#(N/A|DIV/0!|REF!|VALUE!|NAME\?|NUM!|NULL!)$"
TOTALS = r"(?i)^((grand |sub)?(total|sum)s?|mean|average):?$"


def printable(text: Any) -> str:
    """Text for a terminal: a control character is spelled out, as \\x1b, and not obeyed."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


@lru_cache(maxsize=1024)
def plain(name: Any) -> str:
    """A name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


@lru_cache(maxsize=1024)
def _stem(name: str) -> str:
    """The telling part of a name: "from" in FromNodeId, "1" in node_1, "user" in userId."""
    return re.sub(r"^(node|vertex|id)+|(node|vertex|id|name|index)+$", "", plain(name))


def side_name(column: str) -> str:
    """What the nodes in a column are called: "user" for user_id or userId."""
    stem = re.sub(r"[\s_.-]+(id|Id|ID)$|(?<=[a-z])(Id|ID)$", "", column.strip())
    return printable(stem.casefold())


def is_id_name(name: str) -> bool:
    """Whether a column's name says that it holds ids: node, user_id, userId, member."""
    ends_in_id = side_name(name) != printable(name.strip().casefold())
    return ends_in_id or plain(name) in (*IDS, "uid") or plain(name).removesuffix("id") in _ENTITIES


def is_usual_name(name: str) -> bool:
    """Whether a word is common in a header, and rare as a value."""
    return is_id_name(name) or plain(name) in _OUTCOMES or plain(name) in WEIGHTS[:3]


def _find_pair(names: Sequence[str], pairs: list[list[str]]) -> tuple[int, int] | None:
    for spelled in (list(map(plain, names)), list(map(_stem, names))):
        for source, target in pairs:
            if source in spelled and target in spelled:
                return spelled.index(source), spelled.index(target)
    return None


def surely_ends(names: Sequence[str]) -> bool:
    """Whether a row holds names for an edge's ends that nobody would use as ids."""
    return _find_pair(names, _SURE_ENDS) is not None


def find_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """The positions of the source and target columns, if their names tell."""
    if found := _find_pair(names, _SURE_ENDS):
        return found
    spelled = list(map(plain, names))
    if any(name.isdecimal() for name in spelled):  # numbered columns, not node 1 and node 2
        return None
    for place, name in enumerate(spelled):
        for one, other in (("1", "2"), ("source", "target")):  # protein1, source_page
            if one in name and name.replace(one, other) in spelled:
                return place, spelled.index(name.replace(one, other))
    return _find_pair(names, _OTHER_ENDS)


def find_any(names: Sequence[str], usual: Collection[str]) -> int | None:
    """The position of the column with the first of the `usual` names that is there."""
    spelled = list(map(plain, names))
    return next((spelled.index(name) for name in usual if name in spelled), None)


def matching(names: Sequence[str], wanted: str) -> list[int]:
    """The positions of `wanted`; case and padding count only where it matches exactly."""
    exact = [place for place, name in enumerate(names) if name == wanted]
    folded = str(wanted).strip().casefold()
    return exact or [place for place, name in enumerate(names) if name.strip().casefold() == folded]


def find_column(names: Sequence[str], wanted: str, where: str) -> int:
    """The position of the one column called `wanted`."""
    places = matching(names, wanted)
    if len(places) > 1:
        raise ValueError(f"{where} has {len(places)} columns called {wanted!r}: rename all but one")
    if not places:
        shown = ", ".join(map(repr, names[:30])) + (", ..." if len(names) > 30 else "")
        raise ValueError(f"{where} has no column {wanted!r}; it has {shown or 'none'}")
    return places[0]
