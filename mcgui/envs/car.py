"""Mountain Car: one step function, and the variants that are sets of values for it."""

from typing import Any, ClassVar, NamedTuple

from mcgui.core.arithmetic import clip, cosine
from mcgui.core.compiled import kernel
from mcgui.core.errors import InputError
from mcgui.core.parameters import Settings, parameter
from mcgui.core.random import uniform
from mcgui.core.records import Record
from mcgui.core.space import LEFT_WALL, TOP_SPEED, Track

_GYMNASIUM = {"right_bound": 0.6, "forward_finish": True, "max_steps": 200}
_LAGGED = {"goal": 0.6, "right_bound": 0.6, "lagged": True}
VARIANTS: dict[str, dict[str, Any]] = {
    "textbook": {},
    "fixed-start": {"start": (-0.52, -0.52), "goal_reward": 0.0},
    "gymnasium": _GYMNASIUM,
    "gymnasium-shaped": _GYMNASIUM | {"step_reward": 0.0, "goal_reward": 1.0, "shaping": 1.0},
    "lagged": _LAGGED,
    "lagged-noisy": _LAGGED | {"noise": (-0.0005, 0.0009)},
}


class Car(NamedTuple):
    track: Track
    force: float
    gravity: float
    noise_low: float
    noise_width: float
    goal: float
    slowest_finish: float
    start_low: float
    start_width: float
    step_reward: float
    goal_reward: float
    shaping: float
    lagged: bool
    max_steps: int

    @kernel
    def move(self, position: float, velocity: float, action: int, noise: float) -> tuple[float, float, float, bool]:
        """The next position and velocity, the reward, and whether the goal is reached."""
        pushed = velocity + noise + self.force * (action - 1)
        next_velocity = clip(pushed - self.gravity * cosine(3 * position), -TOP_SPEED, TOP_SPEED)
        position += velocity if self.lagged else next_velocity
        reached_goal = False
        if position <= LEFT_WALL:
            position = LEFT_WALL
            # Only a car moving left is stopped, or a lagged one would stick to the wall.
            next_velocity = max(next_velocity, 0.0)
        elif position >= self.goal:
            position = min(position, self.track.right_bound)
            reached_goal = next_velocity >= self.slowest_finish
        reward = self.goal_reward if reached_goal else self.step_reward
        return position, next_velocity, reward + self.shaping * (position + 0.5), reached_goal

    @kernel
    def draw_noise(self, stream: Record) -> float:
        return self.noise_low + self.noise_width * uniform(stream) if self.noise_width > 0 else self.noise_low

    @kernel
    def draw_start(self, stream: Record) -> float:
        return self.start_low + self.start_width * uniform(stream)

    @property
    def middle_start(self) -> float:
        return self.start_low + self.start_width / 2


class CarSettings(Settings):
    table: ClassVar[str] = "env"

    max_steps: int = parameter(
        100_000,
        "Step limit",
        "An episode is cut off here. That is not the goal: learners still bootstrap.",
        live=True,
        ge=1,
        le=10_000_000,
    )
    start: tuple[float, float] = parameter(
        (-0.6, -0.4), "Start", "Episodes start at rest, uniformly between these positions.", ge=LEFT_WALL, le=1.0
    )
    goal: float = parameter(0.5, "Goal", "The flag's position.", ge=-1.1, le=1.0)
    force: float = parameter(0.001, "Engine force", "Speed gained in a step of full throttle.", live=True, ge=0, le=0.1)
    gravity: float = parameter(
        0.0025, "Gravity", "Speed lost in a step on the steepest slope.", live=True, ge=0, le=0.1
    )
    noise: tuple[float, float] = parameter(
        (0.0, 0.0), "Noise", "Added to the velocity in each step, uniformly between these.", live=True, ge=-0.1, le=0.1
    )
    step_reward: float = parameter(-1.0, "Step reward", "Paid on every step but the goal step.", ge=-1e6, le=1e6)
    goal_reward: float = parameter(-1.0, "Goal reward", "Paid on the step that reaches the goal.", ge=-1e6, le=1e6)
    shaping: float = parameter(0.0, "Shaping", "Every step also pays this times (position + 0.5).", ge=-1e6, le=1e6)
    right_bound: float = parameter(
        0.5, "Right bound", "The track ends here, or at the goal if that is further right.", ge=-1.1, le=1.0
    )
    lagged: bool = parameter(False, "Lagged", "The position moves with the old velocity, which adds energy.")
    forward_finish: bool = parameter(False, "Finish forwards", "The goal counts only at a velocity of zero or more.")

    def check(self) -> None:
        self.check_ranges("start", "noise")
        if self.start[1] >= self.goal:
            raise InputError(
                f"env.start reaches {self.start[1]:g}, which is not before env.goal. "
                f"Starts must be on the track, from {LEFT_WALL} to below {self.goal:g}."
            )

    @property
    def track(self) -> Track:
        return Track.ending_at(max(self.right_bound, self.goal))

    def build(self) -> Car:
        return Car(
            track=self.track,
            force=self.force,
            gravity=self.gravity,
            noise_low=self.noise[0],
            noise_width=self.noise[1] - self.noise[0],
            goal=self.goal,
            slowest_finish=0.0 if self.forward_finish else -TOP_SPEED,
            start_low=self.start[0],
            start_width=self.start[1] - self.start[0],
            step_reward=self.step_reward,
            goal_reward=self.goal_reward,
            shaping=self.shaping,
            lagged=self.lagged,
            max_steps=self.max_steps,
        )
