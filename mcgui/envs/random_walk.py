"""The 1000-state random walk: Sutton and Barto, example 9.1."""

from typing import ClassVar

import numpy as np

from mcgui.envs.base import Variants
from mcgui.envs.chain import ChainModel, ChainSettings

STATES, FIRST_STATE, LONGEST_JUMP, GROUPS = 1000, 500, 100, 10


class RandomWalkSettings(ChainSettings):
    """The 1000-state random walk, which has no parameters."""

    title: ClassVar[str] = "The random walk"
    variants: ClassVar[Variants] = {"random-walk": {}}
    rank: ClassVar[int] = 4
    first_views: ClassVar[tuple[str, ...]] = ("state-values",)
    usual_learning: ClassVar[dict[str, object]] = {"discount": 1.0}

    @property
    def action_names(self) -> tuple[str, ...]:
        return ("jump",)

    def model(self) -> ChainModel:
        states, policy = np.arange(STATES), np.ones((STATES, 1))
        jumps = np.abs(states[:, None] - states)
        return ChainModel(
            np.where((jumps > 0) & (jumps <= LONGEST_JUMP), 0.5 / LONGEST_JUMP, 0.0)[None],
            np.zeros((1, STATES)),
            policy,
            policy,
            np.eye(GROUPS).repeat(STATES // GROUPS, axis=0),
            np.where(states == FIRST_STATE - 1, 1.0, 0.0),
            np.zeros(GROUPS),
            ending_rewards=np.where(states < FIRST_STATE, -1.0, 1.0)[None],  # No state is within a jump of both ends.
        )
