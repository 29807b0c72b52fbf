"""A ReLU network with two hidden layers, backpropagation and Adam (Kingma and Ba, 2015), in single precision.

A layer's matrix has a row per input and a last row of biases; activations have a last column of ones to match.
"""

import math
from typing import NamedTuple

import numpy as np

from mcgui.core.arithmetic import add_scaled, fill
from mcgui.core.compiled import kernel, large_kernel
from mcgui.core.random import Purpose, uniforms
from mcgui.core.records import Array, aligned_zeros
from mcgui.core.space import ACTION_NAMES, ACTIONS, ActionValues, Track

MEAN_DECAY, SQUARE_DECAY, ADAM_FLOOR = 0.9, 0.999, 1e-8
# Each layer stacks five matrices of one shape.
WEIGHTS, TARGET, GRADIENT, MEAN, SQUARE = range(5)


@large_kernel
def multiply(left: Array, right: Array, out: Array) -> None:
    """out = left @ right in the leading columns of `out`, four rows of `right` at a time."""
    inner, columns = right.shape
    for row in range(left.shape[0]):
        total = out[row]
        for column in range(columns):
            total[column] = 0
        for k in range(0, inner - 3, 4):
            a, b, c, d = left[row, k], left[row, k + 1], left[row, k + 2], left[row, k + 3]
            first, second, third, fourth = right[k], right[k + 1], right[k + 2], right[k + 3]
            for column in range(columns):
                total[column] += a * first[column] + b * second[column] + c * third[column] + d * fourth[column]
        for k in range(inner - inner % 4, inner):
            add_scaled(total, left[row, k], right[k])


@large_kernel
def transpose(matrix: Array, out: Array) -> None:
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            out[row, column] = matrix[column, row]


@large_kernel
def rectify(activations: Array) -> None:
    for row in range(activations.shape[0]):
        for column in range(activations.shape[1]):
            activations[row, column] = max(activations[row, column], np.float32(0))


@large_kernel
def adam_step(layer: Array, step_size: float, count: int) -> None:
    weights, gradient, mean, square = layer[WEIGHTS], layer[GRADIENT], layer[MEAN], layer[SQUARE]
    rate = np.float32(step_size / (1 - MEAN_DECAY**count))
    unbias = np.float32(1 / (1 - SQUARE_DECAY**count))
    for row in range(weights.shape[0]):
        for column in range(weights.shape[1]):
            slope = gradient[row, column]
            average = mean[row, column] + np.float32(1 - MEAN_DECAY) * (slope - mean[row, column])
            power = square[row, column] + np.float32(1 - SQUARE_DECAY) * (slope * slope - square[row, column])
            # A dead unit's averages would fade into denormal numbers, which are very slow.
            mean[row, column] = average if abs(average) > np.float32(1e-20) else np.float32(0)
            square[row, column] = power if power > np.float32(1e-30) else np.float32(0)
            weights[row, column] -= rate * average / (math.sqrt(power * unbias) + np.float32(ADAM_FLOOR))


class Activations(NamedTuple):
    """A row per example."""

    inputs: Array
    first: Array
    second: Array
    outputs: Array

    @staticmethod
    def ones(examples: int, hidden: int) -> "Activations":
        return Activations(*(np.ones((examples, width), np.float32) for width in (3, hidden + 1, hidden + 1, ACTIONS)))


class Slopes(NamedTuple):
    """Room for backpropagation."""

    outputs: Array  # The loss's slope at each output. The caller fills this in.
    first: Array
    second: Array
    turned_weights: Array
    turned_activations: Array

    @staticmethod
    def zeros(examples: int, hidden: int) -> "Slopes":
        shapes = (
            (examples, ACTIONS),
            (examples, hidden),
            (examples, hidden),
            (max(hidden, ACTIONS), hidden),
            (max(hidden + 1, 3), examples),
        )
        return Slopes(*(aligned_zeros(shape, np.float32) for shape in shapes))


@large_kernel
def run_forward(first: Array, second: Array, last: Array, seen: Activations) -> None:
    multiply(seen.inputs, first, seen.first)
    rectify(seen.first)
    multiply(seen.first, second, seen.second)
    rectify(seen.second)
    multiply(seen.second, last, seen.outputs)


@large_kernel
def find_gradient(layer: Array, inputs: Array, slopes: Array, room: Array) -> None:
    turned = room[: inputs.shape[1]]
    transpose(inputs, turned)
    multiply(turned, slopes, layer[GRADIENT])


