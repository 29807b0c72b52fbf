"""Frames: snapshots of the watched run that the worker thread hands to the window to display."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from mcgui.analysis.diagnoses.symptoms import Failure, find_failure
from mcgui.analysis.triad import Triad, triad
from mcgui.core.capabilities import Has
from mcgui.gui.panels.playback import CarScene, Scene
from mcgui.gui.panels.policy_overlay import PolicyOverlay, policy_overlay
from mcgui.gui.shared.refresh_rate import rest_after_drawing
from mcgui.gui.watch.agent_commands import AgentReport, agent_report
from mcgui.gui.watch.documents import is_awaited
from mcgui.gui.watch.optima import Optima
from mcgui.gui.watch.pace import FASTEST_VISIBLE, FLAT_OUT, Mode
from mcgui.gui.watch.rival_curves import RivalCurves
from mcgui.gui.watch.scenes import HillScenes
from mcgui.gui.watch.session import Session
from mcgui.learners.parts.derivation import Inspection
from mcgui.plots.diagram.picture import Diagram
from mcgui.plots.edits import SettingChange, setting_changes
from mcgui.plots.maps import with_task_drawn
from mcgui.plots.model import Axis, Plot
from mcgui.plots.snapshot import VIEWS, Snapshot
from mcgui.runs.timeline import WatchedStep
from mcgui.storage.saved_runs import Arrangement, PanelChoice
from mcgui.students.errors import NO_ANSWER, NoAnswerError, ProgramError
from mcgui.students.programs import needs_program
from mcgui.students.script_runs import ScriptRun, ValueSource
from mcgui.training.chains import ChainRun
from mcgui.training.config import Config, is_on_chain
from mcgui.training.presets import Preset
from mcgui.training.run import Run

Shown = TypeVar("Shown")
_PLOT_SECONDS, _FLAT_OUT_PLOT_SECONDS = 0.06, 0.15
_WORK_PER_PLOT = 30  # Plots may take this share of the time, inverted.
_WORK_PER_PROGRAM_PLOT = 5  # At least, however old that makes the plots. A program stands still while it is asked.
_SOURCE_SECONDS = 4.0  # Between searches for a script's values, once they have been found.


@dataclass(frozen=True)
class OnScreen:
    """What the window is showing, so that the worker works out nothing else."""

    views: tuple[str, ...] = ()
    inspector: bool = False
    ghost: bool = False
    pointer: tuple[float, float] | None = None
    learned: bool = False


@dataclass(frozen=True)
class Details:
    """The part of the window's snapshot of a run that is slow to compute, such as plots, and renewed less often."""

    plots: Mapping[str, Plot] = field(default_factory=dict)
    failure: Failure | None = None
    playback: CarScene | None = None
    triad: Triad | None = None
    learned: PolicyOverlay | None = None
    changes: Sequence[SettingChange] = ()
    value_source: ValueSource | None = None  # Of a script that can be asked.


@dataclass(frozen=True)
class Frame:
    """All that Watch shows at one moment. The worker makes frames, and the window may skip some."""

    config: Config  # The values in force at this step.
    preset: Preset
    state: str  # preparing, not running, ready, running, paused, or an outcome.
    running: bool
    step: int
    head: int  # The furthest step reached.
    episode: int | None
    step_name: str
    pace: float  # The steps a second that were asked for.
    speed: float  # The steps a second that were measured.
    commands_done: int  # By the worker, before it made this frame.
    scene: Scene | None  # None for a problem that has nothing to draw.
    details: Details
    inspection: Inspection | None
    saved_path: Path | None
    replay_note: str  # A notice that stays on screen for as long as it is true.
    agent: AgentReport
    panels: tuple[PanelChoice, ...]
    arrangement: Arrangement | None
    lineage: object  # It changes when an unrelated document takes this one's place.


