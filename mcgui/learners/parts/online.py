"""The family of learners that update as the car drives."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from mcgui.core.arithmetic import unsigned
from mcgui.core.compiled import kernel
from mcgui.core.parameters import parameter
from mcgui.core.records import Array, Record, record_type
from mcgui.core.space import ACTION_NAMES, ActionValues, Track
from mcgui.core.working import Equation, Working
from mcgui.features.base import FeatureSettings
from mcgui.learners.parts.base import Family, LearnerSettings, step_size

# One time step of an episode: the state, the choice made in it, and the reward that led to it.
MOMENT = record_type(
    position=np.float64,
    velocity=np.float64,
    reward=np.float64,
    reverse=np.float64,
    coast=np.float64,
    forward=np.float64,
    action=np.int64,
    reason=np.int64,
)
TRAIL_LENGTH = 1024

# The numbers that a rule used. The inspector shows these and computes nothing again.
UPDATE = record_type(estimate=np.float64, next_value=np.float64, target=np.float64, error=np.float64)


@kernel
def moment_at(trail: Array, time: int) -> Record:
    """The trail holds an episode's latest moments in a ring."""
    return trail[unsigned(time & (TRAIL_LENGTH - 1))]


@kernel
def record_error(update: Record, estimate: float, next_value: float, target: float) -> float:
    """δ: the target minus the estimate."""
    update.estimate, update.next_value, update.target = estimate, next_value, target
    update.error = target - estimate
    return target - estimate


class Step(NamedTuple):
    """What a rule learns from: the transition from `time` to `time + 1`. A′ has been chosen already."""

    time: int
    action: int
    was_greedy: bool
    reward: float
    next_values: ActionValues  # All zero at the goal, but not at the step limit.
    next_action: int
    terminated: bool
    ends_episode: bool
    step_size: float
    epsilon: float
    trail: Array


class Schedule(NamedTuple):
    """ε and the step size, and the factors on them after an episode."""

    epsilon: float
    step_size: float
    epsilon_decay: float = 1.0
    step_size_decay: float = 1.0
    after_success_only: bool = False


class ActionValueFunction(Protocol):
    """q̂. The first two methods are kernels. The rest serve the window and files, and name weights by a flat index."""

    def observe(self, time: int, position: float, velocity: float) -> ActionValues:
        """The action values of the state that the car has reached, which rules can then refer to by its time."""

    def values(self, position: float, velocity: float) -> ActionValues:
        """The action values of any state. Learning is not disturbed."""

    def export(self) -> dict[str, Array]: ...

    def load(self, arrays: dict[str, Array]) -> None: ...

    def read(self, indices: Array) -> Array: ...

    def changeable(self) -> Array:
        """The weights that the next update might change."""

    def telling_weights(self, position: float, velocity: float) -> Array:
        """Weights that matter in this state: a row each, and a column per action."""

    def weight_name(self, index: int) -> str: ...


class OnlineLearner(Protocol):
    @property
    def q(self) -> ActionValueFunction: ...

    def learn(self, step: Step, updates: Array) -> float:
        """A kernel: update the weights, record each update, and return the last error."""


@dataclass(frozen=True)
class Seen:
    """A finished step, as a learner's `explain` gets it."""

    learner: Any
    step: Step
    updates: Array
    indices: Array  # The weights that might have changed.
    before: Array  # Their values before the step.

    def one_step_equations(self, discount: float, next_name: str) -> list[Equation]:
        update, terms = self.updates[0], {"R": self.step.reward, "γ": discount}
        if self.step.terminated:
            target = Equation("U", "[R]", terms, update.target, "Nothing follows the goal.")
        else:
            note = "The step limit is not the goal, so the target still looks ahead." * self.step.ends_episode
            target = Equation(
                "U", f"[R] + [γ] × [{next_name}]", terms | {next_name: update.next_value}, update.target, note
            )
        chosen_at = moment_at(self.step.trail, self.step.time)
        moved = abs(chosen_at[ACTION_NAMES[self.step.action]] - update.estimate) > 1e-6 * abs(update.estimate)
        return [
            target,
            Equation(
                "δ",
                "[U] − [q(S, A)]",
                {"U": update.target, "q(S, A)": update.estimate},
                update.error,
                "The update before this one has moved q(S, A) since A was chosen." if moved else "",
            ),
        ]


def epsilon(default: float) -> Any:
    return parameter(default, "Exploration", "The chance of a random action.", symbol="ε", live=True, ge=0, le=1)


class OnlineSettings(LearnerSettings):
    family: ClassVar[Family] = "online"

    step_size: float = step_size(0.5, "How far an update moves the estimate. It is divided by the number of tilings.")
    epsilon: float = epsilon(0.0)

    @property
    def updates_per_step(self) -> int:
        """The most that one step can make."""
        return 1

    @property
    def initial_scale(self) -> float:
        """About how large the action values are at first."""
        return 0.0

    def schedule(self, features: FeatureSettings | None) -> Schedule:
        return Schedule(self.epsilon, self.step_size / (features.step_size_divisor if features else 1))

    def build(self, features: Any, track: Track, seed: int) -> OnlineLearner:
        raise NotImplementedError

    def explain(self, seen: Seen) -> Working:
        raise NotImplementedError
