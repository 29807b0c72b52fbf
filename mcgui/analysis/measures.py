"""What runs are judged by (one number a run), and what their curves can show."""

from dataclasses import dataclass
from typing import Literal

from mcgui.learners.parts.base import Family


@dataclass(frozen=True)
class Measure:
    label: str
    source: Literal["rows", "last tenth", "metrics", "run"]
    name: str  # Of the column, the metric or the fact about the run.
    higher_is_better: bool = False

    @property
    def in_steps(self) -> bool:
        """Whether it can be held against the optimum."""
        return self.name in ("steps", "greedy_steps")

    @property
    def in_rewards(self) -> bool:
        return self.name in ("return", "greedy_return")

    @property
    def sign(self) -> int:
        """Times this, lower is better."""
        return -1 if self.higher_is_better else 1


@dataclass(frozen=True)
class Quantity:
    label: str
    column: str
    log: bool = False
    cumulative: bool = False


_GREEDY = {
    "greedy-steps": Measure("Steps of the final greedy policy", "metrics", "greedy_steps"),
    "greedy-success": Measure("Success of the final greedy policy", "metrics", "greedy_success", True),
}
_COSTS = {
    "seconds": Measure("Seconds per run", "run", "seconds"),
    "memory": Measure("Megabytes of weights", "run", "megabytes"),
}
# The first of each family is its default.
MEASURES: dict[Family, dict[str, Measure]] = {
    "online": {
        "steps": Measure("Steps per episode, whole run", "rows", "steps"),
        "final-steps": Measure("Steps per episode, last tenth", "last tenth", "steps"),
        "success": Measure("Success rate, whole run", "rows", "reached_goal", True),
        "final-success": Measure("Success rate, last tenth", "last tenth", "reached_goal", True),
        "return": Measure("Return per episode, whole run", "rows", "return", True),
        **_GREEDY,
        **_COSTS,
    },
    "batch": {**_GREEDY, "iterations": Measure("Iterations used", "run", "iterations"), **_COSTS},
    "prediction": {
        "rms-ve": Measure("Final RMS value error", "metrics", "rms_ve"),
        "rms-pbe": Measure("Final RMS projected Bellman error", "metrics", "rms_pbe"),
        **_COSTS,
    },
}
QUANTITIES: dict[Family, dict[str, Quantity]] = {
    "online": {
        "steps": Quantity("Steps per episode", "steps", log=True),
        "return": Quantity("Return per episode", "return"),
        "success": Quantity("Share reaching the goal", "reached_goal"),
        "successes": Quantity("Successes so far", "reached_goal", cumulative=True),
        "final-position": Quantity("Final position", "final_position"),
    },
    "batch": {
        "steps": Quantity("Steps from the middle start", "steps", log=True),
        "change": Quantity("RMS change in q", "change", log=True),
        "condition": Quantity("Condition number", "condition", log=True),
    },
    "prediction": {
        "rms-ve": Quantity("RMS value error", "rms_ve", log=True),
        "rms-pbe": Quantity("RMS projected Bellman error", "rms_pbe", log=True),
    },
}
