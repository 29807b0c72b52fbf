"""What a click on the hill, the map or a curve does in Watch."""

from collections.abc import Callable
from functools import partial

from mcgui.core.capabilities import Has
from mcgui.gui.panels.plot_panel import PlotPanel
from mcgui.gui.watch.controller import Controller
from mcgui.gui.watch.panel_grid import PanelGrid
from mcgui.gui.watch.session import Session
from mcgui.gui.watch.worker import Worker
from mcgui.plots.snapshot import VIEWS
from mcgui.training.series import TimeSeries


class ClickHandler:
    """Acts on a click at once, and takes the action back if the click turns out to be half of a double click."""

    def __init__(self, grid: PanelGrid, controller: Controller, worker: Worker) -> None:
        self._grid, self._controller, self._worker = grid, controller, worker
        self._take_back: Callable[[], object] | None = None
        grid.car.dropped.connect(self._test_drive_from)
        grid.map.picked.connect(self._pin_state)
        for panel in (grid.curve, grid.second_curve):
            panel.picked.connect(partial(self._seek_on_curve, panel))
        for click_filter in (grid.car_clicks, *(panel.click_filter for panel in grid.panels)):
            click_filter.delays_clicks = False
            click_filter.pressed.connect(self._forget_last_click)
            click_filter.doubled.connect(self._take_back_last_click)

    def _forget_last_click(self) -> None:
        self._take_back = None

    def _take_back_last_click(self) -> None:
        if self._take_back:
            self._take_back()

    def _test_drive_from(self, position: float) -> None:
        car, user_drive = self._grid.car, self._grid.car.user_drive
        self._controller.test_drive(position)
        # By way of the worker, since the drive may still be on its way from there.
        self._take_back = lambda: self._worker.send(id, lambda _: car.play(user_drive))

    def _pin_state(self, position: float, velocity: float) -> None:
        """Pin the state that was clicked on the map, so that a plot follows its values."""
        offers = self._controller.offers
        if Has.PLANE not in offers or not offers & (Has.ACTION_VALUES | Has.STATE_VALUES):
            return
        view = self._grid.second_curve.chooser.currentData()
        self._worker.seek(Session.set_bookmark)
        self._controller.pin(TimeSeries(state=(position, velocity)))

        def unpin() -> None:
            self._worker.send(Session.restore_bookmarked_pins)
            self._grid.choose_second_view(view)

        self._take_back = unpin

    def _seek_on_curve(self, panel: PlotPanel, x: float, _: float) -> None:
        """Go to the episode or step that was clicked on a curve."""
        if panel.plot and VIEWS[panel.plot.key].group != "map":
            self._worker.seek(Session.set_bookmark)
            if panel.plot.x.unit == "episodes":
                self._controller.seek_episode(round(x), replay=True)
            else:
                self._controller.seek(round(x))
            self._take_back = lambda: self._worker.seek(Session.return_to_bookmark)
