"""Watch's controller, through which its keys, buttons and clicks reach the run."""

import random
from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from mcgui.analysis.triad import steps_to_fall, triad
from mcgui.core.capabilities import Has
from mcgui.gui.panels.playback import CarScene, OtherCar, Playback, Race, car_of, shown_steps
from mcgui.gui.shared.workspace import Shell
from mcgui.gui.watch.documents import single_run
from mcgui.gui.watch.panel_grid import PanelGrid
from mcgui.gui.watch.session import ChangeNotice, Session
from mcgui.gui.watch.worker import Worker
from mcgui.training.config import Config, is_on_chain
from mcgui.training.presets import nearest_preset, preset
from mcgui.training.series import TimeSeries


class Controller(QObject):
    """Turns the user's actions in Watch into commands for the worker, and shows what comes back."""

    stepping = Signal()  # Just before the worker is asked for one step.

    def __init__(self, worker: Worker, grid: PanelGrid, shell: Shell) -> None:
        super().__init__(grid)
        self._worker, self._grid, self._shell = worker, grid, shell

    @property
    def offers(self) -> Has:
        """What the watched problem and learner can do and show."""
        return self._shell.watched_config().offers

    def toggle(self) -> None:
        """Run if paused, and pause if running."""
        self._worker.send(Session.toggle)

    def step(self) -> None:
        self.stepping.emit()
        self._worker.send(Session.step)

    def step_back(self) -> None:
        self._worker.seek(Session.step_back)

    def episode(self) -> None:
        """Run to the end of the current episode, and then pause."""
        self._worker.send(Session.finish_episode)

    def choose_preset(self, name: str) -> None:
        self.change(lambda session: session.start_anew(preset(name).config, preset(name)))

    def start_anew(self, config: Config) -> None:
        """Replace the watched run with a new one of this configuration. If it is for the same exercise, that stays."""

        def start(session: Session) -> None:
            shown = session.document.preset
            stays = config.exercise and config.exercise == shown.exercise
            session.start_anew(single_run(config), shown if stays else nearest_preset(config))

        self._worker.send(start)

    def reset(self) -> None:
        self.change(Session.restart)

    def edit(self, keys: dict[str, object]) -> None:
        """Change these settings of the watched run."""
        self.change(lambda session: session.edit(keys))

    def switch_element(self, element: int) -> None:
        """Toggle one element of the deadly triad, going by the run's settings when the worker gets to the command."""

        def switch(session: Session) -> ChangeNotice:
            keys = triad(session.run.current).elements[element].keys if is_on_chain(session.run.current) else None
            if not keys:
                return ChangeNotice()
            config = session.run.current.changed(keys)
            if is_on_chain(config) and config.learner.expected and config.run.budget < (steps := steps_to_fall(config)):
                keys = {**keys, "run.steps": min(steps, config.run.largest_budget)}
            had_begun = session.run.step > 0
            # A run that has ended has no steps left in which to show the change.
            notice = session.restart(keys) if session.run.outcome else session.edit(keys)
            if had_begun and not session.run.step:
                session.resume()
            return notice

        self.change(switch)

    def apply_remedy(self, keys: dict[str, object]) -> None:
        """Restart the run with these settings changed, and train."""
        self.change(lambda session: session.restart(keys))
        self._worker.send(Session.resume)

    def undo(self, redo: bool = False) -> None:
        self.change(lambda session: session.undo(redo))

    def set_rate(self, rate: float | None) -> None:
        """Set the steps a second, or with None let the pace be automatic."""
        self._worker.adjust(lambda session: setattr(session, "chosen_rate", rate))

    def seek(self, step: int) -> None:
        self._worker.seek(lambda session: session.seek(step))

    def seek_episode(self, episode: int, replay: bool = False) -> None:
        self._worker.seek(lambda session: session.seek_episode(episode, replay))

    def pin(self, trace: TimeSeries) -> None:
        """Start following a state's values or a weight over time, and bring up the plot that shows them."""
        self._worker.send(lambda session: session.pin(trace))
        if not self._grid.show_view("pinned"):
            self._shell.notice.tell("Pinned. Its history is in the second plot, which is hidden now.")

    def unpin_all(self) -> None:
        self._worker.send(Session.unpin_all)

    def test_drive(self, position: float | None = None) -> None:
        """Let the greedy policy drive from a position, or from a random start, beside the optimum."""

        def play(race: Race) -> None:
            learner, *optimum = race.ghosts
            name, ghost = (learner.name, optimum[0].drive) if optimum else ("", None)
            scene = CarScene(race.car, "Test drive of the greedy policy", learner.drive, ghost=ghost, name=name)
            self._grid.car.play(Playback(scene))

        self._set_up_race(position, play)

    def race(self) -> None:
        """Pause, and let the user drive by keyboard against the learner and the optimum."""
        self._worker.send(Session.pause)
        self._set_up_race(None, self._grid.car.play)

    def _set_up_race(self, position: float | None, then: Callable[[Race], None]) -> None:
        """Work out the learner's and the optimum's drives from one start, if the problem has a hill."""

        def set_up(session: Session) -> Race | None:
            if Has.HILL not in session.run.offers:
                return None
            run = session.run
            car = run.current.env.build_with_range() if Has.ACTION_RANGE in run.offers else car_of(run)
            drawn = run.current.env.drawn_starts(1, random.getrandbits(32))[0]
            start = tuple(drawn.tolist()) if position is None else (position, 0.0)
            ghosts = [OtherCar("learner", "accent", run.drive(start, limit=shown_steps(run, 500)))]
            if ghost := self._worker.frame_builder.hill.optimal_drive(start):
                ghosts.append(OtherCar.optimum(ghost))
            return Race(car, start, ghosts)

        self._worker.send(set_up, lambda race: then(race) if race else None)

    def change(self, command: Callable[[Session], ChangeNotice]) -> None:
        """Send the worker a command that changes the run, and show its message with an Undo button."""
        self._worker.send(command, self._show_notice)

    def _show_notice(self, report: ChangeNotice) -> None:
        """Show what a change did, with a button to undo it, or clear the last notice."""
        commands = {"Undo": self.undo, "Redo": lambda: self.undo(redo=True), "Reset": self.reset}
        if report.text:
            self._shell.notice.tell(report.text, offer=(report.offer, commands[report.offer]))
        else:
            self._shell.notice.dismiss()
