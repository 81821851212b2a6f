from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

def factorize(items: list[Any]) -> tuple[list[Any], np.ndarray]: ...
def adjacency_edges(
    nodes: list[Any],
    adjacency: Iterable[tuple[Any, Mapping[Any, Any]]],
    key: str | None,
    directed: bool,
    multigraph: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]: ...
