import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.special import expit

from lrabstain._learning.network import AdamW, Network


def test_the_output_follows_the_formula(rng):
    network, X = Network([3, 5, 2], rng), rng.normal(size=(7, 3)) * 400
    first, first_bias, second, second_bias = network.parameters
    first_bias += 0.3
    hidden = X @ first + first_bias
    assert_allclose(network(X), hidden * expit(hidden) @ second + second_bias, atol=1e-9)


@pytest.mark.parametrize("sizes", [[3, 2], [3, 4, 2], [3, 5, 4, 2]])
def test_gradients_match_finite_differences(rng, sizes):
    network, X, direction = Network(sizes, rng), rng.normal(size=(6, 3)), rng.normal(size=(6, 2))
    gradients, input_gradient = network.backward(network.forward(X)[1], direction)
    for array, gradient in zip([*network.parameters, X], [*gradients, input_gradient], strict=True):

        def loss(values, array=array):
            array.flat = values
            return (network(X) * direction).sum()

        start = array.flatten()
        assert_allclose(gradient.ravel(), approx_fprime(start, loss), atol=1e-5)
        array.flat = start


def test_adamw_follows_the_published_update(rng):
    parameters = [rng.normal(size=(2, 3)), rng.normal(size=3)]
    expected, mean, square = np.concatenate(parameters, axis=None), 0, 0
    optimizer = AdamW(parameters, rate=0.1, decay=0.5)
    for t in range(1, 6):
        gradient = rng.normal(size=9)
        optimizer.step([gradient[:6].reshape(2, 3), gradient[6:]])
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        step = mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
        expected = expected - 0.1 * (step + 0.5 * expected)
    assert_allclose(np.concatenate(parameters, axis=None), expected)
