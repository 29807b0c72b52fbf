"""A plot of the comparison, with the choice of what it shows."""

from itertools import pairwise

from PySide6.QtCore import Signal

from mcgui.gui.compare.frames import nearest
from mcgui.gui.panels.plot_panel import PlotPanel
from mcgui.gui.shared.widgets import button
from mcgui.gui.shared.workspace import Shell
from mcgui.storage.saved_runs import PanelChoice
from mcgui.sweeps.figures import title_of, views_of
from mcgui.sweeps.plan import FigureSpec, Sweep
from mcgui.sweeps.plots import BANDS, ClickablePlot
from mcgui.sweeps.wording import figure_without_wording, numbered

# For each switch of a curve: its words, its help, and the figure's value when off and when on.
_SWITCHES = {
    "against": ("By step", "Plot against training steps", "episodes", "steps"),
    "band": ("Spread", f"Make the band the {BANDS['spread']}", "interval", "spread"),
    "singles": ("Runs", "Draw single runs; click one to watch it", False, True),
}


def offered_figures(sweep: Sweep) -> dict[str, FigureSpec]:
    """By title: a study's own figures, then the curves, then the views of the measure."""
    figures = dict(zip(numbered([title_of(sweep, each) for each in sweep.figures]), sweep.figures, strict=True))
    usual = [FigureSpec(quantity=name) for name in sweep.quantities]
    usual += [FigureSpec(view=view) for view in views_of(sweep) if view != "curves"]
    return figures | {title: figure for figure in usual if (title := title_of(sweep, figure)) not in figures}


class FigurePanel(PlotPanel):
    changed = Signal()
    run_picked = Signal(object)
    cell_picked = Signal(int)

    def __init__(self, shell: Shell, name: str) -> None:
        super().__init__(shell, name)
        self._figures: dict[str, FigureSpec] = {}
        self._drawing: ClickablePlot | None = None
        self._sweep: Sweep | None = None
        self.switches = {}
        for order, (field, (text, help, _, _)) in enumerate(_SWITCHES.items()):
            self.switches[field] = switch = button(text, self._switched, style="quiet", name=help)
            switch.setCheckable(True)
            self.header.insertWidget(2 + order, switch)
        for earlier, later in pairwise([self.chooser, *self.switches.values(), self.in_3d]):
            self.setTabOrder(earlier, later)
        self.chooser.activated.connect(lambda: self.choose(self.chooser.currentData()))
        self.picked.connect(self._pick)

    @property
    def figure(self) -> FigureSpec:
        figure = self._figures[self.chooser.currentData()].model_copy(update={"surface": False})
        if not _is_curves(figure):
            return figure
        switched = {field: _SWITCHES[field][2 + switch.isChecked()] for field, switch in self.switches.items()}
        if (
            switched["against"] != figure.against
        ):  # Its title, its file's name and the book's points were for that axis.
            figure = figure_without_wording(figure).model_copy(update={"key": ""})
        elif any(getattr(figure, field) != value for field, value in switched.items()):
            figure = figure.model_copy(update={"note": ""})
        return figure.model_copy(update=switched)

    @property
    def choice(self) -> PanelChoice:
        switches = {field: switch.isChecked() for field, switch in self.switches.items()}
        return super().choice.model_copy(update={"switches": switches})

    def restore(self, choice: PanelChoice) -> None:
        """Show the figure that the user had chosen, as it was then, if the sweep has it."""
        if choice.view in self._figures:
            self.choose(choice.view)
            for field, switch in self.switches.items():
                switch.setChecked(choice.switches.get(field, False))
            self.show_as(choice)
            self._switched()

    def offer(self, sweep: Sweep, preferred: str, keep: bool) -> None:
        """With `keep`, the view stays if this sweep has it too, even under another title."""
        if not keep:
            self.show_as(PanelChoice())
        old = self._figures.get(self.chooser.currentData()) if keep else None
        self._sweep, self._figures = sweep, offered_figures(sweep)
        same = [
            title
            for title, each in self._figures.items()
            if old and figure_without_wording(each) == figure_without_wording(old)
        ]
        self.chooser.offer({title: title for title in self._figures}, next(iter(same), None))
        if same:
            self._retitle()
        else:
            self.choose(preferred)
        self._drawing = None

    def choose(self, title: str) -> None:
        self.chooser.choose(title)
        assert self._sweep
        figure, has_episodes = self._figures[title], self._sweep.cells[0].config.run.budget_name == "episodes"
        for field, switch in self.switches.items():
            switch.setChecked(getattr(figure, field) == _SWITCHES[field][3])
            switch.setVisible(_is_curves(figure) and (has_episodes or field != "against"))
        self.in_3d.setChecked(figure.surface)
        self._switched()

    def _switched(self) -> None:
        self._retitle()
        self.changed.emit()

    def _retitle(self) -> None:
        """The chosen title follows the axis that the curves are drawn against."""
        assert self._sweep
        for index, (title, figure) in enumerate(self._figures.items()):
            turned = index == self.chooser.currentIndex() and self.figure.against != figure.against
            self.chooser.setItemText(index, title_of(self._sweep, self.figure) if turned else title)

    def show_drawing(self, drawing: ClickablePlot) -> None:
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


def _is_curves(figure: FigureSpec) -> bool:
    return figure.view == "curves" and figure.run is None
