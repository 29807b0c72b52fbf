"""One-step semi-gradient Expected Sarsa: Sutton and Barto, section 6.6."""

from typing import ClassVar, NamedTuple

from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.jit.decorators import kernel
from mcgui.jit.rows import largest
from mcgui.learners.parts.action_values import Choice, choice
from mcgui.learners.parts.base import Setup, discount
from mcgui.learners.parts.derivation import Derivation, Equation
from mcgui.learners.parts.linear import LinearQ, LinearSettings, along_gradient
from mcgui.learners.parts.online import FinishedStep, Step, record_error
from mcgui.learners.parts.policy import EpsilonGreedy


class ExpectedSarsa(NamedTuple):
    """The compiled agent that acts and learns by Expected Sarsa."""

    q: LinearQ
    policy: EpsilonGreedy
    discount: float

    @kernel
    def act(self, time: int, state: State, epsilon: float) -> int:
        return self.policy.act(self.q, time, state, epsilon)

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        estimate = self.q.value(step.time, step.action)
        values = self.policy.look_ahead(self.q, step)
        expected = (1 - step.epsilon) * largest(values) + step.epsilon * sum(values) / len(values)
        target = step.reward + self.discount * expected
        error = record_error(updates[0], estimate, expected, target)
        self.q.add_to_weights(step.time, step.action, step.step_size * error)
        return error


class ExpectedSarsaSettings(LinearSettings):
    """The parameters of Expected Sarsa, and how to build and explain it."""

    kind: ClassVar[str] = "expected-sarsa"
    title: ClassVar[str] = "Expected Sarsa"
    idea: ClassVar[str] = (
        "Like Sarsa, but the target averages over the next action, so exploration adds no noise to it."
    )

    choice: Choice = choice()
    discount: float = discount(1.0)

    def build(self, setup: Setup) -> ExpectedSarsa:
        return ExpectedSarsa(self.build_q(setup), self.build_policy(setup), self.discount)

    def explain(self, finished: FinishedStep) -> Derivation:
        step, equations = finished.step, self.one_step_equations(finished, "V(S′)")
        if not step.terminated:
            values = finished.agent.policy.choice(step.time + 1).values
            terms = {f"q_{{{name}}}": value for name, value in zip(finished.env.action_names, values, strict=True)}
            formula = f"(1 − [ε]) × [max q] + [ε] × ({' + '.join(f'[{name}]' for name in terms)}) / {len(values)}"
            terms |= {"ε": step.epsilon, "max q": max(values)}
            equations.insert(0, Equation("V(S′)", formula, terms, finished.updates[0].next_value))
        return along_gradient(finished, equations)
