"""Translates between a command's flags and the Python keywords behind them."""

import re
from collections.abc import Sequence
from pathlib import Path

from cyclopts import ArgumentCollection

# Keywords whose flag has another name.
_FLAG_FOR = {"kinds": "kind", "graph": "edges", "verbatim": "verbatim_ids"}
# Pairs of keyword and value that have a flag of their own.
_SWITCH_FOR = {
    "weight=False": "--no-weight",
    "id_column=False": "--by-row",
    "quotes=False": "--no-quotes",
}
_QUOTED = r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*")"""
_KEYWORD = re.compile(
    rf"""(?P<user_text>{_QUOTED})
    |(?<![\w/-])(?P<assigned>[a-z_]+)=(?P<value>{_QUOTED}|\.\.\.|[\w-]+(?:\.\d+)?)?
    |`(?P<marked>[a-z_]+)`
    |^(?P<subject>[a-z_]+)(?=\ (?:must|needs|names|takes|cannot|should)\ )""",
    re.VERBOSE,
)


def with_flags(message: str, arguments: ArgumentCollection) -> str:
    """A library's message with `name=value`, `name` and "name must ..." written as flags."""
    flags = {argument.field_info.name: argument for argument in arguments if argument.show}
    spellings = {name for argument in arguments for name in argument.names}

    def translate(found: re.Match[str]) -> str:
        keyword, value = found["assigned"] or found["marked"] or found["subject"], found["value"]
        if _SWITCH_FOR.get(found[0]) in spellings:
            return _SWITCH_FOR[found[0]]
        argument = flags.get(keyword) or flags.get(_FLAG_FOR.get(keyword, ""))
        if argument is None:
            return found[0]
        if value == "False":
            return next(iter(argument.negatives), f"no {argument.name}")
        return argument.name if value in (None, "True", "...") else f"{argument.name} {value}"

    message = message.replace("NodeTable(header=...)", "--node-header or --no-node-header")
    return _KEYWORD.sub(translate, message)


def one_value_a_flag(words: Sequence[str], arguments: ArgumentCollection) -> list[str]:
    """`--sensitive a b` as `--sensitive a --sensitive b`, for every flag that takes a list.

    A list ends at the next flag, and at the name of a file, which is the command's own argument.
    """
    lists = {name for argument in arguments if argument.token_count()[1] for name in argument.names}
    spread: list[str] = []
    flag, has_value = None, False
    for word in words:
        if re.match(r"-(?![\d.])", word):
            name, equals, _ = word.partition("=")
            flag, has_value = name if name in lists else None, bool(equals)
        elif flag and has_value and _is_input(word):
            flag = None
        elif flag and has_value:
            spread.append(flag)
        else:
            has_value = True
        spread.append(word)
    return spread


def _is_input(word: str) -> bool:
    """A column may share its name with a file or folder, but hardly its ending or its path."""
    return bool(re.search(r"[./]", word)) and Path(word[:255]).exists()
