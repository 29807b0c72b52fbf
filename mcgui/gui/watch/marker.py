"""The car on the map and in sketches. It follows the canvas, which alone knows how far a replay has come."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from mcgui.gui.panels.car_canvas import CarCanvas
from mcgui.gui.panels.mechanism_view import MechanismView
from mcgui.gui.panels.plot_panel import PlotPanel
from mcgui.gui.shared.theme import theme
from mcgui.gui.watch.frames import Frame
from mcgui.plots.model import Line, Plot
from mcgui.training.evaluation import Drive


class CarMarker(QWidget):
    """A widget of its own, since redrawing the whole map for each move of the car would slow training."""

    def __init__(self, panel: PlotPanel, canvas: CarCanvas, mechanisms: Sequence[MechanismView]) -> None:
        super().__init__(panel.flat.viewport())
        self._panel, self._canvas, self._mechanisms = panel, canvas, mechanisms
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._source: tuple[Plot | None, Drive | None] = None, None
        self._map: Plot | None = None
        self._has_dot = False
        self.hide()

    def adapted(self, frame: Frame) -> Frame:
        """With a map that has no dot, and that has the path of the drive that the canvas is playing."""
        key, played = self._panel.chooser.currentData(), self._canvas.played
        plot = frame.details.plots.get(key)
        if plot is None:
            return frame
        if plot is not self._source[0] or played is not self._source[1]:
            layers = [layer for layer in plot.layers if layer.role != "car"]
            self._source, self._has_dot = (plot, played), len(layers) < len(plot.layers)
            for index, layer in enumerate(layers):
                if played and isinstance(layer, Line) and layer.role == "path":
                    layers[index] = replace(layer, x=played.path[:, 0], y=played.path[:, 1])
            self._map = replace(plot, layers=layers)
        assert self._map
        return replace(frame, details=replace(frame.details, plots={**frame.details.plots, key: self._map}))

    def follow(self) -> None:
        pose, flat = self._canvas.pose, self._panel.flat
        for mechanism in self._mechanisms:
            mechanism.follow((pose.position, pose.velocity) if pose else None)
        in_view = pose is not None and flat.getViewBox().viewRect().adjusted(-1e-9, -1e-9, 1e-9, 1e-9).contains(
            pose.position, pose.velocity
        )
        self.setVisible(self._has_dot and in_view)
        if pose and self._has_dot:
            centre = flat.mapFromScene(flat.getViewBox().mapViewToScene(QPointF(pose.position, pose.velocity)))
            reach = round(6 * theme().scale)
            self.setGeometry(centre.x() - reach, centre.y() - reach, 2 * reach, 2 * reach)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(theme().colour("card"))
            painter.setBrush(theme().colour("car"))
            painter.drawEllipse(QRectF(self.rect()).adjusted(1, 1, -1, -1))
