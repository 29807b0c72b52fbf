"""Watkins's Q(λ), and the naive rule that never cuts its traces: Sutton and Barto, section 12.10."""

from typing import ClassVar, NamedTuple

from mcgui.core.parameters import parameter
from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.jit.decorators import kernel
from mcgui.jit.rows import largest
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.derivation import Derivation
from mcgui.learners.parts.linear import LinearQ, TraceSettings, along_traces
from mcgui.learners.parts.online import FinishedStep, Step, record_error
from mcgui.learners.parts.policy import EpsilonGreedy
from mcgui.learners.parts.traces import TRACE_CODES, TraceKind, trace_kind


class QLambda(NamedTuple):
    """The compiled agent that acts and learns by Q(λ)."""

    q: LinearQ
    policy: EpsilonGreedy
    discount: float
    trace_decay: float
    trace_kind: int
    cut_traces: bool

    @kernel
    def act(self, time: int, state: State, epsilon: float) -> int:
        return self.policy.act(self.q, time, state, epsilon)

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        estimate = self.q.value(step.time, step.action)
        next_value = largest(self.policy.look_ahead(self.q, step))
        target = step.reward + self.discount * next_value
        error = record_error(updates[0], estimate, next_value, target)
        cut = step.time == 0 or (self.cut_traces and not self.policy.was_greedy(step.time))
        self.q.decay_traces(0.0 if cut else self.discount * self.trace_decay)
        self.q.mark_eligible(step.time, step.action, self.trace_kind)
        self.q.add_along_traces(step.step_size * error)
        return error


class QLambdaSettings(TraceSettings):
    """The parameters of Q(λ), and how to build and explain it."""

    kind: ClassVar[str] = "q-lambda"
    title: ClassVar[str] = "Q(λ)"
    off_policy: ClassVar[bool] = True
    first_views: ClassVar[tuple[str, ...]] = ("traces", "successes-by-step")
    idea: ClassVar[str] = "Q-learning with eligibility traces, which are cut to zero after a non-greedy action."

    traces: TraceKind = trace_kind()
    cut_traces: bool = parameter(
        True,
        "Cut traces",
        "Watkins's rule: zero the traces after a non-greedy action. Turn it off for naive Q(λ).",
        live=True,
    )

    def build(self, setup: Setup) -> QLambda:
        return QLambda(
            self.build_q(setup),
            self.build_policy(setup),
            self.discount,
            self.trace_decay,
            TRACE_CODES[self.traces],
            self.cut_traces,
        )

    def explain(self, finished: FinishedStep) -> Derivation:
        cut = self.cut_traces and not finished.agent.policy.was_greedy(finished.step.time)
        notes = ["A was not greedy, so all earlier traces were cut."] if cut else []
        return along_traces(finished, self.one_step_equations(finished, "max q(S′, ·)"), *notes)
