import signal
from pathlib import Path

import pytest
from hypothesis import settings

from fastfair import _core
from fastfair.cli import main

SHARED = Path(__file__).parents[2] / "shared"

# A run started in the background inherits an ignored Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of real graphs (data/) and awkward files (inputs/) beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("no ../shared folder")
    return SHARED


@pytest.fixture
def cli(capsys):
    """Runs a command line, and returns its exit status and all that it printed."""

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture(params=["baseline", "avx2", "avx512"][: _core.best_simd_level() + 1])
def simd_level(request):
    """Runs the test once at each SIMD level of this machine."""
    _core.set_simd_level(request.param_index)
    yield request.param
    _core.set_simd_level(_core.best_simd_level())
