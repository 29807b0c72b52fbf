"""A read-only table of texts, in the app's style."""

from collections.abc import Callable, Collection, Sequence

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QFontMetrics, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QTableView

from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import tooltip
from mcgui.sweeps.summary import INTERVAL, Column

_Index = QModelIndex | QPersistentModelIndex
_ROLES = Qt.ItemDataRole
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_FIRST_TO_GO = ("Time", "Over optimum", "Success", INTERVAL)  # A summary's columns that give way when it lacks room.


class _TextModel(QAbstractTableModel):
    """A read-only table model that asks for a cell's text only when the cell is on screen."""

    headings: Sequence[str] = ()
    helps: Sequence[str] = ()  # The headings' tooltips, if they have any.
    count = 0
    hidden: Sequence[int] = ()  # The columns that have no room. Each row's tooltip has their texts.
    bold: int | None = None
    left: Collection[int] = (0,)  # The columns of words. The others hold numbers.
    text: Callable[[int, int], str]
    colour: Callable[[int, int], str] | None = None  # Gives the name of a cell's colour in the palette.

    def rowCount(self, parent: _Index | None = None) -> int:
        return self.count

    def columnCount(self, parent: _Index | None = None) -> int:
        return len(self.headings)

    def data(self, index: _Index, role: int = _ROLES.DisplayRole) -> object:
        if role == _ROLES.DisplayRole:
            return self.text(index.row(), index.column())
        if role == _ROLES.TextAlignmentRole:
            return _LEFT if index.column() in self.left else _RIGHT
        if role == _ROLES.ToolTipRole and self.hidden:
            return tooltip("\n".join(f"{self.headings[each]}: {self.text(index.row(), each)}" for each in self.hidden))
        if role == _ROLES.ForegroundRole and self.colour:
            return theme().colour(self.colour(index.row(), index.column()))
        return theme().font(12, bold=True) if role == _ROLES.FontRole and index.row() == self.bold else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _ROLES.DisplayRole) -> object:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.headings):
            return None
        if role == _ROLES.ToolTipRole:
            return tooltip(self.helps[section] if section < len(self.helps) else "")
        if role == _ROLES.TextAlignmentRole:
            return _LEFT if section in self.left else _RIGHT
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
        self._widths: dict[str, int] = {}  # By heading.
        self._longest: dict[str, str] = {}
        theme().changed.connect(self._fit_to_font)

    @property
    def full_height(self) -> int:
        """The height at which every row shows without scrolling."""
        return self.horizontalHeader().sizeHint().height() + self.verticalHeader().length() + 2 * self.frameWidth()

    def show_columns(self, columns: Sequence[Column], bold: int | None) -> None:
        self.texts.helps = [each.help for each in columns]
        # A 1 is narrow, and another text of the same length may have none.
        longest = {each.heading: max(each.texts, key=len)[:48].replace("1", "0") for each in columns}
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
        self._widths = {
            name: max(body.horizontalAdvance(each), head.horizontalAdvance(name)) + 15
            for name, each in self._longest.items()
        }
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
        room, shown = self.viewport().width(), dict(self._widths)
        for heading in _FIRST_TO_GO:
            if sum(shown.values()) > room:
                shown.pop(heading, None)
        spare = max(room - sum(shown.values()), 0) // max(len(shown), 1)
        self.texts.hidden = [index for index, heading in enumerate(self._widths) if heading not in shown]
        for index, (heading, width) in enumerate(self._widths.items()):
            self.setColumnHidden(index, heading not in shown)
            self.setColumnWidth(index, width + spare)
