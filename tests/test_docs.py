"""The manual, the README and the examples run as written."""

import re
import runpy
import shlex
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest

import fastfair as ff
from fastfair.cli import main
from fastfair.synthetic import planted_graph

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks(page, language):
    """Each fenced block, after enough blank lines for a traceback to point into the page."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(1)) + block[1]
        for block in re.finditer(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    ]


def name(path):
    return path.name


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name)
def test_python_blocks_run_in_order(page):
    names = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        if re.search(r"torch|classify\(", block):
            pytest.importorskip("torch")
        if "from implicit" in block:
            pytest.importorskip("implicit")
        exec(compile(block, page, "exec"), names)


def following(words, *flags):
    return [word for flag, word in pairwise(words) if flag in flags]


def test_readme_commands_run():
    """With a generated edges.csv and nodes.csv. A command that reads any other file is left out."""
    lines = "".join(blocks(README, "(?:sh|bash)")).replace("\\\n", " ").splitlines()
    commands = [shlex.split(line, comments=True) for line in lines]
    commands = [words[1:] for words in commands if words and Path(words[0]).name == "fastfair"]
    assert commands

    adjacency, groups, communities = planted_graph(2000, communities=3)
    columns = {"id": range(2000)}
    for words in commands:
        columns |= dict.fromkeys(following(words, "--sensitive"), groups)
        columns |= dict.fromkeys(following(words, "--label", "--labels"), communities)
    edges = dict(zip(["source", "target"], adjacency.nonzero(), strict=True))
    for file, table in ("edges.csv", edges), ("nodes.csv", columns):
        rows = [table, *zip(*table.values(), strict=True)]
        Path(file).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))

    for words in commands:
        written = following(words, "-o", "--output", "--plot")
        read = {word for word in words if Path(word).suffix[1:].isalpha()} - set(written)
        if not all(Path(file).exists() for file in read):
            continue
        if words[0] == "classify" and not find_spec("torch"):
            continue
        if words[0] == "neighbors":  # the README's nodes have names, and these have numbers
            words = [words[0], words[1], "7"]
        with pytest.raises(SystemExit) as stop:
            main(words)
        assert stop.value.code in (0, None), words  # for an audit, a pass
        assert all(Path(file).exists() for file in written), words


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)[^)]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_reference_is_current_and_complete():
    pytest.importorskip("torch")
    script = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
    assert set(ff.__all__) <= {name for names in script["SECTIONS"].values() for name in names}
    current = script["PAGE"].read_text(encoding="utf-8") == script["page"]()
    assert current, "docs/reference/api.md is out of date: run `make docs`"


def example(name):
    return SimpleNamespace(**runpy.run_path(str(ROOT / "examples" / f"{name}.py")))


def test_friend_suggestions():
    shares = example("friend_suggestions").shares
    plain, fair = shares["plain"], shares["balanced"]
    assert min(plain["stated"], plain["blank"]) > 0.9
    assert (fair["stated"], fair["blank"]) == pytest.approx((0.5, 0.5), abs=0.05)
    assert fair["interest"] > plain["interest"] - 0.1


def test_recommendations_under_attack():
    pushed_in = example("recommendations_under_attack").pushed_in
    assert pushed_in["no defence"] >= 8
    assert pushed_in["caught accounts deleted"] > pushed_in["campaign removed"] == 0


def test_sampled_batches():
    pytest.importorskip("torch")
    results = example("sampled_batches").results
    assert results["with MONET"]["gap"] < 0.08 < 0.2 < results["plain"]["gap"]
    assert results["with MONET"]["accuracy"] > 0.7


def test_audit_of_other_vectors():
    ran = example("audit_of_other_vectors")
    assert (ran.report.baseline.verdict, ran.report.verdict) == ("fail", "pass")
    assert ran.report.utility.f1 > 0.9  # 0.2 by chance
