"""A session whose run may have a rival. Both begin each episode together, and the first to end it waits."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mcgui.agents.naming import needs_agent
from mcgui.core.capabilities import narrowed
from mcgui.core.errors import InputError
from mcgui.gui.watch.documents import Document
from mcgui.gui.watch.pace import EYE_LIMIT, Mode
from mcgui.gui.watch.session import FRAME_SECONDS, Session
from mcgui.training.budgets import FOREVER
from mcgui.training.config import Config
from mcgui.training.online import OnlineRun
from mcgui.training.rivals import Follower, Moment, beside
from mcgui.training.timeline import CHUNK_SECONDS


class Duel(Session):
    def __init__(self, document: Document, interrupted: Callable[[], bool], keep: Callable[[Document], Any]) -> None:
        super().__init__(document, interrupted, keep)
        self.rival: Follower | None = None
        self.is_abreast = True
        self._overtime = 0, 0.0  # A step at which the run waited, and the steps that the rival has made since.
        self._lead = 1  # The episodes that the run may make before the rival gets its turn.

    @property
    def awaited_agent(self) -> str:
        """The name of a saved rival's agent, until the user names its file."""
        learner = self.document.rival
        return learner.learner.title if learner and needs_agent(learner) else ""

    def set_rival(self, learner: Config | None) -> None:
        self.document.rival, self.rival, self.ready = learner, None, False

    def open(self, document: Document) -> None:
        document.rival = document.rival or self.document.rival
        super().open(document)

    def prepare(self) -> None:
        """A rival that does not suit the new run leaves."""
        self._overtime, document, rival, self.rival = (0, 0.0), self.document, self.rival, None
        learner = document.rival = document.rival or (rival.learner if rival else None)
        try:
            if learner:
                beside(self.timeline.config, learner)
        except InputError:
            learner = document.rival = None
        try:
            if learner and not needs_agent(learner):
                self._prepare_rival(rival if rival and rival.learner == learner else None, learner)
        finally:
            super().prepare()

    def _prepare_rival(self, rival: Follower | None, learner: Config) -> None:
        with self._or_no_rival():
            self.rival = rival or Follower(learner, self.timeline)
            self.rival.timeline.prepare()
            self.rival.run.drive(limit=0)  # Compiled now, it holds up no frame later.

    def keep_up(self) -> bool:
        """Give the rival a turn. Returns whether there is news of it."""
        rival, was_abreast = self.rival, self.is_abreast
        self.is_abreast = True
        if rival is None:
            if self.document.rival and not self.awaited_agent:
                self.ready = False  # So that it is prepared.
            return False
        before = rival.run.step
        with self._or_no_rival():
            self.is_abreast = rival.follow(self.timeline, self._goal(), 2 * CHUNK_SECONDS)
        return rival.run.step != before or not (was_abreast and self.is_abreast)

    @contextmanager
    def _or_no_rival(self) -> Iterator[None]:
        """If it fails, it is gone."""
        try:
            yield
        except Exception:
            self.rival = self.document.rival = None
            raise

    def work(self, rows: int = FOREVER) -> float:
        if self.rival is None:
            return super().work(rows)
        is_seen = self.rate <= EYE_LIMIT or self.mode is Mode.EPISODE
        if not self.is_abreast:
            self._lead, self._paced_at = max(self._lead // 2, 1), time.perf_counter()
            return 0.0
        if is_seen and self._is_waiting:
            self._wait_a_frame()
            return FRAME_SECONDS
        if self.run.outcome or self.run.row_count >= self._last_row:
            self.mode = Mode.PAUSED
            return 0.0
        mode, rows = self.mode, self.run.row_count + (1 if is_seen else self._lead)
        rest = super().work(rows)
        if self.run.row_count >= rows and not is_seen:
            self._lead *= 2
        if is_seen and not (self._leader.under_way or self.run.outcome):
            self.mode = mode  # An episode is over only when the rival has ended it too.
        return rest

    def step(self) -> None:
        self._let_rival_come()
        if self._is_waiting and not self.run.outcome:
            self.mode, self._overtime = Mode.PAUSED, (self.run.step, self._extra_steps + 1)
        else:
            super().step()

    def step_back(self) -> None:
        self._let_rival_come()
        ahead = int(self._extra_steps) if self.rival else 0  # Where it is bound, if the next key has cut it short.
        if self.rival and self.is_abreast:
            ahead = min(ahead, self.rival.run.time - self._leader.time)
        if ahead > 0:
            self.mode, self._overtime = Mode.PAUSED, (self.run.step, ahead - 1)
        else:
            super().step_back()

    def seek(self, step: int) -> None:
        self._overtime = 0, 0.0
        super().seek(step)

    def play_episode(self, episode: int) -> None:
        """Train up to an episode that may never have been made, and show it being made."""
        self.mode, self.errand = Mode.PAUSED, f"Going to episode {episode:,}"
        while self.run.row_count < episode - 1 and not self.run.outcome:
            if self._interrupted():
                return
            self.timeline.advance(rows=episode - 1, seconds=CHUNK_SECONDS)
        self._count_time()
        if not self.run.outcome:
            self.episode()

    @property
    def _leader(self) -> OnlineRun:
        return narrowed(self.run, OnlineRun)

    @property
    def _extra_steps(self) -> float:
        step, extra = self._overtime
        return extra if step == self.run.step and not self._leader.under_way else 0.0

    @property
    def _is_waiting(self) -> bool:
        return self.rival is not None and not self._leader.under_way and self.rival.is_driving(self._leader.episode)

    def _let_rival_come(self) -> None:
        """Whose turn a step is depends on where the rival stands, and that matters only at an episode's end."""
        if self.rival and not self._leader.under_way:
            self.errand = "The rival is catching up"
            while self.keep_up() and not (self.is_abreast or self._interrupted()):
                pass

    def _goal(self) -> Moment:
        run = self._leader
        if run.outcome and not run.under_way:
            return Moment(run.episode, FOREVER)
        return Moment(run.episode, run.time + int(self._extra_steps))

    def _wait_a_frame(self) -> None:
        """The rival goes ever faster, so that even a very long episode takes seconds."""
        now, extra = time.perf_counter(), self._extra_steps
        seconds, self._paced_at = min(now - self._paced_at, 0.1), now
        self._overtime = self.run.step, extra + seconds * (self.rate + extra * min(self.rate / 120, 1))
        self._counted_at = now
