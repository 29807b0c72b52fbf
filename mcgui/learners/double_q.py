"""Semi-gradient Double Q-learning: Sutton and Barto, section 6.7."""

from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.random import uniform
from mcgui.core.records import Array, Record, record_type
from mcgui.core.space import State
from mcgui.jit.decorators import kernel
from mcgui.jit.rows import Row, item, with_item
from mcgui.learners.parts.action_values import Choice, choice
from mcgui.learners.parts.base import Setup, discount
from mcgui.learners.parts.derivation import Derivation, Equation, UpdatedPair, WeightRule
from mcgui.learners.parts.linear import LinearQ, LinearSettings, step_sizes
from mcgui.learners.parts.online import UPDATE_FIELDS, FinishedStep, Step, record_error, target_equation
from mcgui.learners.parts.policy import EpsilonGreedy, choose
from mcgui.learners.parts.weights import JointWeights, LinearWeights, linear_weights


class TwoEstimates(NamedTuple):
    """Double Q-learning's two action-value functions, read as their mean, which ranks actions as their sum does."""

    first: LinearQ
    second: LinearQ

    @kernel
    def see(self, time: int, state: State) -> None:
        self.first.see(time, state)
        self.second.see(time, state)

    @kernel
    def values_at(self, time: int) -> Row:
        return _mean(self.first.values_at(time), self.second.values_at(time))

    @kernel
    def values(self, state: State) -> Row:
        return _mean(self.first.values(state), self.second.values(state))


@kernel
def _mean(row: Row, other: Row) -> Row:
    """The mean of two rows of action values."""
    for action in range(len(row)):
        row = with_item(row, action, (item(row, action) + item(other, action)) / 2)
    return row


class DoubleQ(NamedTuple):
    """The compiled agent that acts and learns by Double Q-learning."""

    q: TwoEstimates
    policy: EpsilonGreedy
    discount: float

    @kernel
    def act(self, time: int, state: State, epsilon: float) -> int:
        return self.policy.act(self.q, time, state, epsilon)

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        self.policy.look_ahead(self.q, step)
        updates[0].heads = heads = uniform(self.policy.stream) < 0.5
        if heads:
            return self.update(self.q.first, self.q.second, step, updates[0])
        return self.update(self.q.second, self.q.first, step, updates[0])

    @kernel
    def update(self, q: LinearQ, other: LinearQ, step: Step, record: Record) -> float:
        """Update `q`, which picks the best next action, toward what `other` says that action is worth."""
        next_value = 0.0
        if not step.terminated:
            record.best = best = choose(q.values_at(step.time + 1), 0.0, self.policy.stream)[0]
            next_value = other.value(step.time + 1, best)
        target = step.reward + self.discount * next_value
        error = record_error(record, q.value(step.time, step.action), next_value, target)
        q.add_to_weights(step.time, step.action, step.step_size * error)
        return error


class DoubleQSettings(LinearSettings):
    """The parameters of Double Q-learning, and how to build and explain it."""

    kind: ClassVar[str] = "double-q"
    title: ClassVar[str] = "Double Q-learning"
    off_policy: ClassVar[bool] = True
    update_type: ClassVar[np.dtype] = record_type(**UPDATE_FIELDS, best=np.int64, heads=np.bool_)
    idea: ClassVar[str] = "Keep two estimates: one picks the best next action, and the other gives its value."

    choice: Choice = choice()
    discount: float = discount(1.0)

    def weight_count(self, setup: Setup) -> int:
        return 2 * super().weight_count(setup)

    def build(self, setup: Setup) -> DoubleQ:
        return DoubleQ(
            TwoEstimates(self.build_q(setup), self.build_q(setup, 1)), self.build_policy(setup), self.discount
        )

    def weights_of(self, agent: DoubleQ, setup: Setup) -> JointWeights:
        def store(q: LinearQ, mark: str) -> LinearWeights:
            return linear_weights(q, setup.features, tuple(f"{name} {mark}" for name in setup.env.action_names))

        return JointWeights({"first": store(agent.q.first, "1"), "second": store(agent.q.second, "2")})

    def explain(self, finished: FinishedStep) -> Derivation:
        step, update, weights = finished.step, finished.updates[0], finished.weights
        learning, own, other = ("first", "q_{1}", "q_{2}") if update.heads else ("second", "q_{2}", "q_{1}")
        target = target_equation(finished, self.discount, f"{other}(S′, A*)")
        if not step.terminated:
            best = finished.env.action_names[update.best]
            target = replace(target, note=f"A* is {best}, which the {learning} estimate ranks best. {target.note}")
        terms = {"U": update.target, f"{own}(S, A)": update.estimate}
        note = f"A coin toss chose the {learning} estimate for this update. The car acts on the mean of the two."
        error = Equation("δ", f"[U] − [{own}(S, A)]", terms, update.error, note)

        def gradient(name: str, indices: Array) -> Array | float:
            return weights.parts[name].gradient(step.time, step.action, indices) if name == learning else 0.0

        terms = {"α": step_sizes(finished), "δ": update.error, "x": weights.gather(finished.indices, gradient)}
        pair = UpdatedPair(step.state, step.action, 0 if update.heads else 1)
        return Derivation([target, error], WeightRule("[α] × [δ] × [x]", terms), pair=pair)
