"""Looking at what was learned without changing it: its values, and how its best policy drives."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mcgui.core.random import Purpose, new_stream, stream_from_zero
from mcgui.core.records import Array, Record, record_type
from mcgui.core.space import State
from mcgui.envs.base import Problem
from mcgui.jit.decorators import entry
from mcgui.jit.rows import store_row

EVALUATION_STARTS = 20
EVALUATION_STEPS = 1000
RESULT = record_type(steps=np.int64, episode_return=np.float64, reached_goal=np.bool_)
_NO_PATH = np.zeros((0, 3))


class Drive(NamedTuple):
    """A path, with a row per state: its two numbers, and the action taken there, which in the last is NaN."""

    path: Array
    reached_goal: bool
    episode_return: float = 0.0
    ranged: bool = False  # Whether an action is a number from -1 to 1, and not an index.
    judged_by_return: bool = False
    chances: Array | None = None  # Of each action in each state, under a stochastic policy as it now is.

    @property
    def steps(self) -> int:
        return len(self.path) - 1


def values_of(function: Any, states: Any, count: int) -> Array:
    """The `count` values of one state, or of each in an array. They take the place of its two numbers."""
    states = np.array(states, float, order="C")
    values = np.empty((*states.shape[:-1], count))
    fill = getattr(function, "fill_all_values", None) or partial(_fill_values, function)
    fill(states.reshape(-1, 2), values.reshape(-1, count))
    return values


def best_action(policy: Any, state: State) -> Any:
    """The same every time, even in a tie."""
    with np.errstate(over="ignore"):
        return _best_action(policy, state, stream_from_zero())


def drive_once(policy: Any, problem: Problem, start: State, limit: int, seed: int) -> Drive:
    path = np.full((limit + 1, 3), np.nan)
    (result,) = drive_from(policy, problem, np.array([start], float), limit, seed, path)
    return Drive(path[: result.steps + 1], bool(result.reached_goal), float(result.episode_return))


def drive_from(policy: Any, problem: Problem, starts: Array, limit: int, seed: int, path: Array = _NO_PATH) -> Array:
    """A RESULT for each row of `starts`."""
    results = np.zeros(len(starts), RESULT)
    with np.errstate(over="ignore"):
        _drive(policy, problem, starts, limit, new_stream(seed, Purpose.EVALUATION), results, path)
    return results


@entry
def _fill_values(function: Any, states: Array, out: Array) -> None:
    for i in range(len(states)):
        store_row(out[i], function.values((float(states[i, 0]), float(states[i, 1]))))


@entry
def _best_action(policy: Any, state: State, stream: Record) -> Any:
    return policy.best_action(state, stream)


@entry
def _drive(
    policy: Any, problem: Problem, starts: Array, limit: int, stream: Record, results: Array, path: Array
) -> None:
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
