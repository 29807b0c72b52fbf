"""Weight stores, through which any agent's weights are shown, saved and loaded by flat index."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.features.base import FeatureSettings
from mcgui.features.encoding import activation

Weights = dict[str, Array]


class WeightStore(Protocol):
    """Access to an agent's weights by flat index, for reading, naming, exporting and loading them."""

    def export(self) -> Weights:
        """Copies of the weight arrays, under the names that they have in files."""

    def load(self, arrays: Weights) -> None: ...

    def read(self, indices: Array) -> Array: ...

    def changeable(self, state: State) -> Array:
        """The indices of the weights that the next update, from this state, might change."""

    def active_in(self, state: State) -> Array:
        """The indices of the weights that decide this state's values: a row per feature, and a column per action."""

    def name(self, index: int) -> str: ...


class LinearWeights(WeightStore):
    """The weights of a linear function, with their gradients, traces and step sizes.

    With A actions, weight A i + a is that of feature i and action a.
    """

    def __init__(self, q: Any, features: FeatureSettings, action_names: tuple[str, ...]) -> None:
        self.q, self.features, self.action_names, self.actions = q, features, action_names, len(action_names)

    def of_features(self, features: Array) -> Array:
        """The indices of these features' weights, with the actions along a new last axis."""
        return features.astype(np.int64)[..., None] * self.actions + np.arange(self.actions)

    def gradient(self, time: int, action: int, indices: Array) -> Array:
        """The gradient of q(S_t, action) with respect to these weights, which is their features or zero."""
        raise NotImplementedError

    def eligibility(self, indices: Array) -> Array:
        """The eligibility traces of these weights."""
        raise NotImplementedError

    def step_size_factors(self, indices: Array) -> Array | float:
        """What each of these weights multiplies the step size by."""
        return 1.0

    def active_in(self, state: State) -> Array:
        return self.of_features(activation(self.features, self.q.features, state)[0])

    def name(self, index: int) -> str:
        return f"{self.features.noun} {index // self.actions}→{self.action_names[index % self.actions]}"


class SparseWeights(LinearWeights):
    """The weights of a linear function of binary features."""

    def export(self) -> Weights:
        weights, live = self.q.weights[: self.features.size * self.actions].copy(), self.q.traces.indices()
        weights[live] = self.read(live)
        return {"weights": weights.reshape(-1, self.actions)}

    def load(self, arrays: Weights) -> None:
        self.q.weights[: arrays["weights"].size] = arrays["weights"].ravel()

    def read(self, indices: Array) -> Array:
        return self.q.traces.weights_at(self.q.weights, indices)

    def changeable(self, state: State) -> Array:
        recent = np.append(self.of_features(self.q.active[:-1] // self.actions), self.active_in(state))
        return np.union1d(recent, self.q.traces.indices())

    def gradient(self, time: int, action: int, indices: Array) -> Array:
        return np.isin(indices, self.q.active[self.q.slot(time)] + action).astype(float)

    def eligibility(self, indices: Array) -> Array:
        return self.q.traces.stored[indices] * self.q.traces.totals.scale


class DenseWeights(LinearWeights):
    """The weights of a linear function of dense features."""

    def export(self) -> Weights:
        return {"weights": self.q.weights.T.copy()}

    def load(self, arrays: Weights) -> None:
        self.q.weights[:] = arrays["weights"].T

    def read(self, indices: Array) -> Array:
        return self.q.weights[indices % self.actions, indices // self.actions]

    def changeable(self, state: State) -> Array:
        return np.arange(self.q.weights.size)

    def gradient(self, time: int, action: int, indices: Array) -> Array:
        features = self.q.encoded[self.q.slot(time)][indices // self.actions]
        return np.where(indices % self.actions == action, features, 0.0)

    def eligibility(self, indices: Array) -> Array:
        return self.q.traces[indices % self.actions, indices // self.actions]

    def step_size_factors(self, indices: Array) -> Array:
        return self.q.rates[indices // self.actions]


def linear_weights(q: Any, features: FeatureSettings, action_names: tuple[str, ...]) -> LinearWeights:
    """The weight store for a linear function of these features."""
    return (SparseWeights if features.sparse else DenseWeights)(q, features, action_names)


class JointWeights(LinearWeights):
    """The weights of several linear functions of the same features, as one table with their columns side by side.

    `parts` are the functions' own stores, under the names that their arrays have in files.
    """

    def __init__(self, parts: Mapping[str, LinearWeights]) -> None:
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

    def gather(self, indices: Array, numbers: Callable[[str, Array], Array | float]) -> Array:
        """Collect one number per weight index from the joined linear functions, by calling `numbers(name, indices)`."""
        gathered, (features, columns) = np.zeros(np.shape(indices)), np.divmod(indices, self.actions)
        for name, part in self.parts.items():
            column = columns - self._first_columns[name]
            inside = (column >= 0) & (column < part.actions)
            gathered[inside] = numbers(name, features[inside] * part.actions + column[inside])
        return gathered
