"""Patches to Gymnasium's and gym's Mountain Cars, so that steps are fast and observed, and no window opens.

All else is the library's own: `make`, the wrappers, the spaces and the seeding. A program for `gym` gets Gymnasium
under that name, unless its Python has a `gym` with the interface that the program uses.
"""

from __future__ import annotations

import functools
import hashlib
import importlib.metadata
import math
import sys
from contextlib import suppress
from types import ModuleType
from typing import Any, Callable, Tuple

import numpy as np

from . import workers
from .headless import nothing
from .imports import after_import, alias, patch
from .seeds import own_seeds
from .server import activity

Env = Any  # An instance of a class of gym or Gymnasium, neither of which may be imported before the program does.
StepFunction = Callable[[Env, Any], Tuple[Any, ...]]
changes: list[Callable[..., Any]] = []  # Each turns a car's `step` and `reset` into those of a check's small world.
_CARS = {"mountain_car": "MountainCarEnv", "continuous_mountain_car": "Continuous_MountainCarEnv"}
_ATTRIBUTES = (
    *("state", "low", "high", "low_state", "high_state", "min_position", "max_position", "max_speed"),
    *("goal_position", "goal_velocity", "force", "power", "gravity", "min_action", "max_action"),
)


class Observer:
    """Hooks that are called when a script steps, resets, closes or copies a car. This base class does nothing."""

    def watching(self, step: StepFunction, continuous: bool) -> StepFunction:
        """Wrap the environment's `step` method so that its calls are observed. The base class leaves it unchanged."""
        return step

    def before_reset(self, env: Env) -> None: ...

    def before_close(self, env: Env) -> None: ...

    def after_copy(self, env: Env) -> None: ...


def _faster_step(usual_step: StepFunction) -> StepFunction:
    """A faster `step` for MountainCar-v0, equal bit for bit, without the numpy calls that take most of its time."""
    empty, float32, float64, int64, cos = np.empty, np.dtype(np.float32), np.float64, np.int64, math.cos

    def step(env: Env, action: Any) -> tuple[Any, ...]:
        position, velocity = env.state
        is_usual = type(position) is float64 is type(velocity) and (type(action) is int64 or type(action) is int)
        if not (is_usual and 0 <= (index := int(action)) <= 2):  # Other types round differently, or are refused.
            return usual_step(env, action)
        position = float(position)
        velocity = float(velocity) + ((index - 1) * env.force + cos(3 * position) * -env.gravity)
        position += velocity
        if not (abs(velocity) < env.max_speed and env.min_position < position < env.max_position):
            return usual_step(env, action)
        env.state = float64(position), float64(velocity)
        terminated = bool(position >= env.goal_position and velocity >= env.goal_velocity)
        observation = empty(2, float32)
        observation[0], observation[1] = position, velocity
        return observation, -1.0, terminated, False, {}

    return step


def provide(observer: Observer, imports_gym: bool, step_returns: int) -> None:
    """Install import hooks that patch the Mountain Car environments, and that supply `gym` if it is imported.

    `step_returns` is how many values the program takes from `step`: 4, 5, or 0 if its text does not tell.
    """
    workers.setups.append(functools.partial(provide, Observer(), imports_gym, step_returns))
    uses_real_gym = imports_gym and _has_fitting_gym(step_returns)
    is_old = imports_gym and not uses_real_gym and step_returns != 5
    for package in ("gym", "gymnasium") if uses_real_gym else ("gymnasium",):
        for module, name in _CARS.items():
            change = functools.partial(_change_car, observer, name, is_old)
            after_import(f"{package}.envs.classic_control.{module}", change)
        after_import(package, _change_package)
    if imports_gym and not uses_real_gym:
        alias("gym", "gymnasium")
        after_import("gymnasium", functools.partial(_patch_to_imitate_gym, is_old))


def _has_fitting_gym(step_returns: int) -> bool:
    """Whether this Python has a `gym` that can run the program."""
    try:
        minor = int(importlib.metadata.version("gym").split(".")[1])
    except importlib.metadata.PackageNotFoundError:
        return False
    fits = step_returns in (0, 5 if minor >= 26 else 4) and np.__version__.startswith("1.")  # gym fails on numpy 2.
    return fits or sys.version_info < (3, 10)


def _change_car(observer: Observer, name: str, is_old: bool, module: ModuleType) -> None:
    """Patch the methods of Gymnasium's or gym's car class of this name. `is_old` gives it gym's old interface."""
    car, continuous = getattr(module, name), name != _CARS["mountain_car"]
    step, reset, render, close = car.step, car.reset, car.render, car.close
    if module.__name__.startswith("gymnasium") and not continuous:
        step = _faster_step(step)
    for change in changes:
        step, reset = change(step, reset)

    def old_step(env: Env, action: object) -> tuple[Any, ...]:
        observation, reward, terminated, _, info = step(env, action)
        return observation, reward, terminated, info

    @functools.wraps(reset)  # Gymnasium checks its signature.
    def observed_reset(env: Env, *arguments: object, **keywords: object) -> object:
        observer.before_reset(env)
        if keywords.get("seed") is not None:
            keywords["seed"] = own_seeds.used(keywords["seed"], 1)
        result = reset(env, *arguments, **keywords)
        return result[0] if is_old else result

    def observed_close(env: Env) -> None:
        observer.before_close(env)
        close(env)

    def observed_copy(env: Env, attributes: dict[str, object]) -> None:
        patch(env, **attributes)
        observer.after_copy(env)

    def unseen_render(env: Env, mode: str | None = None, **_: object) -> object:
        if (mode or getattr(env, "render_mode", None)) != "rgb_array":
            return None
        with suppress(Exception):  # It needs pygame, or for an old gym a screen.
            return render(env) if mode is None else render(env, mode)
        return np.full((400, 600, 3), 255, np.uint8)

    patch(car, step=observer.watching(old_step if is_old else step, continuous), reset=observed_reset)
    patch(car, render=unseen_render, close=observed_close, __setstate__=observed_copy)
    if set_seed := _old_seed if is_old else getattr(car, "seed", None):
        patch(car, seed=own_seeds.watched(set_seed, 1))


