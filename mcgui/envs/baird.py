"""Baird's counterexample: Sutton and Barto, section 11.2. Every reward, and so every true value, is zero."""

from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.compiled import kernel
from mcgui.core.parameters import Settings, parameter
from mcgui.core.random import uniform
from mcgui.core.records import Array, Record, constant

STATES, WEIGHTS = 7, 8
LOWER_STATE = 6  # Where the solid action leads. The dashed one leads to one of the six others.
FEATURES = constant(np.column_stack([np.diag([2, 2, 2, 2, 2, 2, 1]), [1, 1, 1, 1, 1, 1, 2]]))


class Baird(NamedTuple):
    features: Array
    behaviour: Array  # The probability of each next state. It is the same from every state, so also the share of time.
    target: Array  # The same under the policy that is evaluated.
    expected_next_features: Array  # Under that policy.
    projection: Array  # Onto the value functions that the features can represent.

    @kernel
    def draw_state(self, stream: Record) -> int:
        return LOWER_STATE if uniform(stream) < self.behaviour[LOWER_STATE] else int(uniform(stream) * LOWER_STATE)

    @kernel
    def importance_ratio(self, next_state: int) -> float:
        """ρ of the action taken, which the next state gives away."""
        return self.target[next_state] / self.behaviour[next_state]


class BairdSettings(Settings):
    table: ClassVar[str] = "env"

    behaviour_solid: float = parameter(
        1 / 7,
        "Behaviour: solid",
        "How often the policy that acts takes the solid action.",
        symbol="b",
        live=True,
        ge=0.001,
        le=0.999,
    )
    target_solid: float = parameter(
        1.0,
        "Target: solid",
        "How often the policy being evaluated takes the solid action.",
        symbol="π",
        live=True,
        ge=0,
        le=1,
    )

    def build(self, on_policy: bool = False) -> Baird:
        behaviour = _next_states(self.behaviour_solid)
        target = behaviour if on_policy else _next_states(self.target_solid)
        weighted = FEATURES.T * behaviour
        # Eight weights describe seven states, so the matrix has no ordinary inverse.
        projection = FEATURES @ np.linalg.pinv(weighted @ FEATURES, 1e-12, hermitian=True) @ weighted
        return Baird(FEATURES, behaviour, target, constant(target @ FEATURES), constant(projection))


def _next_states(solid: float) -> Array:
    return constant([(1 - solid) / LOWER_STATE] * LOWER_STATE + [solid])
