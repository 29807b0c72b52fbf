"""The table widget of the chain editor, and its model."""

import csv
from functools import partial

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QGuiApplication, QKeyEvent, QKeySequence, QPainter
from PySide6.QtWidgets import QHeaderView, QMenu, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from mcgui.core.errors import InputError
from mcgui.gui.forms.chain_draft import PARAMETERS, TABLE_AXES, WEIGHTS, ChainDraft, DraftError, count_name, pasted_rows
from mcgui.gui.shared.theme import theme

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_HEADINGS = {"next state": "to {}", "feature": "x{}", "action": "action {}", "state": "state {}"}


class ChainTableModel(QAbstractTableModel):
    """Qt's model of one of a chain's tables. Rows are states; in the transitions, the states of each action in turn."""

    typed = Signal()

    def __init__(self, table: str, draft: ChainDraft) -> None:
        super().__init__()
        self.table, self.draft, self.fault = table, draft, DraftError("")
        axes = TABLE_AXES[table]
        self.across = next((axis for axis in reversed(axes) if axis != "state"), "")
        self.down = [axis for axis in axes if axis != self.across]

    def place(self, row: int, column: int) -> dict[str, int]:
        """The action, state and column index of a table cell, keyed by the names of those axes."""
        action, state = divmod(row, self.draft.size("state"))
        return {"action": action, "state": state, self.across: column}

    def indices(self, row: int, column: int) -> tuple[int, ...]:
        """The indices in the draft's array of the cell at a row and column."""
        return tuple(self.place(row, column)[axis] for axis in TABLE_AXES[self.table])

    def rowCount(self, parent: Index | None = None) -> int:
        states = self.draft.size("state") if self.down else 1
        return states * self.draft.size("action") if "action" in self.down else states

    def columnCount(self, parent: Index | None = None) -> int:
        return self.draft.size(self.across) if self.across else 1

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> object:
        if role != Role.DisplayRole:
            return None
        if orientation == Qt.Orientation.Horizontal:
            return ("w{}" if self.table == WEIGHTS else _HEADINGS.get(self.across, "chance")).format(section + 1)
        return ", ".join(_HEADINGS[axis].format(self.place(section, 0)[axis] + 1) for axis in self.down)

    def data(self, index: Index, role: int = Role.DisplayRole) -> object:
        indices = self.indices(index.row(), index.column())
        text, marked = self.draft.cells[self.table][indices], self.fault.covers(self.table, indices)
        if role == Role.DisplayRole:
            return text or self.draft.implied(self.table, indices)
        if role == Role.ForegroundRole:
            return theme().colour("danger" if marked else "ink" if text else "previous")
        if role == Role.BackgroundRole and marked:
            return theme().colour("danger", 0.16)
        return {Role.EditRole: text, Role.TextAlignmentRole: Qt.AlignmentFlag.AlignCenter}.get(Role(role))

    def setData(self, index: Index, value: str, role: int = Role.EditRole) -> bool:
        self.draft.write(self.table, self.indices(index.row(), index.column()), value)
        self.typed.emit()
        return True

    def paste(self, text: str, top: int, left: int) -> None:
        """Write a block of cells from this corner on. The chain grows to hold it."""
        rows = pasted_rows(text, one_column=not self.across, chances=PARAMETERS[self.table].limits["le"] == 1)
        if not rows:
            return
        wide, high = left + max(map(len, rows)), top + len(rows)
        if (wide > 1 and not self.across) or (high > 1 and not self.down):
            raise InputError(f"{PARAMETERS[self.table].label} has one {'column' if self.down else 'row'}.")
        needs = {count_name(self.across): wide} if self.across else {}
        if "action" in self.down:
            needs["action"] = -(-high // max(wide, self.draft.size("state")))
        elif self.down:
            needs["state"] = high
        self.draft.grow(needs)
        for row, texts in enumerate(rows, top):
            for column, cell in enumerate(texts, left):
                self.draft.write(self.table, self.indices(row, column), cell)


class _BackgroundDelegate(QStyledItemDelegate):
    """Paints a table cell's own background colour, which Qt leaves out under a style sheet."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        if wash := index.data(Role.BackgroundRole):
            painter.fillRect(option.rect, wash)


class ChainTable(QTableView):
    """One of a chain's matrices as a table, which copies and pastes as a spreadsheet does."""

    changed = Signal()
    refused = Signal(str)

    def __init__(self, table: str, draft: ChainDraft) -> None:
        super().__init__()
        self.cells, self._shape = ChainTableModel(table, draft), (0, 0)
        self.cells.setParent(self)
        self.cells.typed.connect(self.changed)
        self.setModel(self.cells)
        self.setItemDelegate(_BackgroundDelegate(self))
        self.setAccessibleName(PARAMETERS[table].label)
        self.setObjectName("matrix")
        self.setCornerButtonEnabled(False)
        self.setWordWrap(False)
        wide = 39 if self.cells.across == "feature" else 56
        for header, size in ((self.horizontalHeader(), wide), (self.verticalHeader(), 23)):
            header.setDefaultSectionSize(round(size * theme().scale))
            header.setHighlightSections(False)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def show_draft(self, draft: ChainDraft, fault: DraftError) -> None:
        cells, is_new = self.cells, fault != self.cells.fault
        cells.draft, cells.fault = draft, fault
        if self._shape != (shape := (cells.rowCount(), cells.columnCount())):
            self._shape = shape
            cells.beginResetModel()
            cells.endResetModel()
        self.viewport().update()
        self.verticalHeader().viewport().update()
        if is_new and fault.table == cells.table and not self.hasFocus():
            self.scroll_to_error()

    def marked(self) -> list[tuple[int, int]]:
        """The row and column of each cell that the draft's current error points to."""
        cells, (rows, columns) = self.cells, self._shape
        places = ((row, column) for row in range(rows) for column in range(columns))
        return [place for place in places if cells.fault.covers(cells.table, cells.indices(*place))]

    def scroll_to_error(self) -> None:
        for row, column in self.marked()[:1]:
            self.scrollTo(self.cells.index(row, column))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Paste):
            self.paste()
        elif event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            for index in self.selectedIndexes():
                self.cells.draft.write(self.cells.table, self.cells.indices(index.row(), index.column()), "")
            self.changed.emit()
        else:
            super().keyPressEvent(event)

    def copy(self) -> None:
        rows: dict[int, list[str]] = {}
        for index in sorted(self.selectedIndexes(), key=lambda index: (index.row(), index.column())):
            rows.setdefault(index.row(), []).append(index.data())
        QGuiApplication.clipboard().setText("\n".join("\t".join(row) for row in rows.values()))

    def paste(self) -> None:
        corner = min(((index.row(), index.column()) for index in self.selectedIndexes()), default=(0, 0))
        try:
            self.cells.paste(QGuiApplication.clipboard().text(), *corner)
        except (InputError, csv.Error) as error:
            self.refused.emit(f"Nothing was pasted. {error}")
        else:
            self.changed.emit()

    def menu_at(self, index: QModelIndex) -> QMenu:
        menu, cells = QMenu(self), self.cells
        menu.addAction("Copy", self.copy)
        menu.addAction("Paste", self.paste)
        menu.addSeparator()
        for axis in TABLE_AXES[cells.table]:
            if index.isValid() and axis == count_name(axis) and cells.draft.size(axis) > 1:
                place = cells.place(index.row(), index.column())[axis]
                menu.addAction(f"Remove {axis} {place + 1}", partial(self._remove, axis, place))
        return menu

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = self.menu_at(self.indexAt(event.pos()))
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(event.globalPos())

    def _remove(self, axis: str, index: int) -> None:
        self.cells.draft.remove(axis, index)
        self.changed.emit()
