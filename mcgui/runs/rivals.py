"""The rival: a second learner trained beside the watched run, on the same problem and seed, for comparison."""

import copy
import time
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.runs.timeline import CHUNK_SECONDS, Timeline
from mcgui.training.budgets import FOREVER
from mcgui.training.config import Config, Edit
from mcgui.training.online import FIRST_ROWS
from mcgui.training.run import Run

DRIVES_EPISODES = Has.HILL | Has.EPISODES


class Moment(NamedTuple):
    """A point in training that two runs can share, although their episodes differ in length."""

    episode: int
    time: int  # Steps into the episode.


def rival_config(leader: Config, learner: Config) -> Config:
    """A rival's configuration: the method of `learner`, with the problem, seed and episodes of `leader`."""
    if DRIVES_EPISODES not in leader.offers or DRIVES_EPISODES not in learner.offers:
        raise InputError("Only methods that learn online on Mountain Car can run side by side.")
    shared = {key: value for key, value in leader.flat().items() if key.startswith(("env.", "run."))}
    own = {key: value for key, value in learner.flat().items() if key.startswith(("learner.", "features.", "program."))}
    episodes = FIRST_ROWS if leader.run.is_open else leader.run.budget  # It is raised as an open leader goes on.
    return Config.of(shared | own | {"run.episodes": episodes, "run.steps": 0})


