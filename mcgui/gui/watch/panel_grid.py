"""Watch's four panels: the hill or the chain, the map, and two curves."""

from collections import deque
from collections.abc import Collection, Sequence
from itertools import chain, repeat

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QStackedWidget, QWidget

from mcgui.core.capabilities import Has
from mcgui.gui.panels.car_canvas import CarCanvas
from mcgui.gui.panels.maximising import Maximiser
from mcgui.gui.panels.playback import CarScene
from mcgui.gui.panels.plot_panel import PlotPanel
from mcgui.gui.panels.sketches import ChainCanvas
from mcgui.gui.shared.widgets import button, column, holder, row, splitter, with_menu
from mcgui.gui.shared.workspace import Shell
from mcgui.gui.watch.frames import Frame
from mcgui.gui.watch.plot_overlays import CarMarker, EigenvalueAnimation, StartPrompt
from mcgui.plots.views import VIEWS_WITHOUT_VALUES, first_views, views_for
from mcgui.storage.saved_runs import PanelChoice
from mcgui.training.config import Config

PREPARING = "Compiling this method. That takes a few seconds, once."


class PanelGrid(QWidget):
    """The four panels in two rows, which can be resized, maximised or left out of a presentation."""

    views_changed = Signal()

    def __init__(self, shell: Shell, drive_menu: QMenu) -> None:
        super().__init__()
        self.car, self.chain, self.canvases = CarCanvas(), ChainCanvas(), QStackedWidget()
        drive = button("Drive", style="hill", picture="down", name="Test drives, and a race that you drive yourself")
        with_menu(drive, drive_menu)
        self.hill_buttons = row(drive, gap=4)
        self._hill = holder(column(self.car, self.hill_buttons, gap=4, stretch=(1,)))
        self.canvases.addWidget(self._hill)
        self.canvases.addWidget(self.chain)
        self.maximiser = Maximiser(self.canvases)
        self.car_clicks = self.maximiser.filter_clicks(self.car)
        self.maximiser.filter_clicks(self.chain)
        self.map, self.curve, self.second_curve = self.panels = [
            PlotPanel(shell, name) for name in ("Map", "Main plot", "Second plot")
        ]
        self.cards: list[QWidget] = [self.canvases, *self.panels]
        self.maximisers = [self.maximiser, *(panel.maximiser for panel in self.panels)]
        self.top, self.bottom = splitter(self.canvases, self.map), splitter(self.curve, self.second_curve)
        self.rows = splitter(self.top, self.bottom, upright=True)
        self.setLayout(column(self.rows))
        for panel in self.panels:
            panel.choice_changed.connect(self.views_changed)
        self.marker = CarMarker(self.map, self.car, [panel.mechanism for panel in self.panels])
        self.start_prompt = StartPrompt(self.curve)
        self._has_scene = True
        self._only: Collection[QWidget] | None = None
        self._usual_sizes: list[list[int]] = []
        self._eigenvalues, self._variant = EigenvalueAnimation(), ""
        self._redraw_order = deque(self.panels)

    @property
    def canvas(self) -> QWidget:
        """The panel that shows the problem itself: the hill or the chain."""
        return self.chain if self.canvases.currentIndex() else self.car

    @property
    def views(self) -> tuple[str, ...]:
        """The key of the view that each plot panel shows."""
        return tuple(panel.chooser.currentData() for panel in self.panels)

    def offer_views(self, config: Config, choices: Sequence[PanelChoice], *, has_values: bool) -> None:
        """List the views that suit a configuration. Each panel shows the user's choice, or else the method's own."""
        if config.variant != self._variant:
            self._eigenvalues.forget()
        self._variant, padded = config.variant, chain(choices, repeat(PanelChoice()))
        fallbacks = first_views(config) if has_values else VIEWS_WITHOUT_VALUES
        for panel, fallback, choice in zip(self.panels, fallbacks, padded, strict=False):
            groups = "map" if panel is self.map else "curve", "sketch"
            titles = {
                view.key: view.title for view in views_for(config) if view.group in groups or view.key == fallback
            }
            panel.chooser.offer(titles, choice.view if choice.view in titles else fallback)
            panel.show_as(choice)

    def start_afresh(self) -> None:
        """Reset the zoom of every plot, and end any test drive or race on the hill."""
        self.car.play(None)
        for panel in self.panels:
            panel.reset_view()

    def restore(self) -> None:
        """Undo the maximising of any card."""
        for maximiser in self.maximisers:
            maximiser.restore()

    def show_only(self, cards: Collection[QWidget] | None) -> None:
        """Show only these panels, in one row. None brings back all, in the sizes that they had."""
        if cards == self._only:
            return
        self.restore()
        splits = self.rows, self.top, self.bottom
        if self._only is None:
            self._usual_sizes = [split.sizes() for split in splits]
        self._only, sizes = cards, self._usual_sizes
        self._show_cards()
        if cards is not None:
            shares = [(5000 if card is self.canvases else 4000) if card in cards else 0 for card in self.cards]
            sizes = [[sum(shares[:2]), sum(shares[2:])], shares[:2], shares[2:]]
        self.rows.setOrientation(Qt.Orientation.Vertical if cards is None else Qt.Orientation.Horizontal)
        for split, each in zip(splits, sizes, strict=True):
            split.setSizes(each)
        self.rows.updateGeometry()
        self.updateGeometry()

    def _show_cards(self) -> None:
        for card in self.cards:
            card.setVisible(card in (self._only or self.cards) and (self._has_scene or card is not self.canvases))
        self.top.setHidden(self.canvases.isHidden() and self.map.isHidden())
        self.bottom.setHidden(self.curve.isHidden() and self.second_curve.isHidden())

    def show_view(self, key: str) -> bool:
        """Put a view in the second curve's panel, unless it is shown already. Returns whether it is visible.

        No panel moves, since a second click may be on its way to one.
        """
        if key not in self.views:
            self.choose_second_view(key)
        return any(panel.isVisible() for panel, view in zip(self.panels, self.views, strict=True) if view == key)

    def choose_second_view(self, key: str) -> None:
        self.second_curve.chooser.choose(key)
        self.views_changed.emit()

    def focus_canvas(self) -> None:
        """Give the keyboard's focus to the hill or the chain, or else to the first visible panel."""
        cards = self.canvas, *self.panels
        next((card for card in cards if card.isVisibleTo(self)), self).setFocus()

    def show_scene(self, frame: Frame) -> None:
        """Show a frame's hill or chain, and hide that panel for a problem that has neither."""
        if isinstance(frame.scene, CarScene):
            self.car.show_scene(frame.scene)
        elif frame.scene:
            self.chain.show_scene(frame.scene)
        if self._has_scene != (frame.scene is not None):
            self._has_scene = not self._has_scene
            self.restore()
            self._show_cards()
        self.canvases.setCurrentWidget(self._hill if isinstance(frame.scene, CarScene) else self.chain)

    def tick(self, frame: Frame) -> None:
        """Move the animation on and redraw changed plots: only one while training, so that no repaint is long."""
        (self.car if isinstance(frame.scene, CarScene) else self.chain).tick()
        for _ in self.panels:
            self._redraw_order.rotate(-1)
            panel = self._redraw_order[-1]
            plot = frame.details.plots.get(panel.chooser.currentData())
            if plot and panel is self.map:
                plot = self.marker.adapted(plot)
            if plot and plot.key == "eigenvalues":
                plot = self._eigenvalues.adapted(plot)
            if frame.state == "preparing":
                panel.show_message("Starting the program." if Has.OWN_CODE in frame.config.offers else PREPARING)
            elif frame.state == "not running":
                panel.show_message("This fills in once the program runs.")
            elif plot is not None and plot is not panel.plot:
                panel.show_plot(plot)
                if frame.running:
                    break
        self.marker.follow()
        self.start_prompt.show_frame(frame)
