"""The controls that a presentation keeps: sliders, the run's buttons, and the choice of panels."""

from functools import partial

from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtWidgets import QFrame, QMenu, QWidget

from mcgui.core.capabilities import Has
from mcgui.gui.shared.widgets import action, button, column, live_menu, with_menu
from mcgui.gui.watch.panel_grid import PanelGrid
from mcgui.gui.watch.sliders import ParameterSliders
from mcgui.gui.watch.toolbar import Toolbar
from mcgui.training.config import Config


class PanelPicker:
    """The Panels button, which chooses the panels that a presentation shows until the problem changes."""

    def __init__(self, grid: PanelGrid) -> None:
        self._grid, self._presenting, self._problem = grid, False, ""
        self.chosen = list(grid.cards)
        self.button = button("Panels", style="quiet", picture="down", name="Choose which panels are shown")
        with_menu(self.button, live_menu(self.button, self._list_panels))

    def show_config(self, config: Config) -> None:
        """Pick the panels to present for a new problem: all, or for a chain only its diagram and main plot."""
        if config.variant != self._problem:
            grid, self._problem = self._grid, config.variant
            main = [panel for panel in grid.panels if panel.chooser.currentData() in config.env.first_views]
            one_row: list[QWidget] = [grid.canvases, main[0] if main else grid.curve]
            self.choose(one_row if Has.CHAIN in config.offers else list(grid.cards))

    def set_presenting(self, presenting: bool) -> None:
        self._presenting = presenting
        self._arrange()

    def _arrange(self) -> None:
        """Show the chosen panels in a presentation, and all of them otherwise."""
        is_reduced = self._presenting and len(self.chosen) < len(self._grid.cards)
        self._grid.show_only(self.chosen if is_reduced else None)

    def _list_panels(self, menu: QMenu) -> None:
        grid = self._grid
        titles = [
            grid.canvas.accessibleName(),
            *(each.chooser.currentText() for each in grid.panels),
        ]
        for card, title in zip(grid.cards, titles, strict=True):
            menu.addAction(entry := action(menu, title, partial(self._toggle_panel, card), checkable=True))
            entry.setChecked(card in self.chosen)
            entry.setEnabled(self.chosen != [card])

    def _toggle_panel(self, card: QWidget) -> None:
        self.choose([each for each in self._grid.cards if (each in self.chosen) != (each is card)])

    def choose(self, cards: list[QWidget]) -> None:
        self.chosen = cards
        self._arrange()


class PresenterBar(QFrame):
    """The bar at the foot of a presentation: the sliders, above the run's buttons, borrowed from the toolbar."""

    def __init__(self, toolbar: Toolbar, grid: PanelGrid) -> None:
        super().__init__()
        self.setObjectName("card")
        self.sliders, self.panel_picker, self._toolbar = ParameterSliders(), PanelPicker(grid), toolbar
        self.sliders.menus.addWidget(self.panel_picker.button)
        self._layout = column(self.sliders, gap=4, margins=(16, 6, 10, 8))
        self.setLayout(self._layout)
        self.hide()

    def set_presenting(self, presenting: bool) -> None:
        """Show or hide the bar. The panels give up their room first, or the window would grow."""
        if presenting:
            self.panel_picker.set_presenting(True)
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            self._layout.addWidget(self._toolbar.transport)
            self.show()
        else:
            self.hide()
            self._toolbar.take_transport_back()
            self.panel_picker.set_presenting(False)