class Rival:
    """A second run that follows a watched run, its leader, and never changes the leader.

    Both begin each episode together, and the first to end it waits. The leader's edits of the problem reach the rival
    at the same moment; its edits of the method never do.
    """

    def __init__(self, learner: Config, timeline: Timeline, edits_copied: list[Edit]) -> None:
        self.learner, self.timeline = learner, timeline
        self.edits_copied = edits_copied  # The leader's edits of the problem that the rival has made too.
        self.is_prepared = False
        self.is_caught_up = True
        self._overtime = 0, 0.0  # The leader's step when it waited, and the steps given to the rival since.
        self._filled_to = 0  # The episode up to which the log was last filled. A rival that diverges falls short.

    @classmethod
    def beside(cls, leader: Timeline, learner: Config) -> Self:
        """A new, untrained rival for a run. Raises InputError if the two cannot run side by side."""
        return cls(learner, _new_timeline(leader, learner), [])

    @property
    def run(self) -> Run:
        return self.timeline.run

    def clone(self) -> Self:
        """An independent copy, with all that has been trained."""
        clone = copy.copy(self)
        clone.timeline, clone.edits_copied = self.timeline.clone(), list(self.edits_copied)
        clone.run.detach_log(self.timeline.head_rows)
        return clone

    def prepare(self) -> None:
        """Compile the rival's kernels now, so that they hold up no frame later."""
        self.timeline.prepare()
        if not self.run.is_recorded:  # A program has no kernels, and may have no values to drive by.
            self.run.drive(limit=0)
        self.is_prepared = True

    def keeps_waiting(self, leader: Timeline) -> bool:
        """Whether the leading run must wait, having ended an episode that the rival has not yet finished."""
        run = leader.run
        return not run.under_way and self._is_driving(run.episode)

    def overtime(self, leader: Timeline) -> float:
        """The steps that the rival may make in this episode beyond those that the waiting leader took."""
        step, steps = self._overtime
        return steps if step == leader.run.step and not leader.run.under_way else 0.0

    def set_overtime(self, leader: Timeline, steps: float) -> None:
        """Let the rival drive this many steps further than the leader, until the leader moves."""
        self._overtime = leader.run.step, steps

    def follow(self, leader: Timeline, seconds: float) -> None:
        """Train or seek toward the leader's episode and step for about `seconds`, and set `is_caught_up`."""
        deadline, run = time.perf_counter() + seconds, leader.run
        steps = FOREVER if run.outcome and not run.under_way else run.time + int(self.overtime(leader))
        self.is_caught_up = (
            self._copy_edits(leader, deadline)
            and self._fill_log(leader, deadline)
            and self._reach(Moment(run.episode, steps), deadline)
        )

    def _copy_edits(self, leader: Timeline, deadline: float) -> bool:
        """Take over the leader's budget and its edits of the problem. Returns whether there was time for all."""
        edits = problem_edits(leader.config)
        if edits[: len(self.edits_copied)] != self.edits_copied:  # The leader has forked from before one of them.
            self.timeline, self.edits_copied, self._filled_to = _new_timeline(leader, self.learner), [], 0
            self.timeline.prepare()
        budget = leader.config.run
        episodes = min(len(leader.run.log) + 1, budget.budget) if budget.is_open else budget.budget
        if episodes > self.timeline.config.run.budget:
            self.timeline.edit({"run.episodes": episodes})
        for edit in edits[len(self.edits_copied) :]:
            if edit.step > leader.head:
                break
            if not self._reach(_moment_of(leader, edit.step), deadline):
                return False
            self.timeline.edit({edit.key: edit.value})
            self.edits_copied.append(edit)
            self._filled_to = 0
        return True

    def _fill_log(self, leader: Timeline, deadline: float) -> bool:
        """Train up to the last recorded episode of a rewound leader, for the plots. Returns whether that is done."""
        if leader.run.step < leader.head and max(self.timeline.head_rows, self._filled_to) < leader.head_rows:
            if not self._reach(Moment(leader.head_rows, FOREVER), deadline):
                return False
            self._filled_to = leader.head_rows
        return True

    def _reach(self, goal: Moment, deadline: float) -> bool:
        """Seek or train toward a moment. Returns whether the rival is there, or as near as it can ever come."""
        timeline = self.timeline
        is_past = Moment(self.run.episode, self.run.time) > goal
        if is_past or self.run.episode + 1 < goal.episode <= timeline.head_rows + 1:
            first, last = timeline.episode_span(goal.episode)
            timeline.seek(step := min(first + goal.time, last), _late_after(deadline))
            if self.run.step != step:
                return False
        timeline.advance(rows=goal.episode - 1, seconds=deadline - time.perf_counter())
        if self.run.row_count == goal.episode - 1:
            made = self.run.time if self.run.under_way else 0
            timeline.advance(min(goal.time - made, FOREVER), rows=goal.episode, seconds=deadline - time.perf_counter())
        has_come = self.run.row_count == goal.episode - 1 and (self.run.time if self.run.under_way else 0) >= goal.time
        return has_come or not self._is_driving(goal.episode)

    def _is_driving(self, episode: int) -> bool:
        """Whether the rival has yet to end this episode."""
        return self.run.row_count < episode and self.run.outcome is None


def problem_edits(config: Config) -> list[Edit]:
    """A configuration's live edits of the problem, such as its gravity, without those of the method."""
    return [edit for edit in config.edits if edit.key.startswith("env.")]


def _new_timeline(leader: Timeline, learner: Config) -> Timeline:
    """A rival's timeline at step 0. It begins from the leader's loaded weights, if they mean the same to both."""
    config = rival_config(leader.config, learner)
    own, leaders = ((each.learner.kind, each.weight_meaning()) for each in (config, leader.config))
    return Timeline(config, leader.run.start if own == leaders else None)


def _late_after(deadline: float) -> Callable[[], bool]:
    """A callback that is true after the deadline, but not before one chunk's time from now, to interrupt a seek."""
    latest = max(deadline, time.perf_counter() + CHUNK_SECONDS)
    return lambda: time.perf_counter() > latest


def _moment_of(leader: Timeline, step: int) -> Moment:
    """The episode, and the step within it, at which a run had made this many steps in all."""
    ends = np.cumsum(leader.all_rows["steps"], dtype=np.int64)
    before = int(np.searchsorted(ends, step))
    return Moment(before + 1, step - (int(ends[before - 1]) if before else 0))
