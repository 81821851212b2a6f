import pytest


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes, with line ends as they are, and returns the path."""

    def write(content, name="edges.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def edges_of():
    """A graph's edges as {(id, id): weight}; an undirected edge has its earlier row first."""

    def edges_of(graph):
        ids, entries = graph.ids.tolist(), graph.adjacency.todok()
        if not graph.directed:
            assert (graph.adjacency != graph.adjacency.T).nnz == 0
        return {
            (ids[row], ids[column]): float(weight)
            for (row, column), weight in entries.items()
            if graph.directed or row <= column
        }

    return edges_of
