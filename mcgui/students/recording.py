"""The record of one run of a user's program: its transitions, its table, and occasional value maps.

The program only ever goes forward. Stepping back reads this record, so it cannot change the run. Where an earlier
step's values are wanted and were not recorded, a second process replays the run from its start, if that is quick.
"""

import bisect
import copy
import pickle
import sys
import tempfile
import threading
import weakref
from collections import OrderedDict, deque
from dataclasses import replace
from typing import Any

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.learners.parts.weights import Weights
from mcgui.students.errors import NoAnswerError, ProgramError
from mcgui.students.guest.server import MAX_LINES, Progress
from mcgui.students.guests import Printed
from mcgui.students.instances import Instance, new_instance
from mcgui.students.programs import Program
from mcgui.training.budgets import FOREVER
from mcgui.training.config import Config
from mcgui.training.runs import row_type

TRANSITION = np.dtype(
    [
        ("state", np.float32, 2),  # On a chain, the index and a zero.
        ("action", np.float32),
        ("reward", np.float32),
        ("next_state", np.float32, 2),
        ("time", np.float32),  # The number of this step within its episode, from 1.
        ("ending", np.float32),  # 1 if it terminated the episode.
    ]
)
MOST_STEPS = 50_000  # In one message, which bounds the memory on both sides.
REPLAY_SECONDS = 1.0  # Of processor time. A longer replay is made only for an export.
_MOST_ANSWERS, _MOST_MAPS = 400, 128
_NOT_REPEATED = (
    "It does not repeat itself on the same seed, so its earlier steps cannot be made again. "
    "Look for the clock, `secrets` or `os.urandom`, or numba's own generator."
)


class Transitions:
    """Every step of a run, in a temporary file so that memory stays bounded. Branches of a run share the file."""

    def __init__(self) -> None:
        self._file, self._using = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        self._stretches: list[tuple[int, int]] = []  # The first step of each unbroken one, and its place in the file.
        self.count = 0

    def append(self, content: bytes) -> None:
        with self._using:
            place = self._file.seek(0, 2)
            self._file.write(content)
        first, offset = self._stretches[-1] if self._stretches else (0, -1)
        if offset + (self.count - first) * TRANSITION.itemsize != place:
            self._stretches.append((self.count, place))
        self.count += len(content) // TRANSITION.itemsize

    def read(self, first: int, last: int) -> Array:
        """The transitions made after `first` steps, and until `last`."""
        parts = []
        while first < last:
            index = bisect.bisect_right(self._stretches, first, key=lambda each: each[0])
            begins, place = self._stretches[index - 1]
            end = min([last, *(each[0] for each in self._stretches[index : index + 1])])
            with self._using:
                self._file.seek(place + (first - begins) * TRANSITION.itemsize)
                parts.append(self._file.read((end - first) * TRANSITION.itemsize))
            first = end
        return np.frombuffer(b"".join(parts), TRANSITION)

    def until(self, step: int) -> "Transitions":
        """A copy of the transitions that ends after this many steps."""
        branch = copy.copy(self)
        branch._stretches, branch.count = [each for each in self._stretches if each[0] < step], step
        return branch


