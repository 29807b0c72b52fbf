"""A run that is being watched: it can be rewound, edited, forked and inspected."""

import copy
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.learners.parts.derivation import Inspection
from mcgui.training.budgets import FOREVER
from mcgui.training.checkpoints import Checkpoint
from mcgui.training.config import Config
from mcgui.training.history import CHUNK_SECONDS, EndOutOfReachError, History
from mcgui.training.run import Run
from mcgui.training.series import TimeSeries

NEAR_SECONDS = 0.5
MAX_PINS = 6


@dataclass(frozen=True)
class WatchedStep:
    """What must be noted before a step to show what it did."""

    step: int  # The number of steps made, this one included.
    run: Run  # Shares the live state, but has the parameters that this step used.
    indices: Array
    before: Array
    map_before: Array | None

    def inspect(self) -> Inspection:
        """Call this before the run makes another step."""
        run, indices = self.run, self.indices
        title, facts, derivation, choices = run.account(indices, self.before)
        after, name = run.read_weights(indices), run.weight_store.name
        return Inspection(title, facts, derivation, indices, self.before, after, name, choices)


class Timeline(History):
    watched: WatchedStep | None = None
    forks: tuple[int, ...] = ()  # The steps at which it left an earlier branch.
    _unwatchable: int | None = None  # The latest recorded step that a replay did not lead to.

    def clone(self) -> Self:
        twin = super().clone()
        twin.watched = None
        return twin

    def advance(self, steps: int = FOREVER, *, rows: int = FOREVER, seconds: float = np.inf) -> None:
        """Make steps until one of the three limits or the run's end."""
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
            self._go_on_from_here()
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

    def seek(self, step: int, interrupted: Callable[[], bool] = lambda: False) -> None:
        """Go to a step, and watch it being made again. A recorded state is reached exactly, watched or not."""
        step = min(max(step, 0), self.head)
        if self.watched and self.watched.step == step:
            return
        self._go_before(step)
        ahead = self._recorded_from(step)
        recorded = ahead if ahead and ahead.step == step else None
        deadline = time.perf_counter() + (NEAR_SECONDS if recorded else np.inf)
        with suppress(EndOutOfReachError):
            self._replay_to(step, lambda: interrupted() or time.perf_counter() > deadline)
        if recorded and not self.watched:
            self._restore(recorded)
            self._unwatchable = None if interrupted() else step

    def is_near(self, step: int) -> bool:
        """Whether seeking there would soon show that step being made. In a run just opened it can take long."""
        latest = self._latest(step - 1)
        quick = step - (latest.step if latest else 0) <= NEAR_SECONDS / CHUNK_SECONDS * self._chunks.size
        return quick and not self._fell_short and step != self._unwatchable

    def episode_span(self, episode: int) -> tuple[int, int]:
        """The number of steps made before an episode, counted from 1, and at its end."""
        lengths = self.all_rows["steps"]
        first = int(lengths[: episode - 1].sum(dtype=np.int64))
        return first, first + int(lengths[episode - 1]) if episode <= len(lengths) else self.head

    def edit(self, keys: Mapping[str, Any]) -> None:
        """Change live parameters from this step on. What lay ahead is dropped, unless only the budget has grown."""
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
        """The configuration whose run ends exactly where this one stands."""
        run, config = self.run, self.config
        if run.step == 0 or run.outcome in ("diverged", "singular"):
            return config
        past = tuple(edit for edit in config.edits if edit.step < run.step)
        return replace(config.changed(run.keys_to_stop_here()), edits=past)

    def pin(self, trace: TimeSeries, interrupted: Callable[[], bool] = lambda: False) -> None:
        """Add a trace, and fill in its past. If interrupted, it keeps as much of its past as it has."""
        self._fill_in(trace, interrupted)
        self.traces[1:] = [*self.traces[1:], trace][-MAX_PINS:]

    def _replay_to(self, step: int, interrupted: Callable[[], bool]) -> None:
        far, self._fell_short = step - self.run.step > 20 * self._chunks.size, False
        # After a long way, leave a shortcut just behind, so that stepping further back is quick.
        while self.run.step < step - 1:
            if interrupted():
                return
            behind = step - 1 - 2 * self._chunks.size
            if far and self.run.step >= behind:
                self._shortcuts.take(self.run, self._departure)
                far = False
            self.advance((behind if far else step - 1) - self.run.step, seconds=CHUNK_SECONDS)
            if self._fell_short or self.run.outcome:
                return
        if step:
            self.watch_step()

    def _restore(self, checkpoint: Checkpoint | None) -> None:
        self.watched = None
        super()._restore(checkpoint)
