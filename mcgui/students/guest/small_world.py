"""The small world of a check: the car jumps at random between five states, and the program's values are read.

The real car reaches all five, and they lie far apart. The last is just before the flag. An episode terminates only by
a move from there to just beyond the flag, and is cut off only by the program's own step limit.

No clock is read, so a check repeats exactly. A slow program is given fewer steps by a count of the lines that it runs.
"""

from __future__ import annotations

import gc
import math
import random
import sys
import time
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple, Tuple

import numpy as np

State = Tuple[float, float]
NEAR_FLAG, GOAL = 4, 5
_SUCCESSORS = (0, 1, 2), (0, 3, 4), (1, 2, 4), (0, 2, 4), (1, 3)  # Few, so that a reward for each move can be fitted.
_TO_GOAL = 1, NEAR_FLAG, NEAR_FLAG, NEAR_FLAG, GOAL
_LONG, _SHORT_PER_LONG = 2, 11  # Episodes. A long one lasts until the program ends it.
_LONGEST = 10_500  # Steps. Beyond them, a program is taken to have no limit.
_CEILING = 1e8  # Values that have grown this many times over say nothing more, and would soon overflow.
WORK = 2**21  # A script's allowance, in lines of Python. They take about a second.
_SLEEP = time.sleep
_STEPS_PER_READING = 3  # So many of a program's steps cost about as much as reading all the states' values.


def states_for(goal: float, right_bound: float) -> list[State]:
    """The five states, and then the goal. The last two share a table's cell unless an edge lies at the flag."""
    spread = [(-0.52, 0.002), (-1.02, -0.025), (-0.62, 0.047), (-0.08, -0.042)]
    return [
        *((min(position, goal - 0.05), velocity) for position, velocity in spread),
        (goal - 0.0015, 0.0213),
        (min(goal + 0.0015, right_bound), 0.0216),
    ]


def work_of(function: Callable[[], object]) -> int:
    """Measure a call's cost without a clock: the lines of the user's code that it runs, rounded to a power of 2."""
    lines, hooks, collects = 1, (sys.gettrace(), sys.getprofile()), gc.isenabled()
    undoing: set[FrameType] = set()  # What the libraries run to save and restore data is not the program's work.

    def count(frame: FrameType, event: str, called: object) -> Callable[..., Any]:
        nonlocal lines
        if frame.f_globals.get("__name__") == f"{__package__}.undo" and event in ("call", "return"):
            (undoing.add if event == "call" else undoing.discard)(frame)
        if not undoing and frame.f_globals.get("__package__") != __package__:
            lines += 4000 if event == "c_call" and called is _SLEEP else event == "line"
        return count

    gc.disable()  # A collection runs other objects' code at times that do not repeat.
    sys.settrace(count)
    sys.setprofile(count)
    try:
        function()
    finally:
        sys.settrace(hooks[0])
        sys.setprofile(hooks[1])
        if collects:
            gc.enable()
    return 2 ** round(math.log2(lines))


class Plan(NamedTuple):
    """The seed and the length of a program's run in a check's five-state test world."""

    seed: int
    work: int = WORK  # The allowance, in lines of Python. Only a slow program needs it all.
    steps: int = 0  # If given: so many steps, in episodes whose `lengths` come round in turn.
    lengths: tuple[int, ...] = ()
    fewest_steps: int = 0  # However slow they are.


class Move:
    """One step in the small world. States are indices, and −1 stands for one that the program has set itself."""

    def __init__(self, index: int, episode: Episode, state: int, action: float, next_state: int) -> None:
        self.index = index
        self.episode, self.time, self.test_signs = episode.number, episode.time, episode.test_signs
        self.state, self.action, self.next_state, self.reward = state, action, next_state, 0.0
        self.before: np.ndarray | None = None  # The values of all states, if they were read.
        self.after: np.ndarray | None = None
        self.numbers: dict[str, float] = {}  # The program's numeric variables, once it has chosen the action.
        self.lines: list[tuple[str, int]] = []  # Those that it then ran, if they were noted.


class Episode:
    """An episode under way. After `length` steps it heads for the goal."""

    def __init__(self, number: int, length: float) -> None:
        self.number, self.length, self.time, self.has_learned = number, length, 0, False
        self.is_long, self.state, self.test_signs = length == math.inf, 0, ""


