"""A small multi-layer perceptron and its optimiser, for any loss."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from lrabstain._types import Array


class Tape(NamedTuple):
    """What `backward` needs of a forward pass: each layer's input, each hidden layer's gate."""

    inputs: list[Array]
    gates: list[Array]


class Network:
    """Affine layers, with the smooth rectifier `x * sigmoid(x)` between them.

    Parameters
    ----------
    sizes
        The widths of the input, the hidden layers and the output.
    rng
        Draws the first weights.
    dtype
        The type of the parameters. Inputs of the same type are the quickest.

    Attributes
    ----------
    parameters
        Each layer's weights and then its biases, to be updated in place.

    Examples
    --------
    >>> X = np.linspace(-2, 2, 50)[:, None]
    >>> network = Network([1, 16, 1], np.random.default_rng(0))
    >>> optimizer = AdamW(network.parameters, rate=0.02)
    >>> for _ in range(300):
    ...     output, tape = network.forward(X)
    ...     optimizer.step(network.backward(tape, (output - X**2) / len(X))[0])
    >>> bool(np.abs(network(X) - X**2).mean() < 0.1)
    True
    """

    def __init__(
        self, sizes: Sequence[int], rng: np.random.Generator, dtype: DTypeLike = np.float64
    ) -> None:
        self.parameters: list[Array] = []
        for n_in, n_out in pairwise(sizes):
            weights = rng.standard_normal((n_in, n_out)) / np.sqrt(n_in)
            self.parameters += [weights.astype(dtype), np.zeros(n_out, dtype)]

    def __call__(self, X: Array) -> Array:
        """Return the output for the rows of `X`."""
        return self.forward(X)[0]

    def forward(self, X: Array) -> tuple[Array, Tape]:
        """Return the output for the rows of `X`, and the tape that `backward` takes."""
        tape = Tape([], [])
        for weights, biases in zip(self.parameters[::2], self.parameters[1::2], strict=True):
            if tape.inputs:
                # The sigmoid by way of tanh, which cannot overflow.
                gate = np.tanh(0.5 * X)
                gate *= 0.5
                gate += 0.5
                X *= gate
                tape.gates.append(gate)
            tape.inputs.append(X)
            X = X @ weights
            X += biases
        return X, tape

    def backward(self, tape: Tape, gradient: Array) -> tuple[list[Array], Array]:
        """Turn a loss's gradient in the output into those in `parameters` and in the input.

        Rows are summed, so divide `gradient` by their number for a mean loss.
        """
        gradients: list[Array] = []
        for layer in reversed(range(len(tape.inputs))):
            X = tape.inputs[layer]
            gradients[:0] = X.T @ gradient, gradient.sum(axis=0)
            gradient = gradient @ self.parameters[2 * layer].T
            if layer:
                gate = tape.gates[layer - 1]
                gradient *= gate + X * (1 - gate)
        return gradients, gradient


class AdamW:
    """Adam with decoupled weight decay (Loshchilov and Hutter, 2019), over a list of arrays.

    Parameters
    ----------
    parameters
        The arrays that `step` updates in place.
    rate
        The learning rate, which may be changed between steps.
    decay
        Each step shrinks the parameters by the share `rate * decay`.
    betas
        How much of the mean gradient, and of the mean squared gradient, each step keeps.
    """

    def __init__(
        self,
        parameters: Sequence[Array],
        rate: float = 1e-3,
        decay: float = 0.0,
        betas: tuple[float, float] = (0.9, 0.999),
    ) -> None:
        self.parameters, self.rate, self.decay, self.betas = list(parameters), rate, decay, betas
        self.n_steps = 0
        # All arrays are handled as one, because small arrays spend their time on calls.
        self._mean = np.concatenate([np.zeros_like(array).ravel() for array in self.parameters])
        self._square, self._change = np.zeros_like(self._mean), np.zeros_like(self._mean)
        self._edges = np.cumsum([0, *(array.size for array in self.parameters)]).tolist()

    def step(self, gradients: Sequence[Array]) -> None:
        """Move the parameters against their `gradients`."""
        self.n_steps += 1
        (first, second), change = self.betas, self._change
        np.concatenate(gradients, axis=None, out=change)
        self._mean += (1 - first) * (change - self._mean)
        self._square += (1 - second) * (change * change - self._square)
        np.sqrt(self._square / (1 - second**self.n_steps), out=change)
        change += 1e-8
        np.divide(self._mean, change, out=change)
        change *= self.rate / (1 - first**self.n_steps)
        for array, (start, stop) in zip(self.parameters, pairwise(self._edges), strict=True):
            array *= 1 - self.rate * self.decay
            array -= change[start:stop].reshape(array.shape)
