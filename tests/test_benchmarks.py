"""Most benchmarks are too slow to run here, but a renamed function must not break one unseen."""

from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = sorted(
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in ROOT.glob("bench/**/[!_]*.py")
)


@pytest.mark.parametrize("module", MODULES)
def test_a_benchmark_finds_what_it_imports(module):
    try:
        import_module(module)
    except ModuleNotFoundError as error:
        if error.name.partition(".")[0] in ("bench", "fastfair"):
            raise
        pytest.skip(f"needs {error.name}")
