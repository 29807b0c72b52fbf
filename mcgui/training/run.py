"""A run: one configuration on one seed, which can stop and resume at any step."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.records import Array, is_sound, quick_zeros, sizes_in_use, state_arrays, with_state_of
from mcgui.core.space import Plane, State
from mcgui.envs.base import Problem, ProblemSettings
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.derivation import Derivation, Table
from mcgui.learners.parts.online import Policy, Step
from mcgui.learners.parts.weights import LinearWeights, Weights, WeightStore
from mcgui.training.budgets import FOREVER, RunSettings
from mcgui.training.config import Config
from mcgui.training.evaluation import EVALUATION_STARTS, EVALUATION_STEPS, Drive, drive_from, drive_once, values_of

Outcome = Literal["finished", "diverged", "singular"]
# The scores of the best policy on a plane, each with the field of a test drive that it is the mean of.
GREEDY_METRICS = {"greedy_steps": "steps", "greedy_success": "reached_goal", "greedy_return": "episode_return"}


class StepReport(NamedTuple):
    """What the inspector shows of a run's latest step: its facts, its update, and how actions were chosen."""

    title: str
    facts: Sequence[tuple[str, str]]
    derivation: Derivation
    choices: Sequence[Table] = ()


Result = TypeVar("Result")


class StartJob(Protocol):
    """The type of a function that starts work on a background thread and returns its future."""

    def __call__(self, work: Callable[[], Result], /) -> Future[Result]: ...


