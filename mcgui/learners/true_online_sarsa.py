"""True online Sarsa(λ): Sutton and Barto, section 12.7."""

from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.records import Array, Record, new_record, record_type
from mcgui.core.space import State
from mcgui.jit.decorators import kernel
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.derivation import Derivation, Equation, WeightRule
from mcgui.learners.parts.linear import LinearQ, TraceSettings, step_sizes
from mcgui.learners.parts.online import UPDATE_FIELDS, FinishedStep, Step, record_error
from mcgui.learners.parts.policy import EpsilonGreedy

MEMORY = record_type(old_value=np.float64)


class TrueOnlineSarsa(NamedTuple):
    """The compiled agent that acts and learns by true online Sarsa(λ)."""

    q: LinearQ
    policy: EpsilonGreedy
    discount: float
    trace_decay: float
    memory: Record

    @kernel
    def act(self, time: int, state: State, epsilon: float) -> int:
        return self.policy.act(self.q, time, state, epsilon)

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        q, time, action, step_size = self.q, step.time, step.action, step.step_size
        value, next_value = q.value(time, action), self.policy.next_value(q, step)
        error = record_error(updates[0], value, next_value, step.reward + self.discount * next_value)
        updates[0].old_value = old_value = self.memory.old_value if time > 0 else 0.0
        q.decay_traces(self.discount * self.trace_decay if time > 0 else 0.0)
        q.add_to_traces(time, action, 1 - step_size * q.trace_overlap(time, action))
        q.add_along_traces(step_size * (error + (value - old_value)))
        q.add_to_weights(time, action, -step_size * (value - old_value))
        self.memory.old_value = next_value
        return error


class TrueOnlineSarsaSettings(TraceSettings):
    """The parameters of true online Sarsa(λ), and how to build and explain it."""

    kind: ClassVar[str] = "true-online-sarsa"
    title: ClassVar[str] = "True online Sarsa(λ)"
    idea: ClassVar[str] = "A dutch trace and a correction make Sarsa(λ) match the online λ-return exactly."
    update_type: ClassVar[np.dtype] = record_type(**UPDATE_FIELDS, old_value=np.float64)

    def build(self, setup: Setup) -> TrueOnlineSarsa:
        return TrueOnlineSarsa(
            self.build_q(setup), self.build_policy(setup), self.discount, self.trace_decay, new_record(MEMORY)
        )

    def explain(self, finished: FinishedStep) -> Derivation:
        step, update = finished.step, finished.updates[0]
        values, drift = {"q(S, A)": update.estimate, "Q_{old}": update.old_value}, update.estimate - update.old_value
        equations = self.one_step_equations(finished, "q(S′, A′)")
        equations.append(
            Equation("D", "[q(S, A)] − [Q_{old}]", values, drift, "How far the last update moved q(S, A).")
        )
        terms = {
            "α": step_sizes(finished),
            "δ": update.error,
            "D": drift,
            "z": finished.weights.eligibility(finished.indices),
            "x": finished.weights.gradient(step.time, step.action, finished.indices),
        }
        return Derivation(equations, WeightRule("[α] × (([δ] + [D]) × [z] − [D] × [x])", terms))
