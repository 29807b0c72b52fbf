"""A plot of the comparison, with the choice of what it shows."""

from itertools import pairwise

from PySide6.QtCore import Signal

from mcgui.analysis.measures import QUANTITIES
from mcgui.analysis.sweep import Figure, Sweep
from mcgui.gui.compare.frames import nearest
from mcgui.gui.panels.plot_panel import PlotPanel
from mcgui.gui.widgets import button
from mcgui.gui.workspace import Shell
from mcgui.plots.comparisons import VIEW_TITLES, views_of
from mcgui.plots.mean_curves import BANDS, Drawing

# For each switch of a curve: its words, its help, and the figure's value when off and when on.
_SWITCHES = {
    "against": ("By step", "Plot against training steps", "episodes", "steps"),
    "band": ("Spread", f"Make the band the {BANDS['spread']}", "interval", "spread"),
    "singles": ("Runs", "Draw single runs; click one to watch it", False, True),
}


def offered_figures(sweep: Sweep) -> dict[str, Figure]:
    """By title: a study's own figures, then the curves, then the views of the measure."""
    figures = {figure.title or VIEW_TITLES.get(figure.view, figure.view): figure for figure in sweep.figures}
    usual = {each.label: Figure(quantity=name) for name, each in QUANTITIES[sweep.family].items()}
    usual |= {VIEW_TITLES[view]: Figure(view=view) for view in views_of(sweep) if view != "curves"}
    return figures | {title: figure for title, figure in usual.items() if title not in figures}


class FigurePanel(PlotPanel):
    changed = Signal()
    run_picked = Signal(object)
    cell_picked = Signal(int)

    def __init__(self, shell: Shell, name: str) -> None:
        super().__init__(shell, name)
        self._figures: dict[str, Figure] = {}
        self._drawing: Drawing | None = None
        self._online = True
        self.switches = {}
        for order, (field, (text, help, _, _)) in enumerate(_SWITCHES.items()):
            self.switches[field] = switch = button(text, self.changed.emit, style="quiet", name=help)
            switch.setCheckable(True)
            self.header.insertWidget(2 + order, switch)
        for earlier, later in pairwise([self.chooser, *self.switches.values(), self.in_3d]):
            self.setTabOrder(earlier, later)
        self.chooser.activated.connect(lambda: self.choose(self.chooser.currentData()))
        self.picked.connect(self._pick)

    @property
    def figure(self) -> Figure:
        figure = self._figures[self.chooser.currentData()].model_copy(update={"surface": False})
        if not _is_curves(figure):
            return figure
        switched = {field: _SWITCHES[field][2 + switch.isChecked()] for field, switch in self.switches.items()}
        # The book's points are by episode.
        return figure.model_copy(update=switched | ({"book": {}} if switched["against"] != figure.against else {}))

    def offer(self, sweep: Sweep, preferred: str, keep: bool) -> None:
        """With `keep`, the view stays if this sweep has it too."""
        old, self._figures, self._online = self.chooser.currentData(), offered_figures(sweep), sweep.family == "online"
        self.chooser.offer({title: title for title in self._figures}, old)
        if not (keep and old in self._figures):
            self.choose(preferred)
        self._drawing = None

    def choose(self, title: str) -> None:
        self.chooser.choose(title)
        figure = self._figures[title]
        for field, switch in self.switches.items():
            switch.setChecked(getattr(figure, field) == _SWITCHES[field][3])
            switch.setVisible(_is_curves(figure) and (self._online or field != "against"))
        self.in_3d.setChecked(figure.surface)
        self.changed.emit()

    def show_drawing(self, drawing: Drawing) -> None:
        self._drawing = drawing
        self.show_plot(drawing.plot)
        if self.figure.run is None:  # A surface over a handful of named cells would say nothing.
            self.in_3d.hide()

    def _pick(self, x: float, y: float) -> None:
        if self._drawing:
            plot, runs, cells = self._drawing
            if place := nearest(plot, runs, x, y):
                self.run_picked.emit(place)
            elif (cell := nearest(plot, cells, x, y)) is not None:
                self.cell_picked.emit(cell)


def _is_curves(figure: Figure) -> bool:
    return figure.view == "curves" and figure.run is None