@large_kernel
def pass_back(layer: Array, inputs: Array, slopes: Array, input_slopes: Array, room: Array) -> None:
    turned = room[: slopes.shape[1]]
    transpose(layer[WEIGHTS], turned)
    multiply(slopes, turned, input_slopes)
    for row in range(input_slopes.shape[0]):
        for unit in range(input_slopes.shape[1]):
            input_slopes[row, unit] *= np.float32(inputs[row, unit] > 0)


class ReluNetwork(NamedTuple):
    track: Track
    value_scale: float  # An output of 1 is this much value, so that weights need not grow large.
    first: Array
    second: Array
    last: Array
    single: Activations

    @staticmethod
    def random(track: Track, hidden: int, value_scale: float, seed: int) -> "ReluNetwork":
        shapes = (3, hidden), (hidden + 1, hidden), (hidden + 1, ACTIONS)
        layers = [aligned_zeros((5, *shape), np.float32) for shape in shapes]
        draws = 2 * uniforms(seed, Purpose.WEIGHTS, sum(math.prod(shape) for shape in shapes)) - 1
        for layer, (rows, columns), gain in zip(layers, shapes, (1, 1, 1 / value_scale), strict=True):
            layer[WEIGHTS] = layer[TARGET] = gain * draws[: rows * columns].reshape(rows, columns) / math.sqrt(rows - 1)
            draws = draws[rows * columns :]
        return ReluNetwork(track, value_scale, layers[0], layers[1], layers[2], Activations.ones(1, hidden))

    @kernel
    def set_input(self, inputs: Array, position: float, velocity: float) -> None:
        across, up = self.track.to_unit_square(position, velocity)
        inputs[0], inputs[1] = 4 * across - 2, 4 * up - 2

    @kernel
    def evaluate(self, copy: int, seen: Activations) -> None:
        """Fill in the outputs, with the WEIGHTS or with their TARGET copy."""
        run_forward(self.first[copy], self.second[copy], self.last[copy], seen)

    @kernel
    def output_values(self, outputs: Array) -> ActionValues:
        return self.value_scale * outputs[0], self.value_scale * outputs[1], self.value_scale * outputs[2]

    @kernel
    def observe(self, time: int, position: float, velocity: float) -> ActionValues:
        return self.values(position, velocity)

    @kernel
    def values(self, position: float, velocity: float) -> ActionValues:
        self.set_input(self.single.inputs[0], position, velocity)
        self.evaluate(WEIGHTS, self.single)
        return self.output_values(self.single.outputs[0])

    @kernel
    def descend(self, seen: Activations, slopes: Slopes, step_size: float, count: int) -> None:
        """One Adam step, from the slopes at the outputs."""
        pass_back(self.last, seen.second, slopes.outputs, slopes.second, slopes.turned_weights)
        pass_back(self.second, seen.first, slopes.second, slopes.first, slopes.turned_weights)
        find_gradient(self.last, seen.second, slopes.outputs, slopes.turned_activations)
        find_gradient(self.second, seen.first, slopes.second, slopes.turned_activations)
        find_gradient(self.first, seen.inputs, slopes.first, slopes.turned_activations)
        for layer in (self.first, self.second, self.last):
            adam_step(layer, step_size, count)

    @kernel
    def refresh_target(self) -> None:
        for layer in (self.first, self.second, self.last):
            for row in range(layer.shape[1]):
                fill(layer[TARGET, row], 0)
                add_scaled(layer[TARGET, row], np.float32(1), layer[WEIGHTS, row])

    @property
    def layers(self) -> dict[str, Array]:
        return {"first_layer": self.first, "second_layer": self.second, "last_layer": self.last}

    def flat(self, matrix: int) -> Array:
        return np.concatenate([layer[matrix].ravel() for layer in self.layers.values()], dtype=np.float64)

    def export(self) -> dict[str, Array]:
        return {name: layer[WEIGHTS].copy() for name, layer in self.layers.items()}

    def load(self, arrays: dict[str, Array]) -> None:
        for name, layer in self.layers.items():
            layer[WEIGHTS] = layer[TARGET] = arrays[name]

    def read(self, indices: Array) -> Array:
        return self.flat(WEIGHTS)[indices]

    def changeable(self) -> Array:
        return np.arange(sum(layer[WEIGHTS].size for layer in self.layers.values()))

    def telling_weights(self, position: float, velocity: float) -> Array:
        return self.changeable()[-self.last[WEIGHTS].size :].reshape(-1, ACTIONS)

    def weight_name(self, index: int) -> str:
        for depth, layer in enumerate(self.layers.values(), 1):
            if index < layer[WEIGHTS].size:
                row, column = divmod(index, layer.shape[2])
                source = "bias" if row == layer.shape[1] - 1 else row
                return f"L{depth} {source}→{ACTION_NAMES[column] if layer is self.last else column}"
            index -= layer[WEIGHTS].size
        raise IndexError(index)
