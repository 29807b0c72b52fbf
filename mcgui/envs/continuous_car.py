"""Gymnasium's MountainCarContinuous-v0: the throttle is any number from -1 to 1, and fuel costs its square."""

from typing import Any, ClassVar, NamedTuple, Self

from mcgui.core.capabilities import Has
from mcgui.core.parameters import parameter
from mcgui.core.records import Record
from mcgui.core.space import State
from mcgui.envs.base import Variants, variant_defaults
from mcgui.envs.car import Car, CarSettings
from mcgui.jit.arithmetic import clip
from mcgui.jit.decorators import kernel
from mcgui.jit.rows import Row, item


class ThrottleCar(NamedTuple):
    """The continuous Mountain Car, whose action is a throttle from −1 to 1."""

    car: Car
    fuel_cost: float

    @kernel
    def start(self, stream: Record) -> State:
        return self.car.start(stream)

    @kernel
    def step(self, state: State, throttle: float, stream: Record) -> tuple[State, float, bool]:
        return self.move(state, throttle, self.car.draw_noise(stream))

    @kernel
    def move(self, state: State, throttle: float, noise: float) -> tuple[State, float, bool]:
        """One step at a throttle. As in Gymnasium, one past the range pushes no harder, but costs its full fuel."""
        next_state, reward, reached_goal = self.car.move(state, clip(float(throttle), -1.0, 1.0), noise)
        return next_state, reward - self.fuel_cost * throttle * throttle, reached_goal


class DiscreteThrottleCar(NamedTuple):
    """The continuous Mountain Car for methods with discrete actions: an action is an index into a few throttles."""

    continuous: ThrottleCar
    throttles: Row

    @kernel
    def start(self, stream: Record) -> State:
        return self.continuous.start(stream)

    @kernel
    def step(self, state: State, action: int, stream: Record) -> tuple[State, float, bool]:
        return self.continuous.step(state, item(self.throttles, action), stream)

    @kernel
    def outcome_count(self) -> int:
        return self.continuous.car.outcome_count()

    @kernel
    def outcome(self, state: State, action: int, which: int) -> tuple[State, float, bool]:
        return self.continuous.move(state, item(self.throttles, action), self.continuous.car.outcome_noise(which))


class ContinuousCarSettings(CarSettings):
    """The settings of the continuous Mountain Car: the ordinary car's, and the cost of fuel."""

    title: ClassVar[str] = "Continuous Mountain Car"
    variants: ClassVar[Variants] = {
        "continuous": {
            "max_steps": 999,
            "goal": 0.45,
            "force": 0.0015,
            "step_reward": 0.0,
            "goal_reward": 100.0,
            "right_bound": 0.6,
            "forward_finish": True,
        }
    }
    rank: ClassVar[int] = 1

    fuel_cost: float = parameter(0.1, "Fuel cost", "Each step costs this times the throttle squared.", ge=0, le=1e6)

    @property
    def offers(self) -> Has:
        return super().offers | Has.ACTION_RANGE | Has.JUDGED_BY_RETURN

    @property
    def step_reward_scale(self) -> float:
        return max(super().step_reward_scale, self.fuel_cost)

    @property
    def pass_mark(self) -> float | None:
        return 90.0 if self == variant_defaults("continuous") else None

    def minimum_time_version(self) -> Self:
        return super().minimum_time_version().model_copy(update={"fuel_cost": 0.0})

    def fastest_is_optimal(self, discount: float) -> bool:
        return not self.fuel_cost and super().fastest_is_optimal(discount)

    def build(self) -> Any:
        return self.build_with_actions((-1.0, 0.0, 1.0))

    def build_with_actions(self, actions: tuple[float, ...]) -> DiscreteThrottleCar:
        return DiscreteThrottleCar(self.build_with_range(), actions)

    def build_with_range(self) -> ThrottleCar:
        return ThrottleCar(super().build(), self.fuel_cost)
