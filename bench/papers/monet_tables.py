"""Tables of repeated runs, for the MONET paper's two experiments."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from bench.tables import header_text, row_text

Runs = list[dict[str, float]]  # the figures of each repeat


def column(runs: Runs, name: str) -> np.ndarray:
    return np.array([run[name] for run in runs])


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join([header_text(*header), *(row_text(*row) for row in rows), ""])


def mean_table(results: Mapping[str, Runs], formats: Mapping[str, str]) -> str:
    """A row for each method. A format is given the mean and the standard deviation."""

    def cell(runs: Runs, name: str) -> str:
        if name not in runs[0]:
            return ""
        return formats[name].format(column(runs, name).mean(), column(runs, name).std())

    rows = ([method, *(cell(runs, name) for name in formats)] for method, runs in results.items())
    return markdown(["Method", *formats], rows)
