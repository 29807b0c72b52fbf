"""The page on which a comparison is changed: its form, two plots and the tables."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFrame

from mcgui.gui.compare.figure_panel import FigurePanel, offered_figures
from mcgui.gui.compare.frames import Frame, OnScreen
from mcgui.gui.compare.sidebar import Sidebar
from mcgui.gui.compare.tables import Results
from mcgui.gui.shared.widgets import column, holder, row, splitter
from mcgui.gui.shared.workspace import Shell
from mcgui.storage.saved_runs import PanelChoice
from mcgui.sweeps.figures import VIEW_TITLES
from mcgui.sweeps.plan import Sweep


class Bench(QFrame):
    """It runs nothing itself. Give it frames that were made for `on_screen`."""

    views_changed = Signal()
    panels_chosen = Signal()  # The user has changed what a plot shows.
    run_picked = Signal(object)

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._sweep: Sweep | None = None
        self.sidebar, self.results = Sidebar(shell.watched_config), Results()
        self.panels = FigurePanel(shell, "Left plot"), FigurePanel(shell, "Right plot")
        self._side = holder(column(self.sidebar), "card")
        self._side.setFixedWidth(262)
        plots = splitter(*self.panels)
        plots.setSizes([1000, 1000])
        stage = splitter(plots, self.results, upright=True)
        stage.setSizes([1240, 760])
        self.setLayout(row(self._side, stage, margins=(0, 0, 0, 4)))
        # One part of a frame is painted at a time, so that no single repaint holds the window up.
        self._painting: deque[Callable[[], Any]] = deque()
        self._painter = QTimer(self, interval=8)
        self._painter.timeout.connect(lambda: self._painting.popleft()() if self._painting else self._painter.stop())
        self.results.selection_changed.connect(self.views_changed)
        self.results.run_picked.connect(self.run_picked)
        for panel in self.panels:
            panel.changed.connect(self.views_changed)
            panel.changed.connect(self.panels_chosen)
            panel.choice_changed.connect(self.panels_chosen)
            panel.run_picked.connect(self.run_picked)
            panel.cell_picked.connect(self.results.choose)

    @property
    def settled(self) -> bool:
        return not self._painting

    @property
    def reference(self) -> int | None:
        """The cell that the others are measured from."""
        return next(iter(self.results.chosen), None)

    @property
    def on_screen(self) -> OnScreen:
        assert self._sweep
        chosen = tuple(cell for cell in self.results.chosen if cell < len(self._sweep.cells))
        return OnScreen(tuple(panel.figure for panel in self.panels), chosen)

    def show_sweep(self, sweep: Sweep, keep_views: bool, choices: tuple[PanelChoice, ...]) -> None:
        self._sweep = sweep
        self._painting.clear()
        self.blockSignals(True)  # Until both plots know their views.
        self.results.summary.clearSelection()
        self.sidebar.show_sweep(sweep)
        for panel, title in zip(self.panels, _first_views(sweep), strict=True):
            panel.offer(sweep, title, keep_views)
        for panel, choice in zip(self.panels, choices, strict=False):
            panel.restore(choice)
        self.blockSignals(False)

    def show_frame(self, frame: Frame) -> None:
        self._painting.clear()
        self._painting.append(partial(self.results.show_frame, frame))
        self._painting += [
            partial(panel.show_drawing, each) for panel, each in zip(self.panels, frame.drawings, strict=True)
        ]
        self._painter.start()

    def set_presenting(self, presenting: bool) -> None:
        for part in (self._side, self.results.runs_card):
            part.setVisible(not presenting)
        for panel in self.panels:
            panel.set_presenting(presenting)

    def shut_down(self) -> None:
        self._painter.stop()


def _first_views(sweep: Sweep) -> list[str]:
    """A study's first figures, or else the curves and the view that says most about what is varied."""
    titles = list(offered_figures(sweep))
    if len(sweep.figures) > 1 or not sweep.quantities:
        return titles[:2]
    return [titles[0], VIEW_TITLES["sensitivity" if sweep.vary and not sweep.figures else "distribution"]]
