"""One-step semi-gradient Q-learning: Sutton and Barto, section 6.5."""

from typing import ClassVar, NamedTuple

from mcgui.core.compiled import kernel
from mcgui.core.records import Array
from mcgui.core.space import Track
from mcgui.core.working import Working
from mcgui.features.base import FeatureSettings
from mcgui.learners.parts.linear import LinearQ, LinearSettings, gradient_working
from mcgui.learners.parts.online import Seen, Step, record_error
from mcgui.learners.parts.policy import best_value


class QLearning(NamedTuple):
    q: LinearQ
    discount: float

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        next_value = best_value(step.next_values)
        target = step.reward + self.discount * next_value
        error = record_error(updates[0], self.q.value(step.time, step.action), next_value, target)
        self.q.add_to_weights(step.time, step.action, step.step_size * error)
        return error


class QLearningSettings(LinearSettings):
    kind: ClassVar[str] = "q-learning"
    title: ClassVar[str] = "Q-learning"
    off_policy: ClassVar[bool] = True
    idea: ClassVar[str] = "Move each action value toward the reward plus the best next value, whichever action follows."

    def build(self, features: FeatureSettings, track: Track, seed: int) -> QLearning:
        return QLearning(self.build_q(features, track, seed), self.discount)

    def explain(self, seen: Seen) -> Working:
        return gradient_working(seen, seen.one_step_equations(self.discount, "max q(S′, ·)"))
