"""Sarsa(λ): Sutton and Barto, section 12.7."""

from typing import ClassVar, NamedTuple

from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.jit.decorators import kernel
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.derivation import Derivation
from mcgui.learners.parts.linear import LinearQ, TraceSettings, along_traces
from mcgui.learners.parts.online import FinishedStep, Step, record_error
from mcgui.learners.parts.policy import EpsilonGreedy
from mcgui.learners.parts.traces import TRACE_CODES, TraceKind, trace_kind


class SarsaLambda(NamedTuple):
    """The compiled agent that acts and learns by Sarsa(λ)."""

    q: LinearQ
    policy: EpsilonGreedy
    discount: float
    trace_decay: float
    trace_kind: int

    @kernel
    def act(self, time: int, state: State, epsilon: float) -> int:
        return self.policy.act(self.q, time, state, epsilon)

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        estimate = self.q.value(step.time, step.action)
        next_value = self.policy.next_value(self.q, step)
        target = step.reward + self.discount * next_value
        error = record_error(updates[0], estimate, next_value, target)
        self.q.decay_traces(self.discount * self.trace_decay if step.time > 0 else 0.0)
        self.q.mark_eligible(step.time, step.action, self.trace_kind)
        self.q.add_along_traces(step.step_size * error)
        return error


class SarsaLambdaSettings(TraceSettings):
    """The parameters of Sarsa(λ), and how to build and explain it."""

    kind: ClassVar[str] = "sarsa-lambda"
    title: ClassVar[str] = "Sarsa(λ)"
    idea: ClassVar[str] = (
        "Each TD error updates every recently used weight, in proportion to an eligibility trace that decays "
        "by γλ in each step."
    )

    traces: TraceKind = trace_kind()

    def build(self, setup: Setup) -> SarsaLambda:
        return SarsaLambda(
            self.build_q(setup), self.build_policy(setup), self.discount, self.trace_decay, TRACE_CODES[self.traces]
        )

    def explain(self, finished: FinishedStep) -> Derivation:
        return along_traces(finished, self.one_step_equations(finished, "q(S′, A′)"))
