"""The interfaces that an RL problem implements, and the functions that list the problems in this package."""

import functools
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.parameters import Settings, find_settings
from mcgui.core.random import Purpose, new_stream
from mcgui.core.records import Array, Record
from mcgui.core.space import Plane, State
from mcgui.jit.decorators import kernel

Variants = dict[str, dict[str, object]]  # By the name of each variant, the values that differ from the defaults.


class Problem(Protocol):
    """An environment as the training loop sees it: a named tuple whose methods are kernels.

    It holds no state, and all chance comes from the random stream that it is given.
    """

    def start(self, stream: Record) -> State: ...

    def step(self, state: State, action: Any, stream: Record) -> tuple[State, float, bool]:
        """The next state, the reward, and whether the episode has ended. The training loop applies any step limit."""


class HeadStart(Protocol):
    """The part of a problem's step that needs no action, which the loop starts early. It changes only the speed."""

    def begin(self, state: State) -> None: ...


class NoHeadStart(NamedTuple):
    """The HeadStart of a problem that has nothing slow to compute before the action is known."""

    unused: int = 0

    @kernel
    def begin(self, state: State) -> None:
        pass


class Model(Problem, Protocol):
    """The model of a two-dimensional problem, for value iteration: each step has a few equally likely outcomes."""

    def outcome_count(self) -> int: ...

    def outcome(self, state: State, action: int, which: int) -> tuple[State, float, bool]:
        """The next state, the reward and whether the episode ends, in one of the equally likely outcomes of a step."""


class ProblemSettings(Settings):
    """The base class of a problem's settings. A subclass in `envs/` that declares `variants` is found automatically."""

    table: ClassVar[str] = "env"
    variants: ClassVar[Variants]
    title: ClassVar[str] = ""  # The problem's name for people. Without one, the variant's key is shown.
    axis_names: ClassVar[tuple[str, ...]]
    usual_learner: ClassVar[str] = "sarsa"
    rank: ClassVar[int] = 9  # The problem's position in lists of problems.
    first_views: ClassVar[tuple[str, ...]] = ()  # The plots that are shown first, if not the usual ones.
    usual_learning: ClassVar[dict[str, object]] = {}  # Learner parameters that start at other defaults here.

    @classmethod
    def without_parameters(cls) -> str:
        return f"{cls.title or 'This problem'} has no settings."

    @property
    def offers(self) -> Has:
        """The problem's capabilities."""
        return Has.PLANE

    @property
    def action_names(self) -> tuple[str, ...]:
        """The name of each action. An action is an index into these."""
        raise NotImplementedError

    @property
    def action_count(self) -> int:
        return len(self.action_names)

    @property
    def step_limit(self) -> int:
        """The number of steps after which an episode is cut off."""
        raise NotImplementedError

    @property
    def reward_scale(self) -> float:
        """About how large one reward can be."""
        return 1.0

    @property
    def step_reward_scale(self) -> float:
        """About how large the reward can be on a step that does not end the episode."""
        return self.reward_scale

    @property
    def pass_mark(self) -> float | None:
        """The mean return at which the problem counts as solved."""
        return None

    @property
    def plane(self) -> Plane:
        """The bounds of a two-dimensional problem's states. Needs `Has.PLANE`."""
        raise NotImplementedError

    def head_start(self) -> HeadStart:
        return NoHeadStart()

    def check_axes(self, variant: str) -> None:
        """Refuse a problem with continuous states that has other than two axes, since features take exactly two."""
        if Has.PLANE in self.offers:
            for count in (len(self.axis_names), len(self.plane.low), len(self.usual_start)):
                if count != 2:
                    raise InputError(
                        f"The states of {variant} have {count} {'axis' if count == 1 else 'axes'}. mcgui can train "
                        "only on problems with two, in their bounds, names and states, or on finite chains."
                    )

    def build(self) -> Any:
        """Build the compiled environment, a Problem. With `Has.MODEL` it is also a Model."""
        raise NotImplementedError

    def build_with_range(self) -> Any:
        """Build the environment whose action is any number from -1 to 1. Needs `Has.ACTION_RANGE`."""
        raise NotImplementedError

    def build_with_actions(self, actions: tuple[float, ...]) -> Any:
        """Build the environment whose discrete actions stand for these numbers. Needs `Has.ACTION_RANGE`."""
        raise NotImplementedError

    def drawn_starts(self, count: int, seed: int) -> Array:
        """Random start states for evaluation, a row each, from a stream that training does not use."""
        problem, stream = self.build(), new_stream(seed, Purpose.EVALUATION)
        with np.errstate(over="ignore"):
            return np.array([problem.start(stream) for _ in range(count)])

    def spread_starts(self, count: int) -> Array:
        """Start states that represent the whole start distribution, a row each."""
        return self.drawn_starts(count, 0)

    @property
    def usual_start(self) -> State:
        """One typical start state."""
        return tuple(self.spread_starts(1)[0].tolist())

    def minimum_time_version(self) -> Self:
        """With `Has.MODEL`: the same problem with a reward of −1 on every step, so that the fastest policy is best."""
        raise NotImplementedError

    def fastest_is_optimal(self, discount: float) -> bool:
        """With `Has.MODEL`: whether the policy that ends an episode soonest is sure to have the best return."""
        return False


@functools.cache
def problem_kinds() -> list[type[ProblemSettings]]:
    """The settings class of every problem in `envs/`."""
    return find_settings("mcgui.envs", ProblemSettings, "variants")


def problem_variants() -> dict[str, type[ProblemSettings]]:
    """The settings class of every problem variant, by name. A learner's default is the first that suits it."""
    kinds = sorted(problem_kinds(), key=lambda kind: kind.rank)
    return {variant: kind for kind in kinds for variant in kind.variants}


@functools.cache
def variant_defaults(variant: str) -> ProblemSettings:
    """The settings of a problem variant, with nothing changed."""
    kind = problem_variants()[variant]
    return kind.read(kind.variants[variant])
