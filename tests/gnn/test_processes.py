"""`classify` in fresh processes: after a fork, in either order of imports, and without torch."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("torch")

PROCESSES = """
{first}
import multiprocessing
from bench.classification_data import generate

def scores():
    return generate(3000).classify(0, epochs=3, threads=2, device="cpu").scores.tobytes()

if __name__ == "__main__":
    expected = scores()
    import torch
    torch.set_num_threads(2)
    torch.ones(500, 500).square().mm(torch.ones(500, 500))  # starts torch's thread pool
    with multiprocessing.get_context("{start}").Pool(1) as pool:
        assert pool.apply_async(scores).get(100) == expected
"""


@pytest.mark.parametrize(
    ("first", "start"), [("import torch", "fork"), ("import fastfair._core", "spawn")]
)
def test_child_processes_and_either_order_of_imports(first, start, tmp_path, pytestconfig):
    script = tmp_path / "script.py"
    script.write_text(PROCESSES.format(first=first, start=start))
    environment = os.environ | {"PYTHONPATH": str(pytestconfig.rootpath)}
    subprocess.run([sys.executable, script], env=environment, check=True, timeout=200)


def test_without_torch_the_calls_say_what_to_install(pytestconfig):
    script = """
import sys; sys.modules["torch"] = None
import fastfair as ff
classify = ff.classify
for call in (lambda: classify("edges.csv", "label"), lambda: ff.nn):
    try: call()
    except ImportError as error: print(error)
"""
    command = [sys.executable, "-c", script]
    output = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True)
    assert output.count('pip install ".[torch]"') == 2
