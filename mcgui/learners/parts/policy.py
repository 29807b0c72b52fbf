"""ε-greedy action selection, with ties broken at random."""

import functools
from typing import NamedTuple, Protocol

import numpy as np

from mcgui.core.random import Purpose, new_stream, uniform
from mcgui.core.records import Array, Record, record_type
from mcgui.core.space import State
from mcgui.jit.arithmetic import unsigned
from mcgui.jit.branches import rarely
from mcgui.jit.decorators import is_uncompiled, kernel
from mcgui.jit.rows import Row, item, largest, store_row
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.online import Step, ValueFunction

# Why an action was taken. The last is exploration that happened on a best action.
GREEDY, TIE, EXPLORED, EXPLORED_BEST = 0, 1, 2, 3
REASONS = ("greedy", "a tie, broken at random", "exploration", "random, and also greedy")


class ActionValueFunction(ValueFunction, Protocol):
    """The action-value function q̂, as an ε-greedy policy reads it. The methods are kernels."""

    def see(self, time: int, state: State) -> None:
        """Compute and cache the features of the state at this time step. Later calls refer to it by `time`."""

    def values_at(self, time: int) -> Row:
        """The action values of the state whose features `see` cached for this time step."""


@kernel
def choose(values: Row, epsilon: float, stream: Record) -> tuple[int, int]:
    """Choose an action ε-greedily from its values, and return it with the reason.

    A clear best is found without branching, so no update waits on a wrong guess by the processor.
    """
    if rarely(epsilon > 0) and uniform(stream) < epsilon:
        action = int(uniform(stream) * len(values))
        return action, EXPLORED_BEST if item(values, action) == largest(values) else EXPLORED
    best, tied, last = largest(values), 0, 0
    for action in range(len(values)):
        is_best = item(values, action) >= best
        tied, last = tied + is_best, last + action * is_best
    if rarely(tied != 1):
        return _break_tie(values, tied, stream), TIE
    return last, GREEDY


@kernel
def _break_tie(values: Row, tied: int, stream: Record) -> int:
    """Choose at random among the `tied` actions that have the largest value."""
    skipped = int(uniform(stream) * tied)
    for action in range(len(values)):
        skipped -= item(values, action) == largest(values)
        if skipped < 0:
            return action
    return 0  # The values are NaN, and the loop will report divergence.


@functools.cache
def _choice_type(actions: int) -> np.dtype:
    """The record type for one choice of action: the values, the action and the reason."""
    return record_type(values=(np.float64, (actions,)), action=np.int64, reason=np.int64)


class EpsilonGreedy(NamedTuple):
    """The ε-greedy policy, which remembers its latest two choices."""

    chooses_first: bool  # Whether A′ is chosen before the update from S and A, or from the values after it.
    zeros: Row
    choices: Array  # For the latest two times.
    stream: Record

    @staticmethod
    def new(setup: Setup, chooses_first: bool) -> "EpsilonGreedy":
        choices = np.zeros(2, _choice_type(setup.env.action_count))
        return EpsilonGreedy(chooses_first, setup.zeros, choices, new_stream(setup.seed, Purpose.CHOICES))

    @kernel
    def act(self, q: ActionValueFunction, time: int, state: State, epsilon: float) -> int:
        if rarely(time == 0):
            q.see(time, state)
        if time == 0 or not self.chooses_first:
            self.decide(time, q.values_at(time), epsilon)
        return self.choice(time).action

    @kernel
    def look_ahead(self, q: ActionValueFunction, step: Step) -> Row:
        """The action values of the next state S′, or zeros if it is terminal. Every rule calls this before updating."""
        if rarely(step.terminated):
            return self.zeros
        q.see(step.time + 1, step.next_state)
        values = q.values_at(step.time + 1)
        if self.chooses_first:
            self.decide(step.time + 1, values, step.epsilon)
        else:
            store_row(self.choice(step.time + 1).values, values)
        return values

    @kernel
    def next_value(self, q: ActionValueFunction, step: Step) -> float:
        """The value q(S′, A′) of the next state and action, for a policy that chooses before the update."""
        values = self.look_ahead(q, step)
        if rarely(not self.was_greedy(step.time + 1)):
            return item(values, self.choice(step.time + 1).action)
        return largest(values)

    @kernel
    def decide(self, time: int, values: Row, epsilon: float) -> None:
        """Choose the action for this time from these action values, and remember the choice."""
        choice = self.choice(time)
        store_row(choice.values, values)
        choice.action, choice.reason = choose(values, epsilon, self.stream)

    @kernel
    def choice(self, time: int) -> Record:
        """The record of the choice made for this time, which must be one of the latest two."""
        return self.choices[unsigned(time & 1)]

    @kernel
    def was_greedy(self, time: int) -> bool:
        return self.choice(time).reason != EXPLORED

    def is_sound(self) -> bool:
        actions, reasons = self.choices["action"], self.choices["reason"]
        return bool(np.isin(actions, range(len(self.zeros))).all() and np.isin(reasons, range(len(REASONS))).all())


class Greedy(NamedTuple):
    """The policy that always takes the action with the largest value."""

    q: ValueFunction

    @property
    def uncompiled(self) -> bool:
        """Whether the action values come from plain Python, so that test episodes must run uncompiled too."""
        return is_uncompiled(self.q)

    @kernel
    def best_action(self, state: State, stream: Record) -> int:
        return choose(self.q.values(state), 0.0, stream)[0]
