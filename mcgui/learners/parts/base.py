"""What every learner declares."""

import functools
from typing import Any, ClassVar, Literal

from mcgui.core.parameters import Kind, find_kinds, parameter
from mcgui.core.space import Track
from mcgui.features.base import FeatureSettings

Family = Literal["online", "batch", "prediction"]

MAX_WEIGHTS = 50_000_000


def discount(default: float) -> Any:
    return parameter(
        default, "Discount", "What a reward one step later is worth now.", symbol="γ", live=True, ge=0, le=1
    )


def step_size(default: float, help: str = "How far each update moves the estimate toward its target.") -> Any:
    return parameter(default, "Step size", help, symbol="α", live=True, gt=0, le=1000)


class LearnerSettings(Kind):
    table: ClassVar[str] = "learner"
    family: ClassVar[Family]
    default_features: ClassVar[str | None] = None  # None for a learner that brings its own.
    default_run: ClassVar[dict[str, int]] = {}
    off_policy: ClassVar[bool] = False
    first_views: ClassVar[tuple[str, ...]] = ()  # Plots that explain this method, shown in place of the usual ones.
    idea: ClassVar[str]  # One sentence for the form and the manual.

    discount: float = discount(1.0)

    def suited_to(self, features: FeatureSettings, track: Track) -> dict[str, Any]:
        """Values that learn on these features. They are applied when the user switches learner or features."""
        return {}

    def weight_count(self, features: FeatureSettings | None) -> int:
        raise NotImplementedError

    def check_features(self, features: FeatureSettings) -> None:
        """Refuse features that would need too much memory with this learner."""


@functools.cache
def learner_kinds() -> dict[str, type[LearnerSettings]]:
    return find_kinds("mcgui.learners", LearnerSettings)
