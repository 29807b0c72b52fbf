"""From what the user does in Watch to commands for the worker."""

import random
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject

from mcgui.gui.panels.shows import Race, Replay, Rival
from mcgui.gui.watch.session import Session
from mcgui.gui.watch.stage import Stage
from mcgui.gui.watch.worker import Worker
from mcgui.gui.workspace import Shell
from mcgui.training.car_run import CarRun
from mcgui.training.evaluation import greedy_drive
from mcgui.training.presets import preset
from mcgui.training.traces import Trace


class Controller(QObject):
    def __init__(self, worker: Worker, stage: Stage, shell: Shell, replaced: Callable[[], Any]) -> None:
        """`replaced` is called when the run gives way to another."""
        super().__init__(stage)
        self._worker, self._stage, self._shell, self._replaced = worker, stage, shell, replaced

    def choose_preset(self, name: str) -> None:
        self._replace(lambda session: session.start_anew(preset(name).config, preset(name)))

    def reset(self) -> None:
        self._replace(Session.restart)

    def edit(self, keys: dict[str, Any]) -> None:
        self._replace(lambda session: session.edit(keys))

    def apply_remedy(self, keys: dict[str, Any]) -> None:
        self._replace(lambda session: session.restart(keys))
        self._worker.send(Session.resume)

    def undo(self) -> None:
        self._replace(Session.undo)

    def set_rate(self, rate: float | None) -> None:
        self._worker.send(lambda session: setattr(session, "chosen_rate", rate))

    def seek(self, step: int) -> None:
        self._worker.seek(lambda session: session.seek(step))

    def seek_episode(self, episode: int, replay: bool = False) -> None:
        self._worker.seek(lambda session: session.seek_episode(episode, replay))

    def pick_on_curve(self, axis: str, x: float) -> None:
        if axis == "Episode":
            self.seek_episode(round(x), replay=True)
        else:
            self.seek(round(x))

    def pin(self, trace: Trace) -> None:
        self._worker.send(lambda session: session.pin(trace))
        self._stage.show_view("pinned")

    def test_drive(self, position: float | None = None) -> None:
        """The greedy policy drives from here, or from a random start, beside the optimum."""

        def show(found: Any) -> None:
            _, _, (learner, *rivals) = found
            self._stage.car.play(
                Replay(learner.drive, "Test drive of the greedy policy", rivals, learner.name * bool(rivals))
            )

        self._with_rivals(position, show)

    def race(self) -> None:
        self._worker.send(Session.pause)
        self._with_rivals(None, lambda found: self._stage.car.play(Race(*found)))

    def _with_rivals(self, position: float | None, show: Callable[[Any], Any]) -> None:
        def find(session: Session) -> Any:
            if not isinstance(run := session.run, CarRun):
                return None
            start = run.car.start_low + run.car.start_width * random.random() if position is None else position
            rivals = [Rival("learner", "accent", greedy_drive(run.q, run.car, start, seed=run.seed, limit=500))]
            if ghost := self._worker.framer.ghost(start):
                rivals.append(Rival("optimum", "optimum", ghost))
            return run.car, start, rivals

        self._worker.send(find, lambda found: found and show(found))

    def _replace(self, command: Callable[[Session], str | None]) -> None:
        """Run a command that may put the run aside, and say so if there was work in it."""

        def noting(session: Session) -> tuple[bool, str | None]:
            old = session.document
            message = command(session)
            shelved = bool(session.shelf) and session.shelf[-1] is old and old.timeline.head > 0
            return session.document is not old, message or "Started again. The last run is kept." * shelved

        def tell(result: tuple[bool, str | None]) -> None:
            replaced, message = result
            if replaced:
                self._replaced()
                self._shell.notice.hide()
            if message:
                self._shell.notice.tell(
                    message, offer=("Undo", self.undo) if replaced else ("Start again with it", self.reset)
                )

        self._worker.send(noting, tell)
