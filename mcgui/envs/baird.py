"""Baird's counterexample: Sutton and Barto, section 11.2. Every reward, and so every true value, is zero."""

from typing import ClassVar

import numpy as np

from mcgui.core.parameters import AUTO, Auto, parameter
from mcgui.envs.base import Variants
from mcgui.envs.chain import ChainModel, ChainSettings

DASHED, SOLID = 0, 1  # Solid leads to the last state, the lower one. Dashed leads to one of the others.


class BairdSettings(ChainSettings):
    """The settings of Baird's counterexample: the number of states, and the two policies."""

    title: ClassVar[str] = "Baird's counterexample"
    variants: ClassVar[Variants] = {"baird": {}}
    rank: ClassVar[int] = 1

    states: int = parameter(7, "States", "The number of states: one lower state, and the rest upper.", ge=2, le=100)
    behaviour_solid: float | Auto = parameter(
        AUTO,
        "P(solid), behaviour",
        "The probability that the behaviour policy takes the solid action. "
        "Auto is 1 / states, which visits all states equally.",
        symbol="b",
        live=True,
        ge=0.001,
        le=0.999,
    )
    target_solid: float = parameter(
        1.0,
        "P(solid), target",
        "The probability that the target policy takes the solid action.",
        symbol="π",
        live=True,
        ge=0,
        le=1,
    )

    @property
    def action_names(self) -> tuple[str, ...]:
        return "dashed", "solid"

    @property
    def solid_chance(self) -> float:
        """The probability that the behaviour policy takes the solid action."""
        return 1 / self.states if self.behaviour_solid == AUTO else self.behaviour_solid

    def model(self) -> ChainModel:
        count, upper = self.states, self.states - 1
        transitions = np.zeros((2, count, count))
        transitions[DASHED, :, :upper], transitions[SOLID, :, upper] = 1 / upper, 1
        behaviour, target = (np.tile([1 - each, each], (count, 1)) for each in (self.solid_chance, self.target_solid))
        features = np.column_stack([np.diag([2.0] * upper + [1]), [1] * upper + [2]])
        weights = np.array([1.0] * upper + [10, 1])
        # One step from any state gives each state its long-run chance.
        start = np.eye(count)[0]
        return ChainModel(transitions, np.zeros((2, count)), behaviour, target, features, start, weights, lead_in=1)
