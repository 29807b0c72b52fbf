"""A study as one page: every figure of every part, with what they show written beside them."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from mcgui.experiments.study import Study
from mcgui.gui.compare.controller import Frame
from mcgui.gui.panels.plot_panel import PlotPanel
from mcgui.gui.shared.paper import PaperContents, comparison_for_paper
from mcgui.gui.shared.text_table import TextTable
from mcgui.gui.shared.widgets import (
    GAP,
    PacedUpdates,
    ScrollingPage,
    button,
    column,
    holder,
    label,
    row,
    shrinkable,
    splitter,
    tooltip,
)
from mcgui.gui.shared.workspace import Shell
from mcgui.plots.model import Plot
from mcgui.plots.series import recoloured
from mcgui.sweeps.colours import study_colours
from mcgui.sweeps.figures import figures_of, title_of
from mcgui.sweeps.plan import FigureSpec, Sweep
from mcgui.sweeps.summary import single_result

_TEXT_WIDTH = 250
_ROW_HEIGHT, _ONLY_ROW_HEIGHT = 312, 400
_LONGEST_TABLE = 8  # Rows. A grid of cells is read from its figures.


def _figure_panel(shell: Shell, title: str, figure: FigureSpec) -> PlotPanel:
    """A plot panel that always shows one figure, with its title in place of the list of views."""
    panel = PlotPanel(shell, title)
    panel.offers_3d = figure.run is not None
    panel.in_3d.setChecked(figure.surface)
    panel.chooser.offer({title: title}, title)
    panel.chooser.hide()
    heading = shrinkable(label(title, "heading", wrap=True))
    heading.setToolTip(tooltip(title))
    heading.setContentsMargins(5, 0, 0, 0)
    panel.header.insertWidget(0, heading, 1000)
    panel.show_message("Waiting to run…")
    return panel


class ArticleSection(QWidget):
    """One part of a study's article: its text and finding beside its figures. `opening` goes above the text."""

    def __init__(
        self,
        shell: Shell,
        sweep: Sweep,
        explore: Callable[[], object],
        opening: list[QWidget],
        colours: Mapping[str, str],
    ) -> None:
        super().__init__()
        self._shell, self._sweep, self._colours, self.figures = shell, sweep, colours, figures_of(sweep)
        self.panels: list[PlotPanel] = []
        self._drawn: dict[int, Plot] = {}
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
        words.setFixedWidth(_TEXT_WIDTH)
        self.setLayout(row(words, column(self._grid(), self._summary, None), gap=12))
        self._found.hide()
        self._summary.hide()

    def panel(self, index: int) -> PlotPanel:
        """The panel of one figure. It is made on first use, since making a page of them would stall the window."""
        for figure in self.figures[len(self.panels) : index + 1]:
            line, place = divmod(len(self.panels), self._rows[0].count())
            self.panels.append(_figure_panel(self._shell, title_of(self._sweep, figure), figure))
            if blank := self._rows[line].replaceWidget(place, self.panels[-1]):
                blank.deleteLater()
        return self.panels[index]

    def show_figure(self, index: int, frame: Frame) -> None:
        panel, plot = self.panel(index), frame.drawings[index].plot
        self._comparison, panel.paper_contents = frame.comparison, self._paper_contents
        if plot is not self._drawn.get(index):
            self._drawn[index] = plot
            panel.show_plot(recoloured(plot, self._colours))

    def _paper_contents(self) -> PaperContents:
        return comparison_for_paper(self._comparison)

    def show_findings(self, frame: Frame) -> None:
        standings = frame.comparison.standings()
        self.findings.setText(" ".join(filter(None, [single_result(frame.comparison), frame.findings])))
        self._found.setVisible(bool(self.findings.text()))
        if 1 < len(standings.scores) <= _LONGEST_TABLE:
            self.measure.setText(standings.measure.label)
            self.table.show_columns(frame.table, standings.best)
            self.table.setFixedHeight(self.table.full_height)
            self._summary.show()

    def _grid(self) -> QWidget:
        """A grid of blank cards for the figures. It is made of splitters, so that any panel can be maximised."""
        count = len(self.figures)
        across = 3 if count % 3 == 0 or count == 5 else 2
        blanks = [holder(column(), "card") for _ in self.figures]
        lines = [blanks[first : first + across] for first in range(0, count, across)]
        self._rows = rows = [splitter(*line, sizes=[1000] * len(line)) for line in lines]
        # In a holder, since a splitter forgets a fixed height whenever its panels are laid out.
        grid = holder(column(splitter(*rows, upright=True, sizes=[1000] * len(rows))))
        grid.setFixedHeight(_ONLY_ROW_HEIGHT if len(rows) == 1 else len(rows) * (_ROW_HEIGHT + GAP) - GAP)
        return grid


class Article(ScrollingPage):
    """The page of the window that shows a whole study as an article, with text beside its figures."""

    explored = Signal(str)

    def __init__(self, shell: Shell) -> None:
        super().__init__("The study")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)  # So that the keys scroll it.
        self._shell = shell
        self.sections: dict[str, ArticleSection] = {}
        self._updates = PacedUpdates(self)

    @property
    def settled(self) -> bool:
        """Whether the article has drawn all the results that it was given."""
        return not self._updates.waiting

    @property
    def panels(self) -> list[PlotPanel]:
        return [panel for section in self.sections.values() for panel in section.panels]

    def show_study(self, study: Study) -> None:
        self._updates.waiting.clear()
        self.sections, colours = {}, study_colours(study.sweeps.values())
        for name, sweep in study.sweeps.items():
            opening = [] if self.sections else [_opening(study)]
            self.sections[name] = ArticleSection(
                self._shell, sweep, partial(self.explored.emit, name), opening, colours
            )
            for index in range(len(self.sections[name].figures)):
                self._updates.add((name, index), partial(self.sections[name].panel, index))
        self.setWidget(holder(column(*self.sections.values(), None, gap=28, margins=(0, 0, 4, 0))))

    def set_presenting(self, presenting: bool) -> None:
        for panel in self.panels:
            panel.set_presenting(presenting)

    def figures(self, part: str) -> tuple[FigureSpec, ...]:
        """The figures to draw for one part of the study. None is in 3D, since each panel has a switch for that."""
        return tuple(figure.model_copy(update={"surface": False}) for figure in self.sections[part].figures)

    def show_frame(self, part: str, frame: Frame) -> None:
        section = self.sections[part]
        self._updates.add(part, partial(section.show_findings, frame))
        for index in range(len(frame.drawings)):
            self._updates.add((part, index), partial(section.show_figure, index, frame))


def _opening(study: Study) -> QWidget:
    """The title, source and summary with which a study's article begins."""
    words = (study.title, "title"), (study.source, "note"), (study.summary, "")
    return holder(column(*(label(text, style, wrap=True) for text, style in words), gap=4, margins=(0, 0, 0, 6)))
