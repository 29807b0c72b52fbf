"""A ReLU network with two hidden layers, backpropagation and Adam (Kingma and Ba, 2015), in single precision.

A layer's matrix has a row per input and a last row of biases; activations have a last column of ones to match.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mcgui.core.random import Purpose, uniforms
from mcgui.core.records import Array, aligned_zeros
from mcgui.core.space import Plane, State
from mcgui.jit.arithmetic import scale
from mcgui.jit.decorators import entry, kernel, large_kernel, summing_kernel
from mcgui.jit.matmul import multiply, multiply_transposed, transpose
from mcgui.jit.rows import Row, store_row, with_item
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.weights import Weights

MEAN_DECAY, SQUARE_DECAY, ADAM_FLOOR = 0.9, 0.999, 1e-8
# Each layer stacks five matrices of one shape.
WEIGHTS, TARGET, GRADIENT, MEAN, SQUARE = range(5)
DEPTH = 3
_STATES_AT_ONCE = 120


class Wiring(NamedTuple):
    """A copy of a network as plain arrays, for drawing it. Each layer has a matrix, input by unit, and biases."""

    matrices: tuple[Array, ...]
    biases: tuple[Array, ...]
    rectified: bool  # Whether hidden units pass only what is above zero.
    input_scale: Array | float = 1.0
    input_shift: Array | float = 0.0
    value_scale: float = 1.0

    def responses(self, states: Array, most: int | None = None) -> list[Array]:
        """Each layer's activations in these states, beginning with the inputs, for `most` units a layer at most."""
        seen = [states * self.input_scale + self.input_shift]
        for depth, (matrix, bias) in enumerate(zip(self.matrices[:-1], self.biases, strict=False), 2):
            wanted = most if depth == len(self.matrices) else None  # The next layer needs all of this one.
            sums = seen[-1] @ matrix[:, :wanted] + bias[:wanted]
            seen.append(np.maximum(sums, 0) if self.rectified else sums)
        return [each[..., :most] for each in seen]

    def values(self, states: Array) -> Array:
        return self.value_scale * (self.responses(states)[-1] @ self.matrices[-1] + self.biases[-1])


class Layers(NamedTuple):
    """The ReLU network's three layers. Each array stacks weights, target weights, gradient and Adam's moments."""

    first_layer: Array
    second_layer: Array
    last_layer: Array


class Activations(NamedTuple):
    """The activations of every layer, a row per example. Layer i reads element i and writes element i + 1."""

    inputs: Array
    first: Array
    second: Array
    outputs: Array

    @staticmethod
    def ones(examples: int, hidden: int, actions: int) -> "Activations":
        return Activations(*(np.ones((examples, width), np.float32) for width in (3, hidden + 1, hidden + 1, actions)))


class Gradients(NamedTuple):
    """The gradient of the loss with respect to each layer's output, and working space for backpropagation."""

    first: Array
    second: Array
    outputs: Array  # The caller fills this in.
    transposed_weights: Array

    @staticmethod
    def zeros(examples: int, hidden: int, actions: int) -> "Gradients":
        shapes = (examples, hidden), (examples, hidden), (examples, actions), (max(hidden, actions), hidden)
        return Gradients(*(aligned_zeros(shape, np.float32) for shape in shapes))


@large_kernel
def run_forward(layers: Layers, copy: int, seen: Activations) -> None:
    """The forward pass: fill in the activations, using the WEIGHTS or their TARGET copy."""
    for depth in range(DEPTH):
        floor = 0.0 if depth < DEPTH - 1 else -np.inf  # A floor of zero is the ReLU.
        multiply(seen[depth], layers[depth][copy], seen[depth + 1], floor)


