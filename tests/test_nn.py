import copy
import io
import pickle

import numpy as np
import pytest
from scipy import sparse

import fastfair as ff
from fastfair.synthetic import planted_graph

torch = pytest.importorskip("torch")

from fastfair import nn  # noqa: E402

NODES = 60
ADJACENCY, GROUPS, _ = planted_graph(NODES, degree=6, communities=2)
FILTERS = {"exact": {}, "lp": {"remove": 2.5}, "polynomial": {"order": 6}}
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.fixture(params=["cpu", "torch's product", pytest.param("cuda", marks=needs_gpu)])
def device(request, monkeypatch):
    """The second runs on the CPU the sparse product that a GPU runs."""
    if request.param == "torch's product":
        monkeypatch.setattr(nn, "_KERNEL_DEVICE", None)
        return "cpu"
    return request.param


def signal(*shape, dtype=torch.float64):
    return torch.tensor(np.random.default_rng(0).normal(size=(NODES, *shape)), dtype=dtype)


def layer(name, groups=GROUPS, **options):
    if name == "monet":
        return nn.MONET(groups, strength=0.7, **options)
    return nn.GraphFilter(ff.design_filter(ADJACENCY, groups, name, **FILTERS[name]), **options)


@pytest.mark.parametrize("method", FILTERS)
def test_a_filter_layer_is_the_filter(method, device):
    designed, x = ff.design_filter(ADJACENCY, GROUPS, method, **FILTERS[method]), signal(3)
    result = nn.GraphFilter(designed).to(device)(x.float().to(device))
    assert result.dtype == torch.float32
    assert not np.allclose(designed @ x.numpy(), x, atol=1e-2)
    np.testing.assert_allclose(result.cpu(), designed @ x.numpy(), atol=1e-5)


@pytest.mark.parametrize("name", [*FILTERS, "monet"])
def test_gradients(name, device):
    module = layer(name, dtype=torch.float64).to(device)
    x = signal(2).to(device).requires_grad_()
    assert torch.autograd.gradcheck(module, x, fast_mode=True, nondet_tol=1e-10)
    assert torch.autograd.gradgradcheck(module, x, fast_mode=True, nondet_tol=1e-10)


def test_a_rectangular_matrix_and_its_gradient(device):
    matrix = sparse.random_array((7, NODES), density=0.2, format="coo", random_state=0)
    x = signal(3).to(device).requires_grad_()
    product = nn.SparseMatrix(matrix, dtype=torch.float64).to(device) @ x
    np.testing.assert_allclose(product.detach().cpu(), matrix @ signal(3).numpy())
    product.sum().backward()
    np.testing.assert_allclose(x.grad.cpu(), matrix.T @ np.ones((7, 3)))


