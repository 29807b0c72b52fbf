"""Watkins's Q(λ), and the naive rule that never cuts its traces: Sutton and Barto, section 12.10."""

from typing import ClassVar, NamedTuple

from mcgui.core.compiled import kernel
from mcgui.core.parameters import parameter
from mcgui.core.records import Array
from mcgui.core.space import Track
from mcgui.core.working import Working
from mcgui.features.base import FeatureSettings
from mcgui.learners.parts.indexing import TRACE_CODES
from mcgui.learners.parts.linear import LinearQ, TraceKind, TraceSettings, trace_kind, trace_working
from mcgui.learners.parts.online import Seen, Step, record_error
from mcgui.learners.parts.policy import best_value


class QLambda(NamedTuple):
    q: LinearQ
    discount: float
    trace_decay: float
    trace_kind: int
    cut_traces: bool

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        next_value = best_value(step.next_values)
        target = step.reward + self.discount * next_value
        error = record_error(updates[0], self.q.value(step.time, step.action), next_value, target)
        cut = step.time == 0 or (self.cut_traces and not step.was_greedy)
        self.q.decay_traces(0.0 if cut else self.discount * self.trace_decay)
        self.q.mark_eligible(step.time, step.action, self.trace_kind)
        self.q.add_along_traces(step.step_size * error)
        return error


class QLambdaSettings(TraceSettings):
    kind: ClassVar[str] = "q-lambda"
    title: ClassVar[str] = "Q(λ)"
    off_policy: ClassVar[bool] = True
    first_views: ClassVar[tuple[str, ...]] = ("traces", "successes-by-step")
    idea: ClassVar[str] = "Q-learning with traces, which are cut when an exploring action leaves the greedy path."

    traces: TraceKind = trace_kind()
    cut_traces: bool = parameter(
        True,
        "Cut traces",
        "Watkins's rule: forget the traces after a non-greedy action. Off is the naive rule.",
        live=True,
    )

    def build(self, features: FeatureSettings, track: Track, seed: int) -> QLambda:
        q = self.build_q(features, track, seed, traces=True)
        return QLambda(q, self.discount, self.trace_decay, TRACE_CODES[self.traces], self.cut_traces)

    def explain(self, seen: Seen) -> Working:
        cut = self.cut_traces and not seen.step.was_greedy
        notes = ["A was not greedy, so all earlier traces were cut."] * cut
        return trace_working(seen, seen.one_step_equations(self.discount, "max q(S′, ·)"), *notes)
