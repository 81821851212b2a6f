"""The names that people give to columns, and finding a column by name."""

import re
from collections.abc import Collection, Sequence
from typing import Any

# Each pair names the two ends of an edge. Earlier pairs win where a table has several.
ENDS = [
    tuple(pair.split("/"))
    for pair in """
    source/target src/dst source/destination source/dest src/dest src/tgt src/trg src/target
    from/to origin/destination origin/dest sender/receiver sender/recipient head/tail
    subject/object parent/child follower/followee follower/followed citing/cited ego/alter
    user/item user/movie user/product user/friend customer/product start/end
    1/2 0/1 a/b u/v i/j row/col row/column left/right
    """.split()  # noqa: SIM905
]
WEIGHTS = ("weight", "weights", "edgeweight")
IDS = ("id", "node", "nodeid", "vertex", "vertexid")


def plain(name: Any) -> str:
    """A name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def _stem(name: str) -> str:
    """ "from" for FromNodeId, "1" for node_1, "user" for userId."""
    return re.sub(r"^(node|vertex|id)+|(node|vertex|id|name|index)+$", "", plain(name))


def find_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """The positions of the source and target columns, if they have usual names."""
    for spelled in ([plain(name) for name in names], [_stem(name) for name in names]):
        for source, target in ENDS:
            if source in spelled and target in spelled:
                return spelled.index(source), spelled.index(target)
    return None


def find_any(names: Sequence[str], usual: Collection[str]) -> int | None:
    """The position of the column with the first of the `usual` names that is there."""
    spelled = [plain(name) for name in names]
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
