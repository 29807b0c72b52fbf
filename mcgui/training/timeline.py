"""A run that is being watched: it can be rewound, edited, forked and inspected."""

import copy
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcgui.core.records import Array
from mcgui.training.budgets import FOREVER
from mcgui.training.car_run import CarRun
from mcgui.training.checkpoints import Checkpoint, Checkpoints
from mcgui.training.chunks import Chunks
from mcgui.training.config import Config
from mcgui.training.evaluation import action_values, state_grid
from mcgui.training.run import Run, Weights
from mcgui.training.runs import new_run
from mcgui.training.traces import Trace, next_sample_step

CHUNK_SECONDS = 0.01
MAX_PINS = 6


@dataclass(frozen=True)
class WatchedStep:
    """What must be noted before a step to show what it did."""

    step: int  # The number of steps made, this one included.
    run: Run  # Shares the live state, but has the parameters that this step used.
    indices: Array
    before: Array
    map_before: Array | None


def value_map(run: CarRun) -> Array:
    """The action values over the state space. Networks are slower to evaluate, and smooth, so they get fewer cells."""
    return action_values(run.q, *state_grid(run.car.track, 120 if run.config.features else 60))


class Timeline:
    def __init__(self, config: Config, start: Weights | None = None) -> None:
        self.run = new_run(config, start=start)
        self.head = 0  # The furthest step reached.
        self.head_rows = 0
        self.checkpoints = Checkpoints(self.run)
        self.traces: list[Trace] = []  # The weights of the start state, and then whatever is pinned.
        self.watched: WatchedStep | None = None
        self._chunks = Chunks(CHUNK_SECONDS)

    @property
    def config(self) -> Config:
        return self.run.config

    @property
    def all_rows(self) -> Array:
        """The table up to the head, wherever the run has been rewound to."""
        return self.run.rows if self.run.step == self.head else self.run.log[: self.head_rows]

    def clone(self) -> "Timeline":
        """An independent twin. The two share their table, so one must detach it before they go different ways."""
        twin = copy.copy(self)
        twin.run = new_run(self.config, start=self.run.start)
        twin.run.log = self.run.log
        Checkpoint.of(self.run).restore(twin.run)
        twin.watched = None
        twin.checkpoints, twin._chunks = copy.copy(self.checkpoints), copy.copy(self._chunks)
        twin.checkpoints.kept = list(self.checkpoints.kept)
        twin.traces = [replace(trace, steps=list(trace.steps), values=list(trace.values)) for trace in self.traces]
        return twin

    def size(self) -> int:
        """About how many bytes it holds. Arrays that were never written take no memory."""
        state = sum(array.nbytes for array in self.run.state().values())
        return self.all_rows.nbytes + sum(each.size for each in self.checkpoints.kept) + state if self.head else 0

    def prepare(self) -> None:
        """Compile, and show the first state. Nothing is learned."""
        if isinstance(self.run, CarRun) and not self.traces:
            self.traces.append(Trace.of_start(self.run))
            self.traces[0].sample(self.run)
        if self.run.step == 0:
            self.run.advance(0)
            self.head_rows = max(self.head_rows, self.run.row_count)

    def advance(self, steps: int = FOREVER, *, rows: int = FOREVER, seconds: float = np.inf) -> None:
        """Make steps until one of the three limits or the run's end."""
        run, last, deadline = self.run, self.run.step + steps, time.perf_counter() + seconds
        while run.step < last and run.row_count < rows and run.outcome is None:
            self.watched = None
            due = next_sample_step(self.traces[0].steps[-1]) if self.traces else FOREVER
            took = self._chunks.advance(run, min(last, max(due, run.step + 1)) - run.step, rows)
            if isinstance(run, CarRun) and (run.step >= due or run.outcome):
                for trace in self.traces:
                    trace.sample(run)
            if run.step > self.head:
                self.head, self.head_rows = run.step, run.row_count
            self.checkpoints.offer(run, took)
            if time.perf_counter() + took / 2 > deadline:
                return

    def watch_step(self) -> None:
        """Make one step, and keep what is needed to explain it."""
        run = self.run
        if run.outcome is not None:
            return
        run.advance(0)  # Begins the next episode, whose first features this step will change.
        indices = run.changeable()
        before, map_before = run.read_weights(indices), value_map(run) if isinstance(run, CarRun) else None
        current, machine = run.current, run.machine
        self.advance(1)
        as_used = copy.copy(run)
        as_used.current, as_used.machine = current, machine
        self.watched = WatchedStep(run.step, as_used, indices, before, map_before)

    def seek(self, step: int, interrupted: Callable[[], bool] = lambda: False) -> None:
        """Go to a step, and watch it being made. Runs repeat exactly, so this is a checkpoint and some steps again."""
        step = min(max(step, 0), self.head)
        if self.watched and self.watched.step == step:
            return
        latest = self.checkpoints.latest(step - 1)
        if step <= self.run.step or (latest and latest.step > self.run.step):
            if self.run.step == self.head and self.head - step > 100 * self._chunks.size:
                self.checkpoints.take(self.run)
            self._restore(self.checkpoints.latest(step - 1))
        far = step - self.run.step > 20 * self._chunks.size
        # After a long way, leave a checkpoint just behind, so that stepping further back is quick.
        for stop in (step - 1 - 2 * self._chunks.size, step - 1):
            while self.run.step < stop and self.run.outcome is None:
                if interrupted():
                    return
                self.advance(stop - self.run.step, seconds=CHUNK_SECONDS)
            if far and stop < step - 1:
                self.checkpoints.take(self.run)
        if step:
            self.watch_step()

    def is_near(self, step: int) -> bool:
        """Whether seeking there would take half a second at most. In a run just opened it can take long."""
        latest = self.checkpoints.latest(step - 1)
        return step - (latest.step if latest else 0) <= 50 * self._chunks.size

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

    def pin(self, trace: Trace) -> None:
        """Add a trace, and fill in its past: by running again while that is quick, and then from the checkpoints."""
        again, deadline = new_run(self.config, start=self.run.start), time.perf_counter() + 0.3
        assert isinstance(again, CarRun)
        trace.sample(again)
        while again.step < self.head and again.outcome is None and time.perf_counter() < deadline:
            again.advance(min(next_sample_step(again.step), self.head) - again.step)
            trace.sample(again)
        for checkpoint in self.checkpoints.kept:
            if checkpoint.step > again.step:
                checkpoint.restore(again)
                trace.sample(again)
        self.traces[1:] = [*self.traces[1:], trace][-MAX_PINS:]

    def _restore(self, checkpoint: Checkpoint | None) -> None:
        self.watched = None
        if checkpoint:
            checkpoint.restore(self.run)
        else:
            log, self.run = self.run.log, new_run(self.config, start=self.run.start)
            self.run.log = log
            self.run.advance(0)

    def drop_future(self) -> None:
        if self.run.step < self.head:
            self.head, self.head_rows = self.run.step, self.run.row_count
            self.run.detach_log(self.head_rows)
            self.checkpoints.forget_after(self.head)
            for trace in self.traces:
                trace.forget_after(self.head)