class _InnerAttribute:
    """A descriptor that forwards a wrapper's attribute to the car inside. `__getattr__` would slow every step."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, wrapper: Env, kind: type | None = None) -> object:
        return self if wrapper is None else _attribute_of_inner(wrapper, self._name, 2)


def _attribute_of_inner(wrapper: Env, name: str, depth: int = 1) -> object:
    """Look up an attribute on the environment inside a Gymnasium wrapper, unless Gymnasium itself is asking."""
    if name.startswith("_") or name == "env" or "gymnasium." in sys._getframe(depth).f_globals.get("__name__", ""):
        raise AttributeError(f"{type(wrapper).__name__!r} object has no attribute {name!r}")
    return getattr(wrapper.env, name)


def _change_package(package: ModuleType) -> None:
    """Patch gym or Gymnasium to record no videos, and to forward attributes through wrappers as before 1.0."""

    class NoVideo(package.Wrapper):  # type: ignore[name-defined]
        def __init__(self, env: Env, *arguments: object, **keywords: object) -> None:
            super().__init__(env)

        start_video_recorder = close_video_recorder = start_recording = stop_recording = nothing

    after_import(f"{package.__name__}.wrappers", lambda wrappers: patch(wrappers, RecordVideo=NoVideo, Monitor=NoVideo))
    patch(package.Space, seed=own_seeds.watched(package.Space.seed, 1))
    for space in (package.spaces.Discrete, package.spaces.Box):
        patch(space, sample=_counted(space.sample))
    if package.__name__ == "gymnasium":
        patch(package.Wrapper, **{name: _InnerAttribute(name) for name in _ATTRIBUTES})
        _shorten_wrappers(package.wrappers)


def _counted(sample: Callable[..., object]) -> Callable[..., object]:
    """Wrap an action space's `sample` method so that its calls are counted."""

    @functools.wraps(sample)
    def counted(*arguments: object, **keywords: object) -> object:
        activity.samples += not activity.quiet
        return sample(*arguments, **keywords)

    return counted


def _shorten_wrappers(wrappers: ModuleType) -> None:
    """Patch TimeLimit's `step` to skip the two wrappers under it, once their first checks are done."""
    checker, enforcer = wrappers.PassiveEnvChecker, wrappers.OrderEnforcing

    def step(limit: Env, action: object) -> tuple[Any, ...]:
        inner = limit.env
        if type(inner) is enforcer and inner._has_reset and type(inner.env) is checker and inner.env.checked_data_reuse:
            inner = inner.env.env
        result = inner.step(action)
        limit._elapsed_steps += 1
        return result if limit._elapsed_steps < limit._max_episode_steps else (*result[:3], True, result[4])

    patch(checker, checked_data_reuse=False)  # Older versions lack this attribute, and are not shortened.
    patch(wrappers.TimeLimit, step=step)


def _old_seed(owner: Env, seed: int | None = None) -> list[int]:
    """Seed a car or a space as gym did until 0.21: with a RandomState, from a hash of the seed."""
    seed = int(np.random.default_rng().integers(2**63)) if seed is None else int(seed) % 2**64
    words = np.frombuffer(hashlib.sha512(str(seed).encode()).digest()[:8], "<u4")
    owner._np_random = np.random.RandomState(np.trim_zeros(words, "b").tolist())
    return [seed]


class _OldRegistry(dict):
    """gym's table of environments, which until 0.23 was an object with the table in `env_specs`."""

    env_specs = property(lambda self: self)
    all = dict.values


def _patch_to_imitate_gym(is_old: bool, gymnasium: ModuleType) -> None:
    """Patch Gymnasium to pass for gym. With `is_old`, it has gym's interface up to 0.25: four values from `step`."""
    patch(gymnasium, __version__="0.21.0" if is_old else "0.26.2")
    patch(gymnasium.Wrapper, __getattr__=_attribute_of_inner)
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
        """The `step` of a wrapper whose method of this name changes one of the four values."""

        def step(wrapper: Env, action: object) -> tuple[Any, ...]:
            result = list(wrapper.env.step(action))
            result[index] = getattr(wrapper, method)(result[index])
            return tuple(result)

        return step

    def old_sample(space: Env) -> int:
        generator = space.np_random
        return int((generator.randint if isinstance(generator, np.random.RandomState) else generator.integers)(space.n))

    registry = _OldRegistry(gymnasium.registry)
    for module in (gymnasium, gymnasium.envs, gymnasium.envs.registration):
        patch(module, registry=registry)
    patch(gymnasium.spaces.Discrete, sample=_counted(old_sample))
    patch(gymnasium.Space, seed=own_seeds.watched(_old_seed, 1))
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
