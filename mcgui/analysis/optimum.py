"""A near-optimal policy for the car, by value iteration on a grid with bilinear interpolation."""

import functools
import threading
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcgui.core.arithmetic import clip, unsigned
from mcgui.core.compiled import entry, kernel
from mcgui.core.records import Array
from mcgui.core.space import COAST, FORWARD, LEFT_WALL, REVERSE, TOP_SPEED, ActionValues
from mcgui.envs.car import Car, CarSettings
from mcgui.learners.parts.policy import best_value
from mcgui.training.evaluation import greedy_results

SIDE = 401
NOISE_POINTS = 7
LONGEST_DRIVE = 5000
ACCURACY = (
    f"Near-optimal: value iteration on a {SIDE} × {SIDE} grid, driven in the true dynamics. "
    "On the standard variants the mean is within about 0.1 step of the best known; it is not a proof."
)
_TOLERANCE = 2e-3  # In units of the largest reward.
_WORK = 400  # Sweeps of the full grid without noise that may be spent on each grid.

abandon = threading.Event()  # Set when the program is closing.


class OptimalQ(NamedTuple):
    """Action values by a one-step look-ahead into the grid."""

    car: Car
    discount: float
    noise_points: int
    grid: Array

    @kernel
    def values(self, position: float, velocity: float) -> ActionValues:
        reverse = coast = forward = 0.0
        for point in range(self.noise_points):
            noise = self.car.noise_low + self.car.noise_width * ((point + 0.5) / self.noise_points)
            reverse += self.look_ahead(position, velocity, REVERSE, noise)
            coast += self.look_ahead(position, velocity, COAST, noise)
            forward += self.look_ahead(position, velocity, FORWARD, noise)
        return reverse / self.noise_points, coast / self.noise_points, forward / self.noise_points

    @kernel
    def look_ahead(self, position: float, velocity: float, action: int, noise: float) -> float:
        position, velocity, reward, reached_goal = self.car.move(position, velocity, action, noise)
        if reached_goal:
            return reward
        last = len(self.grid) - 1
        across, up = (
            (position - LEFT_WALL) * (last / self.car.track.length),
            (velocity + TOP_SPEED) * (last / (2 * TOP_SPEED)),
        )
        column, row = clip(int(across), 0, last - 1), clip(int(up), 0, last - 1)
        left, right, low, high = (
            self.grid[unsigned(column)],
            self.grid[unsigned(column + 1)],
            unsigned(row),
            unsigned(row + 1),
        )
        on_left = left[low] + (up - row) * (left[high] - left[low])
        on_right = right[low] + (up - row) * (right[high] - right[low])
        return reward + self.discount * (on_left + (across - column) * (on_right - on_left))


@entry
def _sweep(q: OptimalQ) -> float:
    """Update in place against the car's motion, so that one sweep carries values a whole swing back."""
    side, largest = len(q.grid), 0.0
    for rightward in (True, False):
        for count in range(side):
            column = side - 1 - count if rightward else count
            position = LEFT_WALL + q.car.track.length * column / (side - 1)
            for row in range(side // 2, side) if rightward else range(side // 2):
                value = best_value(q.values(position, TOP_SPEED * (2 * row / (side - 1) - 1)))
                largest = max(largest, abs(value - q.grid[column, row]))
                q.grid[column, row] = value
    return largest


@dataclass(frozen=True, eq=False)
class Optimum:
    q: OptimalQ  # For the user's rewards and discount.
    driver: OptimalQ  # What the ghost car follows.
    converged: bool
    mean_steps: float | None  # Of the best policy; None if it does not reach the goal.
    fewest_steps: float | None  # Whatever the rewards; None if nothing reaches the goal.

    @property
    def steps(self) -> float | None:
        """What to draw on a learning curve."""
        return self.mean_steps or self.fewest_steps

    @property
    def verdict(self) -> str:
        if self.fewest_steps is None:
            return (
                "The goal cannot be reached from every start: no policy was found that does it in "
                f"{LONGEST_DRIVE} steps."
            )
        if self.mean_steps is None:
            return (
                "With these rewards and this discount, the best policy does not go to the goal. "
                f"The fastest drive takes {self.fewest_steps:.1f} steps on average."
            )
        return f"The near-optimal policy takes {self.mean_steps:.1f} steps on average."


def find_optimum(env: CarSettings, discount: float) -> Optimum:
    """The step limit plays no part, since learners bootstrap at it."""
    return _find_optimum(env.build()._replace(max_steps=0), discount)


@functools.lru_cache(maxsize=16)
def _find_optimum(car: Car, discount: float) -> Optimum:
    q, converged = _iterate(car, discount)
    steps = _mean_steps(q)
    haste_pays = not car.shaping and car.step_reward < (1 - discount) * car.goal_reward
    if haste_pays and discount >= 0.99 and (steps or discount == 1):
        return Optimum(q, q, converged, steps, steps)
    # A short discount leaves differences too small to steer by; but where haste pays, the fastest policy is the best.
    fastest, _ = _iterate(car._replace(step_reward=-1.0, goal_reward=-1.0, shaping=0.0), 1.0)
    fewest = _mean_steps(fastest)
    if haste_pays:
        return Optimum(q, fastest, converged, fewest, fewest)
    return Optimum(q, q if steps else fastest, converged, steps, fewest)


@functools.lru_cache(maxsize=4)
def _iterate(car: Car, discount: float) -> tuple[OptimalQ, bool]:
    """A coarse grid first: it settles the level of the values cheaply."""
    points = NOISE_POINTS if car.noise_width else 1
    tolerance = _TOLERANCE * max(abs(car.step_reward), abs(car.goal_reward) * 0.1, abs(car.shaping), 1e-9)
    q = OptimalQ(car, discount, points, np.zeros((101, 101)))
    _settle(q, tolerance, 4 * _WORK // points)
    coarse, fine = np.linspace(0, 1, len(q.grid)), np.linspace(0, 1, SIDE)
    grid = q.grid
    for _ in range(2):
        grid = np.array([np.interp(fine, coarse, line) for line in grid.T])
    q = q._replace(grid=grid)
    return q, _settle(q, tolerance, _WORK // 2 if points == 1 else _WORK // points)


def _settle(q: OptimalQ, tolerance: float, sweeps: int) -> bool:
    for _ in range(sweeps):
        if abandon.is_set():
            raise CancelledError
        if _sweep(q) < tolerance:
            return True
    return False


def _mean_steps(q: OptimalQ) -> float | None:
    if not greedy_results(q, q.car, 5, 0, LONGEST_DRIVE)[1].all():
        return None
    steps, reached = greedy_results(q, q.car, 1001, 0, LONGEST_DRIVE)
    return float(steps.mean()) if reached.all() else None
