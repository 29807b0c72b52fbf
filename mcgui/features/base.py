"""The interfaces and the settings base class that every kind of features implements."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.parameters import Kind, find_settings
from mcgui.core.records import Array
from mcgui.core.space import Plane, State


class SparseFeatures(Protocol):
    """The interface of binary features, such as tiles, of which a fixed number is on in every state."""

    def active_count(self) -> int:
        """The number of features that are on in any state."""

    def find_active(self, state: State, stride: int, out: Array) -> None:
        """Write to `out` the index of each feature that is on in a state, multiplied by `stride`."""


class DenseFeatures(Protocol):
    """Features that all have a value in every state, such as Gaussians."""

    def encode(self, state: State, out: Array) -> None:
        """Write the value of every feature in this state to `out`."""


@dataclass(frozen=True)
class Outline:
    """The box or ellipse of states in which a feature is active, in the state's own units."""

    shape: Literal["box", "ellipse"]
    across: float
    up: float
    half_width: float
    half_height: float


class FeatureSettings(Kind):
    """The base class of the settings of a kind of features. A subclass in `features/` with a `kind` is found."""

    table: ClassVar[str] = "features"
    sparse: ClassVar[bool]
    offers: ClassVar[Has] = Has.NOTHING
    noun: ClassVar[str] = "feature"  # What one feature is called on screen.
    learns_only_in_batches: ClassVar[bool] = False  # Whether online learners seldom succeed with these.

    @property
    def size(self) -> int:
        """The number of features, which is the number of weights per action."""
        raise NotImplementedError

    @property
    def step_size_divisor(self) -> int:
        """What the step size is divided by for each weight, such as the number of tilings."""
        return 1

    @property
    def is_random(self) -> bool:
        """Whether the features are drawn at random, and so differ from seed to seed."""
        return False

    def suggested_step_size(self, plane: Plane) -> float:
        """A step size at which one-step methods learn well."""
        raise NotImplementedError

    def build(self, plane: Plane, seed: int) -> Any:
        """Build the compiled features: SparseFeatures or DenseFeatures."""
        raise NotImplementedError

    def uncompiled_encoder(self, built: Any) -> Callable[[State], Array]:
        """A plain Python function that maps a state within the bounds to the indices of its active features."""

        def find(state: State) -> Array:
            out = np.empty(built.active_count(), np.intp)
            built.find_active(state, 1, out)
            return out

        return find

    def relative_step_sizes(self) -> Array | None:
        """A factor on each dense feature's step size, if they differ."""
        return None

    def outline(self, built: Any, feature: int) -> Outline | None:
        """The region of states in which a feature is active, if it has one."""
        return None

    def describe(self, built: Any, axes: tuple[str, ...]) -> dict[str, Array]:
        """A table of the features for export, as columns with a row per feature. `axes` names the two axes."""
        return {}


@functools.cache
def all_feature_kinds() -> list[type[FeatureSettings]]:
    return find_settings("mcgui.features", FeatureSettings, "kind")


def feature_kinds(offered: Has = Has.PLANE) -> dict[str, type[FeatureSettings]]:
    """The kinds of features that suit a problem with these capabilities, by name."""
    return {each.kind: each for each in all_feature_kinds() if each.requires in offered}
