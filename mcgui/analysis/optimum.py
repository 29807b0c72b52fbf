"""A near-optimal policy for a problem that has a model, by value iteration on a grid with bilinear interpolation."""

import contextlib
import functools
import hashlib
import io
import math
import threading
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.records import Array, save_arrays
from mcgui.core.space import Plane, State
from mcgui.envs.base import Model, ProblemSettings
from mcgui.folders import cache_folder, read_checked, write_checked
from mcgui.jit.arithmetic import clip, unsigned
from mcgui.jit.decorators import entry, kernel
from mcgui.jit.rows import Row, item, largest, with_item
from mcgui.learners.parts.policy import Greedy
from mcgui.training.evaluation import EVALUATION_STEPS, Drive, drive_from, drive_once, values_of

SIDE = 401
LONGEST_DRIVE = 5000
ACCURACY = (
    f"Near-optimal: value iteration on a {SIDE} × {SIDE} grid, tested in the true dynamics. "
    "On the standard variants the mean is within about 0.1 step of the best known; it is not a proof."
)
# For a range of actions. They lie closest near zero, where a fuel-saving drive spends its time.
FINE_ACTIONS = tuple(math.copysign((step / 7) ** 2, step) for step in range(-7, 8))
RANGE_ACCURACY = (
    f"Near-optimal: value iteration over {len(FINE_ACTIONS)} throttles, tested in the true dynamics within the step "
    "limit. A policy earned this return, so the optimum is at least as high."
)
_PRICES = 7  # Step costs to try, in the bisection for a range of actions.
_SCORES = ("mean_steps", "fewest_steps", "mean_return")
_TOLERANCE = 2e-3  # In units of the largest reward.
_MOST_SWEEPS = 400  # Sweeps of the full grid without noise that may be spent on each grid.

abandon = threading.Event()  # Set when the program is closing.
MOST_CACHED = 24  # Optima on disk, of under 3 MB each. The least recently used are deleted.


class ModelWithStepCost(NamedTuple):
    """A problem's model in which every reward is lowered by `price`, so that slow drives cost more."""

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
    """Optimal action values, found by looking one step ahead into a grid of state values."""

    model: Any  # A Model or a ModelWithStepCost.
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
        """The reward of one outcome of an action, plus the discounted value interpolated at its next state."""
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
    """Update every grid point's value once, as one pass of value iteration, and return the largest change.

    It goes against the car's motion, so that values travel a whole swing back.
    """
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
    """A problem's near-optimal action values and policy, with how well that policy does."""

    q: OptimalQ  # For the user's rewards and discount.
    driver: OptimalQ  # The action values whose greedy policy is driven, as by the ghost car.
    converged: bool
    mean_steps: float | None  # Of the best policy; None if it does not reach the goal.
    fewest_steps: float | None  # Whatever the rewards; None if nothing reaches the goal.
    mean_return: float | None = None  # Where actions are a range: the driver's, within the step limit.

    @property
    def steps(self) -> float | None:
        """The optimal steps per episode to mark on a learning curve. None if the goal cannot be reached."""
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
        """A sentence that says how well the near-optimal policy does."""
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
    """The near-optimal policy of a problem, from the disk cache if it is there.

    Where actions are a range, it earns the best undiscounted return that the step limit allows. Elsewhere the step
    limit plays no part, since learners bootstrap at it.
    """
    if arrays := read_cached(env, discount):
        return _from_arrays(arrays, env, discount)
    optimum = _compute_optimum(env, discount)
    write_cached(env, discount, _to_arrays(optimum))
    return optimum


def best_policy_arrives(env: ProblemSettings, discount: float) -> bool:
    """Whether the optimal policy for these rewards and this discount reaches the goal from any of 21 starts."""
    q, _ = _solve(env, discount)
    return bool(drive_from(Greedy(q), q.model, env.spread_starts(21), LONGEST_DRIVE, 0)["reached_goal"].any())


def _to_arrays(optimum: Optimum) -> dict[str, Array]:
    """An optimum as arrays for the disk cache. What is None, or the same as `q`, is left out."""
    parts = {name: getattr(optimum, name) for name in _SCORES} | {"converged": optimum.converged, "q": optimum.q.grid}
    if optimum.driver is not optimum.q:
        model = optimum.driver.model
        parts |= {"driver": optimum.driver.grid, "price": model.price if isinstance(model, ModelWithStepCost) else None}
    return {name: np.asarray(part) for name, part in parts.items() if part is not None}


def _from_arrays(arrays: dict[str, Array], env: ProblemSettings, discount: float) -> Optimum:
    """An optimum rebuilt from its arrays in the disk cache."""
    driver = q = OptimalQ(env.build(), env.plane, (0.0,) * env.action_count, discount, arrays["q"])
    if "price" in arrays:
        driver = _q_with_step_cost(env, float(arrays["price"]), arrays["driver"])
    elif "driver" in arrays:
        driver = q._replace(model=env.minimum_time_version().build(), discount=1.0, grid=arrays["driver"])
    scores = {name: float(arrays[name]) if name in arrays else None for name in _SCORES}
    return Optimum(q, driver, bool(arrays["converged"]), **scores)


def _compute_optimum(env: ProblemSettings, discount: float) -> Optimum:
    optimum = _with_listed_actions(env, discount)
    if Has.ACTION_RANGE not in env.offers or not (least_fuel := _least_fuel_q(env)):
        return optimum
    results = _drive_with_throttles(least_fuel, env, 1001)
    steps = float(results["steps"].mean()) if results["reached_goal"].all() else None
    return replace(optimum, driver=least_fuel, mean_steps=steps, mean_return=float(results["episode_return"].mean()))


