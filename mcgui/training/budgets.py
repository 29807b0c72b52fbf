"""The settings in a configuration's `[run]` section: how long to train, and on which seeds."""

from typing import ClassVar, Self

from mcgui.core.capabilities import Has
from mcgui.core.parameters import Settings, parameter

FOREVER = 2**62
MAX_RUNS = 100_000
MAX_EPISODES = 10_000_000
MAX_STEPS = 10**12
SHARED_KEYS = ("run.seed", "run.runs")  # The same in every configuration of a sweep.


class RunSettings(Settings):
    """The `[run]` section of a configuration: the seeds, and the budget, which says how long to train."""

    table: ClassVar[str] = "run"
    budget_name: ClassVar[str]

    seed: int = parameter(
        0, "Seed", "The same seed repeats a run exactly. Run i uses this seed plus i.", ge=0, le=2**53
    )
    runs: int = parameter(1, "Runs", "Independent runs, on consecutive seeds.", ge=1, le=MAX_RUNS)

    @property
    def budget(self) -> int:
        """How many episodes, iterations or steps to train for."""
        return getattr(self, self.budget_name)

    @property
    def largest_budget(self) -> int:
        return int(self.parameters()[self.budget_name].limits["le"])

    @property
    def last_step(self) -> int:
        """The step at which training stops at the latest."""
        return self.budget

    @property
    def is_open(self) -> bool:
        """Whether the run's length is unknown until it ends, so that `budget` is only a limit."""
        return False

    def covering(self, other: Self) -> Self:
        """Run settings whose budget trains at least as long as both this one and `other`."""
        further = self if self.budget >= other.budget else other
        return further if further.covers(self) and further.covers(other) else further.model_copy(update={"steps": 0})

    def covers(self, other: Self) -> bool:
        """Whether this budget trains at least as long as the other."""
        return self.budget >= other.budget and self.last_step >= other.last_step


class OnlineBudget(RunSettings):
    """The `[run]` settings of a learner that trains for a number of episodes."""

    budget_name: ClassVar[str] = "episodes"

    episodes: int = parameter(500, "Episodes", "Training stops after this many.", live=True, ge=1, le=MAX_EPISODES)
    steps: int = parameter(
        0,
        "Stop at step",
        "Also stop at this step, even in mid-episode. 0 means no limit.",
        live=True,
        ge=0,
        le=MAX_STEPS,
    )

    @property
    def last_step(self) -> int:
        return self.steps or FOREVER


class ScriptBudget(OnlineBudget):
    """The budget of a user's script, which by default runs to its own end."""

    episodes: int = parameter(
        0, "Episodes", "Stop the program after this many. 0 lets it run to its end.", live=True, ge=0, le=MAX_EPISODES
    )

    @property
    def budget(self) -> int:
        return self.episodes or MAX_EPISODES

    @property
    def is_open(self) -> bool:
        return not self.episodes


class BatchBudget(RunSettings):
    """The `[run]` settings of a batch method, which trains for a number of iterations."""

    budget_name: ClassVar[str] = "iterations"

    iterations: int = parameter(
        200, "Iterations", "Training stops after this many, at the latest.", live=True, ge=1, le=1_000_000
    )


class PredictionBudget(RunSettings):
    """The `[run]` settings of a learner on a chain, which trains for a number of steps."""

    budget_name: ClassVar[str] = "steps"

    steps: int = parameter(
        1000,
        "Steps",
        "Training stops after this many sampled steps, or sweeps of expected updates.",
        live=True,
        ge=1,
        le=MAX_STEPS,
    )


BUDGETS: dict[Has, type[RunSettings]] = {
    Has.EPISODES: OnlineBudget,
    Has.ITERATIONS: BatchBudget,
    Has.ERRORS: PredictionBudget,
}
