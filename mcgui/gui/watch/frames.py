"""Pictures of a session for the window. Frames may be dropped; nothing in one is shared with the running kernel."""

import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mcgui.agents.naming import NO_ANSWER, needs_agent
from mcgui.analysis.diagnoses.symptoms import Failure, find_failure
from mcgui.analysis.pass_marks import against_pass_mark
from mcgui.analysis.triad import Triad, triad
from mcgui.core.capabilities import Has, narrowed
from mcgui.core.derivation import Inspection
from mcgui.gui.panels.learned import Learned, learned_by
from mcgui.gui.panels.scenes import CarScene, Scene, car_of
from mcgui.gui.panels.shows import shown_steps
from mcgui.gui.shared.refresh_rate import rest_after_drawing
from mcgui.gui.watch.live_playback import REPLAY_STEPS, began_at, taken_over
from mcgui.gui.watch.optima import Optima
from mcgui.gui.watch.own import Told, told_by
from mcgui.gui.watch.pace import EYE_LIMIT, FLAT_OUT, Mode
from mcgui.gui.watch.rival_overlay import RivalOverlay
from mcgui.gui.watch.session import Session
from mcgui.plots.diagram.picture import Diagram
from mcgui.plots.edits import SettingChange, setting_changes
from mcgui.plots.maps import with_task_drawn
from mcgui.plots.model import Axis, Plot
from mcgui.plots.snapshot import VIEWS, Snapshot
from mcgui.storage.saved_runs import PanelChoice
from mcgui.training.chains import ChainRun
from mcgui.training.config import Config
from mcgui.training.control import ControlRun
from mcgui.training.evaluation import Drive
from mcgui.training.online import OnlineRun
from mcgui.training.presets import Preset
from mcgui.training.run import Run

Shown = TypeVar("Shown")
_PLOT_SECONDS, _FLAT_OUT_PLOT_SECONDS = 0.06, 0.15
_WORK_PER_PLOT = 30  # Plots may take this share of the time, inverted.


@dataclass(frozen=True)
class OnScreen:
    """Nothing else is worked out."""

    views: tuple[str, ...] = ()
    inspector: bool = False
    ghost: bool = False
    pointer: tuple[float, float] | None = None
    learned: bool = False


@dataclass(frozen=True)
class Details:
    """The costly part of a frame, which is renewed less often."""

    plots: Mapping[str, Plot] = field(default_factory=dict)
    failure: Failure | None = None
    replay: CarScene | None = None
    triad: Triad | None = None
    learned: Learned | None = None
    changes: Sequence[SettingChange] = ()


@dataclass(frozen=True)
class Frame:
    config: Config  # The values in force at this step.
    preset: Preset
    state: str  # preparing, ready, running, paused, or an outcome.
    running: bool
    step: int
    head: int
    episode: int | None
    step_name: str
    pace: float  # Steps a second: as asked for, and as measured.
    speed: float
    commands_done: int
    scene: Scene | None  # None for a problem that has nothing to draw.
    details: Details
    inspection: Inspection | None
    saved_path: Path | None
    replay_note: str  # It stands in the notice for as long as it is true.
    told: Told
    greedy_return: float | None  # Of a finished exercise.
    panels: tuple[PanelChoice, ...]
    lineage: object  # It changes when an unrelated document takes this one's place.


def _if_answered(ask: Callable[[], Shown]) -> Shown | None:
    """A user's agent may fail, or not be named. Whatever does not need it is still shown."""
    with suppress(*NO_ANSWER):
        return ask()
    return None


