"""Sarsa(λ): Sutton and Barto, section 12.7."""

from typing import ClassVar, NamedTuple

from mcgui.core.compiled import kernel
from mcgui.core.records import Array
from mcgui.core.space import Track
from mcgui.core.working import Working
from mcgui.features.base import FeatureSettings
from mcgui.learners.parts.indexing import TRACE_CODES
from mcgui.learners.parts.linear import LinearQ, TraceKind, TraceSettings, trace_kind, trace_working
from mcgui.learners.parts.online import Seen, Step, record_error
from mcgui.learners.parts.policy import value_of


class SarsaLambda(NamedTuple):
    q: LinearQ
    discount: float
    trace_decay: float
    trace_kind: int

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        next_value = value_of(step.next_values, step.next_action)
        target = step.reward + self.discount * next_value
        error = record_error(updates[0], self.q.value(step.time, step.action), next_value, target)
        self.q.decay_traces(self.discount * self.trace_decay if step.time > 0 else 0.0)
        self.q.mark_eligible(step.time, step.action, self.trace_kind)
        self.q.add_along_traces(step.step_size * error)
        return error


class SarsaLambdaSettings(TraceSettings):
    kind: ClassVar[str] = "sarsa-lambda"
    title: ClassVar[str] = "Sarsa(λ)"
    idea: ClassVar[str] = "Every recently used weight shares in each Sarsa error, by a trace that fades at the rate γλ."

    traces: TraceKind = trace_kind()

    def build(self, features: FeatureSettings, track: Track, seed: int) -> SarsaLambda:
        q = self.build_q(features, track, seed, traces=True)
        return SarsaLambda(q, self.discount, self.trace_decay, TRACE_CODES[self.traces])

    def explain(self, seen: Seen) -> Working:
        return trace_working(seen, seen.one_step_equations(self.discount, "q(S′, A′)"))
