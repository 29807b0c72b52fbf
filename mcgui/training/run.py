"""A run: one configuration on one seed, which can stop and resume at any step."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.records import Array, is_sound, sizes_in_use, state_arrays, with_state_of
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.derivation import Derivation, Table
from mcgui.learners.parts.weights import Weights, WeightStore
from mcgui.training.budgets import FOREVER, RunSettings
from mcgui.training.config import Config

Outcome = Literal["finished", "diverged", "singular"]


class Account(NamedTuple):
    """What a run can say of its latest step."""

    title: str
    facts: Sequence[tuple[str, str]]
    derivation: Derivation
    choices: Sequence[Table] = ()


StartJob = Callable[[Callable[[], "Run"]], Future["Run"]]  # Runs a function on another thread.


class Run:
    """Its state is in `machine`, a tree of tuples with a `clock` record, which only this layer may read."""

    keeps: ClassVar[Has]  # The kind of table.
    step_name: ClassVar[str] = "step"
    test_columns: ClassVar[tuple[str, ...]] = ()  # Of the table: they test what was learned, and do not affect it.

    seconds_ahead = 0.0  # The time that `work_ahead` took over the steps made so far.
    waited = 0.0  # Seconds so far that went to reaching another process, and not to steps.

    def __init__(self, config: Config, seed: int | None = None, start: Weights | None = None) -> None:
        self.config = config
        self.current = config.at_step(0)  # With the edits so far applied.
        self.seed = config.run.seed if seed is None else int(seed)  # numpy's integers would overflow in new_stream.
        self.start = start
        self.machine = self._build(self.current)
        self.log = np.zeros(self.row_capacity(config), self.row_type_of(config))
        if start is not None:
            self._start_from(start)

    @property
    def offers(self) -> Has:
        return self.current.offers

    @property
    def setup(self) -> Setup:
        return self.current.setup(self.seed)

    @property
    def episode(self) -> int | None:
        """If it keeps episodes, the number from 1 of the one that the latest step belongs to."""
        return None

    @property
    def step(self) -> int:
        return int(self.machine.clock["steps"])

    @property
    def row_count(self) -> int:
        return int(self.machine.clock["rows"])

    @property
    def rows(self) -> Array:
        """The run's table so far."""
        return self.log[: self.row_count]

    @property
    def training_columns(self) -> list[str]:
        """The columns of the table that show how training went. A replay must repeat these."""
        return [name for name in self.log.dtype.names or () if name not in self.test_columns]

    @property
    def outcome(self) -> Outcome | None:
        """None while there is more to do."""
        raise NotImplementedError

    def is_within(self, budget: RunSettings) -> bool:
        """Whether a run with this `run` table would come this far."""
        return self.step <= budget.budget

    def keys_to_stop_here(self) -> dict[str, int]:
        return {f"run.{self.config.run.budget_name}": self.step}

    def keys_to_go_on(self) -> dict[str, int]:
        """A budget that is used up is doubled."""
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

    @property
    def has_slow_steps(self) -> bool:
        """Whether one step can take so long that a window should `work_ahead` and not wait for it."""
        return False

    def work_ahead(self, seconds: float, start_job: StartJob) -> bool:
        """Prepare the next step in a job, and wait this long at most. Returns whether the step is ready."""
        return True

    def reconfigure(self, config: Config) -> None:
        """Take another budget or other edits. All else must be the same."""
        self.config = config
        self._follow_edits()
        self.reserve_rows(self.row_capacity(config))

    def reserve_rows(self, count: int) -> None:
        if count > len(self.log):
            old, self.log = self.log, np.zeros(count, self.log.dtype)
            self.log[: len(old)] = old

    def detach_log(self, keep: int) -> None:
        """Go on in a new table with the first rows. The old one stays as it is, for whoever holds it."""
        rows, self.log = self.log[:keep], np.zeros(len(self.log), self.log.dtype)
        self.log[: len(rows)] = rows

    def state(self) -> dict[str, Array]:
        """The live arrays that, with the configuration, the seed and the table, are the whole run."""
        return dict(state_arrays(self.machine))

    def sizes_in_use(self) -> dict[str, int]:
        """Of the arrays of `state` that are seldom full: how many of their first numbers count."""
        return dict(sizes_in_use(self.machine))

    def looks(self) -> dict[str, Array]:
        """What a saved run must hold beside its state, to be shown by someone who cannot run it."""
        return {}

    def take_looks(self, looks: Mapping[str, Array]) -> None:
        """Those that were saved at this step."""

    def restored(self) -> None:
        """Call after writing to the arrays of `state`."""
        self._follow_edits()

    def is_sound(self) -> bool:
        """Whether state that came from a file is safe to run. Kernels do not check their indices."""
        return is_sound(self.machine)

    @property
    def weight_store(self) -> WeightStore:
        raise NotImplementedError

    def weights(self) -> Weights:
        return self.weight_store.export()

    def read_weights(self, indices: Array) -> Array:
        return self.weight_store.read(indices)

    def changeable(self) -> Array:
        """The weights that the next step might change."""
        return np.arange(self.current.weight_count)

    def weights_to_plot(self) -> Array:
        """Those worth tracing, a row each and a column per action. Empty if the table holds them all."""
        return np.zeros((0, 1), np.int64)

    def action_values(self, states: Any) -> Array:
        """With `Has.ACTION_VALUES`: those of one state, or of each in an array."""
        raise NotImplementedError

    def value_map(self) -> Array | None:
        """The action values over a grid of states, if it has any."""
        return None

    def account(self, indices: Array, before: Array) -> Account:
        """Of the step just made, before which the weights at `indices` were `before`."""
        raise NotImplementedError

    def metrics(self) -> Mapping[str, float]:
        raise NotImplementedError

    def _start_from(self, start: Weights) -> None:
        for name, array in self.weights().items():
            given = start.get(name)
            if given is None or given.shape != array.shape or given.dtype.kind != "f":
                raise InputError(
                    f"These weights do not fit the configuration, which needs {name} of shape {array.shape}."
                )
        self.weight_store.load(start)

    def _follow_edits(self) -> None:
        old, self.current = self.current, self.config.at_step(self.step)
        if (old.env, old.learner) != (self.current.env, self.current.learner):
            self.machine = with_state_of(self._build(self.current), self.machine)

    def _build(self, config: Config) -> Any:
        raise NotImplementedError

    @staticmethod
    def row_type_of(config: Config) -> np.dtype:
        raise NotImplementedError

    @staticmethod
    def row_capacity(config: Config) -> int:
        return config.run.budget

    def _advance_to(self, last_step: int, last_row: int) -> None:
        raise NotImplementedError
