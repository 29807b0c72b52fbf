"""The weights of several linear functions of the same features, as one table with their columns side by side."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.learners.parts.linear_weights import LinearWeights
from mcgui.learners.parts.weights import Weights


class JointWeights(LinearWeights):
    """`parts` are the functions' own stores, under the names that their arrays have in files."""

    def __init__(self, parts: Mapping[str, Any]) -> None:
        first = next(iter(parts.values()))
        super().__init__(first.q, first.features, tuple(name for part in parts.values() for name in part.action_names))
        self.parts = parts
        widths = [part.actions for part in parts.values()]
        self._first_columns = dict(zip(parts, np.cumsum([0, *widths]).tolist(), strict=False))

    def export(self) -> Weights:
        return {name: part.export()["weights"] for name, part in self.parts.items()}

    def load(self, arrays: Weights) -> None:
        for name, part in self.parts.items():
            part.load({"weights": arrays[name]})

    def read(self, indices: Array) -> Array:
        return self.gather(indices, lambda name, own: self.parts[name].read(own))

    def changeable(self, state: State) -> Array:
        features = [part.changeable(state) // part.actions for part in self.parts.values()]
        return self.of_features(np.unique(np.concatenate(features))).ravel()

    def eligibility(self, indices: Array) -> Array:
        return self.gather(indices, lambda name, own: self.parts[name].eligibility(own))

    def step_size_factors(self, indices: Array) -> Array:
        return self.gather(indices, lambda name, own: self.parts[name].step_size_factors(own))

    def gather(self, indices: Array, numbers: Callable[[str, Array], Any]) -> Array:
        """A number for each weight. `numbers` gives those of one part, from its name and its own indices."""
        gathered, (features, columns) = np.zeros(np.shape(indices)), np.divmod(indices, self.actions)
        for name, part in self.parts.items():
            column = columns - self._first_columns[name]
            inside = (column >= 0) & (column < part.actions)
            gathered[inside] = numbers(name, features[inside] * part.actions + column[inside])
        return gathered
