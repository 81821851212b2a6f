import numpy as np
import pytest
from scipy import sparse

import fastfair as ff
from fastfair.features import read_features
from fastfair.gnn.settings import Training
from fastfair.spectral import SparseProduct, normalized_adjacency
from fastfair.synthetic import planted_graph

torch = pytest.importorskip("torch")

from bench.classification_data import generate  # noqa: E402
from fastfair import nn  # noqa: E402
from fastfair.gnn import network  # noqa: E402

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


class FixedDropout:
    """Drops the same units at every node, so that a reference can do likewise."""

    scale = 2.0

    def mask(self, hidden):
        return torch.arange(hidden.shape[1], device=hidden.device) % 2 * self.scale


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dropout", [None, FixedDropout()], ids=["whole", "dropout"])
@pytest.mark.parametrize("filtered", [False, True])
@pytest.mark.parametrize(
    ("kind", "classes"), [("dense", 2), ("dense", 3), ("dense, as on a GPU", 3), ("sparse", 3)]
)
def test_logits_and_gradients_are_the_textbook_model(
    kind, classes, filtered, dropout, device, monkeypatch
):
    if kind == "dense, as on a GPU":
        monkeypatch.setattr(network, "_KERNEL_DEVICE", None)
    rng = np.random.default_rng(0)
    adjacency, groups, _ = planted_graph(700, degree=3)
    normalized = normalized_adjacency(adjacency, self_loops=True, dtype=np.float32)
    x = rng.standard_normal((700, 5), np.float32)
    monkeypatch.setattr(network, "_DENSE_ADVANTAGE", 0)
    features = read_features(
        ff.Graph(adjacency), sparse.csr_array(x + 1) if kind == "sparse" else x
    )
    x = (x - x.mean(0)) / x.std(0)
    designed = ff.design_filter(adjacency, groups)
    inside, step = designed if filtered else None, SparseProduct(normalized)
    propagation = network.Propagation(step, features, torch.device(device), inside)
    weights = network.Weights(5, 6, classes, rng).to(device)
    for parameter in weights.parameters():
        parameter.data += 0.1
    rows = np.arange(0, 700, 5), np.arange(1, 700, 50)
    learning, checking = network.Network(propagation, 6, rows)(weights, dropout)

    dense = normalized @ (designed @ np.eye(700) if filtered else np.eye(700))
    a, x = (torch.tensor(array, dtype=torch.float32, device=device) for array in (dense, x))
    hidden = (a @ (x @ weights.first[:, :-1].T) + weights.first[:, -1]).relu()
    dropped = hidden * dropout.mask(hidden) if dropout else hidden
    expected = [(a @ h @ weights.second.T + weights.bias).T for h in (dropped, hidden)]
    close = {"atol": 2e-5, "rtol": 1e-4}
    for ours, theirs, part in zip((learning, checking), expected, rows, strict=True):
        torch.testing.assert_close(ours.softmax(0), theirs[:, part].softmax(0), **close)
    served = torch.tensor(weights.layers().logits(step, features, inside)).float().softmax(1)
    torch.testing.assert_close(served, expected[1].T.softmax(1).cpu(), **close)
    ours, theirs = (
        torch.autograd.grad(logits.log_softmax(0)[1].mean(), list(weights.parameters()))
        for logits in (learning, expected[0][:, rows[0]])
    )
    torch.testing.assert_close(ours, theirs, **close)


def test_dropout_masks_have_the_rate_and_are_unrelated():
    dropout = network.Dropout(0.25, 40_000, np.random.default_rng(0), torch.device("cpu"))
    one, other = (dropout.mask(torch.empty(8, 5000)).flatten() for _ in range(2))
    assert (one == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert one.mean() == pytest.approx(1, abs=0.02)
    assert abs(np.corrcoef(one, other)[0, 1]) < 0.02


def test_the_plain_gcn_is_pytorch_geometrics():
    pytest.importorskip("torch_geometric")
    from bench.gnn import geometric_scores

    problem = generate(1500)
    ours = problem.classify(3, method="none", epochs=25, device="cpu")
    assert np.argmin(ours.losses) > 10
    theirs = geometric_scores(problem, 3, Training(epochs=25))
    np.testing.assert_allclose(ours.scores, theirs, atol=1e-3)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "options",
    [
        {"method": "none", "dropout": 0.3},
        {"method": "penalty"},
        {"graph_filter": "polynomial"},
    ],
    ids=str,
)
def test_the_gpus_code_gives_the_cpus_scores(options, device, monkeypatch):
    """On "cpu", the GPU's sparse product and dense layers are what runs."""
    problem = generate(500)
    expected = problem.classify(0, epochs=8, device="cpu", **options).scores
    monkeypatch.setattr(nn, "_KERNEL_DEVICE", None)
    monkeypatch.setattr(network, "_KERNEL_DEVICE", None)
    scores = problem.classify(0, epochs=8, device=device, **options).scores
    assert np.abs(scores - expected).mean() < 1e-3
