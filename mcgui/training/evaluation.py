"""Evaluating a learned function or policy without changing it: values in given states, and test episodes."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mcgui.core.random import Purpose, new_stream, stream_from_zero
from mcgui.core.records import Array, Record, record_type
from mcgui.core.space import State
from mcgui.envs.base import Problem
from mcgui.jit.decorators import entry
from mcgui.jit.rows import store_row
from mcgui.learners.parts.network import ReluNetwork
from mcgui.learners.parts.online import Policy, ValueFunction

EVALUATION_STARTS = 20
EVALUATION_STEPS = 1000
RESULT = record_type(steps=np.int64, episode_return=np.float64, reached_goal=np.bool_)
_NO_PATH = np.zeros((0, 3))


class Drive(NamedTuple):
    """One episode's path: a row per state, with its position, velocity and the action taken there (NaN in the last)."""

    path: Array
    reached_goal: bool
    episode_return: float = 0.0
    ranged: bool = False  # Whether an action is a number from -1 to 1, and not an index.
    judged_by_return: bool = False
    chances: Array | None = None  # Of each action in each state, under a stochastic policy as it now is.

    @property
    def steps(self) -> int:
        return len(self.path) - 1


def values_of(function: ValueFunction, states: ArrayLike, count: int) -> Array:
    """The `count` outputs of a compiled function in one state, or in each of an array, along the last axis."""
    states = np.array(states, float, order="C")
    values = np.empty((*states.shape[:-1], count))
    fill = function.fill_all_values if isinstance(function, ReluNetwork) else partial(_fill_values, function)
    fill(states.reshape(-1, 2), values.reshape(-1, count))
    return values


def best_action(policy: Policy, state: State) -> float:
    """A policy's best action in a state, which is the same every time, even in a tie."""
    return _best_action(policy, state, stream_from_zero())


def drive_once(policy: Policy, problem: Problem, start: State, limit: int, seed: int) -> Drive:
    """Follow a policy from one start, to the goal or the step limit, and return the path."""
    path = np.full((limit + 1, 3), np.nan)
    (result,) = drive_from(policy, problem, np.array([start], float), limit, seed, path)
    return Drive(path[: result.steps + 1], bool(result.reached_goal), float(result.episode_return))


def drive_from(policy: Policy, problem: Problem, starts: Array, limit: int, seed: int, path: Array = _NO_PATH) -> Array:
    """Follow a policy from each row of `starts`, and return the steps, return and success of each drive."""
    results = np.zeros(len(starts), RESULT)
    _drive(policy, problem, starts, limit, new_stream(seed, Purpose.EVALUATION), results, path)
    return results


@entry
def _fill_values(function: ValueFunction, states: Array, out: Array) -> None:
    for i in range(len(states)):
        store_row(out[i], function.values((float(states[i, 0]), float(states[i, 1]))))


@entry
def _best_action(policy: Policy, state: State, stream: Record) -> float:
    return policy.best_action(state, stream)


@entry
def _drive(
    policy: Policy, problem: Problem, starts: Array, limit: int, stream: Record, results: Array, path: Array
) -> None:
    """Follow a policy from each start and fill in `results`, and also `path` unless that is empty."""
    for i in range(len(starts)):
        state: State = float(starts[i, 0]), float(starts[i, 1])
        steps, episode_return, reached_goal = 0, 0.0, False
        while steps < limit and not reached_goal:
            action = policy.best_action(state, stream)
            if len(path):
                path[steps, 0], path[steps, 1], path[steps, 2] = state[0], state[1], action
            state, reward, reached_goal = problem.step(state, action, stream)
            steps, episode_return = steps + 1, episode_return + reward
        if len(path):
            store_row(path[steps], state)
        results[i].steps, results[i].episode_return, results[i].reached_goal = steps, episode_return, reached_goal
