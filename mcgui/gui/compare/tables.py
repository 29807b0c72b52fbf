"""Compare's two tables: a summary row for each configuration, and the single runs of the selected one."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QFontMetrics, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QFrame, QTableView

from mcgui.gui.compare.controller import Frame
from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import column, holder, label, row, shrinkable, tooltip
from mcgui.sweeps.plan import RunId
from mcgui.sweeps.summary import Column, as_bound, number_text

_Index = QModelIndex | QPersistentModelIndex
_ROLES = Qt.ItemDataRole
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class _TextModel(QAbstractTableModel):
    """A read-only table model that asks for a cell's text only when the cell is on screen."""

    headings: Sequence[str] = ()
    helps: Sequence[str] = ()  # The headings' tooltips, if they have any.
    count = 0
    bold: int | None = None
    text: Callable[[int, int], str]

    def rowCount(self, parent: _Index | None = None) -> int:
        return self.count

    def columnCount(self, parent: _Index | None = None) -> int:
        return len(self.headings)

    def data(self, index: _Index, role: int = _ROLES.DisplayRole) -> object:
        if role == _ROLES.DisplayRole:
            return self.text(index.row(), index.column())
        if role == _ROLES.TextAlignmentRole:
            return _RIGHT if index.column() else _LEFT
        return theme().font(12, bold=True) if role == _ROLES.FontRole and index.row() == self.bold else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _ROLES.DisplayRole) -> object:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.headings):
            return None
        if role == _ROLES.ToolTipRole:
            return tooltip(self.helps[section] if section < len(self.helps) else "")
        if role == _ROLES.TextAlignmentRole:
            return _RIGHT if section else _LEFT
        return self.headings[section] if role == _ROLES.DisplayRole else None


class TextTable(QTableView):
    """A read-only table of texts, whose columns fit their longest text and share any spare width."""

    def __init__(self, name: str) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self.setAccessibleName(name)
        self.texts = _TextModel(self)
        self.setModel(self.texts)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setSectionsClickable(False)
        self._widths: Sequence[int] = ()
        self._longest: dict[str, str] = {}
        theme().changed.connect(self._fit_to_font)

    @property
    def full_height(self) -> int:
        """The height at which every row shows without scrolling."""
        return self.horizontalHeader().sizeHint().height() + self.verticalHeader().length() + 2 * self.frameWidth()

    def show_columns(self, columns: Sequence[Column], bold: int | None) -> None:
        self.texts.helps = [each.help for each in columns]
        longest = {each.heading: max(each.texts, key=len)[:48] for each in columns}
        self.show_texts(longest, len(columns[0].texts), lambda line, place: columns[place].texts[line], bold)

    def show_texts(
        self, longest: dict[str, str], count: int, text: Callable[[int, int], str], bold: int | None = None
    ) -> None:
        """Show `count` rows, keeping the selection. `longest` has the longest text under each heading."""
        model, root = self.texts, QModelIndex()
        if count < model.count or len(longest) != len(model.headings):
            selected = [index.row() for index in self.selectionModel().selectedRows()]
            model.beginResetModel()
            model.headings, model.count, model.text = list(longest), count, text
            model.endResetModel()
            self.select([each for each in selected if each < count])
        elif count > model.count:
            model.beginInsertRows(root, model.count, count - 1)
            model.count, model.text = count, text
            model.endInsertRows()
        model.headings, model.text, model.bold = list(longest), text, bold
        self._longest = longest
        self._fit_to_font()

    def _fit_to_font(self) -> None:
        self.verticalHeader().setDefaultSectionSize(round(23 * theme().scale))
        body, head = QFontMetrics(theme().font(12, bold=True)), QFontMetrics(theme().font(11))
        self._widths = [
            max(body.horizontalAdvance(each), head.horizontalAdvance(name)) + 15 for name, each in self._longest.items()
        ]
        self._share_width()
        self.viewport().update()
        self.horizontalHeader().viewport().update()

    def select(self, rows: Sequence[int]) -> None:
        flags = self.selectionModel().SelectionFlag
        for each in rows:
            self.selectionModel().select(self.texts.index(each, 0), flags.Select | flags.Rows)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_width()

    def _share_width(self) -> None:
        spare = max(self.viewport().width() - sum(self._widths), 0) // max(len(self._widths), 1)
        for index, width in enumerate(self._widths):
            self.setColumnWidth(index, width + spare)


class ResultTables(QFrame):
    """The two tables under Compare's plots: a summary row for each configuration, and the selected one's runs."""

    selection_changed = Signal()
    run_picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.measure, self.findings = shrinkable(label(style="heading")), shrinkable(label(style="muted", wrap=True))
        self.summary, self.runs = TextTable("Summary"), TextTable("Single runs. Enter opens one in Watch.")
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
        self.summary.selectionModel().selectionChanged.connect(lambda: self.selection_changed.emit())
        self.runs.clicked.connect(self._pick_run)
        self.runs.activated.connect(self._pick_run)

    @property
    def chosen(self) -> tuple[int, ...]:
        return tuple(index.row() for index in self.summary.selectionModel().selectedRows())

    def choose(self, cell: int) -> None:
        self.summary.selectRow(cell)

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

        self._runs_heading.setText(comparison.sweep.cells[cell].label)
        self._runs_heading.setToolTip(tooltip(self._runs_heading.text()))
        longest = {"Seed": str(comparison.sweep.seed + comparison.sweep.runs), "Score": "diverged"}
        self.runs.show_texts(longest, len(group.runs), text)

    def _pick_run(self, index: QModelIndex) -> None:
        assert self._frame
        self.run_picked.emit(RunId(self._cell, int(self._frame.comparison.by_cell[self._cell].numbers[index.row()])))