class Framer:
    def __init__(self, session: Session, optima: Optima) -> None:
        self.session, self.optima, self.on_screen = session, optima, OnScreen()
        self._overlay = RivalOverlay(session)
        self._details, self._details_due = Details(), 0.0
        self._inspected: tuple[Any, Inspection | None] = (None, None)
        self._judged: tuple[Any, float] = (None, 0.0)
        self._speed, self._timed = 0.0, (0.0, 0)

    def show(self, on_screen: OnScreen) -> None:
        if on_screen.views != self.on_screen.views:
            self._details_due = 0.0
        self.on_screen = on_screen
        self.session.explaining = on_screen.inspector or any(VIEWS[key].needs == "step" for key in on_screen.views)

    def snapshot(self) -> Snapshot[Run]:
        optimum = self.optima.of(self.session.run.current)
        return self.session.document.snapshot(optimum=optimum, optimum_of=self.optima.earlier, path=self._path())

    def frame(self, commands_done: int, fresh: bool) -> Frame:
        """`fresh` asks for new details even if they are not due, unless they would hold up fast training."""
        session, run, began = self.session, self.session.run, time.perf_counter()
        running = session.mode is not Mode.PAUSED
        if not session.ready:
            self._details, self._details_due = Details(), 0.0
        elif (fresh and not self._is_fast) or not running or began > self._details_due:
            with np.errstate(all="ignore"):
                self._details = self._new_details()
            self._details_due = self._next_due(began)
        self._time(began, running)
        state = run.outcome or ("running" if running else "paused" if run.step else "ready")
        return Frame(
            run.current,
            session.document.preset,
            state if session.ready else "preparing",
            running,
            run.step,
            session.timeline.head,
            run.episode,
            run.step_name,
            session.rate,
            self._speed,
            commands_done,
            _if_answered(self._scene),
            self._details,
            _if_answered(self._inspection),
            session.document.saved_path,
            self._standing_note(),
            told_by(session),
            self._marked_return(),
            session.document.panels,
            session.document.lineage,
        )

    def _standing_note(self) -> str:
        if (rival := self.session.document.rival) and needs_agent(rival.learner):
            name = rival.learner.learner.title
            return f"The rival is the agent {name}. It joins once you open that file, as it was when this was saved."
        return self.session.timeline.replay_note

    @property
    def _is_fast(self) -> bool:
        return self.session.mode is Mode.RUNNING and self.session.rate > EYE_LIMIT

    def _next_due(self, began: float) -> float:
        if not self._is_fast:
            return began + _PLOT_SECONDS
        # Drawing them holds the GIL, which training needs between chunks.
        now, shortest = time.perf_counter(), _FLAT_OUT_PLOT_SECONDS if self.session.rate == FLAT_OUT else _PLOT_SECONDS
        if self.session.agent_run:  # A user's agent can be so slow to draw that it would never get to learn.
            shortest = max(shortest, 2 * (now - began))
        return now + rest_after_drawing(now - began, shortest, _WORK_PER_PLOT)

    def _time(self, now: float, running: bool) -> None:
        (then, step), reached = self._timed, self.session.run.step
        if not running or not then or reached < step:
            self._speed, self._timed = 0.0, (now if running else 0.0, reached)
        elif now - then > 0.5:
            self._speed, self._timed = (reached - step) / (now - then), (now, reached)

    def _new_details(self) -> Details:
        run, old = self.session.run, self._details.plots
        scene, played = _if_answered(self._replay), self._details.replay
        self._details = Details(replay=scene and _if_answered(lambda: self._overlay.on_playback(scene, played)))
        snapshot = self.snapshot()
        snapshot.pointer = self.on_screen.pointer
        plots = {key: self._plot(key, snapshot, old) for key in self.on_screen.views if VIEWS[key].applies(run.config)}
        legs = triad(run.current) if Has.CHAIN in run.offers else None
        if legs and (spectrum := plots.get("eigenvalues")) and spectrum.layers:
            plots["eigenvalues"] = replace(spectrum, note="")  # It is the triad's sentence, which is on screen already.
        plots = self._overlay.on_plots({key: with_task_drawn(plot, snapshot) for key, plot in plots.items()})
        learned = _if_answered(lambda: learned_by(snapshot)) if self.on_screen.learned else None
        replay = self._details.replay and replace(self._details.replay, learned=learned)
        return Details(plots, find_failure(run), replay, legs, learned, setting_changes(snapshot))

    def _marked_return(self) -> float | None:
        run = self.session.run
        is_marked = run.config.exercise.pass_mark is not None and Has.POLICY in run.offers
        return _if_answered(self._greedy_return) if is_marked and run.outcome == "finished" else None

    def _plot(self, key: str, snapshot: Snapshot[Run], old: Mapping[str, Plot]) -> Plot:
        if plot := _if_answered(lambda: VIEWS[key](snapshot)):
            return plot
        if key in old and (run := self.session.agent_run) and not run.answers:
            return old[key]
        return Plot(key, VIEWS[key].title, Axis(""), Axis(""), note="This needs an answer from the agent.")

    def _path(self) -> Any:
        scene = _if_answered(self._scene)
        return scene.drive.path if isinstance(scene, CarScene) else None

    def _inspection(self) -> Inspection | None:
        watched = self.session.timeline.watched if self.on_screen.inspector and self.session.ready else None
        if watched is not self._inspected[0]:
            with np.errstate(all="ignore"):
                self._inspected = watched, watched.inspect() if watched else None
        return self._inspected[1]

    def ghost(self, start: Any) -> Drive | None:
        optimum = self.optima.of(self.session.run.current)
        return optimum.drive((start[0], start[1]), self.session.run.seed) if optimum and optimum.steps else None

    def _replay(self) -> CarScene | None:
        """The greedy policy's drive, when training itself is not there to be seen."""
        session = self.session
        if Has.HILL not in session.run.offers:
            return None
        run = narrowed(session.run, ControlRun)
        if session.mode is Mode.RUNNING and run.step and (self._is_fast or run.episode is None):
            return self._live_replay(run)
        caption = verdict = ""
        if run.step == 0:
            if run.start:
                caption, verdict = "The loaded policy", self._verdict(run, "Loaded")
        elif run.episode is None:
            caption = f"The policy of {run.step_name} {run.step:,}"
            if run.outcome == "finished":
                verdict = self._verdict(run, "Trained")
        elif run.outcome == "finished" and not session.explaining:
            caption, verdict = "Trained: replaying the greedy policy", self._verdict(run, "Trained")
        caption = verdict or caption
        # Compiled at once, it holds up no plot later.
        drive = run.drive(limit=shown_steps(run, REPLAY_STEPS) if caption else 0)
        if not caption:
            return None
        old = self._details.replay
        if old and old.caption == caption and np.array_equal(old.drive.path, drive.path, equal_nan=True):
            drive = old.drive  # The same drive is not played twice.
        return CarScene(car_of(run), caption, drive, True, ghost=self._ghost_of(drive), judged=bool(verdict))

    def _live_replay(self, run: ControlRun) -> CarScene:
        old, caption = self._details.replay, f"Driving by the policy of {run.step_name} {run.step:,}"
        if run.episode:
            caption = f"Too fast to show: driving by the policy of episode {run.episode:,}"
        began = began_at(old)
        drive = taken_over(run, old.drive if old and old.began == began else None, began)
        return CarScene(car_of(run), caption, drive, True, began, ghost=self._ghost_of(drive), judged=True)

    def _ghost_of(self, drive: Drive) -> Drive | None:
        return self.ghost(drive.path[0]) if self.on_screen.ghost else None

    def _verdict(self, run: ControlRun, state: str) -> str:
        """Empty if neither the exercise nor the problem has a pass mark."""
        marks = run.config.exercise.pass_mark, run.current.env.pass_mark
        mark = next((each for each in marks if each is not None), None)
        return "" if mark is None else f"{state}: {against_pass_mark(self._greedy_return(), mark)}".replace("-", "−")

    def _greedy_return(self) -> float:
        """It takes many drives, so it is kept."""
        run = self.session.run
        moment = weakref.ref(run), run.config, run.step
        if self._judged[0] != moment:
            self._judged = moment, run.metrics()["greedy_return"]
        return self._judged[1]

    def _scene(self) -> Scene | None:
        run = self.session.run
        if Has.CHAIN in run.offers:
            return Diagram.of(narrowed(run, ChainRun))
        if Has.HILL not in run.offers or self._details.replay:
            return self._details.replay
        caption, start = "Press Run to start learning", run.current.env.usual_start
        if not (run.episode and self.session.ready):
            ranged = Has.ACTION_RANGE in run.current.learner.requires
            return CarScene(car_of(run), caption, Drive(np.array([[*start, np.nan]]), False, ranged=ranged))
        online = narrowed(run, OnlineRun)
        drive, steps = online.episode_so_far(), online.time
        if run.step:
            caption = f"Episode {run.episode:,}, step {steps:,}" + (": the goal" if drive.reached_goal else "")
        ghost = self.ghost(drive.path[0] if drive.steps == steps else start) if self.on_screen.ghost else None
        scene = CarScene(car_of(run), caption, drive, time=steps, ghost=ghost, learned=self._details.learned)
        return self._overlay.on_episode(scene)
