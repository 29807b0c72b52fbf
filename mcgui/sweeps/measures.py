"""The measures that score a run with one number, and the quantities that learning curves can show."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar

from mcgui.core.capabilities import Has


@dataclass(frozen=True)
class Measure:
    """A way to score a run with one number, such as the mean steps per episode."""

    label: str
    requires: Has
    source: Literal["rows", "last tenth", "steps", "metrics", "run"]
    name: str  # Of the column, the metric or the fact about the run.
    higher_is_better: bool = False

    @property
    def in_steps(self) -> bool:
        """Whether the score counts steps."""
        return self.name in ("steps", "greedy_steps")

    @property
    def in_rewards(self) -> bool:
        """Whether the score is a return."""
        return self.name in ("return", "greedy_return")

    @property
    def sign(self) -> int:
        """1 if a lower score is better, and -1 if a higher one is."""
        return -1 if self.higher_is_better else 1


@dataclass(frozen=True)
class Quantity:
    """A column of a run's log that a learning curve can show."""

    label: str
    requires: Has
    column: str
    log: bool = False
    cumulative: bool = False


Offered = TypeVar("Offered", Measure, Quantity)

# The first that a run offers is its default.
_MEASURES = {
    "steps": Measure("Steps per episode, whole run", Has.EPISODES, "rows", "steps"),
    "final-steps": Measure("Steps per episode, last tenth", Has.EPISODES, "last tenth", "steps"),
    "success": Measure("Success rate, whole run", Has.EPISODES, "rows", "reached_goal", True),
    "final-success": Measure("Success rate, last tenth", Has.EPISODES, "last tenth", "reached_goal", True),
    "return": Measure("Return per episode, whole run", Has.EPISODES, "rows", "return", True),
    "final-return": Measure("Return per episode, last tenth", Has.EPISODES, "last tenth", "return", True),
    "greedy-steps": Measure("Steps of the final greedy policy", Has.POLICY, "metrics", "greedy_steps"),
    "greedy-success": Measure("Success of the final greedy policy", Has.POLICY, "metrics", "greedy_success", True),
    "greedy-return": Measure("Return of the final greedy policy", Has.POLICY, "metrics", "greedy_return", True),
    "iterations": Measure("Iterations used", Has.ITERATIONS, "run", "iterations"),
    "rms-ve": Measure("Final RMS value error", Has.ERRORS, "metrics", "rms_ve"),
    "rms-pbe": Measure("Final RMS projected Bellman error", Has.ERRORS, "metrics", "rms_pbe"),
    "mean-rms-ve": Measure("RMS value error, whole run", Has.ERRORS, "steps", "rms_ve"),
    "mean-rms-pbe": Measure("RMS projected Bellman error, whole run", Has.ERRORS, "steps", "rms_pbe"),
    "seconds": Measure("Seconds per run", Has.NOTHING, "run", "seconds"),
    "memory": Measure("Megabytes of weights", Has.WEIGHTS, "run", "megabytes"),
}
_QUANTITIES = (
    ("steps", Quantity("Steps per episode", Has.EPISODES, "steps", log=True)),
    ("return", Quantity("Return per episode", Has.EPISODES, "return")),
    ("success", Quantity("Share reaching the goal", Has.EPISODES, "reached_goal")),
    ("successes", Quantity("Successes so far", Has.EPISODES, "reached_goal", cumulative=True)),
    ("final-position", Quantity("Final position", Has.EPISODES | Has.HILL, "final_position")),
    ("entropy", Quantity("Entropy of the policy (nats)", Has.EPISODES | Has.ENTROPY, "entropy")),
    ("steps", Quantity("Steps from the middle start", Has.ITERATIONS, "steps", log=True)),
    ("change", Quantity("RMS change in q", Has.ITERATIONS, "change", log=True)),
    ("condition", Quantity("Condition number", Has.ITERATIONS, "condition", log=True)),
    ("rms-ve", Quantity("RMS value error", Has.ERRORS, "rms_ve", log=True)),
    ("rms-pbe", Quantity("RMS projected Bellman error", Has.ERRORS, "rms_pbe", log=True)),
)


def measures_for(offered: Has) -> dict[str, Measure]:
    """The measures that can score a run with these capabilities, by name. The first is the default."""
    return _offered(_MEASURES.items(), offered)


def quantities_for(offered: Has) -> dict[str, Quantity]:
    """What the learning curves of a run with these capabilities can show, by name."""
    return _offered(_QUANTITIES, offered)


def _offered(listed: Iterable[tuple[str, Offered]], offered: Has) -> dict[str, Offered]:
    """The measures or quantities that apply to a run. Returns come first for a problem that is judged by them."""
    found = [(name, each) for name, each in listed if each.requires in offered]
    if Has.JUDGED_BY_RETURN in offered:
        found.sort(key=lambda item: item[0] not in ("return", "final-return", "greedy-return"))
    return dict(found)
