"""The words around a live plot are whole."""

from dataclasses import replace

from PySide6.QtCore import QEvent, QObject, QPoint
from PySide6.QtGui import QRegion

from mcgui.gui.panels.plot_2d import Plot2D
from mcgui.plots.model import Mark
from tests.gui.driver import wait
from tests.plots.samples import curves


def test_axis_labels_stay_whole_in_a_crowded_presentation(launch):
    app = launch("baird-td")
    app.finish()
    app.press("F5")
    app.grid.show_only(None)
    app.window.showNormal()
    app.window.resize(1280, 720)
    wait(0.3)
    assert app.grid.second_curve.isVisible() and app.window.height() == 720
    for plot_2d in (panel.plot_2d for panel in app.grid.panels if panel.plot_2d.isVisible()):
        axis = plot_2d.getAxis("left")
        top = axis.label.sceneBoundingRect().top() + axis.label.document().documentMargin()
        assert axis.label.toPlainText() == axis.axis.label and top >= -0.5


class Repainted(QObject):
    region = QRegion()

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            self.region = self.region.united(event.region())
        return False


def test_words_in_the_margin_leave_no_copy_when_the_axes_move(qtbot):
    qtbot.addWidget(plot_2d := Plot2D())
    plot_2d.show_plot(replace(curves(), layers=[*curves().layers, Mark("edit", 1)]))
    plot_2d.show()
    plot_2d.plotItem.layout.setContentsMargins(0, 7, 100, 3)
    wait(0.2)
    plot_2d.viewport().installEventFilter(repainted := Repainted())
    plot_2d.plotItem.layout.setContentsMargins(0, 7, 160, 3)
    wait(0.2)
    assert repainted.region.contains(QPoint(plot_2d.viewport().width() - 5, plot_2d.height() // 2))
