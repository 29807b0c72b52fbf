"""The base class of every learner's settings, the common parameters, and the functions that list the learners."""

import functools
from typing import Any, ClassVar, NamedTuple

from mcgui.core.capabilities import Has
from mcgui.core.parameters import Kind, find_settings, parameter
from mcgui.core.space import Plane
from mcgui.envs.base import ProblemSettings
from mcgui.features.base import FeatureSettings

MAX_WEIGHTS = 50_000_000


def discount(default: float) -> float:
    """Declare the parameter γ."""
    return parameter(
        default, "Discount", "What a reward one step later is worth now.", symbol="γ", live=True, ge=0, le=1
    )


def step_size(default: float, help: str = "How far each update moves the estimate toward its target.") -> float:
    """Declare the parameter α."""
    return parameter(default, "Step size", help, symbol="α", live=True, gt=0, le=1000)


def epsilon(default: float, help: str = "The probability of a random action.") -> float:
    """Declare the parameter ε."""
    return parameter(default, "Exploration", help, symbol="ε", live=True, ge=0, le=1)


class Setup(NamedTuple):
    """The problem, features and seed that a learner is built for."""

    env: ProblemSettings
    chosen_features: FeatureSettings | None
    seed: int
    longest_episode: int = 0  # Under any step limit that the run's edits bring. Known when an agent is built.

    @property
    def features(self) -> FeatureSettings:
        assert self.chosen_features, "only a learner with `default_features` is given any"
        return self.chosen_features

    @property
    def plane(self) -> Plane:
        return self.env.plane

    @property
    def zeros(self) -> tuple[float, ...]:
        """A tuple with a zero for each action. Compiled code gets the number of actions from its length."""
        return (0.0,) * self.env.action_count


class LearnerSettings(Kind):
    """The base of every learner's settings: its parameters, and what it needs and offers."""

    table: ClassVar[str] = "learner"
    default_features: ClassVar[str | None] = None  # None for a learner that brings its own.
    default_run: ClassVar[dict[str, int]] = {}
    off_policy: ClassVar[bool] = False
    bytes_per_weight: ClassVar[int] = 8
    first_views: ClassVar[tuple[str, ...]] = ()  # Plots that explain this method, shown in place of the usual ones.
    idea: ClassVar[str]  # One sentence for the form and the manual.
    by_action: ClassVar[bool] = True  # Whether it learns to choose actions, and not just a given policy's values.

    discount: float = 1.0  # A constant, unless the learner declares it with `discount(...)`.

    @property
    def offers(self) -> Has:
        """The capabilities that this learner adds to those of the problem."""
        raise NotImplementedError

    @property
    def identity(self) -> dict[str, str]:
        """The configuration keys, with their values, that choose this learner."""
        return {"learner.kind": self.kind}

    @property
    def stands_in_for(self) -> "type[LearnerSettings] | None":
        """The built-in learner whose place a user's agent takes. None for a built-in learner."""
        return None

    @property
    def updates_per_step(self) -> int:
        """The most updates that one step can make."""
        return 1

    @property
    def weight_meaning(self) -> object:
        """A key that is equal for two learners with built-in features if the same weights give them the same values."""
        return self.kind

    @property
    def is_deterministic(self) -> bool:
        """Whether every seed gives the same run, since each step is a sweep of expected updates."""
        return False

    def suited_to(self, setup: Setup) -> dict[str, Any]:
        """Parameter values that work well with the setup's features, applied when learner or features are switched."""
        return {}

    def weight_count(self, setup: Setup) -> int:
        raise NotImplementedError

    def check_setup(self, setup: Setup) -> None:
        """Refuse a problem or features that this learner cannot use, or that would need too much memory."""


@functools.cache
def all_learner_kinds() -> list[type[LearnerSettings]]:
    """The settings class of every learner in this package."""
    return find_settings("mcgui.learners", LearnerSettings, "kind")


def learner_kinds(offered: Has = ~Has.ACTION_RANGE) -> dict[str, type[LearnerSettings]]:
    """The learners that suit a problem with these capabilities, by kind.

    Of two with one kind, that for a range of actions is taken, or else that for a plane.
    """
    suited = (each for each in all_learner_kinds() if each.requires in offered)
    ranked = sorted(suited, key=lambda each: (Has.ACTION_RANGE in each.requires, Has.PLANE in each.requires))
    return {each.kind: each for each in ranked}