class Run:
    """One configuration's training on one seed, which can stop and resume at any step.

    Its state is in `machine`, a tree of tuples with a `clock` record, which only this package may read. A method that
    needs a capability may be called only if `offers` has it.
    """

    table_kind: ClassVar[Has]  # The kind of table.
    step_name: ClassVar[str] = "step"
    is_recorded: ClassVar[bool] = False  # Whether earlier steps are read back from a record, and not made again.
    test_columns: ClassVar[tuple[str, ...]] = ()  # Of the table: they test what was learned, and do not affect it.

    prefetch_seconds = 0.0  # The time that `prefetch_step` took over the steps made so far.
    waited = 0.0  # Seconds so far that went to reaching another process, and not to steps.

    def __init__(self, config: Config, seed: int | None = None, start: Weights | None = None) -> None:
        self.config = config
        self.current = config.at_step(0)  # With the edits so far applied.
        self.seed = config.run.seed if seed is None else int(seed)  # numpy's integers would overflow in new_stream.
        self.start = start
        self.machine = self._build()
        self.log = quick_zeros((self.row_capacity(config),), self.row_type_of(config))
        if start is not None:
            self._start_from(start)

    @property
    def offers(self) -> Has:
        return self.current.offers

    @property
    def setup(self) -> Setup:
        return self.current.setup(self.seed)

    @property
    def episode(self) -> int:
        """The number, from 1, of the episode that the latest step belongs to. 0 if the run has no episodes."""
        return 0

    @property
    def step(self) -> int:
        return int(self.machine.clock["steps"])

    @property
    def row_count(self) -> int:
        return int(self.machine.clock["rows"])

    @property
    def rows(self) -> Array:
        """The run's log so far."""
        return self.log[: self.row_count]

    @property
    def training_columns(self) -> list[str]:
        """The columns of the table that show how training went. A replay must repeat these."""
        return [name for name in self.log.dtype.names or () if name not in self.test_columns]

    @property
    def outcome(self) -> Outcome | None:
        """How the run ended, or None while there is more to do."""
        raise NotImplementedError

    def is_within(self, budget: RunSettings) -> bool:
        """Whether this run's progress so far lies within the given training budget."""
        return self.step <= budget.budget

    def keys_to_stop_here(self) -> dict[str, int]:
        """The budget, as configuration keys, under which the run would end at its present step."""
        return {f"run.{self.config.run.budget_name}": self.step}

    def keys_to_go_on(self) -> dict[str, int]:
        """The configuration keys that let a finished run go on, by doubling a budget that is used up."""
        budget = self.config.run
        return (
            {f"run.{budget.budget_name}": min(2 * budget.budget, budget.largest_budget)} if self.progress == 1 else {}
        )

    @property
    def progress(self) -> float:
        """The share of the budget that is used."""
        return min(self.step / self.config.run.budget, 1.0)

    def advance(self, steps: int = FOREVER, *, rows: int = FOREVER) -> None:
        """Make this many steps, or fewer if the run ends or its table reaches `rows` rows first.

        Zero steps only get ready for the next: a new episode's car is placed, or the first error is measured.
        """
        if self.step > 0 and self.row_count >= rows:
            return
        last_step, rows = self.step + int(steps), int(rows)
        for edit_step in sorted({edit.step for edit in self.config.edits if self.step < edit.step <= last_step}):
            if self.outcome is None:
                self._advance_to(edit_step, rows)
            if self.step < edit_step:
                return
            self._follow_edits()
            if self.step == last_step or self.row_count >= rows:
                return
        if self.outcome is None:
            self._advance_to(last_step, rows)

    def advance_briefly(self, steps: int, *, rows: int) -> None:
        """Like `advance`, but it may stop early if the steps turn out to be slow."""
        self.advance(steps, rows=rows)

    def at_start(self) -> Self:
        """A new run with the same configuration, seed and initial weights, at step 0."""
        return type(self)(self.config, self.seed, self.start)

    @property
    def has_slow_steps(self) -> bool:
        """Whether one step can take so long that a window should `prefetch_step` and not wait for it."""
        return False

    def prefetch_step(self, seconds: float, start_job: StartJob) -> bool:
        """Prepare the next step in a job, and wait this long at most. Returns whether the step is ready."""
        return True

    def reconfigure(self, config: Config) -> None:
        """Switch to a configuration that differs only in its budget or its edits."""
        self.config = config
        self._follow_edits()
        self.reserve_rows(self.row_capacity(config))

    def reserve_rows(self, count: int) -> None:
        """Enlarge the run's log, if it has room for fewer rows than this."""
        if count > len(self.log):
            old, self.log = self.log, np.zeros(count, self.log.dtype)
            self.log[: len(old)] = old

    def detach_log(self, keep: int) -> None:
        """Give the run its own copy of the log's first rows, so that it no longer writes to a log that others share."""
        rows, self.log = self.log[:keep], np.zeros(len(self.log), self.log.dtype)
        self.log[: len(rows)] = rows

    def state(self) -> dict[str, Array]:
        """The run's state arrays by name, not copied. With the configuration, seed and table they define the run."""
        return dict(state_arrays(self.machine))

    def sizes_in_use(self) -> dict[str, int]:
        """For each partly filled array of the run's state, how many of its first numbers are in use."""
        return dict(sizes_in_use(self.machine))

    def outputs_to_save(self) -> dict[str, Array]:
        """The weights and value map of a user's agent, which are saved so that they can be shown without its code."""
        return {}

    def load_saved_outputs(self, outputs: Mapping[str, Array]) -> None:
        """Load the weights and value map of a user's agent, as `outputs_to_save` gave them at this step."""

    def restored(self) -> None:
        """A hook that brings the run up to date after its state arrays are overwritten from a checkpoint or a file."""
        self._follow_edits()

    def is_sound(self) -> bool:
        """Whether the run's state, after loading from a file, has valid indices, which compiled code does not check."""
        return is_sound(self.machine)

    @property
    def weight_store(self) -> WeightStore:
        raise NotImplementedError

    def weights(self) -> Weights:
        return self.weight_store.export()

    def read_weights(self, indices: Array) -> Array:
        return self.weight_store.read(indices)

    def changeable(self) -> Array:
        """The indices of the weights that the next step might change."""
        return np.arange(self.current.weight_count)

    def report_step(self, indices: Array, before: Array) -> StepReport:
        """Describe the step just made, before which the weights at `indices` were `before`."""
        raise NotImplementedError

    def weights_to_plot(self) -> Array:
        """The indices of the weights to plot over time, a column per action. Empty if the log has them all already."""
        return self.weight_store.active_in(self.current.env.usual_start)

    def metrics(self) -> dict[str, float]:
        """The run's final scores by name, such as the greedy policy's mean return over test episodes."""
        starts = self.current.env.spread_starts(EVALUATION_STARTS)
        results = drive_from(self.policy, self.problem, starts, self.drive_limit, self.seed)
        return {metric: float(results[field].sum()) / len(results) for metric, field in GREEDY_METRICS.items()}

    # With `Has.PLANE`.

    @property
    def problem(self) -> Problem:
        return self.machine.problem

    @property
    def plane(self) -> Plane:
        return self.current.env.plane

    @cached_property
    def features(self) -> Any:
        """The compiled features, of the class that their settings build."""
        return self.setup.features.build(self.plane, self.seed)

    @property
    def q(self) -> Any:
        """The compiled action-value function, of the class that the learner builds. Needs `Has.ACTION_VALUES`."""
        raise NotImplementedError

    @property
    def policy(self) -> Policy:
        """The compiled policy that takes the best action in each state."""
        raise NotImplementedError

    @property
    def linear_weights(self) -> LinearWeights:
        """The weights by feature and action. Needs `Has.LINEAR`."""
        store = self.weight_store
        assert isinstance(store, LinearWeights)
        return store

    def action_values(self, states: ArrayLike) -> Array:
        """The action values of one state, or of each in an array. Needs `Has.ACTION_VALUES`."""
        return values_of(self.q, states, self.current.env.action_count)

    def latest_value_map(self) -> tuple[int, Array | None]:
        """The step and contents of the newest `value_map`: now, or for a rewound user's program the last recorded."""
        return self.step, self.value_map()

    def value_map(self) -> Array | None:
        """The action values over a grid of states, or None if the learner has none."""
        if Has.ACTION_VALUES not in self.offers:
            return None
        # Networks are slower to evaluate, and smooth, so they get fewer cells.
        return self.action_values(self.plane.grid(120 if Has.LINEAR in self.offers else 60))

    def state_values(self, states: ArrayLike) -> Array:
        """The learned state value of one state, or of each in an array. Needs `Has.STATE_VALUES`."""
        raise NotImplementedError

    def probabilities(self, states: ArrayLike) -> Array:
        """The policy's action probabilities in these states, along a last axis. Needs `Has.PROBABILITIES`."""
        raise NotImplementedError

    def mean_actions(self, states: ArrayLike) -> Array:
        """The Gaussian policy's mean in these states, which may lie outside the range. Needs `Has.MEAN_ACTION`."""
        raise NotImplementedError

    @property
    def drive_limit(self) -> int:
        """The most steps that an episode may take when the learned policy is tested."""
        return min(self.current.env.step_limit, EVALUATION_STEPS)

    def drive(self, start: State | None = None, limit: int = EVALUATION_STEPS, seed: int | None = None) -> Drive:
        """Run one test episode of the best policy, from the usual start or another, and return its path."""
        start, limit = start or self.current.env.usual_start, min(limit, self.drive_limit)
        return self.with_details(
            drive_once(self.policy, self.problem, start, limit, self.seed if seed is None else seed)
        )

    def with_details(self, drive: Drive) -> Drive:
        """A copy of an episode's path with the fields for display filled in, such as whether actions are continuous."""
        ranged = Has.ACTION_RANGE in self.current.learner.requires
        return drive._replace(ranged=ranged, judged_by_return=Has.JUDGED_BY_RETURN in self.offers)

    # With `Has.EPISODES`.

    @property
    def under_way(self) -> bool:
        """Whether an episode has begun and not ended."""
        return bool(self.machine.clock["under_way"])

    @property
    def time(self) -> int:
        """The number of steps made in the latest episode."""
        return int(self.machine.clock["time"])

    @property
    def latest_error(self) -> float:
        """The size of the largest error δ among the latest step's updates."""
        return float(np.abs(self.machine.updates["error"]).max())

    @property
    def visits(self) -> Array | None:
        """How often each cell of a grid over the state space has been acted in, or None if the run has no episodes."""
        return None

    def stop_counting_visits(self) -> None:
        """Train a little faster, for a run that will be neither shown nor saved. `visits` can no longer be read."""

    def episode_so_far(self) -> Drive:
        """The path of the current training episode, or only its latest states if it is long."""
        raise NotImplementedError

    # With `Has.CHAIN`.

    @property
    def true_values(self) -> Array:
        """A chain's true state values under the evaluated policy or, for Q-learning, under the best one."""
        raise NotImplementedError

    def all_state_values(self) -> Array:
        """The learned value of every state of a chain."""
        raise NotImplementedError

    def latest_step(self) -> Step | None:
        """The latest sampled transition on a chain. None before the first, and in expected sweeps."""
        return self.machine.latest_step() if self.machine.clock.time else None

    def _start_from(self, start: Weights) -> None:
        """Load initial weights, or refuse them if they do not fit."""
        for name, array in self.weights().items():
            given = start.get(name)
            if given is None or given.shape != array.shape or given.dtype.kind != "f":
                raise InputError(
                    f"These weights do not fit the configuration, which needs {name} of shape {array.shape}."
                )
        self.weight_store.load(start)

    def _follow_edits(self) -> None:
        """Apply the live edits up to the present step, by rebuilding the compiled objects around their state."""
        old, self.current = self.current, self.config.at_step(self.step)
        if (old.env, old.learner) != (self.current.env, self.current.learner):
            self.machine = with_state_of(self._build(), self.machine)

    def _build(self) -> Any:
        """The compiled objects of a new run with the `current` configuration."""
        raise NotImplementedError

    @staticmethod
    def row_type_of(config: Config) -> np.dtype:
        """The record type of a row of the run's log."""
        raise NotImplementedError

    @staticmethod
    def row_capacity(config: Config) -> int:
        """The most rows that the run's log can need."""
        return config.run.budget

    def _advance_to(self, last_step: int, last_row: int) -> None:
        """Train until this step or this number of log rows, or the run's end. The settings do not change on the way."""
        raise NotImplementedError


def value_ceiling(env: ProblemSettings, initial_value: float = 0.0) -> float:
    """The size of TD error above which a run counts as diverged: far above the return of the longest episode."""
    return 1e9 * max(1.0, env.reward_scale, abs(initial_value))
