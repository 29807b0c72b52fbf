"""Before the first step, the empty learning curve says what will be drawn there, and offers to begin."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt

from mcgui.core.capabilities import Has
from mcgui.gui.panels.plot_panel import PlotPanel
from mcgui.gui.shared.widgets import button, column, holder, label, row
from mcgui.gui.watch.frames import Frame


class Invitation:
    def __init__(self, panel: PlotPanel, run: Callable[[], Any]) -> None:
        self._panel = panel
        self.button = button("Start learning", run, style="primary", name="Start learning (Space)")
        self._words = label("Can it learn to reach the flag?", "title"), label("Its progress is drawn here.", "muted")
        for each in self._words:
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.card = holder(column(*self._words, row(None, self.button, None), gap=5, margins=(16, 10, 16, 12)), "card")
        self.card.setParent(panel.flat.viewport())
        self.card.hide()

    def show_frame(self, frame: Frame) -> None:
        plot, flat = self._panel.plot, self._panel.flat
        is_first = frame.state == "ready" and not frame.head and Has.HILL in frame.config.offers
        wanted = bool(is_first and plot and not plot.has_data)
        if wanted:
            self.card.adjustSize()
            axes = flat.mapFromScene(flat.getViewBox().sceneBoundingRect()).boundingRect()
            wanted = self.card.width() <= axes.width() and self.card.height() <= axes.height()
            spare = axes.size() - self.card.size()
            self.card.move(axes.left() + spare.width() // 2, axes.top() + spare.height() // 4)
        self.card.setVisible(wanted)
