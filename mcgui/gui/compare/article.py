"""A study as one page: every figure of every part, with what they show written beside them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QScrollArea, QWidget

from mcgui.experiments.study import Study
from mcgui.gui.compare.frames import Frame
from mcgui.gui.compare.tables import TextTable
from mcgui.gui.panels.plot_panel import PlotPanel
from mcgui.gui.shared.paper import comparison_for_paper
from mcgui.gui.shared.widgets import GAP, button, column, holder, label, row, shrinkable, splitter, tooltip
from mcgui.gui.shared.workspace import Shell
from mcgui.plots.model import Plot
from mcgui.plots.series import recoloured
from mcgui.sweeps.colours import study_colours
from mcgui.sweeps.figures import figures_of, title_of
from mcgui.sweeps.plan import FigureSpec, Sweep
from mcgui.sweeps.plots import ClickablePlot
from mcgui.sweeps.summary import INTERVAL, OVER_OPTIMUM

_MARGIN = 250  # The width of the words.
_ROW_HEIGHT, _ONLY_ROW_HEIGHT = 312, 400
_LONGEST_TABLE = 8  # Rows. A grid of cells is read from its figures.


class Illustration(PlotPanel):
    """A panel that always shows one figure."""

    def __init__(self, shell: Shell, title: str, figure: FigureSpec) -> None:
        super().__init__(shell, title)
        self._of_one_run = figure.run is not None
        self._drawn: Plot | None = None
        self.in_3d.setChecked(figure.surface)
        self.chooser.offer({title: title}, title)
        self.chooser.hide()
        heading = shrinkable(label(title, "heading", wrap=True))
        heading.setToolTip(tooltip(title))
        heading.setContentsMargins(5, 0, 0, 0)
        self.header.insertWidget(0, heading, 1000)
        self.show_message("Waiting for its turn…")

    def show_drawing(self, drawing: ClickablePlot, colours: Mapping[str, str]) -> None:
        if drawing.plot is not self._drawn:
            self._drawn = drawing.plot
            self.show_plot(recoloured(drawing.plot, colours))
            if not self._of_one_run:  # A surface over a handful of named cells would say nothing.
                self.in_3d.hide()


class Section(QWidget):
    """One part of a study. `opening` goes above its words."""

    def __init__(
        self, shell: Shell, sweep: Sweep, explore: Callable[[], Any], opening: list[QWidget], colours: Mapping[str, str]
    ) -> None:
        super().__init__()
        self._colours = colours
        self._shell, self._sweep, self.figures = shell, sweep, figures_of(sweep)
        self.panels: list[Illustration] = []
        self.paper_contents: Any = None  # Gathers what a figure for a paper needs.
        self.findings, self.measure = label(wrap=True), label(style="heading")
        judged_by = label(sweep.measures[sweep.measure_name].label, "note", wrap=True)
        finding = column(label("FINDING", "section"), judged_by, self.findings, gap=4, margins=(11, 9, 11, 10))
        self.explore = button("Change it, or look closer  →", explore, name=f"Explore {sweep.heading}")
        self.table = TextTable(f"Summary of {sweep.heading}")
        self.table.setSelectionMode(TextTable.SelectionMode.NoSelection)
        self._found = holder(finding, "card")
        self._summary = holder(column(self.measure, self.table, gap=2, margins=(11, 8, 6, 4)), "card")
        about = column(label(sweep.heading, "heading", wrap=True), label(sweep.about, "muted", wrap=True), gap=4)
        words = holder(column(*opening, about, self._found, self.explore, None, gap=12, margins=(4, 4, 4, 0)))
        words.setFixedWidth(_MARGIN)
        self.setLayout(row(words, column(self._grid(), self._summary, None), gap=12))
        self._found.hide()
        self._summary.hide()

    def show_drawing(self, index: int, drawing: ClickablePlot | None) -> None:
        """A panel is made when it is first asked for, since making a page of them at once would stall the window."""
        for figure in self.figures[len(self.panels) : index + 1]:
            line, place = divmod(len(self.panels), self._rows[0].count())
            self.panels.append(Illustration(self._shell, title_of(self._sweep, figure), figure))
            if blank := self._rows[line].replaceWidget(place, self.panels[-1]):
                blank.deleteLater()
        if drawing:
            self.panels[index].paper_contents = self.paper_contents
            self.panels[index].show_drawing(drawing, self._colours)

    def show_words(self, frame: Frame) -> None:
        standings = frame.comparison.standings()
        self.findings.setText(" ".join(filter(None, [_result(frame), frame.findings])))
        self._found.setVisible(bool(self.findings.text()))
        if 1 < len(standings.scores) <= _LONGEST_TABLE:
            self.measure.setText(standings.measure.label)
            self.table.show_columns(frame.table, standings.best)
            self.table.setFixedHeight(self.table.full_height)
            self._summary.show()

    def _grid(self) -> QWidget:
        """Of splitters, in which any panel can be maximised."""
        count = len(self.figures)
        across = 3 if count % 3 == 0 or count == 5 else 2
        blanks = [holder(column(), "card") for _ in self.figures]
        self._rows = rows = [splitter(*blanks[first : first + across]) for first in range(0, count, across)]
        grid = splitter(*rows, upright=True)
        for each in (grid, *rows):
            each.setSizes([1000] * each.count())
        grid.setFixedHeight(_ONLY_ROW_HEIGHT if len(rows) == 1 else len(rows) * (_ROW_HEIGHT + GAP) - GAP)
        return grid


class Article(QScrollArea):
    """It runs nothing itself. Give it frames that were made for `figures`, part by part."""

    explored = Signal(str)

    def __init__(self, shell: Shell) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("The study")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._shell = shell
        self.sections: dict[str, Section] = {}
        # One panel is painted at a time, so that no single repaint holds the window up.
        self._painting: dict[tuple[str, int | None], Callable[[], Any]] = {}
        self._painter = QTimer(self, interval=8)
        self._painter.timeout.connect(self._paint_next)

    @property
    def settled(self) -> bool:
        return not self._painting

    @property
    def panels(self) -> list[Illustration]:
        return [panel for section in self.sections.values() for panel in section.panels]

    def show_study(self, study: Study) -> None:
        self._painting.clear()
        self.sections, colours = {}, study_colours(study.sweeps.values())
        for name, sweep in study.sweeps.items():
            opening = [] if self.sections else [_opening(study)]
            self.sections[name] = Section(self._shell, sweep, partial(self.explored.emit, name), opening, colours)
            for index in range(len(self.sections[name].figures)):
                self._painting[name, index] = partial(self.sections[name].show_drawing, index, None)
        self.setWidget(holder(column(*self.sections.values(), None, gap=28, margins=(0, 0, 4, 0))))
        self._painter.start()

    def set_presenting(self, presenting: bool) -> None:
        for panel in self.panels:
            panel.set_presenting(presenting)

    def figures(self, part: str) -> tuple[FigureSpec, ...]:
        """Flat, since each panel has its own switch for 3D."""
        return tuple(figure.model_copy(update={"surface": False}) for figure in self.sections[part].figures)

    def show_frame(self, part: str, frame: Frame) -> None:
        section = self.sections[part]
        section.paper_contents = partial(comparison_for_paper, frame.comparison)
        self._painting[part, None] = partial(section.show_words, frame)
        for index, drawing in enumerate(frame.drawings):
            self._painting[part, index] = partial(section.show_drawing, index, drawing)
        self._painter.start()

    def _paint_next(self) -> None:
        if self._painting:
            self._painting.pop(next(iter(self._painting)))()
        else:
            self._painter.stop()


def _opening(study: Study) -> QWidget:
    words = (study.title, "title"), (study.source, "note"), (study.summary, "")
    return holder(column(*(label(text, style, wrap=True) for text, style in words), gap=4, margins=(0, 0, 0, 6)))


def _result(frame: Frame) -> str:
    """A table of one row, as a sentence."""
    if len(frame.comparison.sweep.cells) > 1 or "Mean" not in frame.table:
        return ""
    cell = {heading: texts[0] for heading, texts in frame.table.items()}
    interval = f" ({INTERVAL}: {cell[INTERVAL]})" if INTERVAL in cell else ""
    sentence = f"The mean is {cell['Mean']}{interval}."
    if OVER_OPTIMUM in cell:
        verb = "returns" if frame.comparison.has_optimum_of("return") else "takes"
        sentence += f" A near-optimal policy {verb} {frame.comparison.optima[0]:.1f}."
    return sentence
