"""Parts that take the place of a built-in agent's own, so that it chooses as it is told, or makes a mistake."""

from typing import Any, NamedTuple

import numpy as np

from mcgui.jit.rows import Row
from mcgui.learners.parts.online import Step
from mcgui.learners.parts.policy import EXPLORED, EpsilonGreedy
from mcgui.learners.sarsa import NStepWindow, Sarsa

BEST, AVERAGE = -1, -2  # In place of A′: whichever has the largest value at the time, or the mean over the policy.


class Replay(EpsilonGreedy):
    """A policy that chooses as it is told."""

    told = 0

    def decide(self, time: int, values: Row, epsilon: float) -> None:
        choice = self.choice(time)
        choice["values"], choice["action"] = values, np.argmax(values) if self.told < 0 else self.told
        choice["reason"] = EXPLORED  # Or the rule might take the largest value for this action's.

    def next_value(self, q: Any, step: Step) -> float:
        value = super().next_value(q, step)
        if self.told != AVERAGE or step.terminated:
            return value
        return value + step.epsilon * (self.choice(step.time + 1).values.mean() - value)


class Misdirected:
    """An action-value function whose updates land in the wrong place."""

    def __init__(self, q: Any, policy: Replay, where: str) -> None:
        self.q, self.policy, self.where = q, policy, where

    def __getattr__(self, name: str) -> Any:
        return getattr(self.q, name)

    def add_to_weights(self, time: int, action: int, amount: float) -> None:
        actions = {"next action": [max(self.policy.told, 0)], "all actions": range(len(self.q.zeros))}
        for each in actions.get(self.where, [action]):
            self.q.add_to_weights(time + (self.where == "next state"), each, amount)


class Unfinished(NamedTuple):
    """An action-value function that loses the update of one time."""

    q: Any
    lost: int

    def __getattr__(self, name: str) -> Any:
        return getattr(self.q, name)

    def add_to_weights(self, time: int, action: int, amount: float) -> None:
        if time != self.lost:
            self.q.add_to_weights(time, action, amount)


def misdiscounted(agent: Sarsa, part: str) -> Sarsa:
    """n-step Sarsa with a wrong power of γ in its target."""

    class Misdiscounted(Sarsa):
        def window_from(self, step: Step, time: int) -> NStepWindow:
            window = Sarsa.window_from(self, step, time)
            if part == "rewards":
                return window._replace(rewards=Sarsa.window_from(self._replace(discount=1.0), step, time).rewards)
            return window._replace(next_weight=self.discount ** {"value": 0, "power": 1, "full": agent.n}[part])

    return Misdiscounted(*agent)