class Recording:
    """The record of one program on one seed, with one set of edits. The runs of a timeline share it."""

    def __init__(self, program: Program, config: Config, seed: int, start: Weights | None) -> None:
        self.program, self.config, self._seed, self._start = program, config, seed, start
        self.transitions = Transitions()
        self.rows, self.row_steps = np.zeros(0, row_type(config)), np.zeros(0, np.int64)  # Their first `row_count`.
        self.row_count = 0
        self.first_state: tuple[float, ...] | None = None  # None until the program has started.
        self.ending = ""  # As in Progress.
        self.printed: deque[Printed] = deque(maxlen=MAX_LINES)
        self.fault: ProgramError | None = None  # The latest in training, or else the first in a query.
        self.halted = False  # The fault cost the process. Asking again would replay the run, and might hang again.
        self.own_seeds: dict[tuple[str, int], int] = {}
        self.maps: dict[int, Any] = {}  # By step.
        self.seconds = 0.0  # Of processor time, to reach the head.
        self._starting_seconds, self._echoes = 0.0, MAX_LINES if program.echoes else 0
        self._answers: OrderedDict[bytes, Any] = OrderedDict()
        self._live: Instance | None = None
        self._replay: Instance | None = None
        self._repeats, self._failure = True, ProgramError("")

    @property
    def head(self) -> int:
        """The number of steps that have been recorded."""
        return self.transitions.count

    def following(self, config: Config) -> "Recording":
        """The recording to use after a change of settings: this one, or a copy cut at the first step that differs."""
        differing = [edit.step for edit in set(config.edits) ^ set(self.config.edits)]
        recording = self._branch(min([self.head, *differing])) if differing else self
        if differing or not recording.config.run.covers(config.run):
            recording.config = replace(config, run=config.run.covering(self.config.run))
        return recording

    def detached(self) -> "Recording":
        """A copy of the recording for another thread, which reruns the program in a process of its own if it must."""
        live, branch = self._live, self._branch(self.head)
        self._live, branch._live = live, None
        return branch

    def record(self, last_step: int, last_row: int) -> None:
        """Run the program further, to this step or row at most. Raises its error if it can make no step."""
        if self.ending == "failed":
            self.fault = replace(self._failure)
        if self.fault and (self.halted or self.ending == "failed"):
            raise replace(self.fault)
        try:
            if self.first_state is None:
                self._live = new_instance(self.program, self.config, self._seed, self._start, self._hear)
                self._take(self._live, self._live.first_progress)
                self._starting_seconds = self.seconds
            elif not self.ending:
                if not (self._live and self._live.is_alive):  # It was stopped, or ended to make room.
                    self._live, self._replay = self._replayed_to(self.head), None
                    self.printed = deque((each for each in self.printed if each.step <= self.head), MAX_LINES)
                # Weakly, or the process would outlive this recording until the garbage collector ended it.
                hear = weakref.WeakMethod(self._hear)
                self._live.hear(lambda printed: (hear() or id)(printed))
                self._take(
                    self._live, self._live.advance(self.config, min(last_step, self.head + MOST_STEPS), last_row)
                )
        except ProgramError as fault:
            self.fault, self.halted = replace(fault), True  # Without the frames, which hold runs.
            raise

    def query(self, step: int, name: str, *arguments: Any, must: bool = False) -> Any:
        """Query the program as it was at a step. A slow replay raises NoAnswerError instead, unless `must` is set."""
        key = pickle.dumps((step, name, arguments, self.program.options.values))
        if key in self._answers:
            return self._answers[key]
        if self.halted and self.fault:
            raise replace(self.fault)
        instance = None
        try:
            instance = self._instance_at(step, must)
            answer = instance.query(self.config, name, *arguments)
        except ProgramError as fault:
            self.halted = not (instance and instance.is_alive)
            self.fault = self.fault if self.fault and not self.halted else replace(fault)
            raise
        if name not in ("weights", "written") and len(key) < 2**16:
            self._remember(key, answer)
        return answer

    def end(self) -> None:
        """End the program's processes now. A later query would have to replay it."""
        for instance in filter(None, (self._live, self._replay)):
            instance.end()

    def values_before(self, step: int) -> Any:
        """The values of S and S′ before this step's update, if they were noted."""
        return self._answers.get(pickle.dumps(step))

    def forget_values(self) -> None:
        """Drop the values that were noted, since another expression now gives them."""
        self.maps, self._answers = {}, OrderedDict()

    def keep_map(self, step: int, values: Array) -> None:
        """Keep the value map of a step. When there are too many, the one that leaves the smallest gap goes."""
        self.maps[step] = values.astype(np.float32)
        if len(self.maps) > _MOST_MAPS:
            steps = sorted(self.maps)
            del self.maps[steps[1 + int(np.argmin(np.subtract(steps[2:], steps[:-2])))]]

    def _instance_at(self, step: int, must: bool) -> Instance:
        """An Instance paused at this step: the live one, or a replay if that is quick or `must` is set."""
        while self.first_state is None or (self.head < step and not self.ending):  # As in a run that was just opened.
            self.record(step, FOREVER)
        if self._live and self._live.is_alive and self._live.step == step:
            return self._live
        goes_on = self._replay and self._replay.is_alive and self._replay.step <= step
        steps = step - (self._replay.step if self._replay and goes_on else 0)
        seconds = self._starting_seconds * (not goes_on) + (self.seconds - self._starting_seconds) * steps / max(
            self.head, 1
        )
        if not (must or (seconds < REPLAY_SECONDS and self._repeats)):
            raise NoAnswerError("The program's values at this step were not recorded.")
        return self._replayed_to(step)

    def _replayed_to(self, step: int) -> Instance:
        """Start a second process of the user's program, and rerun the recorded steps in it up to this step."""
        if self._repeats and not (self._replay and self._replay.is_alive and self._replay.step <= step):
            self._replay = Instance(self.program, self.config, self._seed, self._start)
        while self._repeats and self._replay and (first := self._replay.step) < step:
            progress = self._replay.advance(self.config, min(step, first + MOST_STEPS), FOREVER)
            recorded = self.transitions.read(first, self._replay.step).tobytes()
            self._repeats = bool(recorded) and recorded == progress.transitions
            self._note_values(self._replay, progress)
        if not (self._repeats and self._replay):
            self._replay = None
            raise NoAnswerError(f"{self.config.learner.title}: {_NOT_REPEATED}")
        return self._replay

    def _take(self, instance: Instance, progress: Progress) -> None:
        """Append to the recording the steps and episodes that the program's process has just reported."""
        self.first_state = self.first_state or progress.state
        self.transitions.append(progress.transitions)
        self.ending, self.seconds = progress.ending, instance.seconds
        self.own_seeds = instance.own_seeds
        if (count := self.row_count + len(progress.rows)) > len(self.rows):
            self.rows, self.row_steps = (np.resize(each, 2 * count) for each in (self.rows, self.row_steps))
        for index, (step, row) in enumerate(progress.rows, self.row_count):
            self.row_steps[index], self.rows[index] = step, row
        self.row_count = count
        self._note_values(instance, progress)
        if progress.failure:
            self._failure = progress.failure
            if Has.SCRIPT not in self.config.offers:  # An Agent has failed in mid-step, so its values are of no step.
                self._live = None

    def _note_values(self, instance: Instance, progress: Progress) -> None:
        if progress.values_before:
            self._remember(pickle.dumps(instance.step), progress.values_before)

    def _remember(self, key: bytes, answer: object) -> None:
        self._answers[key] = answer
        if len(self._answers) > _MOST_ANSWERS:
            self._answers.popitem(last=False)

    def _branch(self, step: int) -> "Recording":
        """A copy of the recording that ends at this step. It takes over the live process, if that is paused there."""
        branch = copy.copy(self)
        branch.transitions, branch.maps = (
            self.transitions.until(step),
            {k: v for k, v in self.maps.items() if k <= step},
        )
        branch.row_count = int(np.searchsorted(self.row_steps[: self.row_count], step, "right"))
        branch.rows, branch.row_steps = self.rows[: branch.row_count].copy(), self.row_steps[: branch.row_count].copy()
        branch.printed = deque((each for each in self.printed if each.step <= step), MAX_LINES)
        branch._answers, branch._replay, branch.fault, branch.halted = OrderedDict(), None, None, False
        if step < self.head or self.ending == "failed":
            branch._live, branch.ending = None, ""
            branch.seconds = self._starting_seconds + (self.seconds - self._starting_seconds) * step / max(self.head, 1)
        else:
            self._live = None
        return branch

    def _hear(self, printed: list[Printed]) -> None:
        """Store the lines that the user's program printed, and echo them to standard error if that was asked for."""
        self.printed.extend(printed)
        for step, text in printed[: self._echoes]:
            self._echoes -= 1
            print(f"[step {step}] {text}", file=sys.stderr)
            if not self._echoes:
                print(f"What this run prints after {MAX_LINES:,} lines is not shown.", file=sys.stderr)
