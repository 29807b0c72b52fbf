"""Baird's counterexample: Sutton and Barto, section 11.2. Every reward, and so every true value, is zero."""

from typing import Any, ClassVar

import numpy as np

from mcgui.core.parameters import parameter
from mcgui.envs.chain import ChainModel, ChainSettings

STATES, WEIGHTS = 7, 8
LOWER_STATE = 6  # Where the solid action leads. The dashed one leads to one of the six others.
DASHED, SOLID = 0, 1


class BairdSettings(ChainSettings):
    variants: ClassVar[dict[str, dict[str, Any]]] = {"baird": {}}
    rank: ClassVar[int] = 1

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

    @property
    def action_names(self) -> tuple[str, ...]:
        return "dashed", "solid"

    def model(self) -> ChainModel:
        transitions = np.zeros((2, STATES, STATES))
        transitions[DASHED, :, :LOWER_STATE], transitions[SOLID, :, LOWER_STATE] = 1 / LOWER_STATE, 1
        behaviour, target = (
            np.tile([1 - each, each], (STATES, 1)) for each in (self.behaviour_solid, self.target_solid)
        )
        features = np.column_stack([np.diag([2.0] * LOWER_STATE + [1]), [1] * LOWER_STATE + [2]])
        # One step from any state gives each state its long-run chance.
        return ChainModel(transitions, np.zeros((2, STATES)), behaviour, target, features, np.eye(STATES)[0], lead_in=1)
