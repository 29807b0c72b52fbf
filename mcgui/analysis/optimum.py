"""A near-optimal policy for a problem that has a model, by value iteration on a grid with bilinear interpolation."""

import functools
import math
import threading
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mcgui.analysis import kept_optima
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.core.space import Plane, State
from mcgui.envs.base import Model, ProblemSettings
from mcgui.jit.arithmetic import clip, unsigned
from mcgui.jit.decorators import entry, kernel
from mcgui.jit.rows import Row, item, largest, with_item
from mcgui.learners.parts.policy import Greedy
from mcgui.training.evaluation import EVALUATION_STEPS, Drive, drive_from, drive_once, values_of

SIDE = 401
LONGEST_DRIVE = 5000
ACCURACY = (
    f"Near-optimal: value iteration on a {SIDE} × {SIDE} grid, driven in the true dynamics. "
    "On the standard variants the mean is within about 0.1 step of the best known; it is not a proof."
)
# For a range of actions. They lie closest near zero, where a thrifty drive spends its time.
FINE_ACTIONS = tuple(math.copysign((step / 7) ** 2, step) for step in range(-7, 8))
RANGE_ACCURACY = (
    f"Near-optimal: value iteration over {len(FINE_ACTIONS)} throttles, driven in the true dynamics within the step "
    "limit. This return was really earned, so the optimum is at least as high."
)
_PRICES = 7
_SCORES = ("mean_steps", "fewest_steps", "mean_return")
_TOLERANCE = 2e-3  # In units of the largest reward.
_WORK = 400  # Sweeps of the full grid without noise that may be spent on each grid.

abandon = threading.Event()  # Set when the program is closing.


class Priced(NamedTuple):
    """A model in which each step also costs a price."""

    model: Model
    price: float

    @kernel
    def outcome_count(self) -> int:
        return self.model.outcome_count()

    @kernel
    def outcome(self, state: State, action: int, which: int) -> tuple[State, float, bool]:
        next_state, reward, ended = self.model.outcome(state, action, which)
        return next_state, reward - self.price, ended


