"""True online Sarsa(λ): Sutton and Barto, section 12.7."""

from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.compiled import kernel
from mcgui.core.records import Array, Record, new_record, record_type
from mcgui.core.space import Track
from mcgui.core.working import Equation, WeightRule, Working
from mcgui.features.base import FeatureSettings
from mcgui.learners.parts.linear import LinearQ, TraceSettings, step_sizes
from mcgui.learners.parts.online import Seen, Step, record_error
from mcgui.learners.parts.policy import value_of

MEMORY = record_type(old_value=np.float64, drift=np.float64)


class TrueOnlineSarsa(NamedTuple):
    q: LinearQ
    discount: float
    trace_decay: float
    memory: Record

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        value, next_value = self.q.value(step.time, step.action), value_of(step.next_values, step.next_action)
        # Q_old is the last step's Q′: this same value, before the last update moved it.
        self.memory.old_value = updates[0].next_value if step.time > 0 else 0.0
        self.memory.drift = drift = value - self.memory.old_value
        error = record_error(updates[0], value, next_value, step.reward + self.discount * next_value)
        self.q.decay_traces(self.discount * self.trace_decay if step.time > 0 else 0.0)
        self.q.add_to_traces(step.time, step.action, 1 - step.step_size * self.q.trace_overlap(step.time, step.action))
        self.q.add_along_traces(step.step_size * (error + drift))
        self.q.add_to_weights(step.time, step.action, -step.step_size * drift)
        return error


class TrueOnlineSarsaSettings(TraceSettings):
    kind: ClassVar[str] = "true-online-sarsa"
    title: ClassVar[str] = "True online Sarsa(λ)"
    idea: ClassVar[str] = "A dutch trace and a correction make Sarsa(λ) match the online λ-return exactly."

    def build(self, features: FeatureSettings, track: Track, seed: int) -> TrueOnlineSarsa:
        q = self.build_q(features, track, seed, traces=True)
        return TrueOnlineSarsa(q, self.discount, self.trace_decay, new_record(MEMORY))

    def explain(self, seen: Seen) -> Working:
        q, memory, update = seen.learner.q, seen.learner.memory, seen.updates[0]
        values = {"q(S, A)": update.estimate, "Q_{old}": memory.old_value}
        equations = seen.one_step_equations(self.discount, "q(S′, A′)")
        equations.append(
            Equation("D", "[q(S, A)] − [Q_{old}]", values, memory.drift, "What the last update did to it.")
        )
        terms = {
            "α": step_sizes(seen),
            "δ": update.error,
            "D": memory.drift,
            "z": q.eligibility(seen.indices),
            "x": q.gradient(seen.step.time, seen.step.action, seen.indices),
        }
        return Working(equations, WeightRule("[α] × (([δ] + [D]) × [z] − [D] × [x])", terms))
