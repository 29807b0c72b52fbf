"""Mountain Car: its dynamics, its settings, and its named variants, which differ only in parameter values."""

import functools
from typing import ClassVar, NamedTuple, Self

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.parameters import parameter
from mcgui.core.random import uniform
from mcgui.core.records import Array, Record
from mcgui.core.space import Plane, State
from mcgui.envs.base import ProblemSettings, Variants, variant_defaults
from mcgui.jit.arithmetic import cosine, small_angle_cosine
from mcgui.jit.branches import compute_now, rarely
from mcgui.jit.decorators import kernel

LEFT_WALL = -1.2
TOP_SPEED = 0.07
REVERSE, COAST, FORWARD = 0, 1, 2  # An action's throttle is its index minus one. Gymnasium numbers them the same way.
ACTION_NAMES = ("reverse", "coast", "forward")
NOISE_POINTS = 7  # Value iteration averages over this many evenly spaced values of the noise.

_GOLDEN = (5**0.5 - 1) / 2
_GYMNASIUM: dict[str, object] = {"right_bound": 0.6, "forward_finish": True, "max_steps": 200}
_LAGGED: dict[str, object] = {"goal": 0.6, "right_bound": 0.6, "lagged": True}
VARIANTS: Variants = {
    "textbook": {},
    "fixed-start": {"start": (-0.52, -0.52), "goal_reward": 0.0},
    "gymnasium": _GYMNASIUM,
    "gymnasium-shaped": _GYMNASIUM | {"step_reward": 0.0, "goal_reward": 1.0, "shaping": 1.0},
    "lagged": _LAGGED,
    "lagged-noisy": _LAGGED | {"noise": (-0.0005, 0.0009)},
}


class Car(NamedTuple):
    """Mountain Car's dynamics, as compiled methods. A state is a position and a velocity."""

    right_bound: float
    force: float
    gravity: float
    noise_low: float
    noise_width: float
    goal: float
    slowest_finish: float
    start_low: float
    start_width: float
    start_velocity_low: float
    start_velocity_width: float
    step_reward: float
    goal_reward: float
    shaping: float
    lagged: bool

    @kernel
    def start(self, stream: Record) -> State:
        position, velocity = self.start_low + self.start_width * uniform(stream), self.start_velocity_low
        if self.start_velocity_width > 0:
            velocity += self.start_velocity_width * uniform(stream)
        return position, velocity

    @kernel
    def step(self, state: State, action: int, stream: Record) -> tuple[State, float, bool]:
        return self.move(state, float(action - 1), self.draw_noise(stream))

    @kernel
    def draw_noise(self, stream: Record) -> float:
        """The random amount that is added to the velocity in one step."""
        if rarely(self.noise_width > 0):
            return self.noise_low + self.noise_width * uniform(stream)
        return self.noise_low

    @kernel
    def move(self, state: State, throttle: float, noise: float) -> tuple[State, float, bool]:
        """One step of the car's physics: the next state, the reward, and whether the car reached the goal."""
        position, velocity = state
        pushed = velocity + noise + self.force * throttle
        next_velocity = pushed - self.gravity * cosine(3 * position)
        if rarely(abs(next_velocity) > TOP_SPEED):
            next_velocity = TOP_SPEED if next_velocity > 0 else -TOP_SPEED
        position += velocity if rarely(self.lagged) else next_velocity
        reached_goal = False
        if rarely(position <= LEFT_WALL):
            position = LEFT_WALL
            # Only a car moving left is stopped, or a lagged one would stick to the wall.
            next_velocity = max(next_velocity, 0.0)
        elif rarely(position >= self.goal):
            position = min(position, self.right_bound)
            reached_goal = next_velocity >= self.slowest_finish
        reward = self.goal_reward if reached_goal else self.step_reward
        if rarely(self.shaping != 0):
            reward += self.shaping * (position + 0.5)
        return (position, next_velocity), reward, reached_goal

    @kernel
    def outcome_count(self) -> int:
        return NOISE_POINTS if self.noise_width > 0 else 1

    @kernel
    def outcome(self, state: State, action: int, which: int) -> tuple[State, float, bool]:
        return self.move(state, action - 1.0, self.outcome_noise(which))

    @kernel
    def outcome_noise(self, which: int) -> float:
        """The noise in one of the equally likely outcomes that value iteration averages over."""
        return self.noise_low + self.noise_width * (which + 0.5) / self.outcome_count()


class SlopeFirst(NamedTuple):
    """The car's HeadStart: the cosine in `Car.move`, which then survives a wrong guess at the action."""

    unused: int = 0

    @kernel
    def begin(self, state: State) -> None:
        compute_now(small_angle_cosine(3 * state[0]))


