"""A network as plain arrays, for drawing it."""

from typing import NamedTuple

import numpy as np

from mcgui.core.records import Array


class Wiring(NamedTuple):
    """A copy, in double precision. Each layer has a matrix, input by unit, and a bias for each unit."""

    matrices: tuple[Array, ...]
    biases: tuple[Array, ...]
    rectified: bool  # Whether hidden units pass only what is above zero.
    input_scale: Array | float = 1.0
    input_shift: Array | float = 0.0
    value_scale: float = 1.0

    def responses(self, states: Array, most: int | None = None) -> list[Array]:
        """Of the inputs and then of each hidden layer, with at most this many units along the last axis."""
        seen = [states * self.input_scale + self.input_shift]
        for depth, (matrix, bias) in enumerate(zip(self.matrices[:-1], self.biases, strict=False), 2):
            wanted = most if depth == len(self.matrices) else None  # The next layer needs all of this one.
            sums = seen[-1] @ matrix[:, :wanted] + bias[:wanted]
            seen.append(np.maximum(sums, 0) if self.rectified else sums)
        return [each[..., :most] for each in seen]

    def values(self, states: Array) -> Array:
        return self.value_scale * (self.responses(states)[-1] @ self.matrices[-1] + self.biases[-1])
