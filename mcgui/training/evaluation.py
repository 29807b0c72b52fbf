"""Looking at an action-value function without changing it: its values, and how its greedy policy drives."""

from typing import Any, NamedTuple

import numpy as np

from mcgui.core.compiled import entry
from mcgui.core.random import Purpose, new_stream
from mcgui.core.records import Array, Record
from mcgui.core.space import ACTIONS, COAST, LEFT_WALL, TOP_SPEED, Track
from mcgui.envs.car import Car
from mcgui.learners.parts.policy import choose

EVALUATION_STARTS = 20
EVALUATION_STEPS = 1000
_NO_PATH = np.zeros((0, 3))


class Drive(NamedTuple):
    """A path, with a row per state: position, velocity, and the action taken there."""

    path: Array
    reached_goal: bool

    @property
    def steps(self) -> int:
        return len(self.path) - 1


def action_values(q: Any, positions: Array, velocities: Array) -> Array:
    """The three values of each state, along a new last axis."""
    values = np.empty((*positions.shape, ACTIONS))
    _fill_values(q, positions.flatten(), velocities.flatten(), values.reshape(-1, ACTIONS))
    return values


def state_grid(track: Track, side: int) -> tuple[Array, Array]:
    """The centres of side × side cells, indexed by position and then velocity."""
    centres = (np.arange(side) + 0.5) / side
    across, up = np.meshgrid(LEFT_WALL + centres * track.length, (2 * centres - 1) * TOP_SPEED, indexing="ij")
    return across, up


def greedy_drive(
    q: Any, car: Car, position: float, velocity: float = 0.0, *, seed: int = 0, limit: int = EVALUATION_STEPS
) -> Drive:
    path, results = np.zeros((limit + 1, 3)), np.zeros((1, 2), np.int64)
    _drive(
        q, car, np.array([float(position)]), float(velocity), limit, new_stream(seed, Purpose.EVALUATION), results, path
    )
    return Drive(path[: results[0, 0] + 1], bool(results[0, 1]))


def greedy_results(q: Any, car: Car, starts: int, seed: int, limit: int = EVALUATION_STEPS) -> tuple[Array, Array]:
    """The steps taken and the success from evenly spaced starts."""
    positions = car.start_low + np.arange(starts) * (car.start_width / (starts - 1))
    results = np.zeros((starts, 2), np.int64)
    _drive(q, car, positions, 0.0, limit, new_stream(seed, Purpose.EVALUATION), results, _NO_PATH)
    return results[:, 0], results[:, 1]


def greedy_metrics(q: Any, car: Car, seed: int) -> dict[str, float]:
    steps, reached = greedy_results(q, car, EVALUATION_STARTS, seed)
    return {"greedy_steps": int(steps.sum()) / len(steps), "greedy_success": int(reached.sum()) / len(steps)}


@entry
def _fill_values(q: Any, positions: Array, velocities: Array, out: Array) -> None:
    for i in range(len(positions)):
        out[i, 0], out[i, 1], out[i, 2] = q.values(positions[i], velocities[i])


@entry
def _drive(
    q: Any, car: Car, starts: Array, start_velocity: float, limit: int, stream: Record, results: Array, path: Array
) -> None:
    for i in range(len(starts)):
        position, velocity, steps, reached_goal = starts[i], start_velocity, 0, False
        while steps < limit and not reached_goal:
            action, _ = choose(q.values(position, velocity), 0.0, stream)
            if len(path):
                path[steps, 0], path[steps, 1], path[steps, 2] = position, velocity, action
            position, velocity, _, reached_goal = car.move(position, velocity, action, car.draw_noise(stream))
            steps += 1
        if len(path):
            path[steps, 0], path[steps, 1], path[steps, 2] = position, velocity, COAST
        results[i, 0], results[i, 1] = steps, reached_goal
