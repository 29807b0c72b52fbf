"""One-step semi-gradient Q-learning: Sutton and Barto, section 6.5."""

from typing import ClassVar, NamedTuple

from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.jit.decorators import kernel
from mcgui.jit.rows import largest
from mcgui.learners.parts.action_values import Choice, choice
from mcgui.learners.parts.base import Setup, discount
from mcgui.learners.parts.derivation import Derivation
from mcgui.learners.parts.linear import LinearQ, LinearSettings, along_gradient
from mcgui.learners.parts.online import FinishedStep, Step, record_error
from mcgui.learners.parts.policy import EpsilonGreedy


class QLearning(NamedTuple):
    """The compiled agent that acts and learns by Q-learning."""

    q: LinearQ
    policy: EpsilonGreedy
    discount: float

    @kernel
    def act(self, time: int, state: State, epsilon: float) -> int:
        return self.policy.act(self.q, time, state, epsilon)

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        estimate = self.q.value(step.time, step.action)
        next_value = largest(self.policy.look_ahead(self.q, step))
        target = step.reward + self.discount * next_value
        error = record_error(updates[0], estimate, next_value, target)
        self.q.add_to_weights(step.time, step.action, step.step_size * error)
        return error


class QLearningSettings(LinearSettings):
    """The parameters of Q-learning, and how to build and explain it."""

    kind: ClassVar[str] = "q-learning"
    title: ClassVar[str] = "Q-learning"
    off_policy: ClassVar[bool] = True
    idea: ClassVar[str] = "Move each action value toward the reward plus the best next value, whichever action follows."

    choice: Choice = choice()
    discount: float = discount(1.0)

    def build(self, setup: Setup) -> QLearning:
        return QLearning(self.build_q(setup), self.build_policy(setup), self.discount)

    def explain(self, finished: FinishedStep) -> Derivation:
        return along_gradient(finished, self.one_step_equations(finished, "max q(S′, ·)"))
