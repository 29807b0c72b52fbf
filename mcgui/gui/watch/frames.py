"""Snapshots of a session for the window. Frames may be dropped; nothing in one is shared with the running kernel."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mcgui.analysis.diagnoses import Diagnosis, diagnose
from mcgui.analysis.inspection import inspect
from mcgui.analysis.optimum import Optimum, find_optimum
from mcgui.core.derivation import Inspection
from mcgui.envs.baird import LOWER_STATE
from mcgui.gui.freshness import rest_after_drawing
from mcgui.gui.panels.scenes import BairdScene, CarScene
from mcgui.gui.watch.pace import EYE_LIMIT, FLAT_OUT, Mode
from mcgui.gui.watch.session import Session
from mcgui.plots.model import Plot
from mcgui.plots.snapshot import VIEWS, Snapshot
from mcgui.training.chains import ChainRun
from mcgui.training.config import Config
from mcgui.training.control import ControlRun
from mcgui.training.evaluation import Drive, greedy_drive
from mcgui.training.online import OnlineRun
from mcgui.training.presets import Preset

REPLAY_STEPS = 300
_PLOT_SECONDS, _FLAT_OUT_PLOT_SECONDS = 0.06, 0.15
_WORK_PER_PLOT = 30  # Plots may take this share of the time, inverted.


@dataclass(frozen=True)
class OnScreen:
    """Nothing else is worked out."""

    views: tuple[str, ...] = ()
    inspector: bool = False
    ghost: bool = False
    pointer: tuple[float, float] | None = None


@dataclass(frozen=True)
class Details:
    """The costly part of a frame, which is renewed less often."""

    plots: Mapping[str, Plot] = field(default_factory=dict)
    diagnosis: Diagnosis | None = None
    replay: CarScene | None = None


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
    scene: CarScene | BairdScene
    details: Details
    inspection: Inspection | None
    saved_path: Path | None
    replay_note: str


class Optima:
    """Finds optima on a thread of its own, and calls `found` after each."""

    def __init__(self, found: Callable[[], Any]) -> None:
        self._pool, self._found = ThreadPoolExecutor(1, "mcgui-optimum"), found
        self._latest: tuple[Any, Future[Optimum]] | None = None

    def of(self, config: Config) -> Optimum | None:
        """None until it is ready."""
        if config.family == "prediction":
            return None
        problem = config.env, config.learner.discount
        if self._latest is None or self._latest[0] != problem:
            if self._latest:
                self._latest[1].cancel()
            self._latest = problem, self._pool.submit(find_optimum, *problem)
            self._latest[1].add_done_callback(lambda _: self._found())
        return self._latest[1].result() if self._latest[1].done() else None

    def finish(self) -> None:
        self._pool.shutdown(cancel_futures=True)


class Framer:
    def __init__(self, session: Session, optima: Optima) -> None:
        self.session, self.optima, self.on_screen = session, optima, OnScreen()
        self._details, self._details_due = Details(), 0.0
        self._inspected: tuple[Any, Inspection | None] = (None, None)
        self._speed, self._timed = 0.0, (0.0, 0)

    def show(self, on_screen: OnScreen) -> None:
        if on_screen.views != self.on_screen.views:
            self._details_due = 0.0
        self.on_screen = on_screen
        self.session.explaining = on_screen.inspector or any(VIEWS[key].needs == "step" for key in on_screen.views)

    def snapshot(self) -> Snapshot:
        return self.session.document.snapshot(optimum=self.optima.of(self.session.run.current), path=self._path())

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
            run.episode if isinstance(run, OnlineRun) else None,
            run.step_name,
            session.rate,
            self._speed,
            commands_done,
            self._scene(),
            self._details,
            self._inspection(),
            session.document.saved_path,
            session.timeline.replay_note,
        )

    @property
    def _is_fast(self) -> bool:
        return self.session.mode is Mode.RUNNING and self.session.rate > EYE_LIMIT

    def _next_due(self, began: float) -> float:
        if not self._is_fast:
            return began + _PLOT_SECONDS
        # Drawing them holds the GIL, which training needs between chunks.
        now, shortest = time.perf_counter(), _FLAT_OUT_PLOT_SECONDS if self.session.rate == FLAT_OUT else _PLOT_SECONDS
        return now + rest_after_drawing(now - began, shortest, _WORK_PER_PLOT)

    def _time(self, now: float, running: bool) -> None:
        (then, step), reached = self._timed, self.session.run.step
        if not running or not then or reached < step:
            self._speed, self._timed = 0.0, (now if running else 0.0, reached)
        elif now - then > 0.5:
            self._speed, self._timed = (reached - step) / (now - then), (now, reached)

    def _new_details(self) -> Details:
        run = self.session.run
        self._details = Details(replay=self._replay())
        snapshot = self.snapshot()
        snapshot.pointer = self.on_screen.pointer
        plots = {key: VIEWS[key](snapshot) for key in self.on_screen.views if VIEWS[key].applies(run.config)}
        return Details(plots, diagnose(run), self._details.replay)

    def _path(self) -> Any:
        scene = self._scene()
        return scene.drive.path if isinstance(scene, CarScene) else None

    def _inspection(self) -> Inspection | None:
        watched = self.session.timeline.watched if self.on_screen.inspector and self.session.ready else None
        if watched is not self._inspected[0]:
            with np.errstate(all="ignore"):
                self._inspected = watched, inspect(watched) if watched else None
        return self._inspected[1]

    def ghost(self, start: float) -> Drive | None:
        optimum, run = self.optima.of(self.session.run.current), self.session.run
        if optimum is None or optimum.steps is None:
            return None
        return greedy_drive(optimum.driver, optimum.driver.car, start, seed=run.seed)

    def _replay(self) -> CarScene | None:
        """The greedy policy's drive, when training itself is not there to be seen."""
        session, run = self.session, self.session.run
        if not isinstance(run, ControlRun):
            return None
        if run.step == 0:
            caption = "The loaded policy" if run.start else ""
        elif not isinstance(run, OnlineRun):
            caption = f"The policy of iteration {run.step:,}"
        elif self._is_fast:
            caption = f"Too fast to show: replaying the policy of episode {run.episode:,}"
        elif run.outcome == "finished" and not session.explaining:
            caption = "Trained: replaying the greedy policy"
        else:
            caption = ""
        if not caption:
            greedy_drive(run.q, run.car, run.car.middle_start, limit=0)  # Compiled now, it holds up no plot later.
            return None
        start = run.car.middle_start
        drive = greedy_drive(run.q, run.car, start, seed=run.seed, limit=REPLAY_STEPS)
        old = self._details.replay
        if old and old.caption == caption and np.array_equal(old.drive.path, drive.path):
            drive = old.drive  # The same drive is not played twice.
        urgent = session.mode is Mode.PAUSED or session.rate < 0.7
        return CarScene(
            run.car, caption, drive, True, urgent, ghost=self.ghost(start) if self.on_screen.ghost else None
        )

    def _scene(self) -> CarScene | BairdScene:
        run = self.session.run
        if isinstance(run, ChainRun):
            return _baird_scene(run)
        assert isinstance(run, ControlRun)
        if self._details.replay:
            return self._details.replay
        if not (isinstance(run, OnlineRun) and self.session.ready):
            return CarScene(
                run.car, "Press Run to start learning", Drive(np.array([[run.car.middle_start, 0, 1]]), False)
            )
        drive, steps = run.episode_so_far(), int(run.machine.clock.time)
        caption = f"Episode {run.episode:,}, step {steps:,}" + (": the goal" if drive.reached_goal else "")
        ghost = (
            self.ghost(drive.path[0, 0] if drive.steps == steps else run.car.middle_start)
            if self.on_screen.ghost
            else None
        )
        return CarScene(run.car, caption if run.step else "Press Run to start learning", drive, time=steps, ghost=ghost)


def _baird_scene(run: ChainRun) -> BairdScene:
    machine, weights = run.machine, run.weights()["weights"]
    transition = None
    if run.step and not machine.expected:
        transition = int(machine.clock.last_state), int(machine.clock.state), float(machine.records[0].ratio)
    solid = machine.problem.behaviour[LOWER_STATE], machine.problem.target[LOWER_STATE]
    return BairdScene(run.step, weights, machine.problem.features @ weights, solid, transition, machine.expected)
