"""A second learner that keeps abreast of a run: on its problem and seed, at the same step of the same episode."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mcgui.core.capabilities import Has, narrowed
from mcgui.core.errors import InputError
from mcgui.training.budgets import FOREVER
from mcgui.training.config import Config, Edit
from mcgui.training.online import OnlineRun
from mcgui.training.timeline import CHUNK_SECONDS, Timeline

DRIVES_EPISODES = Has.HILL | Has.EPISODES


class Moment(NamedTuple):
    episode: int
    time: int  # Steps into it.


def beside(leader: Config, learner: Config) -> Config:
    """The method of `learner`, with the problem, the seed and the episodes of `leader`."""
    if DRIVES_EPISODES not in leader.offers or DRIVES_EPISODES not in learner.offers:
        raise InputError("Only methods that learn on the hill, episode by episode, can run side by side.")
    shared = {key: value for key, value in leader.flat().items() if key.startswith(("env.", "run."))}
    own = {key: value for key, value in learner.flat().items() if key.startswith(("learner.", "features."))}
    return Config.of(shared | own | {"run.steps": 0})


class Follower:
    """It only reads the leader. Changes of the physics reach it at the same moment; those of the method never do."""

    def __init__(self, learner: Config, leader: Timeline) -> None:
        self.learner = learner
        self._begin(leader)

    @property
    def run(self) -> OnlineRun:
        return narrowed(self.timeline.run, OnlineRun)

    @property
    def moment(self) -> Moment:
        return Moment(self.run.episode, self.run.time)

    def is_driving(self, episode: int) -> bool:
        """Whether it has yet to end this episode."""
        return self.run.row_count < episode and self.run.outcome is None

    def follow(self, leader: Timeline, goal: Moment, seconds: float) -> bool:
        """Move toward a moment for about this long. Returns whether it is there, or as near as it can ever come."""
        deadline = time.perf_counter() + seconds
        if leader.config is not self._followed or leader.run.start is not self._start:
            self._adapt(leader)
        for edit in self._world_edits[self._edits_made :]:
            if edit.step > leader.run.step:
                break
            if not self._reach(_moment_of(leader, edit.step), deadline):
                return False
            self.timeline.edit({edit.key: edit.value})
            self._edits_made += 1
        return self._reach(goal, deadline)

    def _begin(self, leader: Timeline) -> None:
        self._followed, self._start = leader.config, leader.run.start
        self._world_edits, self._edits_made = _world_edits(leader.config), 0
        config = beside(leader.config, self.learner)
        meanings = [(each.learner.kind, each.weight_meaning()) for each in (config, leader.config)]
        self.timeline = Timeline(config, self._start if meanings[0] == meanings[1] else None)

    def _adapt(self, leader: Timeline) -> None:
        """It starts again if its past is no longer the leader's."""
        old, new, made = self._followed, leader.config, self._edits_made
        is_same = (old.variant, old.env, old.run.seed) == (new.variant, new.env, new.run.seed)
        if not is_same or leader.run.start is not self._start or _world_edits(new)[:made] != self._world_edits[:made]:
            self._begin(leader)
            self.timeline.prepare()
        elif new.run.budget > self.timeline.config.run.budget:
            self.timeline.edit({"run.episodes": new.run.budget})
        self._followed, self._world_edits = new, _world_edits(new)

    def _reach(self, goal: Moment, deadline: float) -> bool:
        timeline = self.timeline
        if self.moment > goal or self.run.episode + 1 < goal.episode <= timeline.head_rows + 1:
            first, last = timeline.episode_span(goal.episode)
            timeline.seek(step := min(first + goal.time, last), _late_after(deadline))
            if self.run.step != step:
                return False
        timeline.advance(rows=goal.episode - 1, seconds=deadline - time.perf_counter())
        if self.run.row_count == goal.episode - 1:
            made = self.run.time if self.run.under_way else 0
            timeline.advance(min(goal.time - made, FOREVER), rows=goal.episode, seconds=deadline - time.perf_counter())
        has_come = self.run.row_count == goal.episode - 1 and (self.run.time if self.run.under_way else 0) >= goal.time
        return has_come or not self.is_driving(goal.episode)


def _late_after(deadline: float) -> Callable[[], bool]:
    """However late it is already, each seek gets on a little."""
    latest = max(deadline, time.perf_counter() + CHUNK_SECONDS)
    return lambda: time.perf_counter() > latest


def _world_edits(config: Config) -> list[Edit]:
    return [edit for edit in config.edits if edit.key.startswith("env.")]


def _moment_of(leader: Timeline, step: int) -> Moment:
    ends = np.cumsum(leader.all_rows["steps"], dtype=np.int64)
    before = int(np.searchsorted(ends, step))
    return Moment(before + 1, step - (int(ends[before - 1]) if before else 0))
