"""The two examples in Sutton and Barto, section 11.2, whose states are valued at w and 2w. No step is rewarded.

The book gives the moves that are learned from. Here those are the action "on", which the target policy always takes.
The behaviour policy also goes "back" to the first state, so often that it visits the two alike.
"""

from typing import ClassVar

import numpy as np

from mcgui.core.parameters import parameter
from mcgui.envs.base import Variants
from mcgui.envs.chain import ChainModel, ChainSettings


def _two_states(ending: float) -> ChainModel:
    """Build the book's chain of two states valued at w and 2w. The second terminates with probability `ending`."""
    transitions = np.array([[[1, 0], [1, 0]], [[0, 1], [0, 1 - ending]]], float)
    behaviour, target = (np.tile([1 - on, on], (2, 1)) for on in (1 / (2 - ending), 1.0))
    features, start = np.array([[1.0], [2.0]]), np.array([1.0, 0.0])
    return ChainModel(transitions, np.zeros((2, 2)), behaviour, target, features, start, np.array([10.0]))


class DoublingSettings(ChainSettings):
    """The book's w-to-2w example, which never ends and has no parameters."""

    title: ClassVar[str] = "The w-to-2w example"
    variants: ClassVar[Variants] = {"w-to-2w": {}}
    rank: ClassVar[int] = 2

    @property
    def action_names(self) -> tuple[str, ...]:
        return "back", "on"

    def model(self) -> ChainModel:
        return _two_states(0.0)


class TsitsiklisVanRoySettings(DoublingSettings):
    """The settings of Tsitsiklis and Van Roy's counterexample: the w-to-2w example with a chance to end."""

    title: ClassVar[str] = "Tsitsiklis and Van Roy's counterexample"
    variants: ClassVar[Variants] = {"tsitsiklis-van-roy": {}}
    rank: ClassVar[int] = 3

    ending: float = parameter(
        0.1,
        "End probability",
        "The probability that the episode ends when the target policy acts in the second state.",
        symbol="ε",
        live=True,
        ge=0.001,
        le=1,
    )

    def model(self) -> ChainModel:
        return _two_states(self.ending)
