"""Timeline: a run with its recorded history, so that it can be rewound, edited, forked and inspected.

Going back replays steps. On one processor and release they come out as recorded, but elsewhere sums round differently,
and a run can take another path.
"""

import copy
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.learners.parts.derivation import Inspection
from mcgui.runs.checkpoints import Checkpoint, Checkpoints, ReplayMismatch
from mcgui.runs.starting import new_run
from mcgui.training.budgets import FOREVER
from mcgui.training.chunks import Chunks
from mcgui.training.config import Config
from mcgui.training.run import Run, Weights
from mcgui.training.series import TimeSeries, next_sample_step

NEAR_SECONDS = 0.5
_SAVED_STEP_SECONDS = 3.0
MAX_PINS = 6
CHUNK_SECONDS = 0.01
_SCRIPT_CHUNK_SECONDS = 0.025  # A script stands still for a millisecond or two between chunks.
# Each sample of a user's agent is a call to its process, so when many steps are asked for, samples are further apart.
_MANY_STEPS, _AGENT_SAMPLE_GAP = 1000, 32
_PROGRAM_PAST_SECONDS = 1.5  # For a pin's past. A program gives earlier values only by running again from its start.
_CAUSE = "because another processor or release rounds differently"
DIFFERS = f"This is a replay that differs from the saved run, {_CAUSE}; the saved history is unchanged."
OUT_OF_REACH = f"That step cannot be replayed, {_CAUSE}, so a saved step is shown instead."


@dataclass(frozen=True)
class WatchedStep:
    """One step with the weights and value map from just before it, so that the inspector can show what changed."""

    step: int  # The number of steps made, this one included.
    run: Run  # Shares the live state, but has the parameters that this step used.
    indices: Array
    before: Array
    map_before: Array | None

    def inspect(self) -> Inspection:
        """The step's facts, equations and changed weights. Call this before the run makes another step."""
        run, indices = self.run, self.indices
        title, facts, derivation, choices = run.report_step(indices, self.before)
        after, name = run.read_weights(indices), run.weight_store.name
        return Inspection(title, facts, derivation, indices, self.before, after, name, choices)


class EndOutOfReachError(InputError):
    """Raised when the state at a recorded run's furthest step was not saved, and replaying does not reach it."""


