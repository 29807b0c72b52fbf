"""What a click on the stage does. It acts at once, and is taken back if it turns out to be half of a double click."""

from collections.abc import Callable
from functools import partial
from typing import Any

from mcgui.core.capabilities import Has
from mcgui.gui.panels.plot_panel import PlotPanel
from mcgui.gui.watch.controller import Controller
from mcgui.gui.watch.panel_grid import Stage
from mcgui.gui.watch.session import Bookmark, Session
from mcgui.gui.watch.worker import Worker
from mcgui.training.series import TimeSeries


class Clicks:
    def __init__(self, stage: Stage, controller: Controller, worker: Worker) -> None:
        self._stage, self._controller, self._worker = stage, controller, worker
        self._take_back: Callable[[], Any] | None = None
        stage.car.dropped.connect(self._drop_car)
        stage.map.picked.connect(self._pin_state)
        for panel in (stage.curve, stage.second_curve):
            panel.picked.connect(partial(self._go_to, panel))
        for gate in (stage.car_gate, *(panel.gate for panel in stage.panels)):
            gate.waits = False
            gate.pressed.connect(self._forget)
            gate.doubled.connect(self._undo)

    def _forget(self) -> None:
        self._take_back = None

    def _undo(self) -> None:
        if self._take_back:
            self._take_back()

    def _drop_car(self, position: float) -> None:
        car, interlude = self._stage.car, self._stage.car.interlude
        self._controller.test_drive(position)
        # By way of the worker, since the drive may still be on its way from there.
        self._take_back = lambda: self._worker.send(id, lambda _: car.play(interlude))

    def _pin_state(self, position: float, velocity: float) -> None:
        offers = self._controller.offers
        if Has.PLANE not in offers or not offers & (Has.ACTION_VALUES | Has.STATE_VALUES):
            return
        view, bookmark = self._stage.second_curve.chooser.currentData(), self._bookmark()
        self._controller.pin(TimeSeries(state=(position, velocity)))

        def unpin() -> None:
            self._worker.send(lambda session: session.restore_pins(bookmark()))
            self._stage.choose_second_view(view)

        self._take_back = unpin

    def _go_to(self, panel: PlotPanel, x: float, _: float) -> None:
        if panel.plot:
            bookmark = self._bookmark()
            self._controller.pick_on_curve(panel.plot.x, x)
            self._take_back = lambda: self._worker.seek(lambda session: session.return_to(bookmark()))

    def _bookmark(self) -> Callable[[], Bookmark]:
        """Of the session as the next command finds it. Only later commands may ask for it."""
        noted: list[Bookmark] = []

        def note(session: Session) -> None:
            noted.append(session.bookmark())

        self._worker.seek(note)
        return noted.pop
