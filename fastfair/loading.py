"""Opens anything that fastfair saved."""

from typing import Any

from fastfair.model import Embedding
from fastfair.storage import PathLike, load_archive


def load(path: PathLike) -> Any:
    """Open a saved `Embedding`, `Filter` or `Eraser`. No code in the file is ever run."""
    return Embedding.from_archive(*load_archive(path, "embedding"))