def _if_answered(ask: Callable[[], Shown]) -> Shown | None:
    """Call `ask` and return its result, or None if it needs a user's agent that has failed or is not loaded."""
    with suppress(*NO_ANSWER):
        return ask()
    return None


def _plot(key: str, snapshot: Snapshot[Run]) -> Plot:
    """One view's plot, or a note that says why a user's program cannot give it."""
    try:
        return VIEWS[key](snapshot)
    except NoAnswerError as error:
        note = str(error)
    except ProgramError:
        note = "This plot needs values that the program has not given."
    return VIEWS[key].plot(Axis(""), Axis(""), note=note)


class FrameBuilder:
    """Makes the frames of a session, on the worker's thread."""

    def __init__(self, session: Session, optima: Optima) -> None:
        self.session, self.optima, self.on_screen = session, optima, OnScreen()
        self.hill, self._rival_curves = HillScenes(session, optima), RivalCurves(session)
        self._details, self._details_due = Details(), 0.0
        self._costs: deque[float] = deque(maxlen=5)  # The seconds that the latest details took to make.
        self._inspected: tuple[WatchedStep | None, Inspection | None] = (None, None)
        self._speed, self._timed = 0.0, (0.0, 0)
        self._is_slow = False  # Whether a user's program makes few enough steps to be seen, whatever the pace.
        self._sourced: tuple[Config | None, float] = None, 0.0  # For which run the values were looked for, and when.

    def show(self, on_screen: OnScreen) -> None:
        """Note which plots and panels are visible, so that only those are computed for the window."""
        if on_screen.views != self.on_screen.views:
            self._details_due = 0.0
        self.on_screen, self.hill.shows_ghost = on_screen, on_screen.ghost
        self.session.explaining = on_screen.inspector or any(VIEWS[key].needs == "step" for key in on_screen.views)

    def snapshot(self) -> Snapshot[Run]:
        """The run as the views need it, with its optimum and the path of the car on the hill."""
        optimum, scene = self.optima.of(self.session.run.current), _if_answered(self._scene)
        path = scene.drive.path if isinstance(scene, CarScene) else None
        return replace(self.session.document.snapshot(), optimum=optimum, optimum_of=self.optima.earlier, path=path)

    def frame(self, commands_done: int, fresh: bool) -> Frame:
        """A snapshot of the run for the window. With `fresh`, its plots are renewed early unless training is fast."""
        session, run, began = self.session, self.session.run, time.perf_counter()
        running = session.mode is not Mode.PAUSED
        if not session.ready or is_awaited(run.config):
            self._details, self._details_due = Details(), 0.0
        elif (fresh and not self._is_fast) or not running or began > self._details_due:
            with np.errstate(all="ignore"):
                self._details = self._new_details()
            self._details_due = self._next_due(began)
        self._measure_speed(began, running)
        state: str = run.outcome or ("running" if running else "paused" if run.step else "ready")
        if is_awaited(run.config):
            state = "not running"
        return Frame(
            run.current,
            session.document.preset,
            state if session.ready else "preparing",
            running,
            run.step,
            session.timeline.head,
            run.episode or None,
            run.step_name,
            session.rate,
            self._speed,
            commands_done,
            _if_answered(self._scene),
            self._details,
            _if_answered(self._inspection),
            session.document.saved_path,
            self._lasting_notice(),
            agent_report(session),
            session.document.panels,
            session.document.arrangement,
            session.document.lineage,
        )

    def _lasting_notice(self) -> str:
        """The lasting status message, if the rival's program must be opened or a replay differs. Usually empty."""
        if (rival := self.session.document.rival) and needs_program(rival.learner):
            name = rival.learner.learner.title
            return f"The rival is {name}. It joins once you open that file, as it was when this was saved."
        return self.session.timeline.replay_note

    @property
    def _is_fast(self) -> bool:
        """Whether the run is training too fast for the eye to follow its episodes."""
        return self.session.mode is Mode.RUNNING and self.session.rate > FASTEST_VISIBLE and not self._is_slow

    def _next_due(self, began: float) -> float:
        """The time at which the plots are next to be recomputed, given when their last computation `began`."""
        now = time.perf_counter()
        self._costs.append(now - began)
        due = began + _PLOT_SECONDS
        if self._is_fast:  # Drawing them holds the GIL, which training needs between chunks.
            shortest = _FLAT_OUT_PLOT_SECONDS if self.session.rate == FLAT_OUT else _PLOT_SECONDS
            # The least is the true cost. Others include waits for the window's painting, which the rest would multiply.
            due = now + rest_after_drawing(min(self._costs), shortest, _WORK_PER_PLOT)
        return max(due, now + _WORK_PER_PROGRAM_PLOT * (now - began)) if self.session.agent_run else due

    def _measure_speed(self, now: float, running: bool) -> None:
        """Update the measured steps a second, every half second while the run trains."""
        (then, step), reached = self._timed, self.session.run.step
        if not running or not then or reached < step:
            self._speed, self._timed = 0.0, (now if running else 0.0, reached)
            self._is_slow = False
        elif now - then > 0.5:
            self._speed, self._timed = (reached - step) / (now - then), (now, reached)
            limit = FASTEST_VISIBLE * (1.5 if self._is_slow else 0.7)  # Two limits, so that the hill does not flicker.
            self._is_slow = bool(self.session.agent_run) and self._speed < limit

    def _new_details(self) -> Details:
        """Work out the plots on screen, the playback, and whether the run is failing."""
        run, source = self.session.run, self._value_source()
        make_playback = partial(self.hill.playback, self._details.playback, self._is_fast)
        playback = _if_answered(make_playback) if Has.HILL in run.offers else None
        self._details = Details(playback=playback)  # The maps draw its path.
        snapshot = self.snapshot()
        snapshot.pointer = self.on_screen.pointer
        plots = {key: _plot(key, snapshot) for key in self.on_screen.views if VIEWS[key].applies(run.config)}
        stability = triad(run.current) if is_on_chain(run.current) else None
        if stability and (spectrum := plots.get("eigenvalues")) and spectrum.layers:
            plots["eigenvalues"] = replace(spectrum, note="")  # It is the triad's sentence, which is on screen already.
        plots = self._rival_curves.added_to({key: with_task_drawn(plot, snapshot) for key, plot in plots.items()})
        learned = _if_answered(lambda: policy_overlay(snapshot)) if self.on_screen.learned else None
        return Details(
            plots,
            find_failure(run) if self.session.can_step else None,
            playback and replace(playback, learned=learned),
            stability,
            learned,
            setting_changes(snapshot),
            source,
        )

    def _value_source(self) -> ValueSource | None:
        """The expression that a script's values are read with. A working one is reused for a short time."""
        run, old, now = self.session.run, self._details.value_source, time.perf_counter()
        if not isinstance(run, ScriptRun) or run.is_stored:
            return None
        is_recent = self._sourced[0] is run.config and now < self._sourced[1] + _SOURCE_SECONDS
        if old and old.expression and not old.error and is_recent:
            return old
        self._sourced = run.config, now
        return _if_answered(run.value_source) or old

    def _inspection(self) -> Inspection | None:
        """The equations and numbers of the latest update, if the inspector is open and that step was recorded."""
        watched = self.session.timeline.watched if self.on_screen.inspector and self.session.ready else None
        if watched is not self._inspected[0]:
            with np.errstate(all="ignore"):
                self._inspected = watched, watched.inspect() if watched else None
        return self._inspected[1]

    def _scene(self) -> Scene | None:
        """The chain's diagram or the hill, if the problem has either."""
        run, details = self.session.run, self._details
        if isinstance(run, ChainRun):
            return Diagram.of(run)
        if Has.HILL in run.offers:
            return details.playback or replace(self.hill.episode(), learned=details.learned)
        return None
