"""Session: the run that Watch has open, with every command that can be given to it."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.gui.shared.documents import OpenDocument
from mcgui.gui.watch.documents import RunDocument
from mcgui.gui.watch.pace import FASTEST_EXPLAINED, FASTEST_VISIBLE, FLAT_OUT, Mode, automatic_rate, episode_rate
from mcgui.runs.rivals import Rival
from mcgui.runs.timeline import CHUNK_SECONDS, Timeline
from mcgui.students.errors import ProgramError
from mcgui.students.programs import needs_program, require_program
from mcgui.students.runs import ProgramRun
from mcgui.students.script_runs import ScriptRun
from mcgui.training.budgets import FOREVER
from mcgui.training.config import Config
from mcgui.training.presets import Preset, nearest_preset
from mcgui.training.run import Run, StartJob, Weights
from mcgui.training.series import TimeSeries

EPISODE_BUTTON_STEPS = {
    Has.ITERATIONS: 10,
    Has.ERRORS: 100,
}  # What the Episode button does where there are no episodes.
FRAME_SECONDS = 1 / 60


class ChangeNotice(NamedTuple):
    """What to tell the user after a change, and which command to offer with it."""

    text: str = ""
    offer: Literal["Undo", "Redo", "Reset"] = "Undo"


@dataclass(eq=False)
class LectureScene:
    """One run of a lecture, as it was last left. Other runs that are opened in its place do not replace it."""

    source: str | Path  # Its file, or a preset's name.
    document: RunDocument
    history: OpenDocument[RunDocument] | None = None  # Each scene has its own Undo, from its first visit on.


class _Bookmark(NamedTuple):
    """The parts of a session that a click on a plot can change, as they were before the click."""

    step: int
    mode: Mode
    last_row: int
    pins: list[TimeSeries]


class _Seek(NamedTuple):
    """A move along the timeline that was interrupted before it reached its step."""

    target: int
    origin: Timeline | None  # To go back to, if the way is long enough to be cancelled.


class Session:
    """The open run with its commands: run, step, seek, edit and undo. It lives on the worker's thread, without Qt."""

    def __init__(
        self,
        document: RunDocument,
        interrupted: Callable[[], bool],
        autosave: Callable[[RunDocument], object],
        start_job: StartJob,
    ) -> None:
        """Open a run. The callback `autosave` is given each run before another takes its place."""
        self._open, self._autosave = OpenDocument(document, autosave), autosave
        self._scene: LectureScene | None = None
        self.mode = Mode.PAUSED
        self.chosen_rate: float | None = None  # None is the automatic pace.
        self.explaining = False  # Whether anything on screen needs the latest step's working.
        self.ready = False  # Whether the run's kernels are compiled and its first state is shown.
        self.activity = ""  # What a slow command is doing, for the window to read meanwhile.
        self._interrupted, self._start_job = interrupted, start_job
        self._open_seek: _Seek | None = None
        self._bookmark = _Bookmark(0, Mode.PAUSED, FOREVER, [])
        self._last_row = FOREVER  # The length of the log at which the run pauses.
        self._steps_due = self._paced_at = self._counted_at = 0.0
        self._head_start = 1  # The episodes that a fast run may make before its rival gets a turn.

    @property
    def document(self) -> RunDocument:
        return self._open.current

    @property
    def timeline(self) -> Timeline:
        return self.document.timeline

    @property
    def run(self) -> Run:
        return self.document.timeline.run

    @property
    def rival(self) -> Rival | None:
        """The document's rival, once it can run. One that is a user's agent cannot until its file is named."""
        rival = self.document.rival
        return rival if rival and rival.is_prepared else None

    @property
    def is_caught_up(self) -> bool:
        """Whether the rival, if there is one, stands at the same moment as the run."""
        return not self.rival or self.rival.is_caught_up

    @property
    def agent_run(self) -> ProgramRun | None:
        """The run, if its learner is a user's own agent."""
        return self.run if isinstance(self.run, ProgramRun) else None

    @property
    def can_step(self) -> bool:
        """Whether training may step on its own. It may not if a user's agent has hung, crashed or is not loaded."""
        return not (run := self.agent_run) or run.answers

    @property
    def has_ended(self) -> bool:
        """Whether the run is a script's, and that has come to its own end."""
        return isinstance(self.run, ScriptRun) and self.run.has_ended

    @property
    def rate(self) -> float:
        """The steps a second that the run should be making now."""
        if self.mode is Mode.EPISODE and self.run.episode:
            return episode_rate(self.run)
        if self.mode is Mode.RUNNING and self._last_row < FOREVER:  # Ten iterations, from the Episode button.
            return FLAT_OUT
        return self.chosen_rate or (FLAT_OUT if self.document.flat_out else automatic_rate(self.run))

    def prepare(self) -> None:
        """Compile what the run and its rival need, and show their first state."""
        try:
            if (rival := self.document.rival) and not needs_program(rival.learner):
                with self._dropping_a_failed_rival():
                    rival.prepare()
        finally:
            self.timeline.prepare()
            self.ready = True
            self._paced_at = self._counted_at = time.perf_counter()

    def work(self) -> float:
        """Train for about one chunk of time, without getting far ahead of the rival. Returns the seconds to sleep."""
        if not (rival := self.rival):
            return self._advance(FOREVER)
        is_visible = self.rate <= FASTEST_VISIBLE or self.mode is Mode.EPISODE
        if not rival.is_caught_up:
            self._head_start, self._paced_at = max(self._head_start // 2, 1), time.perf_counter()
            return 0.0
        if is_visible and rival.keeps_waiting(self.timeline):
            # The rival goes ever faster, so that even a very long episode takes seconds.
            now, overtime = time.perf_counter(), rival.overtime(self.timeline)
            rate = self.rate + overtime * min(self.rate / 120, 1)
            rival.set_overtime(self.timeline, overtime + rate * min(now - self._paced_at, 0.1))
            self._paced_at = self._counted_at = now
            return FRAME_SECONDS
        if self.run.outcome or self.run.row_count >= self._last_row:
            self.mode = Mode.PAUSED
            return 0.0
        mode, rows = self.mode, self.run.row_count + (1 if is_visible else self._head_start)
        rest = self._advance(rows)
        if self.run.row_count >= rows and not is_visible:
            self._head_start *= 2
        if is_visible and not (self.run.under_way or self.run.outcome):
            self.mode = mode  # An episode is over only when the rival has ended it too.
        return rest

    def move_rival(self) -> bool:
        """Give the rival a turn to catch up with the run. Returns whether there is anything new to show of it."""
        if not (rival := self.document.rival):
            return False
        if not rival.is_prepared:
            self.ready = needs_program(rival.learner)  # Once its file is named, it is prepared.
            return False
        step, was_caught_up = rival.run.step, rival.is_caught_up
        with self._dropping_a_failed_rival():
            rival.follow(self.timeline, 2 * CHUNK_SECONDS)
        return rival.run.step != step or not (was_caught_up and rival.is_caught_up)

    def set_rival(self, learner: Config | None) -> ChangeNotice:
        """Add, replace or remove the rival, as a change that can be undone."""
        old = self.document
        if not (learner or old.rival):
            return ChangeNotice()
        rival = Rival.beside(self.timeline, learner) if learner else None
        changed = old.clone()
        changed.rival, changed.finding = rival, old.finding
        is_whole, self.ready = self._open.edit(changed), False
        return ChangeNotice() if is_whole else ChangeNotice("The rival has left. Its run is kept.")

    def _advance(self, rows: int) -> float:
        """Make the steps that the chosen speed allows, until the log has `rows` rows. Returns the seconds to sleep."""
        run, rate, now = self.run, self.rate, time.perf_counter()
        self._steps_due = min(self._steps_due + rate * (now - self._paced_at + 1e-9), max(rate / 10, 1))
        self._paced_at = now
        steps, first = FOREVER if rate == FLAT_OUT else int(self._steps_due), run.step
        if steps and run.has_slow_steps:  # Each is watched, so that a pause need not make or repeat one.
            if run.prefetch_step(CHUNK_SECONDS, self._start_job):
                self.timeline.watch_step()
        elif steps == 1 and rate <= FASTEST_EXPLAINED and self.explaining:
            self.timeline.watch_step()
        elif steps:
            self.timeline.advance(steps, rows=min(rows, self._last_row), seconds=CHUNK_SECONDS)
        self._steps_due = 0.0 if rate == FLAT_OUT else self._steps_due - (run.step - first)
        self._count_training_time()
        if run.outcome or run.row_count >= self._last_row:
            self.mode = Mode.PAUSED
        return 0.0 if run.step - first < steps else max((1 - self._steps_due) / rate, FRAME_SECONDS)

    def explain(self) -> None:
        """Replay the latest step for the inspector, if its details were not recorded and replaying is quick."""
        if self._lacks_explanation and self.can_step and self.timeline.is_near(self.run.step):
            self.timeline.seek(self.run.step)

    def explain_saved_step(self, interrupted: Callable[[], bool]) -> bool:
        """Replay for the inspector the step that a scene was saved at, which can take seconds. True if it was done."""
        if not (self.document.arrangement and self._lacks_explanation) or self.agent_run:
            return False
        self.timeline.watch_saved_step(interrupted)
        return self.timeline.watched is not None

    @property
    def _lacks_explanation(self) -> bool:
        return self.explaining and self.mode is Mode.PAUSED and self.timeline.watched is None and self.run.step > 0

    def toggle(self) -> None:
        """Run if paused, and pause if running."""
        self.resume() if self.mode is Mode.PAUSED else self.pause()

    def resume(self) -> None:
        self._enter_mode(Mode.RUNNING)

    def pause(self) -> None:
        # One more step, watched, is much quicker than going back for the last one.
        unwatched = self.explaining and self.run.step and not self.timeline.watched
        was_running, self.mode = self.mode is not Mode.PAUSED, Mode.PAUSED
        if was_running and unwatched and self.can_step and not self.run.has_slow_steps:
            self.timeline.watch_step()

    def step(self) -> None:
        """Make one step. While the run waits at the end of an episode, the step is the rival's."""
        if (rival := self._rival_caught_up()) and rival.keeps_waiting(self.timeline) and not self.run.outcome:
            self.mode = Mode.PAUSED
            rival.set_overtime(self.timeline, rival.overtime(self.timeline) + 1)
            return
        self._enter_mode(Mode.PAUSED)
        self.timeline.watch_step()
        self._count_training_time()

    def step_back(self) -> None:
        """Take back one step: the rival's, if it has made any while the run waited."""
        if rival := self._rival_caught_up():
            ahead = int(rival.overtime(self.timeline))  # Where it is bound, if the next key has cut it short.
            if rival.is_caught_up:
                ahead = min(ahead, rival.run.time - self.run.time)
            if ahead > 0:
                self.mode = Mode.PAUSED
                rival.set_overtime(self.timeline, ahead - 1)
                return
        self.seek(self._destination - 1)

    def finish_episode(self) -> None:
        """Animate the run to the end of its episode. A run without episodes jumps ahead by a fixed number of steps."""
        if self.run.episode:
            self._enter_mode(Mode.EPISODE, self.run.row_count + 1)
        elif self.run.has_slow_steps:
            self._enter_mode(Mode.RUNNING, self.run.row_count + EPISODE_BUTTON_STEPS[self.run.config.table_kind])
        else:
            self._enter_mode(Mode.PAUSED)
            self.timeline.advance(EPISODE_BUTTON_STEPS[self.run.config.table_kind])
            self._count_training_time()

    def seek(self, step: int) -> None:
        """Go to a step of the timeline, and pause. If interrupted, another seek or `cancel_seek` must follow."""
        self.revive_agent()
        if self.rival:
            self.rival.set_overtime(self.timeline, 0)
        timeline, step = self.timeline, min(max(step, 0), self.timeline.head)
        self.mode, self.activity = Mode.PAUSED, f"Going to {self.run.step_name} {step:,}"
        origin = self._open_seek.origin if self._open_seek else None
        self._open_seek = _Seek(step, origin or (None if timeline.is_near(step) else timeline.clone()))
        timeline.seek(step, self._interrupted)
        if self.run.step == step or not self._interrupted():
            self._open_seek = None

    def cancel_seek(self) -> None:
        """Give up an interrupted seek, and go back to where it began."""
        if self._open_seek and self._open_seek.origin:
            self.document.timeline = self._open_seek.origin
        self._open_seek = None

    def seek_episode(self, episode: int, replay: bool = False) -> None:
        """Go to an episode's first step, and with `replay` show it. Only one that has ended is replayed."""
        ended = self.timeline.head_rows
        episode = max(min(episode, ended if replay else ended + 1), 1)
        self.seek(self.timeline.episode_span(episode)[0] + 1)
        if replay and self.run.row_count < episode <= ended and not self._open_seek:
            self._enter_mode(Mode.EPISODE, episode)

    def play_episode(self, episode: int) -> None:
        """Train up to an episode that may never have been made, and show it being made."""
        self.mode, self.activity = Mode.PAUSED, f"Going to episode {episode:,}"
        while self.run.row_count < episode - 1 and not self.run.outcome:
            if self._interrupted():
                return
            self.timeline.advance(rows=episode - 1, seconds=CHUNK_SECONDS)
        self._count_training_time()
        if not self.run.outcome:
            self.finish_episode()

    def set_bookmark(self) -> None:
        """Remember the run's step, mode and pinned states, so that the click that follows can be undone."""
        self._bookmark = _Bookmark(self._destination, self.mode, self._last_row, self.timeline.series[1:])

    def return_to_bookmark(self) -> None:
        """Go back to the step and the mode that `set_bookmark` noted."""
        self.cancel_seek()
        self.seek(self._bookmark.step)
        if self._bookmark.mode is not Mode.PAUSED and not self._open_seek:
            self._enter_mode(self._bookmark.mode, self._bookmark.last_row)

    def restore_bookmarked_pins(self) -> None:
        """Bring back the pinned states and weights that `set_bookmark` remembered."""
        self.timeline.series[1:] = self._bookmark.pins

    def edit(self, keys: Mapping[str, object]) -> ChangeNotice:
        """Change settings: from this step on if they are live, forking a rewound run, and otherwise by a restart."""
        run, parameters = self.run, self.run.config.parameters()
        if not all(key in parameters and parameters[key].live for key in keys):
            return self.restart(keys)
        budget, only_budget = run.config.changed(keys).run, all(key.startswith("run.") for key in keys)
        if not run.is_within(budget) or (not only_budget and (run.step == 0 or run.outcome not in (None, "finished"))):
            return self.restart(keys)
        forks = run.step < self.timeline.head and not (only_budget and budget.covers(run.config.run))
        edited = self.document.fork() if forks else self.document.clone()
        edited.timeline.edit(keys)
        self._open.edit(edited)
        if forks:
            return ChangeNotice(f"Forked at {run.step_name} {run.step:,}. The old branch stays on the plots.")
        if self.run.outcome is not None and not only_budget:
            return ChangeNotice("The run has finished. The new value acts if you continue, or reset.", "Reset")
        return ChangeNotice()

    def restart(self, keys: Mapping[str, object] | None = None) -> ChangeNotice:
        """Start the run again from step 0, with the values that are now in force and these keys on top."""
        old, run, keys = self.document, self.run, keys or {}
        config = run.current.changed(keys)
        if not self.timeline.head or not (run.step or keys):  # Edits that came from a file, and still lie ahead.
            with suppress(InputError):
                config = config.with_edits(run.config.edits)
        same_method = config.learner.kind in (run.current.learner.kind, old.preset.config.learner.kind)
        preset = old.preset if same_method or old.preset.exercise else nearest_preset(config)
        mode = self.mode if keys and self.mode is Mode.RUNNING else Mode.PAUSED
        fits = config.weight_meaning() == run.config.weight_meaning()
        report = self.start_anew(config, preset, *((run.start, old.weights_path) if fits else ()), related=True)
        self.mode = mode
        if run.start is not None and not fits:
            return ChangeNotice("The loaded weights do not fit this change, so the run starts without them.")
        return report

    def start_anew(
        self,
        config: Config,
        preset: Preset,
        start: Weights | None = None,
        path: Path | None = None,
        *,
        related: bool = False,
    ) -> ChangeNotice:
        """Replace the run with a new one at step 0. A `related` one is a variation of it, and keeps its rival."""
        old = self.document
        comparable = (config.table_kind, config.variant) == (
            old.timeline.config.table_kind,
            old.timeline.config.variant,
        )
        branches = (old.as_branch() or old.branches[-1:]) if comparable else []
        new = RunDocument(Timeline(config, start), preset, branches, path, panels=old.panels_for(config))
        if related:
            new.lineage = old.lineage
            with suppress(InputError):  # A rival that does not suit the new run leaves.
                new.rival = old.rival and Rival.beside(new.timeline, old.rival.learner)
        self.open(new)
        return ChangeNotice("Started again. The last run is kept.") if old.timeline.head else ChangeNotice()

    def open(self, document: RunDocument) -> None:
        """Put another document in place of the open one, which Undo can bring back."""
        self._update_scene()
        self._open.open(document)
        self.mode, self.ready = Mode.PAUSED, False

    def begin_lecture(self, first: LectureScene) -> None:
        """Open a lecture's first scene as any file is opened, so that Undo brings back what was here."""
        if first.document is not self.document:
            self.open(first.document)
        self._scene, first.history = first, self._open

    def go_to_scene(self, scene: LectureScene) -> None:
        """Pause and autosave the open run, and show a scene of the lecture."""
        self._update_scene()
        self._autosave(self.document)
        self._open = scene.history = scene.history or OpenDocument(scene.document, self._autosave)
        if self.document is not scene.document:
            self._open.open(scene.document)
        self._scene, self.mode = scene, Mode.PAUSED
        with suppress(ProgramError):  # Here and now, so that no frame says "Compiling" between two scenes.
            self.prepare()

    def _update_scene(self) -> None:
        """Let the lecture's scene keep the edits that were made to it, before another document takes its place."""
        if self._scene and self._scene.document.lineage is self.document.lineage:
            self._scene.document = self.document

    def undo(self, redo: bool = False) -> ChangeNotice:
        """Bring back the document that was last replaced, or with `redo` the one that was last undone."""
        had_work = self.timeline.head > 0
        self._update_scene()
        self._open.undo(redo=redo)
        self.mode, self.ready = Mode.PAUSED, False
        self.run.detach_log(self.timeline.head_rows)  # A twin of it may have gone on in the same table.
        return (
            ChangeNotice("Undone. The run that was here is kept.", "Redo") if had_work and not redo else ChangeNotice()
        )

    def pin(self, trace: TimeSeries) -> None:
        """Start plotting a state's values or a weight over time, and compute its past by replaying the run."""
        if not trace.fits(self.run):  # It was clicked on a run that has been replaced since.
            return
        self.revive_agent()
        self.activity, before, cancelled = "Replaying to plot what you pinned", list(self.timeline.series), False

        def interrupted() -> bool:
            nonlocal cancelled
            return (cancelled := cancelled or self._interrupted())

        self.timeline.pin(trace, interrupted)
        if cancelled:
            self.timeline.series[:] = before

    def revive_agent(self, *, forget: bool = False) -> None:
        """Let a user's program be asked again, even if it hung, crashed or was reopened. `forget` clears its error."""
        if self.document.is_placeholder:
            raise InputError(f"{self.run.config.learner.title} has not started yet.")
        require_program(self.run.config)
        if run := self.agent_run:
            self.activity = f"Running it again, up to step {run.step:,}" if run.is_stored else ""
            run.revive(forget=forget, interrupted=self._interrupted)

    def unpin_all(self) -> None:
        del self.timeline.series[1:]

    @property
    def _destination(self) -> int:
        """The step that the run stands at, or the one that an interrupted seek was bound for."""
        return self._open_seek.target if self._open_seek else self.run.step

    def _rival_caught_up(self) -> Rival | None:
        """The rival learner, first trained up to the run's episode if the run's next step has to wait for it."""
        if self.rival and not self.run.under_way:
            self.activity = "The rival is catching up"
            while self.move_rival() and not (self.is_caught_up or self._interrupted()):
                pass
        return self.rival

    @contextmanager
    def _dropping_a_failed_rival(self) -> Iterator[None]:
        """Remove the rival if the block raises, so that the run can go on alone."""
        try:
            yield
        except Exception:
            self.document.rival = None
            raise

    def _count_training_time(self) -> None:
        """Add the time since the last call to what the run took, unless it was spent replaying old steps."""
        then, self._counted_at = self._counted_at, time.perf_counter()
        if self.run.step == self.timeline.head:
            self.document.seconds += self._counted_at - then

    def _enter_mode(self, mode: Mode, last_row: int = FOREVER) -> None:
        """Set the run to paused or running, until its log has `last_row` rows. A finished run gets a larger budget."""
        run, self.mode = self.run, Mode.PAUSED
        self.revive_agent(forget=True)
        if self.has_ended:
            raise InputError(f"{run.config.learner.title} has come to its own end. Reset runs it again.")
        if run.outcome in ("diverged", "singular"):
            raise InputError("This run cannot go on. Rewind and change a setting, or reset it.")
        if run.outcome and not self.timeline.extend():
            budget = run.config.run
            at_limit = budget.budget == budget.largest_budget
            raise InputError(
                f"A run can hold {budget.largest_budget:,} {budget.budget_name} at most." if at_limit
                else "The policy has stopped changing, so more iterations would change nothing."
            )  # fmt: skip
        self.mode, self._last_row, self._steps_due, self._paced_at = mode, last_row, 1.0, time.perf_counter()
        self._counted_at = self._paced_at