class OptimalQ(NamedTuple):
    """Action values by a one-step look-ahead into the grid."""

    model: Any  # A Model, or a Priced one.
    plane: Plane
    zeros: Row
    discount: float
    grid: Array

    @kernel
    def values(self, state: State) -> Row:
        values, outcomes = self.zeros, self.model.outcome_count()
        for which in range(outcomes):
            for action in range(len(values)):
                values = with_item(values, action, item(values, action) + self.look_ahead(state, action, which))
        for action in range(len(values)):
            values = with_item(values, action, item(values, action) / outcomes)
        return values

    @kernel
    def look_ahead(self, state: State, action: int, outcome: int) -> float:
        next_state, reward, ended = self.model.outcome(state, action, outcome)
        if ended:
            return reward
        last, plane = len(self.grid) - 1, self.plane
        across = (next_state[0] - plane.low[0]) * (last / plane.length[0])
        up = (next_state[1] - plane.low[1]) * (last / plane.length[1])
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
    """Update in place against the motion, rightward in the upper half, so that values go a whole swing back."""
    side, change = len(q.grid), 0.0
    for rightward in (True, False):
        for count in range(side):
            column = side - 1 - count if rightward else count
            for row in range(side // 2, side) if rightward else range(side // 2):
                value = largest(q.values(q.plane.from_unit_square(column / (side - 1), row / (side - 1))))
                change = max(change, abs(value - q.grid[column, row]))
                q.grid[column, row] = value
    return change


@dataclass(frozen=True, eq=False)
class Optimum:
    q: OptimalQ  # For the user's rewards and discount.
    driver: OptimalQ  # What the ghost car follows.
    converged: bool
    mean_steps: float | None  # Of the best policy; None if it does not reach the goal.
    fewest_steps: float | None  # Whatever the rewards; None if nothing reaches the goal.
    mean_return: float | None = None  # Where actions are a range: the driver's, within the step limit.

    @property
    def steps(self) -> float | None:
        """What to draw on a learning curve."""
        return self.mean_steps or self.fewest_steps

    def values(self, states: Array) -> Array:
        return values_of(self.q, states, len(self.q.zeros))

    def drive(self, start: State, seed: int) -> Drive:
        model = self.driver.model if self.mean_return is None else self.driver.model.model
        drive = drive_once(Greedy(self.driver), model, start, EVALUATION_STEPS, seed)
        if self.mean_return is None:
            return drive
        drive.path[:-1, 2] = np.take(FINE_ACTIONS, drive.path[:-1, 2].astype(int))
        return drive._replace(ranged=True, judged_by_return=True)

    @property
    def verdict(self) -> str:
        if self.fewest_steps is None:
            return (
                "The goal cannot be reached from every start: no policy was found that does it in "
                f"{LONGEST_DRIVE} steps."
            )
        if self.mean_return is not None:
            how = f"in {self.mean_steps:.0f} steps" if self.mean_steps else "and does not always go to the goal"
            return f"The near-optimal policy returns {self.mean_return:.1f} on average, {how}."
        if self.mean_steps is None:
            return (
                "With these rewards and this discount, the best policy does not go to the goal. "
                f"The fastest drive takes {self.fewest_steps:.1f} steps on average."
            )
        return f"The near-optimal policy takes {self.mean_steps:.1f} steps on average."


@functools.lru_cache(maxsize=16)
def find_optimum(env: ProblemSettings, discount: float) -> Optimum:
    """Where actions are a range, the driver earns the best undiscounted return that the step limit allows.

    Elsewhere the step limit plays no part, since learners bootstrap at it.
    """
    if arrays := kept_optima.recall(env, discount):
        return _from_arrays(arrays, env, discount)
    optimum = _work_out(env, discount)
    kept_optima.keep(env, discount, _to_arrays(optimum))
    return optimum


def best_policy_arrives(env: ProblemSettings, discount: float) -> bool:
    """Whether the best policy for these rewards and this discount reaches the goal from any of 21 starts."""
    q, _ = _solve(env, discount)
    return bool(drive_from(Greedy(q), q.model, env.spread_starts(21), LONGEST_DRIVE, 0)["reached_goal"].any())


def _to_arrays(optimum: Optimum) -> dict[str, Array]:
    """What is None, or the same as `q`, is left out."""
    parts = {name: getattr(optimum, name) for name in _SCORES} | {"converged": optimum.converged, "q": optimum.q.grid}
    if optimum.driver is not optimum.q:
        parts |= {"driver": optimum.driver.grid, "price": getattr(optimum.driver.model, "price", None)}
    return {name: np.asarray(part) for name, part in parts.items() if part is not None}


def _from_arrays(arrays: dict[str, Array], env: ProblemSettings, discount: float) -> Optimum:
    driver = q = OptimalQ(env.build(), env.plane, (0.0,) * env.action_count, discount, arrays["q"])
    if "price" in arrays:
        driver = _priced(env, float(arrays["price"]), arrays["driver"])
    elif "driver" in arrays:
        driver = q._replace(model=env.minimum_time_version().build(), discount=1.0, grid=arrays["driver"])
    scores = {name: float(arrays[name]) if name in arrays else None for name in _SCORES}
    return Optimum(q, driver, bool(arrays["converged"]), **scores)


def _work_out(env: ProblemSettings, discount: float) -> Optimum:
    optimum = _with_listed_actions(env, discount)
    if Has.ACTION_RANGE not in env.offers or not (thrifty := _thriftiest(env)):
        return optimum
    results = _drive_finely(thrifty, env, 1001)
    steps = float(results["steps"].mean()) if results["reached_goal"].all() else None
    return replace(optimum, driver=thrifty, mean_steps=steps, mean_return=float(results["episode_return"].mean()))


def _with_listed_actions(env: ProblemSettings, discount: float) -> Optimum:
    q, converged = _solve(env, discount)
    steps, fastest_is_optimal = _mean_steps(q, env), env.fastest_is_optimal(discount)
    if fastest_is_optimal and discount >= 0.99 and (steps or discount == 1):
        return Optimum(q, q, converged, steps, steps)
    # A short discount leaves differences too small to steer by; but here the fastest policy is the best.
    fastest, _ = _solve(env.minimum_time_version(), 1.0)
    fewest = _mean_steps(fastest, env)
    if fastest_is_optimal:
        return Optimum(q, fastest, converged, fewest, fewest)
    return Optimum(q, q if steps else fastest, converged, steps, fewest)


def _solve(env: ProblemSettings, discount: float) -> tuple[OptimalQ, bool]:
    tolerance = _TOLERANCE * max(env.step_reward_scale, env.reward_scale * 0.1, 1e-9)
    return _iterate(env.build(), env.plane, env.action_count, discount, tolerance)


@functools.lru_cache(maxsize=4)
def _iterate(model: Model, plane: Plane, actions: int, discount: float, tolerance: float) -> tuple[OptimalQ, bool]:
    """A coarse grid first: it settles the level of the values cheaply."""
    q, points = OptimalQ(model, plane, (0.0,) * actions, discount, np.zeros((101, 101))), model.outcome_count()
    _settle(q, tolerance, 4 * _WORK // points)
    q = _refined(q, SIDE)
    return q, _settle(q, tolerance, _WORK // 2 if points == 1 else _WORK // points)


def _refined(q: OptimalQ, side: int) -> OptimalQ:
    coarse, fine, grid = np.linspace(0, 1, len(q.grid)), np.linspace(0, 1, side), q.grid
    for _ in range(2):
        grid = np.array([np.interp(fine, coarse, line) for line in grid.T])
    return q._replace(grid=grid)


@functools.lru_cache(maxsize=4)
def _thriftiest(env: ProblemSettings) -> OptimalQ | None:
    """A slower drive needs less fuel, so the step limit decides. The grid knows no time, so steps are given a price,
    and bisection finds the lowest at which every drive arrives in time. None if the values do not settle."""
    scale = max(env.step_reward_scale, 1e-3 * env.reward_scale, 1e-9)
    low, high, grid, tried = 1e-4 * scale, 10 * scale, np.zeros((101, 101)), []
    for _ in range(_PRICES):
        price = math.sqrt(low * high)
        q = _priced(env, price, grid.copy())
        settled = _settle(q, 0.01 * scale, _WORK // q.model.outcome_count())
        if settled:
            tried.append(q)
        if settled and _drive_finely(q, env, 41)["reached_goal"].all():
            high, grid = price, q.grid  # Values must start too low: they would fall only by the price in each sweep.
        else:
            low = price
    if not tried:
        return None

    def mean_return(q: OptimalQ) -> float:
        return float(_drive_finely(q, env, 201)["episode_return"].mean())

    best = max(tried, key=mean_return)
    finer = _refined(best, 201)
    _settle(finer, 0.01 * scale, _WORK // 4 // best.model.outcome_count())
    return max(best, finer, key=mean_return)


def _priced(env: ProblemSettings, price: float, grid: Array) -> OptimalQ:
    model = Priced(env.build_with_actions(FINE_ACTIONS), price)
    return OptimalQ(model, env.plane, (0.0,) * len(FINE_ACTIONS), 1.0, grid)


def _drive_finely(q: OptimalQ, env: ProblemSettings, starts: int) -> Array:
    limit = min(env.step_limit, LONGEST_DRIVE)
    return drive_from(Greedy(q), q.model.model, env.spread_starts(starts), limit, 0)


def _settle(q: OptimalQ, tolerance: float, sweeps: int) -> bool:
    for _ in range(sweeps):
        if abandon.is_set():
            raise CancelledError
        if _sweep(q) < tolerance:
            return True
    return False


def _mean_steps(q: OptimalQ, env: ProblemSettings) -> float | None:
    for count in (5, 1001):  # A few first, since drives that never arrive are long.
        results = drive_from(Greedy(q), q.model, env.spread_starts(count), LONGEST_DRIVE, 0)
        if not results["reached_goal"].all():
            return None
    return float(results["steps"].mean())