class CarSettings(ProblemSettings):
    """The settings of Mountain Car: its physics, starts, goal and rewards."""

    title: ClassVar[str] = "Mountain Car"
    variants: ClassVar[Variants] = VARIANTS
    axis_names: ClassVar[tuple[str, ...]] = ("position", "velocity")
    rank: ClassVar[int] = 0

    max_steps: int = parameter(
        100_000,
        "Step limit",
        "An episode is cut off after this many steps. That does not count as the goal: learners still bootstrap.",
        live=True,
        ge=1,
        le=10_000_000,
    )
    start: tuple[float, float] = parameter(
        (-0.6, -0.4), "Start", "Episodes start uniformly between these positions.", ge=LEFT_WALL, le=1.0
    )
    start_velocity: tuple[float, float] = parameter(
        (0.0, 0.0), "Start velocity", "Episodes start uniformly between these velocities.", ge=-TOP_SPEED, le=TOP_SPEED
    )
    goal: float = parameter(0.5, "Goal", "The flag's position.", ge=-1.1, le=1.0)
    force: float = parameter(
        0.001, "Engine force", "Velocity gained in a step of full throttle.", live=True, ge=0, le=0.1
    )
    gravity: float = parameter(
        0.0025, "Gravity", "Velocity lost in a step on the steepest slope.", live=True, ge=0, le=0.1
    )
    noise: tuple[float, float] = parameter(
        (0.0, 0.0),
        "Noise",
        "A uniform random number from this range is added to the velocity in each step.",
        live=True,
        ge=-0.1,
        le=0.1,
    )
    step_reward: float = parameter(
        -1.0, "Step reward", "The reward for every step that does not reach the goal.", ge=-1e6, le=1e6
    )
    goal_reward: float = parameter(
        -1.0, "Goal reward", "The reward for the step that reaches the goal.", ge=-1e6, le=1e6
    )
    shaping: float = parameter(0.0, "Shaping", "This times (position + 0.5) is added to every reward.", ge=-1e6, le=1e6)
    right_bound: float = parameter(
        0.5, "Right bound", "The track ends here, or at the goal if that is further right.", ge=-1.1, le=1.0
    )
    lagged: bool = parameter(
        False,
        "Position lags",
        "The car moves with its velocity from before the step's push, not after it as in the book. That adds energy.",
    )
    forward_finish: bool = parameter(False, "Finish forwards", "The goal counts only at a velocity of zero or more.")

    def check(self) -> None:
        self.check_ranges("start", "start_velocity", "noise")
        low, high = self.start
        if low >= self.goal or (high > self.goal and high != self.right_bound):
            raise InputError(
                f"env.start reaches {high:g}, which is not before env.goal. It must begin before {self.goal:g}, "
                "and end there at the latest, or else at the end of the track."
            )

    @property
    def idea(self) -> str:
        """A sentence for the form's tooltip, where the variant's name says little."""
        if self.lagged:
            return "A lagged car moves with its velocity from before each push, and not after it. That adds energy."
        return ""

    @property
    def offers(self) -> Has:
        return Has.PLANE | Has.MODEL | Has.HILL

    @property
    def action_names(self) -> tuple[str, ...]:
        return ACTION_NAMES

    @property
    def step_limit(self) -> int:
        return self.max_steps

    @property
    def reward_scale(self) -> float:
        return max(self.step_reward_scale, abs(self.goal_reward))

    @property
    def step_reward_scale(self) -> float:
        return max(abs(self.step_reward), abs(self.shaping))

    @property
    def pass_mark(self) -> float | None:
        """Gymnasium's reward threshold, which holds only for its own unchanged variant."""
        return -110.0 if self == variant_defaults("gymnasium") else None

    @property
    def plane(self) -> Plane:
        return _plane(max(self.right_bound, self.goal))

    def spread_starts(self, count: int) -> Array:
        """Start states with evenly spaced positions, and velocities spread by the golden ratio. One is the middle."""
        (low, high), (slowest, fastest) = self.start, self.start_velocity
        starts = np.zeros((count, 2))
        starts[:, 0] = low + (np.arange(count) * ((high - low) / (count - 1)) if count > 1 else (high - low) / 2)
        starts[:, 1] = slowest + (fastest - slowest) * ((0.5 + _GOLDEN * (np.arange(count) - (count - 1) / 2)) % 1)
        return starts

    def minimum_time_version(self) -> Self:
        return self.model_copy(update={"step_reward": -1.0, "goal_reward": -1.0, "shaping": 0.0})

    def fastest_is_optimal(self, discount: float) -> bool:
        return not self.shaping and self.step_reward < (1 - discount) * self.goal_reward

    def head_start(self) -> SlopeFirst:
        return SlopeFirst()

    def build(self) -> Car:
        return Car(
            right_bound=self.plane.high[0],
            force=self.force,
            gravity=self.gravity,
            noise_low=self.noise[0],
            noise_width=self.noise[1] - self.noise[0],
            goal=self.goal,
            slowest_finish=0.0 if self.forward_finish else -TOP_SPEED,
            start_low=self.start[0],
            start_width=self.start[1] - self.start[0],
            start_velocity_low=self.start_velocity[0],
            start_velocity_width=self.start_velocity[1] - self.start_velocity[0],
            step_reward=self.step_reward,
            goal_reward=self.goal_reward,
            shaping=self.shaping,
            lagged=self.lagged,
        )


@functools.lru_cache(maxsize=16)
def _plane(right_bound: float) -> Plane:
    """The bounds of the car's states, for a track that ends at `right_bound`."""
    return Plane.between((LEFT_WALL, -TOP_SPEED), (right_bound, TOP_SPEED))
