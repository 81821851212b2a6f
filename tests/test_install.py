"""The packages that a user installs. `make test` builds and installs the wheel first."""

import os
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import numpy as np
import pytest

import fastfair as ff
from fastfair.synthetic import planted_graph

ROOT = Path(__file__).parents[1]
COMMAND = Path(sysconfig.get_path("scripts"), "fastfair")


@pytest.mark.skipif(not COMMAND.exists(), reason="the wheel is not installed")
def test_the_wheel_runs_outside_the_checkout_without_optional_libraries(tmp_path):
    for library in "torch", "matplotlib", "networkx", "pandas", "polars":
        (tmp_path / f"{library}.py").write_text(f"raise ModuleNotFoundError(name={library!r})")
    adjacency, groups, _ = planted_graph(500)
    for file, header, columns in [
        ("edges.csv", "source,target", adjacency.nonzero()),
        ("nodes.csv", "id,party", (range(500), groups)),
    ]:
        np.savetxt(tmp_path / file, np.transpose(columns), "%d", ",", header=header, comments="")

    def run(arguments):
        arguments += " --nodes nodes.csv --sensitive party"
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.run([COMMAND, *arguments.split()], cwd=tmp_path, env=environment)

    assert run("embed edges.csv -o model.npz").returncode == 0
    vectors = ff.load(tmp_path / "model.npz")[range(500)]
    assert np.abs(np.corrcoef(groups, vectors.T)[0, 1:]).max() < 0.2  # sampling noise
    run("audit model.npz -o audit.html")  # the page's template is the one file that is not code
    assert "party" in (tmp_path / "audit.html").read_text(encoding="utf-8")


def test_the_sdist_holds_every_source_and_nothing_built(tmp_path):
    pytest.importorskip("scikit_build_core")
    program = "import sys, scikit_build_core.build as backend; backend.build_sdist(sys.argv[1])"
    subprocess.run([sys.executable, "-c", program, tmp_path], cwd=ROOT, check=True)
    with tarfile.open(*tmp_path.glob("*.tar.gz")) as archive:
        held = {Path(*Path(member).parts[1:]) for member in archive.getnames()}

    files = [ROOT / "CMakeLists.txt", *ROOT.glob("cpp/**/*.*"), *ROOT.glob("fastfair/**/*.*")]
    sources = {file.relative_to(ROOT) for file in files if file.suffix not in (".so", ".pyc")}
    assert sources - held == set()
    assert [file for file in held if file.suffix in (".so", ".o", ".pyc", ".whl")] == []
