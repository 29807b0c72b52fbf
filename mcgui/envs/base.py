"""What a problem must provide, and what it may."""

import functools
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.parameters import Settings, find_settings
from mcgui.core.random import Purpose, new_stream
from mcgui.core.records import Array, Record
from mcgui.core.space import Plane, State


class Problem(Protocol):
    """A named tuple whose methods are kernels. It holds no state: all chance comes from the stream."""

    def start(self, stream: Record) -> State: ...

    def step(self, state: Any, action: Any, stream: Record) -> tuple[State, float, bool]:
        """The next state, the reward, and whether the episode has ended. A step limit is the loop's affair."""


class Model(Problem, Protocol):
    """A problem on a plane whose chance can be listed, as some outcomes that are equally likely."""

    def outcome_count(self) -> int: ...

    def outcome(self, state: Any, action: int, which: int) -> tuple[State, float, bool]: ...


class ProblemSettings(Settings):
    """A subclass that has `variants` is found by itself. A variant is a set of values for its parameters."""

    table: ClassVar[str] = "env"
    variants: ClassVar[dict[str, dict[str, Any]]]
    title: ClassVar[str] = ""  # Its name for people. Without one, the variant's key is shown.
    axis_names: ClassVar[tuple[str, ...]]
    usual_learner: ClassVar[str] = "sarsa"
    rank: ClassVar[int] = 9  # Its place in lists of problems.
    first_views: ClassVar[tuple[str, ...]] = ()  # Plots that explain it, shown in place of the usual ones.
    usual_learning: ClassVar[dict[str, Any]] = {}  # Values for any learner that is new to this problem.

    @classmethod
    def without_parameters(cls) -> str:
        return f"{cls.title or 'This problem'} has no settings."

    @property
    def offers(self) -> Has:
        return Has.PLANE

    @property
    def action_names(self) -> tuple[str, ...]:
        """An action is an index into these."""
        raise NotImplementedError

    @property
    def action_count(self) -> int:
        return len(self.action_names)

    @property
    def step_limit(self) -> int:
        """Where an episode is cut off."""
        raise NotImplementedError

    @property
    def reward_scale(self) -> float:
        """About how large one reward can be."""
        return 1.0

    @property
    def step_reward_scale(self) -> float:
        """The same, of a step that does not end the episode."""
        return self.reward_scale

    @property
    def pass_mark(self) -> float | None:
        """The mean return at which the problem counts as solved."""
        return None

    @property
    def plane(self) -> Plane:
        """With `Has.PLANE`: the bounds of the states."""
        raise NotImplementedError

    def check_axes(self, variant: str) -> None:
        """Refuse a problem on a plane that has other than two axes, since features see exactly two."""
        if Has.PLANE in self.offers:
            for count in (len(self.axis_names), len(self.plane.low), len(self.usual_start)):
                if count != 2:
                    raise InputError(
                        f"The states of {variant} have {count} {'axis' if count == 1 else 'axes'}. mcgui can train "
                        "only on problems with two, in their bounds, names and states, or on finite chains."
                    )

    def build(self) -> Any:
        """The Problem. With `Has.MODEL` it is also a Model."""
        raise NotImplementedError

    def build_with_range(self) -> Any:
        """With `Has.ACTION_RANGE`: the Problem whose action is a number from -1 to 1."""
        raise NotImplementedError

    def build_with_actions(self, actions: tuple[float, ...]) -> Any:
        """With `Has.ACTION_RANGE`: the same as `build`, where an action is an index into these numbers."""
        raise NotImplementedError

    def drawn_starts(self, count: int, seed: int) -> Array:
        """Random starts, a row each, which are not those that training met."""
        problem, stream = self.build(), new_stream(seed, Purpose.EVALUATION)
        with np.errstate(over="ignore"):
            return np.array([problem.start(stream) for _ in range(count)])

    def spread_starts(self, count: int) -> Array:
        """Starts that stand for all, a row each."""
        return self.drawn_starts(count, 0)

    @property
    def usual_start(self) -> State:
        return tuple(self.spread_starts(1)[0].tolist())

    def racing(self) -> Self:
        """With `Has.MODEL`: the same dynamics, where every step costs 1."""
        raise NotImplementedError

    def haste_pays(self, discount: float) -> bool:
        """With `Has.MODEL`: whether the fastest policy is sure to be the best."""
        return False


@functools.cache
def problem_kinds() -> list[type[ProblemSettings]]:
    return find_settings("mcgui.envs", ProblemSettings, "variants")


def problem_variants() -> dict[str, type[ProblemSettings]]:
    """The first that suits a learner is its usual one."""
    kinds = sorted(problem_kinds(), key=lambda kind: kind.rank)
    return {variant: kind for kind in kinds for variant in kind.variants}


@functools.cache
def variant_defaults(variant: str) -> ProblemSettings:
    kind = problem_variants()[variant]
    return kind.read(kind.variants[variant])
