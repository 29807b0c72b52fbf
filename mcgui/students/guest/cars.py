"""Gymnasium's and gym's cars, changed so that each step is quick and is seen, and nothing is drawn on a screen.

All else is the library's own: `make`, the wrappers, the spaces and the seeding. A program for `gym` gets Gymnasium
under that name, unless its Python has a `gym` with the interface that the program uses.
"""

from __future__ import annotations

import functools
import importlib.metadata
import math
import sys
from contextlib import suppress
from types import ModuleType
from typing import Any, Callable, Protocol, Tuple

import numpy as np

from . import files
from .headless import nothing
from .imports import after_import, alias, patch
from .seeds import own_seeds

Env = Any  # An instance of a class of gym or Gymnasium, neither of which may be imported before the program does.
StepFunction = Callable[[Env, Any], Tuple[Any, ...]]
_CARS = {"mountain_car": "MountainCarEnv", "continuous_mountain_car": "Continuous_MountainCarEnv"}
_WHOLE = (int, np.int64)


class Observer(Protocol):
    """What is told of every car's steps and resets."""

    def watching(self, step: StepFunction, continuous: bool) -> StepFunction:
        """A method to take the place of `step`."""

    def before_reset(self, env: Env) -> None: ...


def quick_step(env: Env, action: Any) -> tuple[Any, ...]:
    """MountainCar-v0's step, number for number, without the numpy calls that take most of its time."""
    if type(action) not in _WHOLE or not 0 <= (throttle := int(action)) <= 2:
        assert env.action_space.contains(action), f"{action!r} ({type(action)}) invalid"
        throttle = int(action)
    position, velocity = env.state
    velocity += (throttle - 1) * env.force + math.cos(3 * position) * -env.gravity
    if not -env.max_speed <= velocity <= env.max_speed:
        velocity = math.copysign(env.max_speed, velocity)
    position, velocity = float(position + velocity), float(velocity)
    if position <= env.min_position:
        position, velocity = env.min_position, max(velocity, 0.0)
    elif position > env.max_position:
        position = env.max_position
    env.state = state = position, velocity
    return (
        np.array(state, np.float32),
        -1.0,
        bool(position >= env.goal_position and velocity >= env.goal_velocity),
        False,
        {},
    )


def provide(observer: Observer, imports_gym: bool, step_returns: int) -> None:
    """`step_returns` is how many values the program takes from `step`: 4, 5, or 0 if its text does not tell."""
    uses_real_gym = imports_gym and _has_fitting_gym(step_returns)
    is_old = imports_gym and not uses_real_gym and step_returns == 4
    for package in ("gym", "gymnasium") if uses_real_gym else ("gymnasium",):
        for module, name in _CARS.items():
            change = functools.partial(_change_car, observer, name, is_old)
            after_import(f"{package}.envs.classic_control.{module}", change)
        after_import(package, _change_package)
    if imports_gym and not uses_real_gym:
        alias("gym", "gymnasium")
        after_import("gymnasium", functools.partial(_make_it_gym, is_old))


def _has_fitting_gym(step_returns: int) -> bool:
    try:
        minor = int(importlib.metadata.version("gym").split(".")[1])
    except importlib.metadata.PackageNotFoundError:
        return False
    fits = step_returns in (0, 5 if minor >= 26 else 4) and np.__version__.startswith("1.")  # gym fails on numpy 2.
    return fits or sys.version_info < (3, 10)


