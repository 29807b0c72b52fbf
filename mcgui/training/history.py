"""What a run has done so far, and a run that stands somewhere in it. Going back never changes the record."""

import copy
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Self

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.training.budgets import FOREVER
from mcgui.training.checkpoints import Checkpoint, Checkpoints
from mcgui.training.chunks import Chunks
from mcgui.training.config import Config
from mcgui.training.replays import Departure, agrees, scratch_table
from mcgui.training.run import Weights
from mcgui.training.runs import new_run
from mcgui.training.series import TimeSeries, next_sample_step

CHUNK_SECONDS = 0.01
# Each sample of a user's agent is a call to its process, so when many steps are asked for, samples are further apart.
_HURRIED, _FEWEST_ELSEWHERE = 1000, 32
_CAUSE = "because another processor or release rounds differently"
DIFFERS = f"This is a replay that differs from the saved run, {_CAUSE}; the saved history is unchanged."
OUT_OF_REACH = f"That step cannot be replayed, {_CAUSE}, so this is a step that was saved."


class EndOutOfReachError(InputError):
    """The state at the head was not saved, and the replay does not lead to it."""


class History:
    """The record is the table, the traces, the checkpoints and the state at the head. Only new steps add to it.

    Steps behind the head are replayed and compared with it, and the run rejoins it at each checkpoint.
    """

    def __init__(self, config: Config, start: Weights | None = None) -> None:
        self.run = new_run(config, start=start)
        self.head = 0  # The furthest step reached.
        self.head_rows = 0
        self.checkpoints = Checkpoints(self.run)
        self.at_head: Checkpoint | None = None  # Taken on leaving the head. Rewound runs of version 1 lack it.
        self.traces: list[TimeSeries] = []  # The weights of the start state, and then whatever is pinned.
        self._shortcuts = Checkpoints(self.run, share=0.5)  # Taken in replays, and so no part of the record.
        self._departure: Departure | None = None
        self._fell_short = False
        self._chunks = Chunks(CHUNK_SECONDS)

    @property
    def config(self) -> Config:
        return self.run.config

    @property
    def all_rows(self) -> Array:
        """The table up to the head, wherever the run has been rewound to."""
        return self.run.rows if self.run.step == self.head else self.run.log[: self.head_rows]

    @property
    def replay_note(self) -> str:
        """A sentence for the user, or nothing while the run stands where it was sent and agrees with the record."""
        if self._departure:
            return DIFFERS
        return OUT_OF_REACH if self._fell_short else ""

    def clone(self) -> Self:
        """An independent twin. The two share their table, so one must detach it before they go different ways."""
        twin = copy.copy(self)
        twin.run = new_run(self.config, start=self.run.start)
        twin.run.log = self.run.log
        Checkpoint.of(self.run).restore(twin.run)
        twin.checkpoints, twin._shortcuts = self.checkpoints.copy(), self._shortcuts.copy()
        twin._chunks = copy.copy(self._chunks)
        twin.traces = [replace(trace, steps=list(trace.steps), values=list(trace.values)) for trace in self.traces]
        return twin

    def size(self) -> int:
        """About how many bytes it holds. Arrays that were never written take no memory."""
        state = sum(array.nbytes for array in self.run.state().values())
        copies = sum(each.size for each in (*self._recorded(), *self._shortcuts.kept))
        return self.all_rows.nbytes + copies + state if self.head else 0

    def states_to_save(self) -> tuple[Checkpoint, list[Checkpoint]]:
        """Where the run stands, and some checkpoints. A replay that differs is not saved: the record is."""
        if self._departure is None:
            here = Checkpoint.of(self.run)
        else:
            here = (self._recorded() or [Checkpoint.of(new_run(self.config, start=self.run.start))])[-1]
        others = self.checkpoints.worth_saving(apart_from=(here.step, self.head))
        return here, [*others, self.at_head] if self.at_head and here.step < self.head else others

    def prepare(self) -> None:
        """Compile, and show the first state. Nothing is learned."""
        if not self.traces and (first := TimeSeries.of_start(self.run)).weights:
            self.traces.append(first)
            first.sample(self.run)
        if self.run.step == 0:
            self._begin()

    def drop_future(self) -> None:
        """Make this step the head. A replay that differs then becomes the record, from where it departed."""
        run, departure = self.run, self._departure
        if run.step >= self.head:
            return
        self.head, self.head_rows, self.at_head = run.step, run.row_count, None
        run.detach_log(self.head_rows)
        agreed = departure.step if departure else self.head
        self.checkpoints.forget_after(agreed)
        self._shortcuts.forget_after(agreed)
        for trace in self.traces:
            trace.forget_after(agreed)
        if departure:
            run.log[departure.first_row : self.head_rows] = np.concatenate(departure.rows)
            self._go_on_from_here()

    def _begin(self) -> None:
        if self.head:
            with scratch_table(self.run):
                self.run.advance(0)
        else:
            self.run.advance(0)
            self.head_rows = self.run.row_count

    def _record(self, steps: int, rows: int) -> float:
        """Make a chunk of these new steps, and return the time that it took."""
        run, self._fell_short = self.run, False
        self._go_on_from_here()
        due = next_sample_step(self.traces[0].steps[-1]) if self.traces else FOREVER
        fewest = _FEWEST_ELSEWHERE if Has.OWN_CODE in run.offers and steps > _HURRIED else 1
        took = self._chunks.advance(run, min(steps, max(due - run.step, fewest)), rows)
        if run.step >= due or run.outcome:
            for trace in self.traces:
                trace.sample(run)
        self.head, self.head_rows = run.step, run.row_count
        self.checkpoints.offer(run, took)
        return took

    def _replay(self, steps: int, rows: int) -> float:
        """Make a chunk of these recorded steps, and return the time that it took. Call `_rejoin` next."""
        run, first_step, first_row, self._fell_short = self.run, self.run.step, self.run.row_count, False
        ahead = self._recorded_from(first_step + 1)
        stop = min(ahead.step if ahead else self.head, self._next_sample(first_step))
        with scratch_table(run) as scratch:
            took = self._chunks.advance(run, min(steps, stop - first_step), rows)
        made = scratch[first_row : run.row_count].copy()
        if self._departure or not agrees(run, made, run.log[first_row : run.row_count], self.traces):
            since = self._departure or Departure(first_step, first_row)
            self._departure = since._replace(rows=(*since.rows, made)) if len(made) or not since.rows else since
        if run.step < stop and not self._is_lost():
            self._shortcuts.offer(run, took, self._departure)
        return took

    def _rejoin(self) -> None:
        """Take the recorded state if this step has one, or the next recorded state if the replay cannot go on."""
        run, ahead = self.run, self._recorded_from(self.run.step)
        if ahead and ahead.step == run.step:
            if self._departure:
                self._restore(ahead)
            else:
                ahead.write_to(run)
        elif self._is_lost():
            self._restore(ahead or self.checkpoints.latest(run.step))
            self._fell_short = True
            if not ahead:
                raise EndOutOfReachError(
                    f"The end of this run was not saved, and cannot be replayed, {_CAUSE}. "
                    "Change a setting to branch from here, or reset it."
                )

    def _is_lost(self) -> bool:
        run = self.run
        if run.step < self.head:
            return run.outcome is not None or run.row_count > self.head_rows
        if self._departure:
            return not self._departure.keeps_the_path(run.log[: self.head_rows], run.training_columns)
        return run.row_count != self.head_rows

    def _go_on_from_here(self) -> None:
        """If the run came here by a file or a seek, the steps so far may not lead here, so this state is kept."""
        if self._departure or self.at_head:
            self.checkpoints.take(self.run)
        self._departure = self.at_head = None

    def _go_before(self, step: int) -> None:
        """Stand as near before a step as can be done without running."""
        run, latest = self.run, self._latest(step - 1)
        if step <= run.step or (latest and latest.step > run.step):
            if run.step == self.head and self.head and not (self.at_head or self._departure):
                self.at_head = Checkpoint.of(run)
            self._restore(latest)

    def _restore(self, checkpoint: Checkpoint | None) -> None:
        self._departure, self._fell_short = checkpoint.departure if checkpoint else None, False
        if checkpoint:
            checkpoint.restore(self.run)
        else:
            log, self.run = self.run.log, new_run(self.config, start=self.run.start)
            self.run.log = log
            self._begin()

    def _fill_in(self, trace: TimeSeries, interrupted: Callable[[], bool]) -> None:
        """By running again while that is quick and agrees with the record, and then from the checkpoints."""
        again, deadline = new_run(self.config, start=self.run.start), time.perf_counter() + 0.3
        trace.sample(again)
        while again.step < self.head and again.outcome is None and time.perf_counter() < deadline and not interrupted():
            due, first = min(self._next_sample(again.step), self.head), again.row_count
            self._chunks.advance(again, due - again.step)
            if not agrees(again, again.rows[first:], self.run.log[first : again.row_count], self.traces):
                break
            if again.step == due:
                trace.sample(again)
        for checkpoint in self._recorded():
            if checkpoint.step > trace.steps[-1] and not interrupted():
                checkpoint.restore(again)
                trace.sample(again)

    def _next_sample(self, step: int) -> int:
        return self.traces[0].sampled_after(step) if self.traces else FOREVER

    def _recorded(self) -> list[Checkpoint]:
        kept = self.checkpoints.kept
        return [*(each for each in kept if each.step < self.head), self.at_head] if self.at_head else kept

    def _recorded_from(self, step: int) -> Checkpoint | None:
        return next((each for each in self._recorded() if each.step >= step), None)

    def _latest(self, step: int) -> Checkpoint | None:
        found = (self.checkpoints.latest(step), self._shortcuts.latest(step))
        return max(filter(None, found), key=lambda each: each.step, default=None)
