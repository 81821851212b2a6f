import numpy as np
import pytest

from fastfair import _core


def arrays(nodes, features, units, outputs):
    rng = np.random.default_rng(0)
    shapes = (nodes, features), (features, units), (outputs, units), (nodes, outputs)
    # Sums of small whole numbers are exact in any order, and some hidden units are exactly 0.
    return [rng.integers(-3, 4, shape).astype(np.float32) for shape in shapes]


def both_passes(inputs, first, second, gradient, threads):
    hidden = np.full((len(inputs), first.shape[1]), np.nan, np.float32)
    result = _core.dense_forward(inputs, first, second, hidden, threads)
    return result, _core.dense_backward(inputs, gradient, second, hidden, threads).sum(0)


@pytest.mark.parametrize("shape", [(1, 1, 32, 1), (101, 18, 32, 1), (4301, 11, 96, 8)], ids=str)
def test_dense_layers_are_numpys(shape, simd_level):
    inputs, first, second, gradient = arrays(*shape)
    result, sums = both_passes(inputs, first, second, gradient, 2)
    hidden = np.maximum(inputs @ first, 0)
    np.testing.assert_array_equal(result, hidden @ second.T)
    expected = [inputs.T @ (gradient @ second * (hidden > 0)), gradient.T @ hidden]
    np.testing.assert_array_equal(sums, np.vstack(expected))


def test_dense_layers_round_alike_on_any_threads(simd_level):
    given = [array / 7 for array in arrays(9000, 5, 32, 2)]
    for one, three in zip(both_passes(*given, 1), both_passes(*given, 3), strict=True):
        assert one.tobytes() == three.tobytes()


def test_a_nan_passes_the_relu(simd_level):
    inputs, first, second, gradient = arrays(7, 2, 32, 1)
    first[0, 5] = np.nan
    assert np.isnan(both_passes(inputs, first, second, gradient, 1)[0]).all()


def test_shapes_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="hidden layer"):
        both_passes(*arrays(7, 2, 20, 1), 1)
    inputs, first, second, gradient = arrays(7, 2, 32, 1)
    with pytest.raises(ValueError, match="first layer"):
        both_passes(inputs, first[1:], second, gradient, 1)
    with pytest.raises(ValueError, match="gradient"):
        both_passes(inputs, first, second, gradient[1:], 1)
