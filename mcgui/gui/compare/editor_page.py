"""The page on which a comparison is changed: its form, two plots and the tables."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import TypeVar

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from mcgui.core.records import Array
from mcgui.gui.compare.controller import Frame, OnScreen
from mcgui.gui.compare.sidebar import Sidebar
from mcgui.gui.compare.tables import ResultTables
from mcgui.gui.panels.plot_panel import PlotPanel
from mcgui.gui.shared.widgets import PacedUpdates, button, column, holder, row, splitter
from mcgui.gui.shared.workspace import Shell
from mcgui.plots.model import Image, Plot
from mcgui.storage.saved_runs import PanelChoice
from mcgui.sweeps.figures import title_of, views_of
from mcgui.sweeps.plan import FigureSpec, Sweep
from mcgui.sweeps.plots import BANDS, ClickablePlot
from mcgui.sweeps.wording import figure_without_wording, numbered

_REACH = 0.04  # Of the plot's size: how near a click must be.
Target = TypeVar("Target")
# For each switch of a curve: its words, its help, and the figure's value when off and when on.
_SWITCHES = {
    "against": ("By step", "Plot against training steps", "episodes", "steps"),
    "band": ("Spread", f"Make the band the {BANDS['spread']}", "interval", "spread"),
    "singles": ("Runs", "Draw single runs; click one to watch it", False, True),
}


def _key_of(figure: FigureSpec) -> str:
    """The key under which a figure is chosen and saved, such as "curves quantity=steps". It has none of its wording."""
    fields = figure_without_wording(figure).model_dump(exclude={"view"}, exclude_defaults=True)
    return " ".join([figure.view, *(f"{name}={value}" for name, value in fields.items())])


def _offered_figures(sweep: Sweep) -> dict[str, FigureSpec]:
    """The figures that a sweep offers, by key: a study's own, then the curves, then the measure's views."""
    usual = [FigureSpec(quantity=name) for name in sweep.quantities]
    usual += [FigureSpec(view=view) for view in views_of(sweep) if view != "curves"]
    listed = {title_of(sweep, each) for each in sweep.figures}  # Namesakes could not be told apart in the list.
    figures = [*sweep.figures, *(each for each in usual if title_of(sweep, each) not in listed)]
    return dict(zip(numbered(list(map(_key_of, figures))), figures, strict=True))


class FigurePanel(PlotPanel):
    """A plot panel in Compare, in which the user chooses a figure and can click on a run or a cell."""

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
            self.switches[field] = switch = button(text, self._emit_figure_changed, style="quiet", name=help)
            switch.setCheckable(True)
            self.header.insertWidget(2 + order, switch)
        for earlier, later in pairwise([self.chooser, *self.switches.values(), self.in_3d]):
            self.setTabOrder(earlier, later)
        self.chooser.activated.connect(lambda: self.choose(self.chooser.currentData()))
        self.picked.connect(self._pick_run_or_cell)

    @property
    def figure(self) -> FigureSpec:
        """The figure that is chosen, as its switches have changed it."""
        figure = self._figures[self.chooser.currentData()].model_copy(update={"surface": False})
        if not _is_curves(figure):
            return figure
        switched = {field: _SWITCHES[field][2 + switch.isChecked()] for field, switch in self.switches.items()}
        # A figure's title, its file's name and the book's points hold only for its own x axis.
        if switched["against"] != figure.against:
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
            self._emit_figure_changed()

    def offer(self, sweep: Sweep, preferred: str, keep: bool) -> None:
        """List a sweep's figures, and choose the `preferred`. With `keep`, the old one stays if the sweep has it."""
        if not keep:
            self.show_as(PanelChoice())
        old = self._figures.get(self.chooser.currentData()) if keep else None
        self._sweep, self._figures = sweep, _offered_figures(sweep)
        self.chooser.offer(self._titles())
        if old and _key_of(old) in self._figures:
            self.chooser.choose(_key_of(old))
            self._retitle()
        else:
            self.choose(preferred)
        self._drawing = None

    def choose(self, key: str) -> None:
        self.chooser.choose(key)
        assert self._sweep
        figure, has_episodes = self._figures[key], self._sweep.cells[0].config.run.budget_name == "episodes"
        for field, switch in self.switches.items():
            switch.setChecked(getattr(figure, field) == _SWITCHES[field][3])
            switch.setVisible(_is_curves(figure) and (has_episodes or field != "against"))
        self.in_3d.setChecked(figure.surface)
        self._emit_figure_changed()

    def _emit_figure_changed(self) -> None:
        self._retitle()
        self.changed.emit()

    def _titles(self) -> dict[str, str]:
        """The titles in the list of figures, by key."""
        assert self._sweep
        titles = numbered([title_of(self._sweep, each) for each in self._figures.values()])
        return dict(zip(self._figures, titles, strict=True))

    def _retitle(self) -> None:
        """Make the chosen figure's title name the axis that its curves are now drawn against."""
        assert self._sweep
        for index, (key, title) in enumerate(self._titles().items()):
            turned = index == self.chooser.currentIndex() and self.figure.against != self._figures[key].against
            self.chooser.setItemText(index, title_of(self._sweep, self.figure) if turned else title)

    def show_drawing(self, drawing: ClickablePlot) -> None:
        self._drawing, self.offers_3d = drawing, self.figure.run is not None
        self.show_plot(drawing.plot)

    def _pick_run_or_cell(self, x: float, y: float) -> None:
        if self._drawing:
            plot, runs, cells, _ = self._drawing
            if place := _nearest(plot, runs, x, y):
                self.run_picked.emit(place)
            elif (cell := _nearest(plot, cells, x, y)) is not None:
                self.cell_picked.emit(cell)