@large_kernel
def backpropagate(layers: Layers, seen: Activations, slopes: Gradients) -> None:
    """The backward pass: fill in each layer's GRADIENT, from the loss's gradient at the outputs."""
    for depth in range(DEPTH - 1, -1, -1):
        layer, inputs = layers[depth], seen[depth]
        multiply_transposed(inputs, slopes[depth], layer[GRADIENT])
        if depth > 0:
            transposed, earlier = slopes.transposed_weights[: layer.shape[2]], slopes[depth - 1]
            transpose(layer[WEIGHTS], transposed)
            multiply(slopes[depth], transposed, earlier, -np.inf)
            for row in range(earlier.shape[0]):
                for unit in range(earlier.shape[1]):
                    earlier[row, unit] *= np.float32(inputs[row, unit] > 0)


@summing_kernel
def _squared_length(slopes: Array) -> Any:
    total = np.float32(0)
    for i in range(len(slopes)):
        total += slopes[i] * slopes[i]
    return total


@large_kernel
def clip_gradient(layers: Layers, longest: float) -> None:
    """Shorten the GRADIENT, taken over all layers, to at most this length."""
    squared = 0.0
    for layer in layers:
        squared += _squared_length(layer[GRADIENT].flat)
    if squared > longest * longest:
        factor: Any = np.float32(longest / math.sqrt(squared))
        for layer in layers:
            scale(layer[GRADIENT].flat, factor)


@large_kernel
def adam_step(layers: Layers, step_size: float, count: int) -> None:
    """Move the weights by Adam's update number `count`, using each layer's GRADIENT."""
    rate = np.float32(step_size / (1 - MEAN_DECAY ** float(count)))
    unbias = np.float32(1 / (1 - SQUARE_DECAY ** float(count)))
    for layer in layers:
        weights, slopes = layer[WEIGHTS].flat, layer[GRADIENT].flat
        means, squares = layer[MEAN].flat, layer[SQUARE].flat
        for i in range(len(weights)):
            mean = means[i] + np.float32(1 - MEAN_DECAY) * (slopes[i] - means[i])
            square = squares[i] + np.float32(1 - SQUARE_DECAY) * (slopes[i] * slopes[i] - squares[i])
            # A dead unit's averages would fade into denormal numbers, which are very slow.
            means[i] = mean if abs(mean) > np.float32(1e-20) else np.float32(0)
            squares[i] = square if square > np.float32(1e-30) else np.float32(0)
            weights[i] -= rate * mean / (math.sqrt(square * unbias) + np.float32(ADAM_FLOOR))


@large_kernel
def refresh_target(layers: Layers) -> None:
    """Copy the weights to the target network."""
    for layer in layers:
        weights, target = layer[WEIGHTS].flat, layer[TARGET].flat
        for i in range(len(weights)):
            target[i] = weights[i]


