"""Compare's two tables: a summary row for each configuration, and the single runs of the selected one."""

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QAbstractItemView, QFrame

from mcgui.gui.compare.controller import Frame
from mcgui.gui.shared.key_names import with_key_names
from mcgui.gui.shared.text_table import TextTable
from mcgui.gui.shared.widgets import column, holder, label, row, shrinkable, tooltip
from mcgui.sweeps.plan import RunId
from mcgui.sweeps.summary import as_bound, number_text


class ResultTables(QFrame):
    """The two tables under Compare's plots: a summary row for each configuration, and the selected one's runs."""

    run_picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.measure, self.findings = shrinkable(label(style="heading")), shrinkable(label(style="muted", wrap=True))
        self.summary, self.runs = (
            TextTable("Summary"),
            TextTable(with_key_names("Single runs. Enter opens one in Watch.")),
        )
        self.summary.setToolTip(tooltip("Select a row to compare the others with it, or several to plot only those."))
        self.runs.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.runs.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.runs.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self._runs_heading = shrinkable(label(style="heading", wrap=True))
        hint = label("Click a run to watch it.", "note")
        self.runs_card = holder(column(self._runs_heading, hint, self.runs, gap=2, margins=(11, 8, 6, 4)), "card")
        self.runs_card.setFixedWidth(144)
        card = holder(column(self.measure, self.findings, self.summary, gap=2, margins=(11, 8, 6, 4)), "card")
        self.setLayout(row(card, self.runs_card))
        self._frame: Frame | None = None
        self._cell = 0
        self.runs.clicked.connect(self._pick_run)
        self.runs.activated.connect(self._pick_run)

    @property
    def chosen(self) -> tuple[int, ...]:
        return tuple(index.row() for index in self.summary.selectionModel().selectedRows())

    def show_frame(self, frame: Frame) -> None:
        old, self._frame = self._frame, frame
        standings = frame.comparison.standings()
        self.measure.setText(standings.measure.label)
        self.findings.setText(frame.findings)
        self.findings.setVisible(bool(frame.findings))
        best = standings.best if len(standings.scores) > 1 else None
        self.summary.show_columns(frame.table, best)
        just_ended = frame.comparison.complete and not (old and old.comparison.results is frame.comparison.results)
        if best is not None and just_ended and not self.chosen:
            self.summary.scrollTo(self.summary.texts.index(best, 0))
        self._show_runs(frame, (*frame.on_screen.chosen, best or 0)[0])

    def _show_runs(self, frame: Frame, cell: int) -> None:
        comparison, self._cell = frame.comparison, cell
        group, standings = comparison.by_cell[cell], comparison.standings()
        scores, stopped = standings.scores[cell], standings.stopped[cell]
        sides = standings.bounds[cell] * standings.measure.sign

        def text(line: int, place: int) -> str:
            run = group.numbers[line]
            if place == 0:
                return str(comparison.sweep.seed + run)
            return str(group.endings[line]) if stopped[run] else as_bound(number_text(scores[run]), sides[run])

        self._runs_heading.setText(comparison.sweep.cells[cell].label.replace(" = ", "\u00a0=\u00a0"))
        self._runs_heading.setToolTip(tooltip(self._runs_heading.text()))
        longest = {"Seed": str(comparison.sweep.seed + comparison.sweep.runs), "Score": "diverged"}
        self.runs.show_texts(longest, len(group.runs), text)

    def _pick_run(self, index: QModelIndex) -> None:
        assert self._frame
        self.run_picked.emit(RunId(self._cell, int(self._frame.comparison.by_cell[self._cell].numbers[index.row()])))