def _is_curves(figure: FigureSpec) -> bool:
    return figure.view == "curves" and figure.run is None


def _nearest(plot: Plot, targets: Sequence[tuple[Target, Array, Array]], x: float, y: float) -> Target | None:
    """The run or configuration on a plot that lies nearest to a click at (x, y), measured as it looks on screen."""
    if not targets:
        return None
    owners = np.repeat(np.arange(len(targets)), [len(xs) for _, xs, _ in targets])
    squares = np.zeros(len(owners))
    with np.errstate(all="ignore"):
        for axis, click, parts in (
            (plot.x, x, [each[1] for each in targets]),
            (plot.y, y, [each[2] for each in targets]),
        ):
            scale = np.log10 if axis.log else np.asarray
            values = scale(np.concatenate(parts).astype(float))
            ends = scale(axis.limits) if axis.limits else values[np.isfinite(values)]
            squares += ((values - scale(click)) / (np.ptp(ends) if len(ends) and np.ptp(ends) else 1.0)) ** 2
    squares[np.isnan(squares)] = math.inf
    reach = math.inf if plot.of_type(Image) else _REACH  # The cells of a heat map leave no gaps.
    return targets[owners[squares.argmin()]][0] if len(squares) and squares.min() < reach**2 else None


class EditorPage(QFrame):
    """Compare's page with a comparison's settings form, two plots and the tables of results."""

    views_changed = Signal()
    panels_chosen = Signal()  # The user has changed what a plot shows.
    run_picked = Signal(object)

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._sweep: Sweep | None = None
        self.sidebar, self.results = Sidebar(shell.watched_config), ResultTables()
        self.panels = FigurePanel(shell, "Left plot"), FigurePanel(shell, "Right plot")
        self._side = holder(column(self.sidebar), "card")
        self._side.setFixedWidth(262)
        plots = splitter(*self.panels, sizes=(1000, 1000))
        body = splitter(plots, self.results, upright=True, sizes=(1240, 760))
        self.setLayout(row(self._side, body, margins=(0, 0, 0, 4)))
        self.updates = PacedUpdates(self)
        self.results.summary.selectionModel().selectionChanged.connect(lambda: self.views_changed.emit())
        self.results.run_picked.connect(self.run_picked)
        for panel in self.panels:
            panel.changed.connect(self.views_changed)
            panel.changed.connect(self.panels_chosen)
            panel.choice_changed.connect(self.panels_chosen)
            panel.run_picked.connect(self.run_picked)
            panel.cell_picked.connect(self.results.summary.selectRow)

    @property
    def reference(self) -> int | None:
        """The index of the configuration selected in the table, from which the others' differences are measured."""
        return next(iter(self.results.chosen), None)

    @property
    def on_screen(self) -> OnScreen:
        assert self._sweep
        chosen = tuple(cell for cell in self.results.chosen if cell < len(self._sweep.cells))
        return OnScreen(tuple(panel.figure for panel in self.panels), chosen)

    def show_sweep(self, sweep: Sweep, keep_views: bool, choices: tuple[PanelChoice, ...]) -> None:
        self._sweep = sweep
        self.updates.waiting.clear()
        self.blockSignals(True)  # Until both plots know their views.
        self.results.summary.clearSelection()
        self.sidebar.show_sweep(sweep)
        for panel, key in zip(self.panels, _first_views(sweep), strict=True):
            panel.offer(sweep, key, keep_views)
        for panel, choice in zip(self.panels, choices, strict=False):
            panel.restore(choice)
        self.blockSignals(False)

    def show_frame(self, frame: Frame) -> None:
        self.updates.add(self.results, partial(self.results.show_frame, frame))
        for panel, drawing in zip(self.panels, frame.drawings, strict=True):
            self.updates.add(panel, partial(panel.show_drawing, drawing))

    def set_presenting(self, presenting: bool) -> None:
        for part in (self._side, self.results.runs_card):
            part.setVisible(not presenting)
        for panel in self.panels:
            panel.set_presenting(presenting)


def _first_views(sweep: Sweep) -> list[str]:
    """The keys of the two figures that Compare shows first: a study's first two, or the curves and the scores."""
    keys = list(figures := _offered_figures(sweep))
    if len(sweep.figures) > 1 or not sweep.quantities:
        return keys[:2]
    scores = FigureSpec(view="sensitivity" if sweep.vary and not sweep.figures else "distribution")
    return [keys[0], next((key for key in keys if figures[key] == scores), keys[0])]
