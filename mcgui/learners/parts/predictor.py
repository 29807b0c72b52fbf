"""The compiled parts of learning on a Markov chain. The same rule serves sampled steps and expected sweeps."""

import functools
from typing import NamedTuple, Protocol

import numpy as np

from mcgui.core.random import Purpose, new_stream
from mcgui.core.records import Array, Record, constant, record_type
from mcgui.envs.chain import ChainModel, Distributions
from mcgui.jit.arithmetic import fill, unsigned
from mcgui.jit.decorators import kernel
from mcgui.learners.parts.banded import Banded, Vector
from mcgui.learners.parts.online import Step

PREDICTION = record_type(
    estimate=np.float64,
    next_value=np.float64,
    error=np.float64,
    extra=np.float64,  # What the rule adds to TD: x·v in TDC, the emphasis in emphatic TD.
)


class Transition(NamedTuple):
    """The input of an update rule: one sampled transition, or in an expected sweep the mean of those from a state.

    The rules are linear in R and x′, so the latter is a transition to their means under the target policy, with ρ = 1.
    A rule for action values gets one for each state and action, and in place of x′ the chance of each next state.
    """

    features: Vector
    reward: float
    next_features: Vector  # Zero if the episode has ended.
    other_next_features: Vector  # Of an independent next state, if the learner `draws_twice`.
    ratio: float
    share: float  # 1 for a sample; in a sweep, how often the behaviour policy is in the state.
    carried: Array  # What the rule passes from one step to the next. It is zero when an episode begins.


class Vectors(NamedTuple):
    """The weight vectors of a rule on a chain, under the book's names."""

    w: Array
    v: Array  # Empty unless the rule has second weights.


class Rule(Protocol):
    """The interface of a compiled update rule, such as TDC or GTD2, that learns values on a chain."""

    def update(self, transition: Transition, weights: Vectors, changes: Vectors, record: Record) -> float:
        """Read the weights, add the update to `changes`, which may be the same arrays, and return the error δ."""


@kernel
def record_td_error(record: Record, estimate: float, reward: float, discount: float, next_value: float) -> float:
    """Return the TD error δ = R + γ next_value − estimate, and record its terms for the inspector."""
    error = reward + discount * next_value - estimate
    record.estimate, record.next_value, record.error = estimate, next_value, error
    return error


@kernel
def td_error(w: Array, discount: float, transition: Transition, record: Record) -> float:
    """The TD error δ = R + γ v̂(S′) − v̂(S) of a transition under the weights w."""
    estimate, next_value = transition.features.dot(w), transition.next_features.dot(w)
    return record_td_error(record, estimate, transition.reward, discount, next_value)


@kernel
def td_errors(weights: Vectors, discount: float, transition: Transition, record: Record) -> tuple[float, float]:
    """The TD error δ of a transition, and the second weights' prediction of it, x·v."""
    error = td_error(weights.w, discount, transition, record)
    record.extra = predicted_error = transition.features.dot(weights.v)
    return error, predicted_error


@kernel
def best_value(w: Array, features: Banded, state: int, states: int) -> float:
    """The state's value, or the largest of them if it has one for each action."""
    best = features.row(state).dot(w)
    for row in range(state + states, len(features.layouts), states):
        best = max(best, features.row(row).dot(w))
    return best


def by_action(features: Array, actions: int) -> Array:
    """State-action features made from state features: a block-diagonal matrix with one copy for each action."""
    return np.kron(np.eye(actions), features)


class Inputs(NamedTuple):
    """A Markov chain's feature vectors and importance-sampling ratios, as compiled update rules read them."""

    features: Banded  # By state, or by action and state.
    action_stride: int  # Zero in the first case.
    next_features: Banded  # By state, with a last row of zeros for the end.
    ratios: Array


@functools.lru_cache(maxsize=4)
def inputs_of(model: ChainModel, for_actions: bool) -> Inputs:
    """A chain's features and ratios, for learning state values or, with `for_actions`, action values."""
    states, actions = model.behaviour.shape
    if for_actions:
        features, ratios = by_action(model.features, actions), constant(np.ones((states, actions)))
        return Inputs(Banded.of(features), states, Banded.of(np.eye(states + 1, states)), ratios)
    with_end = Banded.of(np.pad(model.features, ((0, 1), (0, 0))))
    return Inputs(with_end._replace(layouts=with_end.layouts[:-1]), 0, with_end, model.chain.ratios)


class NoDraw(NamedTuple):
    """A stand-in for SecondDraw that samples nothing, for update rules that need only one next state."""

    unused: int = 0

    @kernel
    def draw(self, state: int) -> None:
        pass

    @kernel
    def latest(self, next_state: int) -> int:
        """Return `next_state` unchanged, since no second next state is drawn."""
        return next_state


class SecondDraw(NamedTuple):
    """Samples a second, independent next state under the target policy, as the residual-gradient rule needs.

    It has its own random stream, so the path is the same as under other methods.
    """

    moves: Distributions
    stream: Record
    drawn: Array

    @staticmethod
    def new(model: ChainModel, seed: int) -> "SecondDraw":
        return SecondDraw(model.target_distributions, new_stream(seed, Purpose.REPLAY), np.zeros(1, np.int64))

    @kernel
    def draw(self, state: int) -> None:
        self.drawn[0] = self.moves.draw(state, self.stream)

    @kernel
    def latest(self, next_state: int) -> int:
        """The second next state that was last drawn. Only NoDraw uses the argument."""
        return self.drawn[0]

    def is_sound(self) -> bool:
        return 0 <= self.drawn[0] < len(self.moves.firsts)


class Predictor(NamedTuple):
    """An update rule with its weights, which learns on a chain while the behaviour policy acts."""

    rule: Rule
    inputs: Inputs
    second: SecondDraw | NoDraw
    weights: Vectors
    carried: Array  # A row for the sampled path, or one for each state.

    def all_state_values(self) -> Array:
        return self.inputs.features.times(self.weights.w).reshape(-1, len(self.inputs.ratios)).max(axis=0)

    @kernel
    def transition(self, step: Step) -> Transition:
        """A sampled step as the rule takes it: features, reward and importance-sampling ratio."""
        inputs, state, next_state = self.inputs, int(step.state[0]), int(step.next_state[0])
        return Transition(
            inputs.features.row(step.action * inputs.action_stride + state),
            step.reward,
            inputs.next_features.row(next_state),
            inputs.next_features.row(self.second.latest(next_state)),
            inputs.ratios[unsigned(state), unsigned(step.action)],
            1.0,
            self.carried[0],
        )

    @kernel
    def learn(self, step: Step, updates: Array) -> float:
        if step.time == 0:
            fill(self.carried[0], 0.0)
        self.second.draw(int(step.state[0]))
        return self.rule.update(self.transition(step), self.weights, self.weights, updates[0])

    @kernel
    def fill_weights(self, out: Array) -> None:
        for i in range(len(out)):
            out[i] = self.weights.w[i]

    @kernel
    def fill_values(self, out: Array) -> None:
        """Write the states' values to `out`, and then, if there is room, those of each action and state."""
        features, states = self.inputs.features, len(self.inputs.ratios)
        for state in range(states):
            out[state] = best_value(self.weights.w, features, state, states)
        for row in range(len(out) - states):
            out[states + row] = features.row(row).dot(self.weights.w)