def _change_car(observer: Observer, name: str, is_old: bool, module: ModuleType) -> None:
    car, continuous = getattr(module, name), name != _CARS["mountain_car"]
    step, reset, render = car.step, car.reset, car.render
    if module.__name__.startswith("gymnasium") and not continuous:
        step = quick_step

    def old_step(env: Env, action: object) -> tuple[Any, ...]:
        observation, reward, terminated, _, info = step(env, action)
        return observation, reward, terminated, info

    def observed_reset(env: Env, *arguments: object, **keywords: object) -> object:
        observer.before_reset(env)
        if keywords.get("seed") is not None:
            keywords["seed"] = _seed_through_wrappers(keywords["seed"])
        result = reset(env, *arguments, **keywords)
        return result[0] if is_old else result

    def unseen_render(env: Env, mode: str | None = None, **_: object) -> object:
        if (mode or getattr(env, "render_mode", None)) != "rgb_array":
            return None
        with suppress(Exception):  # It needs pygame, or for an old gym a screen.
            return render(env) if mode is None else render(env, mode)
        return np.full((400, 600, 3), 255, np.uint8)

    patch(car, step=observer.watching(old_step if is_old else step, continuous), reset=observed_reset)
    patch(car, render=unseen_render)
    if set_seed := _old_seed if is_old else getattr(car, "seed", None):
        patch(car, seed=lambda env, seed=None: set_seed(env, _seed_through_wrappers(seed)))


def _seed_through_wrappers(seed: object) -> object:
    depth = 2
    while (caller := sys._getframe(depth)).f_code.co_name in ("reset", "seed", "env_reset_passive_checker"):
        if files.is_users(caller.f_code.co_filename):
            break
        depth += 1
    return own_seeds.used(seed, depth)


def _change_package(package: ModuleType) -> None:
    """Videos are not made, and wrappers pass on attributes as they did before Gymnasium 1.0."""

    def attribute_of_inner(wrapper: Env, name: str) -> object:
        # Gymnasium's own code relies on their absence.
        if name.startswith("_") or name == "env" or sys._getframe(1).f_globals["__name__"].startswith("gymnasium"):
            raise AttributeError(f"{type(wrapper).__name__!r} object has no attribute {name!r}")
        return getattr(wrapper.env, name)

    class NoVideo(package.Wrapper):  # type: ignore[name-defined]
        def __init__(self, env: Env, *arguments: object, **keywords: object) -> None:
            super().__init__(env)

    after_import(f"{package.__name__}.wrappers", lambda wrappers: patch(wrappers, RecordVideo=NoVideo, Monitor=NoVideo))
    if package.__name__ == "gymnasium":
        patch(package.Wrapper, __getattr__=attribute_of_inner)


def _old_seed(env: Env, seed: Any) -> list[object]:
    env.np_random = np.random.default_rng(seed)
    return [seed]


def _make_it_gym(is_old: bool, gymnasium: ModuleType) -> None:
    """Give Gymnasium what gym had. With `is_old`, that is its interface until 0.25: four values from `step`."""
    patch(gymnasium, __version__="0.21.0" if is_old else "0.26.2")
    patch(gymnasium.logger, set_level=nothing, INFO=20, DEBUG=10, DISABLED=50)
    for name, value in {"float": float, "int": int, "Inf": np.inf, "NINF": -np.inf, "NaN": np.nan}.items():
        vars(np).setdefault(name, value)  # Every numpy that gym ran on had these.
    if not is_old:
        return

    def limited_step(wrapper: Env, action: object) -> tuple[Any, ...]:
        observation, reward, done, info = wrapper.env.step(action)
        wrapper._elapsed_steps += 1
        if wrapper._elapsed_steps >= wrapper._max_episode_steps:
            info["TimeLimit.truncated"], done = not done, True
        return observation, reward, done, info

    def changing(index: int, method: str) -> StepFunction:
        def step(wrapper: Env, action: object) -> tuple[Any, ...]:
            result = list(wrapper.env.step(action))
            result[index] = getattr(wrapper, method)(result[index])
            return tuple(result)

        return step

    patch(gymnasium.wrappers, PassiveEnvChecker=lambda env: env, OrderEnforcing=lambda env: env)
    patch(gymnasium.wrappers.TimeLimit, step=limited_step)
    patch(gymnasium.RewardWrapper, step=changing(1, "reward"))
    patch(gymnasium.ObservationWrapper, step=changing(0, "observation"))
    patch(gymnasium.ObservationWrapper, reset=lambda self, **given: self.observation(self.env.reset(**given)))
    patch(
        gymnasium.Wrapper,
        reset=lambda self, **given: self.env.reset(**{k: v for k, v in given.items() if v is not None}),
    )
    patch(gymnasium.Wrapper, render=lambda self, *mode, **given: self.env.render(*mode, **given))