class SmallWorld:
    """A check's five-state test world: it picks each transition, and records the values that `read` gives."""

    def __init__(
        self, plan: Plan, read: Callable[[], np.ndarray | None], numbers: Callable[[], dict[str, float]]
    ) -> None:
        self.moves: list[Move] = []
        self.limit: float = math.inf  # The program's step limit, as far as it is known.
        self.has_diverged = self.has_learned = self.skips_ahead = False
        self._plan, self._read, self._numbers, self._rng = plan, read, numbers, random.Random(plan.seed)
        self._latest: Episode | None = None
        self._values: np.ndarray | None = None  # The latest reading.
        self._episodes = self._long = self._short = 0
        self.data_work = 0  # What the size of the program's data adds to the work of a reading.
        self._readings, self._reading_work, self._spent, self._ceiling = 0, 2048, 0.0, 0.0
        self._is_endless = False

    @property
    def _work(self) -> int:
        """The cost of reading the program's values once, in lines of Python that it runs."""
        return self._reading_work + self.data_work

    @property
    def is_done(self) -> bool:
        """Whether there are enough episodes or steps, the values have diverged, or the allowance is spent."""
        if self._plan.steps:
            is_spent = self._spent > 1 and len(self.moves) > self._plan.fewest_steps
            return self.has_diverged or len(self.moves) > self._plan.steps or is_spent
        has_all = (
            self._long + self._is_endless + (self.limit > 1000) >= _LONG and self._short >= _LONG * _SHORT_PER_LONG
        )
        if not self.has_learned:  # It may be warming up.
            return self._spent > 2 and len(self.moves) > 1200
        is_spent = self._spent > (1 if self._short >= 4 and (self._long or self._is_endless) else 48)
        return self.has_diverged or has_all or is_spent

    def start(self) -> Episode:
        """Begin an episode. Long and short ones take turns, and count only if the program learns in them."""
        if not self.skips_ahead:
            self._finish_move(only_if_changed=True)
        if (latest := self._latest) and latest.has_learned and latest.time < latest.length == math.inf:
            self.limit = latest.time if latest.time > 1 else self.limit
        if latest and latest.has_learned:
            self._long, self._short = self._long + latest.is_long, self._short + (not latest.is_long)
        is_due = self._long < _LONG and self._short >= _SHORT_PER_LONG * self._long and not self._is_endless
        if self._plan.steps:
            length: float = self._plan.lengths[self._episodes % len(self._plan.lengths)]
        elif self.skips_ahead:
            length = 0
        elif not self.has_learned:  # After the first, these may be a warm-up. They leave room for an n-step update.
            length = 14 if self.moves else math.inf
        else:
            length = math.inf if is_due else self._rng.randrange(12)
        self._episodes, self._latest, episode = self._episodes + 1, None, Episode(self._episodes, length)
        episode.state = NEAR_FLAG if self.skips_ahead else self._rng.randrange(NEAR_FLAG + 1)
        return episode

    def step(self, episode: Episode, state: int, action: float) -> Move:
        """Make a move. The caller fills in its reward."""
        self._spent += self._work / _STEPS_PER_READING / self._plan.work
        if episode.is_long and episode.time > min(self.limit, 250):
            # It ignores the limit that was expected, and may have a later one of its own.
            self.limit = math.inf if episode.time > self.limit else self.limit
            is_affordable = self._work * self.limit / _STEPS_PER_READING < 4 * self._plan.work and self.limit < _LONGEST
            is_searching = self.limit == math.inf and episode.time < _LONGEST and self._spent < 0.4
            if not (is_affordable or is_searching):
                episode.length, self._is_endless = 0, True
        is_between = (
            episode.is_long
            and (12 if self._long else 70 if self._work < 16_000 else 30) <= episode.time < self.limit - 15
        )
        if state == GOAL or episode.time >= episode.length:
            next_state = _TO_GOAL[min(state, NEAR_FLAG)]
        else:  # Two states take most of a long episode, so that the others' errors do not fade before its end.
            choices = _SUCCESSORS[state]
            next_state = self._rng.choice([each for each in choices if each < 2] if is_between else choices)
        move = Move(len(self.moves), episode, state, action, next_state)
        is_cheap = self.limit <= 500 and self._work * self.limit < self._plan.work / 5
        is_waiting = not self.has_learned and episode.time > 0 and len(self.moves) > 1000
        is_read = not is_waiting and (not is_between or is_cheap) and not self.skips_ahead
        is_read |= self.skips_ahead and episode.length > 0
        values = self._finish_move()
        if is_read:
            move.before, move.numbers = self._reading() if values is None else values, self._numbers()
        self._latest, episode.time, episode.state = episode, episode.time + 1, next_state
        self.moves.append(move)
        return move

    def report(self) -> list[dict[str, object]]:
        """The moves of the episodes in which values were read, as plain data, which another Python can load."""
        self._finish_move(only_if_changed=True)
        plain = lambda value: value.tolist() if isinstance(value, np.ndarray) else value  # noqa: E731
        read = {each.episode for each in self.moves if each.before is not None}
        return [
            {name: plain(value) for name, value in vars(each).items()} for each in self.moves if each.episode in read
        ]

    def _finish_move(self, *, only_if_changed: bool = False) -> np.ndarray | None:
        """Read the values that follow the latest move. At a reset, its update may be still to come."""
        if not self.moves or (move := self.moves[-1]).before is None or move.after is not None:
            return None
        values = self._reading()
        if not only_if_changed or _differ(values, move.before):
            move.after = values
        return values

    def _reading(self) -> np.ndarray | None:
        """Read the values, and note whether they have changed or diverged."""
        values = self._read()
        self._spent += self._work / self._plan.work
        if values is not None:
            self._readings += 1
            if self._readings == 2:  # By now the program's imports are made and its caches are filled.
                self._reading_work = max(work_of(self._read), 256)
            size = float(np.abs(values[np.isfinite(values)]).max(initial=1.0))
            self._ceiling = self._ceiling or _CEILING * size
            self.has_diverged |= size > self._ceiling
            if _differ(values, self._values):
                self._spent, self.has_learned = self._spent * self.has_learned, True  # A warm-up is not charged.
                if self._latest:
                    self._latest.has_learned = True
            self._values = values
        return values


def _differ(values: np.ndarray | None, others: np.ndarray | None) -> bool:
    """Whether a value has changed. A new entry in a table is no change."""
    if values is None or others is None or values.shape != others.shape:
        return False
    return bool(((values < others) | (values > others)).any())
