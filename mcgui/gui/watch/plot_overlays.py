"""What Watch adds to its plots on screen: the car's marker, moving eigenvalues, and the prompt to start."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.gui.panels.car_canvas import CarCanvas
from mcgui.gui.panels.plot_panel import PlotPanel
from mcgui.gui.panels.sketches import MechanismView
from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import button, column, holder, label, row
from mcgui.gui.watch.frames import Frame
from mcgui.plots.chains import spectrum_plot
from mcgui.plots.model import Line, Plot, Points
from mcgui.training.evaluation import Drive

_MOVING_SECONDS = 0.8


class CarMarker(QWidget):
    """The dot on the map that follows the car on the hill.

    It is a widget of its own, since redrawing the whole map for each move of the car would slow training.
    """

    def __init__(self, panel: PlotPanel, canvas: CarCanvas, mechanisms: Sequence[MechanismView]) -> None:
        super().__init__(panel.plot_2d.viewport())
        self._panel, self._canvas, self._mechanisms = panel, canvas, mechanisms
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._source: tuple[Plot | None, Drive | None] = None, None
        self._map: Plot | None = None
        self._has_dot = False
        self.hide()

    def adapted(self, plot: Plot) -> Plot:
        """The value map to display: without its own dot for the car, and with the path that the hill is animating."""
        played = self._canvas.played
        if plot is not self._source[0] or played is not self._source[1]:
            layers = [layer for layer in plot.layers if layer.role != "car"]
            self._source, self._has_dot = (plot, played), len(layers) < len(plot.layers)
            for index, layer in enumerate(layers):
                if played and isinstance(layer, Line) and layer.role == "path":
                    layers[index] = replace(layer, x=played.path[:, 0], y=played.path[:, 1])
            self._map = replace(plot, layers=layers)
        assert self._map
        return self._map

    def follow(self) -> None:
        """Move the dot, and the state that the sketches show, to where the car is now."""
        pose, plot_2d = self._canvas.pose, self._panel.plot_2d
        for mechanism in self._mechanisms:
            mechanism.follow((pose.position, pose.velocity) if pose else None)
        in_view = pose is not None and plot_2d.getViewBox().viewRect().adjusted(-1e-9, -1e-9, 1e-9, 1e-9).contains(
            pose.position, pose.velocity
        )
        self.setVisible(self._has_dot and in_view)
        if pose and self._has_dot:
            centre = plot_2d.mapFromScene(plot_2d.getViewBox().mapViewToScene(QPointF(pose.position, pose.velocity)))
            reach = round(6 * theme().scale)
            self.setGeometry(centre.x() - reach, centre.y() - reach, 2 * reach, 2 * reach)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(theme().colour("card"))
            painter.setBrush(theme().colour("car"))
            painter.drawEllipse(QRectF(self.rect()).adjusted(1, 1, -1, -1))


class EigenvalueAnimation:
    """Moves eigenvalues smoothly to their new places, so that the eye can follow one across the axis."""

    def __init__(self) -> None:
        self._from = self._to = np.zeros(0, complex)
        self._since = 0.0

    def forget(self) -> None:
        """Forget the old eigenvalues, so that the next ones appear without animation."""
        self._to = np.zeros(0, complex)

    def adapted(self, plot: Plot) -> Plot:
        """The plot of eigenvalues, with each point at its present place in the animation from the previous plot."""
        values = np.sort_complex(np.concatenate([[], *(each.x + 1j * each.y for each in plot.of_type(Points))]))
        if not np.array_equal(values, self._to):
            moves = len(values) and len(self._to)
            # They are paired in order of their real parts, so the rightmost stays the rightmost.
            pairs = np.linspace(len(self._to) - 1, 0, len(values)).round().astype(int)[::-1]
            self._from, self._since = (self._positions()[pairs], time.perf_counter()) if moves else (values, 0.0)
            self._to = values
        if time.perf_counter() - self._since >= _MOVING_SECONDS:
            return plot
        return spectrum_plot(plot, self._positions(), named=False)

    def _positions(self) -> Array:
        """Where the eigenvalues are now, between their old and new places."""
        share = min((time.perf_counter() - self._since) / _MOVING_SECONDS, 1.0)
        return self._from + (self._to - self._from) * share**2 * (3 - 2 * share)


class StartPrompt:
    """The card with the "Start learning" button, which lies on the empty learning curve before the first step."""

    def __init__(self, panel: PlotPanel) -> None:
        self._panel = panel
        self.button = button("Start learning", style="primary", name="Start learning (Space)")
        self._labels = label("Can it learn to reach the flag?", "title"), label("Its progress is drawn here.", "muted")
        for each in self._labels:
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.card = holder(column(*self._labels, row(None, self.button, None), gap=5, margins=(16, 10, 16, 12)), "card")
        self.card.setParent(panel.plot_2d.viewport())
        self.card.hide()

    def show_frame(self, frame: Frame) -> None:
        plot, plot_2d = self._panel.plot, self._panel.plot_2d
        is_first = frame.state == "ready" and not frame.head and Has.HILL in frame.config.offers
        wanted = bool(is_first and plot and not plot.has_data)
        if wanted:
            self.card.adjustSize()
            axes = plot_2d.mapFromScene(plot_2d.getViewBox().sceneBoundingRect()).boundingRect()
            wanted = self.card.width() <= axes.width() and self.card.height() <= axes.height()
            spare = axes.size() - self.card.size()
            self.card.move(axes.left() + spare.width() // 2, axes.top() + spare.height() // 4)
        self.card.setVisible(wanted)
