"""What stays within reach in a presentation."""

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
    """The choice lasts until the problem changes."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._presenting, self._problem = stage, False, ""
        self._chosen = list(stage.cards)
        self.button = button("Panels", style="quiet", picture="down", name="Choose which panels are shown")
        with_menu(self.button, menu := QMenu(self.button))
        menu.aboutToShow.connect(partial(self._fill, menu))

    def show_config(self, config: Config) -> None:
        """The triad's switches leave room for one row: a chain's diagram, and the plot that tells its story."""
        if config.variant != self._problem:
            stage, self._problem = self._stage, config.variant
            story = next(
                (panel for panel in stage.panels if panel.chooser.currentData() in config.env.first_views), None
            )
            self._chosen = [stage.canvases, story or stage.curve] if Has.CHAIN in config.offers else list(stage.cards)
            self._arrange()

    def set_presenting(self, presenting: bool) -> None:
        self._presenting = presenting
        self._arrange()

    def _arrange(self) -> None:
        is_reduced = self._presenting and len(self._chosen) < len(self._stage.cards)
        self._stage.show_only(self._chosen if is_reduced else None)

    def _fill(self, menu: QMenu) -> None:
        menu.clear()
        stage = self._stage
        titles = [
            stage.canvas.accessibleName(),
            *(each.chooser.currentText() for each in stage.panels),
        ]
        for card, title in zip(stage.cards, titles, strict=True):
            menu.addAction(entry := action(menu, title, partial(self._switch, card), checkable=True))
            entry.setChecked(card in self._chosen)
            entry.setEnabled(self._chosen != [card])

    def _switch(self, card: QWidget) -> None:
        self._chosen = [each for each in self._stage.cards if (each in self._chosen) != (each is card)]
        self._arrange()


class Lectern(QFrame):
    """The live parameters above the transport. It borrows the toolbar, so that there is only one."""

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
        """Room is made before it is taken, or the window would grow."""
        if presenting:
            self.slide.set_presenting(True)
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            self._layout.addWidget(self._toolbar.transport)
            self.show()
        else:
            self.hide()
            self._toolbar.take_transport_back()
            self.slide.set_presenting(False)
