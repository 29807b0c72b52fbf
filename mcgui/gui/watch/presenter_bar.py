"""The controls that a presentation keeps: sliders, the run's buttons, and the choice of panels."""

from functools import partial

from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtWidgets import QFrame, QMenu, QWidget

from mcgui.core.capabilities import Has
from mcgui.gui.shared.widgets import action, button, column, row, with_menu
from mcgui.gui.watch.panel_grid import Stage
from mcgui.gui.watch.sliders import Knobs
from mcgui.gui.watch.transport import Toolbar
from mcgui.training.config import Config


class Slide:
    """The Panels button, which chooses the panels that a presentation shows until the problem changes."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._presenting, self._problem = stage, False, ""
        self._chosen = list(stage.cards)
        self.button = button("Panels", style="quiet", picture="down", name="Choose which panels are shown")
        with_menu(self.button, menu := QMenu(self.button))
        menu.aboutToShow.connect(partial(self._list_panels, menu))

    def show_config(self, config: Config) -> None:
        """Choose a new problem's panels: all, or for a chain, which has less room, its diagram and main plot."""
        if config.variant != self._problem:
            stage, self._problem = self._stage, config.variant
            main = [panel for panel in stage.panels if panel.chooser.currentData() in config.env.first_views]
            one_row: list[QWidget] = [stage.canvases, main[0] if main else stage.curve]
            self._chosen = one_row if Has.CHAIN in config.offers else list(stage.cards)
            self._arrange()

    def set_presenting(self, presenting: bool) -> None:
        self._presenting = presenting
        self._arrange()

    def _arrange(self) -> None:
        """Show the chosen panels in a presentation, and all of them otherwise."""
        is_reduced = self._presenting and len(self._chosen) < len(self._stage.cards)
        self._stage.show_only(self._chosen if is_reduced else None)

    def _list_panels(self, menu: QMenu) -> None:
        menu.clear()
        stage = self._stage
        titles = [
            stage.canvas.accessibleName(),
            *(each.chooser.currentText() for each in stage.panels),
        ]
        for card, title in zip(stage.cards, titles, strict=True):
            menu.addAction(entry := action(menu, title, partial(self._toggle_panel, card), checkable=True))
            entry.setChecked(card in self._chosen)
            entry.setEnabled(self._chosen != [card])

    def _toggle_panel(self, card: QWidget) -> None:
        self._chosen = [each for each in self._stage.cards if (each in self._chosen) != (each is card)]
        self._arrange()


class Lectern(QFrame):
    """The bar at the foot of a presentation: the sliders, above the run's buttons, borrowed from the toolbar."""

    def __init__(self, toolbar: Toolbar, stage: Stage) -> None:
        super().__init__()
        self.setObjectName("card")
        self.knobs, self.slide, self._toolbar = Knobs(), Slide(stage), toolbar
        top = row(self.knobs, column(self.knobs.more, self.slide.button, gap=0), gap=20)
        top.setStretch(0, 1)
        self._layout = column(top, gap=4, margins=(16, 6, 10, 8))
        self.setLayout(self._layout)
        self.hide()

    def set_presenting(self, presenting: bool) -> None:
        """Show or hide the bar. The panels give up their room first, or the window would grow."""
        if presenting:
            self.slide.set_presenting(True)
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            self._layout.addWidget(self._toolbar.transport)
            self.show()
        else:
            self.hide()
            self._toolbar.take_transport_back()
            self.slide.set_presenting(False)
