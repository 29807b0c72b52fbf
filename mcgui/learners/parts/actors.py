"""Policies with weights of their own. A score is the gradient of ln π(A | S), here per unit of each feature."""

import math
from typing import NamedTuple

import numpy as np

from mcgui.core.random import Purpose, new_stream, normal, uniform
from mcgui.core.records import Array, Record, new_record, record_type
from mcgui.core.space import State
from mcgui.jit.arithmetic import clip
from mcgui.jit.decorators import kernel
from mcgui.jit.rows import Row, item, largest, store_row, with_item
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.linear import LinearQ, linear_q
from mcgui.learners.parts.policy import choose


@kernel
def softmax(preferences: Row) -> tuple[Row, float]:
    """The probabilities, and their entropy in nats."""
    top, total, weighted, shares = largest(preferences), 0.0, 0.0, preferences
    for action in range(len(preferences)):
        below = item(preferences, action) - top
        share = math.exp(below)
        shares, total, weighted = with_item(shares, action, share), total + share, weighted + share * below
    for action in range(len(preferences)):
        shares = with_item(shares, action, item(shares, action) / total)
    return shares, math.log(total) - weighted / total


class SoftmaxActor(NamedTuple):
    """Sutton and Barto, section 13.1."""

    linear: LinearQ  # The preference for each action.
    chances: Array  # In the state that was last weighed.
    episode: Record
    stream: Record

    @staticmethod
    def new(setup: Setup, traces: bool) -> "SoftmaxActor":
        episode, stream = new_record(record_type(entropy=np.float64)), new_stream(setup.seed, Purpose.CHOICES)
        return SoftmaxActor(linear_q(setup, traces=traces), np.zeros(setup.env.action_count), episode, stream)

    @kernel
    def weigh(self, time: int, state: State) -> float:
        """Work out the state's probabilities, and return their entropy."""
        self.linear.see(time, state)
        chances, entropy = softmax(self.linear.values_at(time))
        store_row(self.chances, chances)
        return entropy

    @kernel
    def act(self, time: int, state: State) -> int:
        self.episode.entropy = self.weigh(time, state) + (self.episode.entropy if time > 0 else 0.0)
        left, action = uniform(self.stream), 0
        for passed in range(len(self.linear.zeros) - 1):
            left -= self.chances[passed]
            action += left >= 0
        return action

    @kernel
    def score(self, action: int, output: int) -> float:
        return (1.0 if output == action else 0.0) - self.chances[output]

    @kernel
    def entropy_sum(self) -> float:
        return self.episode.entropy

    @kernel
    def values(self, state: State) -> Row:
        return softmax(self.linear.values(state))[0]

    @kernel
    def best_action(self, state: State, stream: Record) -> int:
        return choose(self.linear.values(state), 0.0, stream)[0]


class GaussianActor(NamedTuple):
    """Sutton and Barto, section 13.7, with a fixed width."""

    linear: LinearQ  # The mean.
    sigma: float
    latest: Record
    stream: Record

    @staticmethod
    def new(setup: Setup, sigma: float) -> "GaussianActor":
        latest = new_record(record_type(mean=np.float64, drawn=np.float64))
        mean = linear_q(setup, outputs=1, traces=True)
        return GaussianActor(mean, sigma, latest, new_stream(setup.seed, Purpose.CHOICES))

    @kernel
    def act(self, time: int, state: State) -> float:
        self.linear.see(time, state)
        self.latest["mean"] = mean = self.linear.value(time, 0)
        self.latest["drawn"] = drawn = mean + self.sigma * normal(self.stream)
        return _within_range(drawn)

    @kernel
    def score(self, action: float, output: int) -> float:
        """Of the number that was drawn, which the action is only if it lay within the range."""
        return (self.latest["drawn"] - self.latest["mean"]) / (self.sigma * self.sigma)

    @kernel
    def values(self, state: State) -> Row:
        return self.linear.values(state)

    @kernel
    def best_action(self, state: State, stream: Record) -> float:
        return _within_range(self.linear.values(state)[0])


@kernel
def _within_range(number: float) -> float:
    """NaN would pass into the state, and features do not check their indices."""
    return 0.0 if math.isnan(number) else clip(number, -1.0, 1.0)


Actor = SoftmaxActor | GaussianActor