@pytest.mark.parametrize("name", [*FILTERS, "monet"])
def test_state_survives_saving_copying_and_casting(name):
    module, other = layer(name), layer(name, np.roll(GROUPS, 7))
    x = signal(2, dtype=torch.float32)
    expected = module(x)
    assert not torch.allclose(other(x), expected, atol=1e-4)
    file = io.BytesIO()
    torch.save(module.state_dict(), file)
    other.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    for twin in (other, copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
        assert torch.equal(twin(x), expected)
    torch.testing.assert_close(module.double()(x.double()).float(), expected)
    assert all(buffer.is_meta for buffer in module.to("meta").buffers())


def test_loading_a_matrix_replaces_its_products_and_is_checked():
    matrix = sparse.eye_array(NODES, format="csr")
    module, x = nn.SparseMatrix(matrix), signal(1, dtype=torch.float32)
    module(x)
    state = nn.SparseMatrix(matrix[::-1]).state_dict()
    module.load_state_dict(state)
    assert torch.equal(module(x), x.flip(0))
    assert (matrix != sparse.eye_array(NODES)).nnz == 0
    module.load_state_dict(state | {"columns": state["columns"] + 5})
    with pytest.raises(ValueError, match="indices must be <"):
        module(x)


@pytest.mark.parametrize("name", [*FILTERS, "monet"])
def test_any_shape_and_precision(name):
    module, x = layer(name), signal(2, 3, dtype=torch.float32)
    torch.testing.assert_close(module(x)[:, 1, 2], module(x[:, 1, 2]))
    with torch.autocast("cpu"):
        assert torch.equal(module(x), layer(name)(x))
        assert module(x.bfloat16()).dtype == torch.bfloat16
    with pytest.raises(ValueError, match="a row for each of the 60 nodes"):
        module(x[:10])


def test_monet_removes_every_correlation_from_the_layer_and_from_its_update():
    age = np.random.default_rng(1).normal(1e6, 1, NODES)
    metadata = np.column_stack([GROUPS, age - age.mean(), np.ones(NODES)])
    weights = (signal(4) + torch.tensor(metadata.sum(1, keepdims=True))).float().requires_grad_()
    clean = nn.MONET({"group": GROUPS, "age": age})(weights)
    clean.pow(3).sum().backward()
    assert np.abs(metadata.T @ weights.detach().numpy()).min() > 5
    assert np.abs(metadata.T @ clean.detach().numpy()).max() < 1e-3
    assert np.abs(metadata.T @ weights.grad.numpy()).max() < 1e-3


def test_strength_scales_the_leakage():
    centred, x = torch.tensor(GROUPS - GROUPS.mean()), signal(3)
    for strength in (0, 0.25, 1):
        clean = nn.MONET(GROUPS, strength=strength, dtype=torch.float64)(x)
        torch.testing.assert_close(centred @ clean, (1 - strength) * centred @ x)
    with pytest.raises(ValueError, match="strength"):
        nn.MONET(GROUPS, strength=2)


def test_metadata_that_changes_is_algorithm_one(device):
    x = signal(3).to(device)
    z = torch.tensor(np.random.default_rng(2).normal(size=(NODES, 2)) @ [[1, 0, 1], [0, 1e9, 0]])
    q = np.linalg.qr(z[:, :2].numpy())[0]
    unit = nn.MONET(None, center=False, dtype=torch.float64).to(device)
    expected = (np.eye(NODES) - q @ q.T) @ signal(3).numpy()
    np.testing.assert_allclose(unit(x, z.to(device)).cpu(), expected, atol=1e-9)
    with pytest.raises(ValueError, match="needs metadata"):
        unit(x)


def test_no_gradient_flows_to_the_metadata():
    z = signal(2).flip(0).requires_grad_()
    assert not nn.MONET(None, dtype=torch.float64)(signal(3), z).requires_grad


def test_without_centring_a_number_takes_out_only_itself():
    number, x = signal() + 3, signal(2).flip(0) + 5
    clean = nn.MONET(number.numpy(), center=False, dtype=torch.float64)(x)
    assert (number @ clean).abs().max() < 1e-9 and clean.sum(0).abs().min() > 1


def test_a_batch_is_projected_by_the_strength():
    unit, x = nn.MONET(GROUPS, strength=0.5), signal(3).float()
    whole = unit(x)
    assert torch.allclose(unit.eval()(x[:9], nodes=range(9)), whole[:9], atol=1e-6)


def batches(count, size, nodes, seed=0):
    rng = np.random.default_rng(seed)
    return [torch.tensor(rng.choice(nodes, size, replace=False)) for _ in range(count)]


def test_batches_teach_monet_the_whole_graphs_projection(device):
    groups = np.arange(3000) % 3
    x = torch.tensor(np.random.default_rng(0).normal(size=(3000, 4)) + 5 * groups[:, None]).float()
    x, unit = x.to(device), nn.MONET(groups).to(device)
    for nodes in batches(40, 200, 3000):
        assert unit(x[nodes], nodes=nodes).std() < 1.1 < 3.5 < x[nodes].std()
    unit.eval()
    everyone = unit(x, nodes=torch.arange(3000))
    torch.testing.assert_close(everyone, unit(x), atol=0.12, rtol=0)
    for nodes in ([7], [7, 7, 2], np.arange(0, 3000, 3), torch.zeros(0, dtype=torch.int64)):
        torch.testing.assert_close(unit(x[nodes], nodes=nodes), everyone[nodes])
    restored = nn.MONET(groups).to(device).eval()
    restored.load_state_dict(unit.state_dict())
    assert torch.equal(restored(x[:1], nodes=[0]), unit(x[:1], nodes=[0]))


def test_a_training_batch_of_one_keeps_its_row_and_a_large_one_projects_the_gradient():
    unit, x = nn.MONET(GROUPS), signal(3).float().requires_grad_()
    exact = unit(x).detach()  # a full pass sets the running estimate
    torch.testing.assert_close(unit.eval()(x[:1], nodes=[0]), exact[:1])
    assert (unit.train()(x[:1], nodes=[0]) / exact[:1]).min() > 0.7
    nodes = np.tile(np.arange(NODES), 20)
    (unit(x[nodes], nodes=nodes)[GROUPS[nodes] == 1].sum() / 20).backward()
    assert x.grad.abs().max() < 0.02  # 1 without the unit


def test_the_one_member_of_a_rare_group_in_a_batch_keeps_its_row():
    groups = (np.arange(3000) < 30).astype(int)
    x = torch.tensor(np.random.default_rng(0).normal(size=(3000, 8))).float()
    unit, nodes = nn.MONET(groups), np.arange(29, 200)
    exact = unit(x)
    assert unit(x[nodes], nodes=nodes)[0].norm() > 0.7 * exact[29].norm()


def test_a_state_without_a_running_estimate_loads():
    state = {
        name: value for name, value in nn.MONET(GROUPS).state_dict().items() if name != "running"
    }
    unit = nn.MONET(np.roll(GROUPS, 7))
    unit.load_state_dict(state)
    assert torch.equal(unit(signal(2)), nn.MONET(GROUPS)(signal(2)))


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([0, 60], "from 0 to 59"),
        ([0, -1], "from 0 to 59"),
        ([0.0, 1.0], "row numbers"),
        ([0], "a row for each"),
        ([0, 1], "no running estimate"),
    ],
)
def test_bad_batches(nodes, message):
    with pytest.raises(ValueError, match=message):
        nn.MONET(GROUPS).eval()(signal(3)[:2], nodes=nodes)


def test_no_layer_holds_a_square_matrix():
    adjacency, groups, _ = planted_graph(100_000, degree=2)
    for module in (nn.MONET(groups), nn.GraphFilter(ff.design_filter(adjacency, groups))):
        assert sum(buffer.numel() for buffer in module.buffers()) < 3 * len(groups)
        assert module(torch.ones(len(groups))).isfinite().all()


def test_the_layers_train_inside_a_geometric_model():
    geometric = pytest.importorskip("torch_geometric.nn")
    torch.manual_seed(0)
    steps = [(layer("exact"), "x -> x"), (geometric.GCNConv(3, 2), "x, edges -> x")]
    model = geometric.Sequential("x, edges", [*steps, (nn.MONET(GROUPS), "x -> x")])
    edges = torch.tensor(np.array(ADJACENCY.nonzero()), dtype=torch.int64)
    output = model(signal(3, dtype=torch.float32), edges)
    output.square().sum().backward()
    assert output[GROUPS == 1].mean(0).abs().max() < 1e-6
    assert model[1].lin.weight.grad.abs().min() > 0