class Timeline:
    """A run with the record of all that it has done, so that it can be rewound, edited, forked and inspected.

    The record is the table, the time series, the checkpoints and the state at the head, which is the furthest step
    reached. Only new steps add to it. Steps behind the head are replayed and compared with it, and the run rejoins it
    at each checkpoint.
    """

    def __init__(self, config: Config, start: Weights | None = None) -> None:
        self.run = new_run(config, start=start)
        self.head = 0  # The furthest step reached.
        self.head_rows = 0
        self.checkpoints = Checkpoints(self.run)
        self.at_head: Checkpoint | None = None  # Taken on leaving the head. A file need not hold it.
        self.series: list[TimeSeries] = []  # The weights of the start state, and then whatever is pinned.
        self.watched: WatchedStep | None = None  # The latest step, if it was made so that it can be inspected.
        self.forks: tuple[int, ...] = ()  # The steps at which the run left an earlier branch.
        self._unwatchable: int | None = None  # The latest recorded step that a replay did not lead to.
        self._shortcuts = Checkpoints(self.run, share=0.5)  # Taken in replays, and so no part of the record.
        self._mismatch: ReplayMismatch | None = None
        self._fell_short = False
        self._chunks = Chunks(_SCRIPT_CHUNK_SECONDS if Has.SCRIPT in config.offers else CHUNK_SECONDS)

    @property
    def config(self) -> Config:
        return self.run.config

    @property
    def all_rows(self) -> Array:
        """The run's table up to the furthest step ever reached, even if the run has been rewound."""
        return self.run.rows if self.run.step == self.head else self.run.log[: self.head_rows]

    @property
    def replay_note(self) -> str:
        """A warning for the user if a replay differs from the record or fell short, and otherwise nothing."""
        if self._mismatch:
            return DIFFERS
        return OUT_OF_REACH if self._fell_short else ""

    def clone(self) -> Self:
        """An independent copy. The two share their table, so one must detach it before they go different ways."""
        twin = copy.copy(self)
        twin.run = self.run.at_start()
        twin.run.log, twin.watched = self.run.log, None
        Checkpoint.of(self.run).restore(twin.run)
        twin.checkpoints, twin._shortcuts = self.checkpoints.copy(), self._shortcuts.copy()
        twin._chunks = copy.copy(self._chunks)
        twin.series = [replace(each, steps=list(each.steps), values=list(each.values)) for each in self.series]
        return twin

    def size(self) -> int:
        """About how many bytes the timeline holds. Arrays that were never written take no memory."""
        state = sum(array.nbytes for array in self.run.state().values())
        copies = sum(each.size for each in (*self._recorded(), *self._shortcuts.kept))
        return self.all_rows.nbytes + copies + state if self.head else 0

    def states_to_save(self) -> tuple[Checkpoint, list[Checkpoint]]:
        """The present state and some checkpoints, for a saved run. A replay that differs from the record is omitted."""
        if self._mismatch is None:
            here = Checkpoint.of(self.run)
        else:
            here = (self._recorded() or [Checkpoint.of(self.run.at_start())])[-1]
        others = self.checkpoints.worth_saving(apart_from=(here.step, self.head))
        return here, [*others, self.at_head] if self.at_head and here.step < self.head else others

    def prepare(self) -> None:
        """Compile the kernels and set up the run's first state and weight history, without learning."""
        # A program without weights gets an empty series, since the first one sets the steps at which pins are sampled.
        if not self.series and ((first := TimeSeries.of_start(self.run)).weights or self.run.is_recorded):
            self.series.append(first)
            first.sample(self.run)
        if self.run.step == 0:
            self._begin()

    def drop_future(self) -> None:
        """Discard the history after the present step. If the replay departed from it, the replay's rows are kept."""
        run, mismatch = self.run, self._mismatch
        if run.step >= self.head:
            return
        self.head, self.head_rows, self.at_head = run.step, run.row_count, None
        run.detach_log(self.head_rows)
        agreed = mismatch.step if mismatch else self.head
        self.checkpoints.forget_after(agreed)
        self._shortcuts.forget_after(agreed)
        for each in self.series:
            each.forget_after(agreed)
        if mismatch:
            run.log[mismatch.first_row : self.head_rows] = np.concatenate(mismatch.rows)
            self._checkpoint_before_new_steps()

    def advance(self, steps: int = FOREVER, *, rows: int = FOREVER, seconds: float = np.inf) -> None:
        """Train or replay for `steps` steps, or until the table has `rows` rows, `seconds` pass, or the run ends."""
        last, deadline = self.run.step + steps, time.perf_counter() + seconds
        while self.run.step < last and self.run.row_count < rows and self.run.outcome is None:
            self.watched = None
            if self.run.step < self.head:
                took = self._replay(last - self.run.step, rows)
                self._rejoin()
            else:
                took = self._record(last - self.run.step, rows)
            if time.perf_counter() + took / 2 > deadline:
                return

    def watch_step(self) -> None:
        """Make one step, and keep what is needed to explain it."""
        run = self.run
        if run.outcome is not None:
            return
        replaying = run.step < self.head
        if not replaying:
            self._checkpoint_before_new_steps()
        run.advance(0)  # Begins the next episode, whose first features this step will change.
        indices = run.changeable()
        before, map_before = run.read_weights(indices), None
        with suppress(InputError):  # A user's agent that fails at some state of the map can still make its step.
            map_before = run.value_map()
        current, machine = run.current, run.machine
        (self._replay if replaying else self._record)(1, FOREVER)
        as_used = copy.copy(run)
        as_used.current, as_used.machine = current, machine
        self.watched = WatchedStep(run.step, as_used, indices, before, map_before)
        if replaying:
            after = run.read_weights(indices)
            self._rejoin()
            if self.watched and not np.array_equal(after, run.read_weights(indices), equal_nan=True):
                self.watched = None

    def seek(self, step: int, interrupted: Callable[[], bool] = lambda: False, seconds: float = NEAR_SECONDS) -> None:
        """Go to a recorded step, replaying it for the inspector. After `seconds`, a checkpoint is just restored."""
        step = min(max(step, 0), self.head)
        if self.watched and self.watched.step == step:
            return
        self._go_before(step)
        upcoming = self._recorded_from(step)
        recorded = upcoming if upcoming and upcoming.step == step else None
        deadline = time.perf_counter() + (seconds if recorded else np.inf)
        with suppress(EndOutOfReachError):
            self._replay_to(step, lambda: interrupted() or time.perf_counter() > deadline)
        if recorded and not self.watched:
            self._restore(recorded)
            self._unwatchable = None if interrupted() else step

    def watch_saved_step(self, interrupted: Callable[[], bool]) -> None:
        """Replay for the inspector the step that a run was saved at, if it still stands there and that is not slow."""
        if (saved := self._recorded_from(self.run.step)) and saved.step == self.run.step != self._unwatchable:
            self.seek(saved.step, interrupted, _SAVED_STEP_SECONDS)

    def is_near(self, step: int) -> bool:
        """Whether a step can be replayed quickly from a checkpoint. In a run just opened it can take long."""
        latest = self._latest(step - 1)
        quick = step - (latest.step if latest else 0) <= NEAR_SECONDS / self._chunks.seconds * self._chunks.size
        return quick and not self._fell_short and step != self._unwatchable

    def episode_span(self, episode: int) -> tuple[int, int]:
        """The number of steps made before an episode, counted from 1, and at its end."""
        lengths = self.all_rows["steps"]
        first = int(lengths[: episode - 1].sum(dtype=np.int64))
        return first, first + int(lengths[episode - 1]) if episode <= len(lengths) else self.head

    def edit(self, keys: Mapping[str, object]) -> None:
        """Change parameters from the present step on. Later history is discarded, unless only the budget has grown."""
        budget = {key: value for key, value in keys.items() if key.startswith("run.")}
        config, step = self.config.changed(budget), self.run.step
        if len(budget) < len(keys):
            kept = [edit for edit in config.edits if edit.step < step or (edit.step == step and edit.key not in keys)]
            config = config.with_edits(kept + [(step, key, value) for key, value in keys.items() if key not in budget])
        if len(budget) < len(keys) or not config.run.covers(self.config.run):
            self.drop_future()
        self.run.reconfigure(config)

    def extend(self) -> bool:
        """Raise the budget of a finished run. Returns whether it can then go on."""
        self.run.reconfigure(self.config.changed(self.run.keys_to_go_on()))
        return self.run.outcome is None

    def config_so_far(self) -> Config:
        """The configuration, with its budget and edits cut short, that reproduces this run up to its present step."""
        run, config = self.run, self.config
        if run.step == 0 or run.outcome in ("diverged", "singular"):
            return config
        past = tuple(edit for edit in config.edits if edit.step < run.step)
        return replace(config.changed(run.keys_to_stop_here()), edits=past)

    def pin(self, series: TimeSeries, interrupted: Callable[[], bool] = lambda: False) -> None:
        """Add a time series, and fill in its past. If interrupted, it keeps as much of its past as it has."""
        self._fill_in(series, interrupted)
        self.series[1:] = [*self.series[1:], series][-MAX_PINS:]

    def _begin(self) -> None:
        """Get the run ready for its first step, without writing over a recorded table."""
        if self.head:
            with _scratch_table(self.run):
                self.run.advance(0)
        else:
            self.run.advance(0)
            self.head_rows = self.run.row_count

    def _record(self, steps: int, rows: int) -> float:
        """Make one chunk of new steps, add them to the record, and return the time that it took."""
        run, self._fell_short = self.run, False
        self._checkpoint_before_new_steps()
        due = next_sample_step(self.series[0].steps[-1]) if self.series else FOREVER
        fewest = _AGENT_SAMPLE_GAP if Has.OWN_CODE in run.offers and steps > _MANY_STEPS else 1
        took = self._chunks.advance(run, min(steps, max(due - run.step, fewest)), rows)
        if run.step >= due or run.outcome:
            for each in self.series:
                each.sample(run)
        self.head, self.head_rows = run.step, run.row_count
        self.checkpoints.offer(run, took)
        return took

    def _replay(self, steps: int, rows: int) -> float:
        """Repeat one chunk of recorded steps, and return the time that it took. Call `_rejoin` next."""
        run, first_step, first_row, self._fell_short = self.run, self.run.step, self.run.row_count, False
        upcoming = self._recorded_from(first_step + 1)
        series = [] if run.is_recorded else self.series  # Comparing them would ask a program for its past.
        stop = min(upcoming.step if upcoming else self.head, self._next_sample(first_step) if series else FOREVER)
        with _scratch_table(run) as scratch:
            took = self._chunks.advance(run, min(steps, stop - first_step), rows)
        made = scratch[first_row : run.row_count].copy()
        if self._mismatch or not _replay_agrees(run, made, run.log[first_row : run.row_count], series):
            since = self._mismatch or ReplayMismatch(first_step, first_row)
            self._mismatch = since._replace(rows=(*since.rows, made)) if len(made) or not since.rows else since
        if run.step < stop and not self._is_lost():
            self._shortcuts.offer(run, took, self._mismatch)
        return took

    def _replay_to(self, step: int, interrupted: Callable[[], bool]) -> None:
        """Replay up to a step, and watch that one being made."""
        far, self._fell_short = step - self.run.step > 20 * self._chunks.size, False
        # After a long way, leave a shortcut just behind, so that stepping further back is quick.
        while self.run.step < step - 1:
            if interrupted():
                return
            behind = step - 1 - 2 * self._chunks.size
            if far and self.run.step >= behind:
                self._shortcuts.take(self.run, self._mismatch)
                far = False
            self.advance((behind if far else step - 1) - self.run.step, seconds=CHUNK_SECONDS)
            if self._fell_short or self.run.outcome:
                return
        if step:
            self.watch_step()

    def _rejoin(self) -> None:
        """After replaying, load this step's checkpoint if it has one, or the next if the replay has gone astray."""
        run, upcoming = self.run, self._recorded_from(self.run.step)
        if upcoming and upcoming.step == run.step:
            if self._mismatch:
                self._restore(upcoming)
            else:
                upcoming.write_to(run)
        elif self._is_lost():
            self._restore(upcoming or self.checkpoints.latest(run.step))
            self._fell_short = True
            if not upcoming:
                raise EndOutOfReachError(
                    f"The end of this run was not saved, and cannot be replayed, {_CAUSE}. "
                    "Change a setting to fork the run here, or reset it."
                )

    def _is_lost(self) -> bool:
        """Whether a replay has strayed so far from the record that it cannot reach the last recorded step."""
        run = self.run
        if run.step < self.head:
            return run.outcome is not None or run.row_count > self.head_rows
        if self._mismatch:
            return not self._mismatch.differs_only_by_rounding(run.log[: self.head_rows], run.training_columns)
        return run.row_count != self.head_rows

    def _checkpoint_before_new_steps(self) -> None:
        """Take a checkpoint before new steps, if this state came from a file or a seek and a replay might miss it."""
        if self._mismatch or self.at_head:
            self.checkpoints.take(self.run)
        self._mismatch = self.at_head = None

    def _go_before(self, step: int) -> None:
        """Restore the nearest checkpoint before a step, unless the run already stands nearer."""
        run, latest = self.run, self._latest(step - 1)
        if step <= run.step or (latest and latest.step > run.step):
            if run.step == self.head and self.head and not (self.at_head or self._mismatch):
                self.at_head = Checkpoint.of(run)
            self._restore(latest)

    def _restore(self, checkpoint: Checkpoint | None) -> None:
        """Put the run back at a checkpoint, or at step 0 if there is none."""
        self.watched = None
        self._mismatch, self._fell_short = checkpoint.mismatch if checkpoint else None, False
        if checkpoint:
            checkpoint.restore(self.run)
        else:
            log, self.run = self.run.log, self.run.at_start()
            self.run.log = log
            self._begin()

    def _fill_in(self, series: TimeSeries, interrupted: Callable[[], bool]) -> None:
        """Sample a new time series' past: by a replay while that is quick and exact, and then from checkpoints."""
        again, deadline = self.run.at_start(), time.perf_counter() + 0.3
        series.sample(again)
        while again.step < self.head and again.outcome is None and time.perf_counter() < deadline and not interrupted():
            due, first = min(self._next_sample(again.step), self.head), again.row_count
            self._chunks.advance(again, due - again.step)
            if not _replay_agrees(again, again.rows[first:], self.run.log[first : again.row_count], self.series):
                break
            if again.step == due:
                series.sample(again)
        for checkpoint in self._recorded():
            if again.is_recorded and time.perf_counter() > deadline + _PROGRAM_PAST_SECONDS:
                series.leave_gap()
                break
            if checkpoint.step > series.steps[-1] and not interrupted():
                checkpoint.restore(again)
                series.sample(again)

    def _next_sample(self, step: int) -> int:
        return self.series[0].sampled_after(step) if self.series else FOREVER

    def _recorded(self) -> list[Checkpoint]:
        """The original run's checkpoints, with the state at its furthest step. Those taken in replays are left out."""
        kept = self.checkpoints.kept
        return [*(each for each in kept if each.step < self.head), self.at_head] if self.at_head else kept

    def _recorded_from(self, step: int) -> Checkpoint | None:
        """The first recorded checkpoint at or after a step."""
        return next((each for each in self._recorded() if each.step >= step), None)

    def _latest(self, step: int) -> Checkpoint | None:
        """The last checkpoint at or before a step, whether recorded or taken in a replay."""
        found = (self.checkpoints.latest(step), self._shortcuts.latest(step))
        return max(filter(None, found), key=lambda each: each.step, default=None)


@contextmanager
def _scratch_table(run: Run) -> Iterator[Array]:
    """Within the block, the run writes its rows to the table that is yielded, and leaves its own alone."""
    table, run.log = run.log, np.zeros(len(run.log), run.log.dtype)
    try:
        yield run.log
    finally:
        run.log = table


def _replay_agrees(run: Run, rows: Array, recorded: Array, series: Sequence[TimeSeries]) -> bool:
    """Whether the rows that a replay has just made, and the weights that it has now, are the recorded ones."""
    if not all(np.array_equal(rows[name], recorded[name], equal_nan=True) for name in run.training_columns):
        return False
    return not series or series[0].agrees_with(run)
