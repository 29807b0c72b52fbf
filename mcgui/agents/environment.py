"""The cars as a Gymnasium environment, for other libraries. Only Gymnasium imports this."""

from typing import Any

import gymnasium
import numpy as np

from mcgui.agents.task import read_action
from mcgui.core.capabilities import Has
from mcgui.core.errors import unknown
from mcgui.core.random import Purpose, new_stream
from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.envs.base import problem_variants, variant_defaults


class MountainCar(gymnasium.Env[Array, Any]):
    """`keys` are those of the `env` table. On one seed it meets the same starts and noise as a run of mcgui."""

    def __init__(self, variant: str = "textbook", render_mode: None = None, **keys: Any) -> None:
        cars = [each for each in problem_variants() if Has.HILL in variant_defaults(each).offers]
        if (name := str(variant).strip().lower().replace("_", "-")) not in cars:
            raise unknown("variant", variant, cars)
        kind = problem_variants()[name]
        env = self.settings = kind.read(kind.variants[name] | {key.lower(): value for key, value in keys.items()})
        self._ranged = Has.ACTION_RANGE in env.offers
        self._problem = env.build_with_range() if self._ranged else env.build()
        self._state: State | None = None
        self._world, self._time = None, 0
        low, high = np.array([env.plane.low, env.plane.high], np.float32)
        self.observation_space = gymnasium.spaces.Box(low, high)
        self.action_space = (
            gymnasium.spaces.Box(-1.0, 1.0, (1,)) if self._ranged else gymnasium.spaces.Discrete(env.action_count)
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or self._world is None:
            self._world = new_stream(int(self.np_random.integers(2**53)) if seed is None else seed, Purpose.WORLD)
        with np.errstate(over="ignore"):
            self._state, self._time = self._problem.start(self._world), 0
        return np.array(self._state, np.float32), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        action = read_action(action, self.settings.action_count, self._ranged, "step was given")
        with np.errstate(over="ignore"):
            self._state, reward, terminated = self._problem.step(self._state, action, self._world)
        self._time += 1
        truncated = not terminated and self._time >= self.settings.step_limit
        return np.array(self._state, np.float32), float(reward), bool(terminated), truncated, {}
