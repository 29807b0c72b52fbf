"""The weights of a linear function, for the window and files. With A actions, weight A i + a is of feature i."""

from typing import Any

import numpy as np

from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.features.base import FeatureSettings
from mcgui.features.encoding import activation
from mcgui.learners.parts.weights import Weights, WeightStore


class LinearWeights(WeightStore):
    """A WeightStore that also knows each weight's gradient, trace and step size."""

    def __init__(self, q: Any, features: FeatureSettings, action_names: tuple[str, ...]) -> None:
        self.q, self.features, self.action_names, self.actions = q, features, action_names, len(action_names)

    def of_features(self, features: Array) -> Array:
        """The weights of these features, with the actions along a new last axis."""
        return features.astype(np.int64)[..., None] * self.actions + np.arange(self.actions)

    def eligibility(self, indices: Array) -> Array:
        raise NotImplementedError

    def telling(self, state: State) -> Array:
        return self.of_features(activation(self.features, self.q.features, state)[0])

    def name(self, index: int) -> str:
        return f"{self.features.noun} {index // self.actions}→{self.action_names[index % self.actions]}"


class SparseWeights(LinearWeights):
    def export(self) -> Weights:
        weights, live = self.q.weights[: self.features.size * self.actions].copy(), self.q.traces.indices()
        weights[live] = self.read(live)
        return {"weights": weights.reshape(-1, self.actions)}

    def load(self, arrays: Weights) -> None:
        self.q.weights[: arrays["weights"].size] = arrays["weights"].ravel()

    def read(self, indices: Array) -> Array:
        return self.q.traces.weights_at(self.q.weights, indices)

    def changeable(self, state: State) -> Array:
        recent = np.append(self.of_features(self.q.active[:-1] // self.actions), self.telling(state))
        return np.union1d(recent, self.q.traces.indices())

    def gradient(self, time: int, action: int, indices: Array) -> Array:
        return np.isin(indices, self.q.active[self.q.slot(time)] + action).astype(float)

    def eligibility(self, indices: Array) -> Array:
        return self.q.traces.stored[indices] * self.q.traces.totals.scale

    def step_size_factors(self, indices: Array) -> float:
        return 1.0


class DenseWeights(LinearWeights):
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


def linear_weights(q: Any, features: FeatureSettings, action_names: tuple[str, ...]) -> SparseWeights | DenseWeights:
    return (SparseWeights if features.sparse else DenseWeights)(q, features, action_names)
