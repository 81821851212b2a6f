import pytest
from cyclopts import App

from fastfair.cli.options import GraphOptions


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
