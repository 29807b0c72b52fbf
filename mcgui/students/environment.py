"""The cars as a Gymnasium environment, which behaves as Gymnasium's own MountainCar does. Only Gymnasium imports it."""

import math
from collections.abc import Mapping
from operator import attrgetter

import gymnasium
import numpy as np
from gymnasium.envs.classic_control.utils import maybe_parse_reset_bounds
from gymnasium.wrappers import TimeLimit
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from mcgui.core.errors import InputError, unknown
from mcgui.core.records import Array
from mcgui.envs.base import problem_variants
from mcgui.envs.car import LEFT_WALL, TOP_SPEED, Car, CarSettings
from mcgui.envs.continuous_car import ContinuousCarSettings, ThrottleCar
from mcgui.students.registering import DefaultLimit
from mcgui.students.task import read_action

WIDTH, HEIGHT = 600, 400  # Of a rendered frame, in pixels.

Env = gymnasium.Env[Array, ArrayLike]
Info = dict[str, object]


def _car_field(name: str) -> property:
    """An attribute of the environment that reads and changes one field of its `Car`."""

    def change(env: "MountainCar", value: float) -> None:
        env.car = Car._make((env.car._asdict() | {name: float(value)}).values())

    return property(attrgetter(f"car.{name}"), change)


class MountainCar(Env):
    """A variant of the car, with `keys` of the `env` table on top, and the attributes of Gymnasium's own cars.

    All chance comes from `np_random`, so a seed gives Gymnasium's starts. The step limit is left to `TimeLimit`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012  Gymnasium declares it so.

    force = power = _car_field("force")
    gravity = _car_field("gravity")
    goal_position = _car_field("goal")
    goal_velocity = _car_field("slowest_finish")
    max_position = _car_field("right_bound")
    # The physics fixes these. Setting one raises an error, where a plain attribute would silently do nothing.
    min_position = property(lambda _: LEFT_WALL)
    max_speed = property(lambda _: TOP_SPEED)
    min_action = property(lambda _: -1.0)
    max_action = property(lambda _: 1.0)

    def __init__(
        self,
        variant: str = "textbook",
        render_mode: str | None = None,
        goal_velocity: float | None = None,
        **keys: object,
    ) -> None:
        cars = {name: kind for name, kind in problem_variants().items() if issubclass(kind, CarSettings)}
        if (name := str(variant).strip().lower().replace("_", "-")) not in cars:
            raise unknown("variant", variant, cars)
        self.settings = cars[name].read(cars[name].variants[name] | {key.lower(): each for key, each in keys.items()})
        self.car = CarSettings.build(self.settings)
        if goal_velocity is not None:
            self.goal_velocity = goal_velocity
        self.render_mode = render_mode
        self.state: Array | None = None
        self.low = self.low_state = np.array(self.settings.plane.low, np.float32)
        self.high = self.high_state = np.array(self.settings.plane.high, np.float32)
        self.observation_space = gymnasium.spaces.Box(self.low, self.high)
        self._fuel_cost: float | None = None  # Only the continuous car has one.
        if isinstance(self.settings, ContinuousCarSettings):
            self._fuel_cost = self.settings.fuel_cost
            self.action_space = gymnasium.spaces.Box(self.min_action, self.max_action, (1,))
        else:
            self.action_space = gymnasium.spaces.Discrete(self.settings.action_count)

    def reset(self, *, seed: int | None = None, options: Mapping[str, object] | None = None) -> tuple[Array, Info]:
        """Start an episode. `options` may give `low` and `high`, the bounds of the first position."""
        super().reset(seed=seed)
        positions = maybe_parse_reset_bounds(dict(options or {}), *self.settings.start)
        self.state = np.array([self.np_random.uniform(*positions), self._draw(*self.settings.start_velocity)])
        return self.state.astype(np.float32), {}

    def step(self, action: ArrayLike) -> tuple[Array, float, bool, bool, Info]:
        state, noise = self._read_state(), self._draw(*self.settings.noise)
        number = read_action(action, self.settings.action_count, self._fuel_cost is not None, "step was given")
        if self._fuel_cost is None:
            state, reward, terminated = self.car.move(state, number - 1.0, noise)
        else:
            state, reward, terminated = ThrottleCar(self.car, self._fuel_cost).move(state, number, noise)
        self.state = np.array(state)
        return self.state.astype(np.float32), float(reward), bool(terminated), False, {}

    def render(self) -> Array | None:
        if self.render_mode is None:
            gymnasium.logger.warn('Nothing is rendered without a mode. Give render_mode="rgb_array" to make.')
            return None
        return _frame(self.car, self._read_state()[0])

    def _read_state(self) -> tuple[float, ...]:
        """The position and velocity in `state`, which the user may have set to any pair of numbers."""
        if self.state is None:
            raise gymnasium.error.ResetNeeded("Call reset first.")
        if len(self.state) != 2:
            raise InputError(f"state cannot be {self.state}. It must be a position and a velocity.")
        return float(self.state[0]), float(self.state[1])

    def _draw(self, low: float, high: float) -> float:
        """Draw a uniform random number, or return a fixed one without using the generator, as Gymnasium does."""
        return low if low == high else self.np_random.uniform(low, high)


def apply_variant(env: Env) -> Env:
    """The last step of `gymnasium.make`: use the variant's pass mark, and its step limit unless another was given."""
    car = env.unwrapped
    assert isinstance(car, MountainCar) and car.spec
    car.spec.reward_threshold = car.settings.pass_mark
    if isinstance(env, TimeLimit) and env.spec and isinstance(env.spec.max_episode_steps, DefaultLimit):
        return TimeLimit(env.env, car.settings.step_limit)
    return env


def _frame(car: Car, position: float) -> Array:
    """A picture of the hill, the flag and the car, as rows of RGB pixels. A point is a complex number, x + iy."""
    zoom = 2  # Pillow does not smooth edges, so the picture is drawn larger and then reduced.
    scale = WIDTH / max(car.right_bound - LEFT_WALL, 1.8)  # A short track is not enlarged, or the hill would not fit.
    image = Image.new("RGB", (zoom * WIDTH, zoom * HEIGHT), "white")
    draw = ImageDraw.Draw(image)

    def ground(x: float) -> complex:
        return scale * complex(x - LEFT_WALL, 0.45 * math.sin(3 * x) + 0.55)

    def pixels(*points: complex) -> list[tuple[float, float]]:
        return [(zoom * point.real, zoom * (HEIGHT - point.imag)) for point in points]

    draw.line(pixels(*map(ground, np.linspace(LEFT_WALL, car.right_bound, 100))), "black", zoom)
    top = ground(car.goal) + 50j
    side = 1 if top.real + 25 < WIDTH else -1
    draw.line(pixels(ground(car.goal), top), "black", zoom)
    draw.polygon(pixels(top, top - 12j, top + 25 * side - 6j), "goldenrod")
    centre, slope = ground(position), complex(1, 0.45 * 3 * math.cos(3 * position))
    heading = slope / abs(slope)
    draw.polygon(pixels(*(centre + heading * corner for corner in (-20 + 8j, -20 + 26j, 20 + 26j, 20 + 8j))), "black")
    for wheel in (centre + heading * (-11 + 7j), centre + heading * (11 + 7j)):
        draw.ellipse(pixels(wheel - 7 + 7j, wheel + 7 - 7j), "gray")
    return np.array(image.reduce(zoom))