class ReluNetwork(NamedTuple):
    """A network with two hidden ReLU layers that gives action values."""

    input_box: Plane  # The states that become inputs from −2 to 2.
    zeros: Row
    value_scale: float  # An output of 1 is this much value, so that weights need not grow large.
    layers: Layers
    single: Activations
    seen: Array  # The latest two states.

    @staticmethod
    def random(setup: Setup, hidden: int, input_box: Plane, value_scale: float) -> "ReluNetwork":
        """A network with random initial weights, uniform within ±1/√(a layer's inputs)."""
        actions = setup.env.action_count
        shapes = (3, hidden), (hidden + 1, hidden), (hidden + 1, actions)
        layers = Layers(*(aligned_zeros((5, *shape), np.float32) for shape in shapes))
        draws = 2 * uniforms(setup.seed, Purpose.WEIGHTS, sum(math.prod(shape) for shape in shapes)) - 1
        for layer, (rows, columns), gain in zip(layers, shapes, (1, 1, 1 / value_scale), strict=True):
            layer[WEIGHTS] = layer[TARGET] = gain * draws[: rows * columns].reshape(rows, columns) / math.sqrt(rows - 1)
            draws = draws[rows * columns :]
        single = Activations.ones(1, hidden, actions)
        return ReluNetwork(input_box, setup.zeros, value_scale, layers, single, np.zeros((2, 2)))

    def wiring(self) -> Wiring:
        """A copy of the layers, for drawing the network."""
        layers, per_unit = [layer[WEIGHTS].astype(float) for layer in self.layers], np.divide(4, self.input_box.length)
        matrices, biases = tuple(each[:-1] for each in layers), tuple(each[-1] for each in layers)
        return Wiring(matrices, biases, True, per_unit, -2 - per_unit * self.input_box.low, self.value_scale)

    def fill_all_values(self, states: Array, out: Array) -> None:
        """Write the action values of many states to `out`, which is quicker than `values` for each."""
        hidden, actions = self.layers.first_layer.shape[2], out.shape[1]
        for first in range(0, len(states), _STATES_AT_ONCE):
            some = slice(first, first + _STATES_AT_ONCE)
            _fill_batch_values(self, states[some], Activations.ones(len(out[some]), hidden, actions), out[some])

    @kernel
    def set_input(self, inputs: Array, state: State | Array) -> None:
        """Write a state, scaled, to one row of the network's inputs."""
        across, up = self.input_box.to_unit_square(state)
        inputs[0], inputs[1] = 4 * across - 2, 4 * up - 2

    @kernel
    def output_values(self, outputs: Array) -> Row:
        """The action values that one row of the network's outputs stands for."""
        values = self.zeros
        for action in range(len(values)):
            values = with_item(values, action, self.value_scale * outputs[action])
        return values

    @kernel
    def see(self, time: int, state: State) -> None:
        store_row(self.seen[time & 1], state)

    @kernel
    def values_at(self, time: int) -> Row:
        return self.values((self.seen[time & 1, 0], self.seen[time & 1, 1]))

    @kernel
    def values(self, state: State) -> Row:
        self.set_input(self.single.inputs[0], state)
        run_forward(self.layers, WEIGHTS, self.single)
        return self.output_values(self.single.outputs[0])


@entry
def _fill_batch_values(network: ReluNetwork, states: Array, seen: Activations, out: Array) -> None:
    """Write the action values of these states to `out`, in one forward pass."""
    for i in range(len(states)):
        network.set_input(seen.inputs[i], (states[i, 0], states[i, 1]))
    run_forward(network.layers, WEIGHTS, seen)
    for i in range(len(states)):
        store_row(out[i], network.output_values(seen.outputs[i]))


class LayerWeights(NamedTuple):
    """The WeightStore of the ReLU network: its weights by flat index, layer by layer."""

    layers: Layers
    action_names: tuple[str, ...]

    def flat(self, matrix: int) -> Array:
        """All layers' weights as one vector, or another of their matrices, such as MEAN, chosen by `matrix`."""
        return np.concatenate([layer[matrix].ravel() for layer in self.layers], dtype=np.float64)

    def export(self) -> Weights:
        return {name: layer[WEIGHTS].copy() for name, layer in self.layers._asdict().items()}

    def load(self, arrays: Weights) -> None:
        for name, layer in self.layers._asdict().items():
            layer[WEIGHTS] = layer[TARGET] = arrays[name]

    def read(self, indices: Array) -> Array:
        return self.flat(WEIGHTS)[indices]

    def changeable(self, state: State) -> Array:
        return np.arange(sum(layer[WEIGHTS].size for layer in self.layers))

    def active_in(self, state: State) -> Array:
        last = self.layers[-1][WEIGHTS]
        return self.changeable(state)[-last.size :].reshape(last.shape)

    def name(self, index: int) -> str:
        for depth, layer in enumerate(self.layers, 1):
            if index < layer[WEIGHTS].size:
                row, column = divmod(index, layer.shape[2])
                source = "bias" if row == layer.shape[1] - 1 else row
                return f"layer {depth}: {source}→{self.action_names[column] if layer is self.layers[-1] else column}"
            index -= layer[WEIGHTS].size
        raise IndexError(index)
