from pathlib import Path

import pytest
from cyclopts import App

from fastfair.cli import _COMMANDS, main
from fastfair.cli.options import GraphOptions
from fastfair.cli.words import with_flags
from tests.reading import ids_and_vectors


def read(*arguments):
    app = App()

    @app.default
    def command(edges: str, *, graph: GraphOptions = GraphOptions()):  # noqa: B008
        return graph.read(edges)

    call, bound, _ = app.parse_args(list(map(str, arguments)))
    return call(*bound.args, **bound.kwargs)


def test_flags_reach_the_graph(tmp_path):
    edges, users = tmp_path / "u.data", tmp_path / "users.csv"
    edges.write_text("9\t1\t1\t4\n9\t2\t1\t5\n")
    users.write_text("sex,key\nm,2\nf,1\n")
    flags = ["--columns", 1, 2, "--separator", "tab", "--no-header", "--id-column", "key"]
    graph = read(edges, *flags, "--weight", 3, "--bipartite", "--source-nodes", users)
    assert graph.adjacency.toarray()[2].tolist() == [4, 5, 0]
    assert graph.column("sex").tolist() == ["f", "m", None]
    with pytest.raises(ValueError, match="--bipartite"):
        read(edges, "--source-nodes", users)


@pytest.fixture
def embed(tmp_path, monkeypatch, cli):
    """Runs `fastfair embed` on a ring, and returns its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    Path("edges.csv").write_text("".join(f"@{i},@{(i + 1) % 40}\n" for i in range(40)))
    rows = "".join(f"@{i},{i % 3 - 1},{'ab'[i % 2]}\x1b[31m,{i % 4}\n" for i in range(40))
    Path("nodes.csv").write_text("id,region,sex\a,size\n" + rows)
    return lambda words: cli(f"embed --nodes nodes.csv --dim 8 {words}")


def test_a_flag_takes_several_words_and_stops_at_a_file(embed):
    flags = "-o m.npz --unknown region=-1 --kind size=continuous --sensitive region sex\a size"
    status, printed = embed(f"{flags} edges.csv")
    assert status == 0
    assert "region: 2 groups" in printed
    assert "size: continuous" in printed
    assert r"sex\x07: 2 groups (a\x1b[31m: 20" in printed
    assert printed.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o m.npz --threads 0", "--threads must be"),
        ("-o m.npz --weight 0 --count-repeats", "--count-repeats makes the weights"),
        ("-o v.csv", "set --verbatim-ids to write it"),
    ],
)
def test_errors_name_flags(embed, flags, message):
    status, printed = embed(f"edges.csv {flags}")
    assert status == 2
    assert message in printed


def test_ids_are_written_as_they_are_on_request(embed):
    assert embed("edges.csv -o v.csv --verbatim-ids")[0] == 0
    assert ids_and_vectors("v.csv")[0][0] == "@0"


def test_quoted_text_in_a_message_is_left_alone():
    app = App()
    app.command("fastfair.cli.embed:run", name="embed")
    message = "'header=1' is odd: set header=False, weight=False or kinds='groups'"
    assert with_flags(message, app["embed"].assemble_argument_collection()) == (
        "'header=1' is odd: set --no-header, --no-weight or --kind 'groups'"
    )


@pytest.mark.parametrize("command", _COMMANDS)
def test_help_opens_with_an_example_and_ends_with_rare_settings(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    opening, *panels = capsys.readouterr().out.split("╭─ ")
    assert f"Example: fastfair {command}" in opening
    assert panels[-1].startswith(("Rare settings", "Unusual files"))
    assert "--threads" in next(panel for panel in panels if panel.startswith("Rare settings"))