def _with_listed_actions(env: ProblemSettings, discount: float) -> Optimum:
    """Solve a problem for its near-optimal policy, using only its discrete actions."""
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
    """A problem's optimal action values, and whether value iteration converged."""
    tolerance = _TOLERANCE * max(env.step_reward_scale, env.reward_scale * 0.1, 1e-9)
    return _value_iteration(env.build(), env.plane, env.action_count, discount, tolerance)


@functools.lru_cache(maxsize=4)
def _value_iteration(
    model: Model, plane: Plane, actions: int, discount: float, tolerance: float
) -> tuple[OptimalQ, bool]:
    """Optimal action values, and whether they converged. A coarse grid comes first, to set their level cheaply."""
    q, points = OptimalQ(model, plane, (0.0,) * actions, discount, np.zeros((101, 101))), model.outcome_count()
    _sweep_until_converged(q, tolerance, 4 * _MOST_SWEEPS // points)
    q = _refined(q, SIDE)
    return q, _sweep_until_converged(q, tolerance, _MOST_SWEEPS // 2 if points == 1 else _MOST_SWEEPS // points)


def _refined(q: OptimalQ, side: int) -> OptimalQ:
    """Optimal action values, interpolated onto a finer grid of `side` × `side` states."""
    coarse, fine, grid = np.linspace(0, 1, len(q.grid)), np.linspace(0, 1, side), q.grid
    for _ in range(2):
        grid = np.array([np.interp(fine, coarse, line) for line in grid.T])
    return q._replace(grid=grid)


@functools.lru_cache(maxsize=4)
def _least_fuel_q(env: ProblemSettings) -> OptimalQ | None:
    """The action values of the continuous car's policy with the best return. None if they do not converge.

    A slower drive needs less fuel, but the grid knows no time. So steps are given a price, and bisection finds the
    lowest at which every drive arrives in time.
    """
    scale = max(env.step_reward_scale, 1e-3 * env.reward_scale, 1e-9)
    low, high, grid, tried = 1e-4 * scale, 10 * scale, np.zeros((101, 101)), []
    for _ in range(_PRICES):
        price = math.sqrt(low * high)
        q = _q_with_step_cost(env, price, grid.copy())
        settled = _sweep_until_converged(q, 0.01 * scale, _MOST_SWEEPS // q.model.outcome_count())
        if settled:
            tried.append(q)
        if settled and _drive_with_throttles(q, env, 41)["reached_goal"].all():
            high, grid = price, q.grid  # Values must start too low: they would fall only by the price in each sweep.
        else:
            low = price
    if not tried:
        return None

    def mean_return(q: OptimalQ) -> float:
        return float(_drive_with_throttles(q, env, 201)["episode_return"].mean())

    best = max(tried, key=mean_return)
    finer = _refined(best, 201)
    _sweep_until_converged(finer, 0.01 * scale, _MOST_SWEEPS // 4 // best.model.outcome_count())
    return max(best, finer, key=mean_return)


def _q_with_step_cost(env: ProblemSettings, price: float, grid: Array) -> OptimalQ:
    model = ModelWithStepCost(env.build_with_actions(FINE_ACTIONS), price)
    return OptimalQ(model, env.plane, (0.0,) * len(FINE_ACTIONS), 1.0, grid)


def _drive_with_throttles(q: OptimalQ, env: ProblemSettings, starts: int) -> Array:
    """Test the greedy policy from `starts` start states, with finely spaced throttles and no added step cost."""
    limit = min(env.step_limit, LONGEST_DRIVE)
    return drive_from(Greedy(q), q.model.model, env.spread_starts(starts), limit, 0)


def _sweep_until_converged(q: OptimalQ, tolerance: float, sweeps: int) -> bool:
    """Make at most so many sweeps of value iteration. Returns whether the change fell below `tolerance`."""
    for _ in range(sweeps):
        if abandon.is_set():
            raise CancelledError
        if _sweep(q) < tolerance:
            return True
    return False


def _mean_steps(q: OptimalQ, env: ProblemSettings) -> float | None:
    """The greedy policy's mean steps to the goal, or None if it fails from any start."""
    for count in (5, 1001):  # A few first, since drives that never arrive are long.
        results = drive_from(Greedy(q), q.model, env.spread_starts(count), LONGEST_DRIVE, 0)
        if not results["reached_goal"].all():
            return None
    return float(results["steps"].mean())


def read_cached(env: ProblemSettings, discount: float) -> dict[str, Array] | None:
    """The arrays of a problem's optimum from the disk cache, or None if it is not there."""
    path = _cache_path(env, discount)
    if path is None or (content := read_checked(path)) is None:
        return None
    with contextlib.suppress(OSError):
        path.touch()
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return dict(arrays)


def write_cached(env: ProblemSettings, discount: float, arrays: dict[str, Array]) -> None:
    """Write the arrays of a problem's optimum to the disk cache, and delete the least recently used."""
    if path := _cache_path(env, discount):
        content = io.BytesIO()
        save_arrays(content, arrays)
        write_checked(path, content.getvalue())
        with contextlib.suppress(OSError):
            for old in sorted(path.parent.iterdir(), key=lambda each: each.stat().st_mtime)[:-MOST_CACHED]:
                old.unlink()


def _cache_path(env: ProblemSettings, discount: float) -> Path | None:
    """The file in which a problem's optimal policy is cached. None for a problem defined outside mcgui."""
    from mcgui.jit.cache import source_stamp

    if not type(env).__module__.startswith("mcgui."):
        return None
    key = f"{source_stamp()} {type(env)} {env.values()} {float(discount)}"
    return cache_folder() / "optima" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.optimum"
