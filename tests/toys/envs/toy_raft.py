"""A raft drifts down a river, and is paddled left or right to meet a jetty."""

from typing import Any, ClassVar, NamedTuple

from mcgui.core.parameters import parameter
from mcgui.core.random import uniform
from mcgui.core.space import Plane
from mcgui.envs.base import ProblemSettings
from mcgui.jit.arithmetic import clip
from mcgui.jit.decorators import kernel

RIVER = Plane.between((2.0, 10.0), (12.0, 16.0))


class Raft(NamedTuple):
    current: float

    @kernel
    def start(self, stream):
        return 2.0 + uniform(stream), 11.0 + 2 * uniform(stream)

    @kernel
    def step(self, state, action, stream):
        along = min(state[0] + self.current * uniform(stream), 12.0)
        across = clip(state[1] + (action - 0.5), 10.0, 16.0)
        landed = along >= 9.0 and across >= 14.0
        return (along, across), 3.0 if landed else -1.0, landed


class RaftSettings(ProblemSettings):
    variants: ClassVar[dict[str, dict[str, Any]]] = {"toy-raft": {}}
    axis_names: ClassVar[tuple[str, ...]] = ("along", "across")

    current: float = parameter(1.0, "Current", "The furthest that the raft drifts in a step.", live=True, gt=0, le=5)
    patience: int = parameter(30, "Patience", "An episode is cut off here.", live=True, ge=1, le=1000)

    @property
    def action_names(self):
        return "left", "right"

    @property
    def step_limit(self):
        return self.patience

    @property
    def reward_scale(self):
        return 3.0

    @property
    def plane(self):
        return RIVER

    def build(self):
        return Raft(self.current)
