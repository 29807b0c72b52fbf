"""One-step semi-gradient Expected Sarsa: Sutton and Barto, section 6.6."""

from typing import ClassVar, NamedTuple

from mcgui.core.compiled import kernel
from mcgui.core.records import Array
from mcgui.core.space import Track
from mcgui.core.working import Equation, Working
from mcgui.features.base import FeatureSettings
from mcgui.learners.parts.linear import LinearQ, LinearSettings, gradient_working
from mcgui.learners.parts.online import Seen, Step, record_error
from mcgui.learners.parts.policy import best_value


class ExpectedSarsa(NamedTuple):
    q: LinearQ
    discount: float

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        reverse, coast, forward = step.next_values
        expected = (1 - step.epsilon) * best_value(step.next_values) + step.epsilon * (reverse + coast + forward) / 3
        target = step.reward + self.discount * expected
        error = record_error(updates[0], self.q.value(step.time, step.action), expected, target)
        self.q.add_to_weights(step.time, step.action, step.step_size * error)
        return error


class ExpectedSarsaSettings(LinearSettings):
    kind: ClassVar[str] = "expected-sarsa"
    title: ClassVar[str] = "Expected Sarsa"
    idea: ClassVar[str] = (
        "Like Sarsa, but the target averages over the next action, so exploration adds no noise to it."
    )

    def build(self, features: FeatureSettings, track: Track, seed: int) -> ExpectedSarsa:
        return ExpectedSarsa(self.build_q(features, track, seed), self.discount)

    def explain(self, seen: Seen) -> Working:
        step, equations = seen.step, seen.one_step_equations(self.discount, "V(S′)")
        if not step.terminated:
            terms = dict(zip(("q_{rev}", "q_{coast}", "q_{fwd}"), step.next_values, strict=True))
            terms |= {"ε": step.epsilon, "max q": max(step.next_values)}
            formula = "(1 − [ε]) × [max q] + [ε] × ([q_{rev}] + [q_{coast}] + [q_{fwd}]) / 3"
            equations.insert(0, Equation("V(S′)", formula, terms, seen.updates[0].next_value))
        return gradient_working(seen, equations)
