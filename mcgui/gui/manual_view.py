"""One page of the manual. Qt reads the Markdown, and its result is dressed in the theme."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QFont,
    QImage,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextBlock,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFrameFormat,
    QTextLength,
    QTextOption,
    QTextTable,
)
from PySide6.QtWidgets import QTextBrowser, QTextEdit

from mcgui.gui.manual_pages import FOLDER, anchor_of, markdown_of
from mcgui.gui.shared.theme import fixed_family, theme

_WIDEST = 780  # Longer lines are hard to read.
_BODY, _SMALL, _HEADINGS = 14, 12, {1: 26, 2: 18}
_MARKDOWN = QTextDocument.MarkdownFeature.MarkdownDialectGitHub | QTextDocument.MarkdownFeature.MarkdownNoHTML
_PROPORTIONAL = QTextBlockFormat.LineHeightTypes.ProportionalHeight.value


class ManualView(QTextBrowser):
    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.setAccessibleName("The page")
        self.setWordWrapMode(QTextOption.WrapMode.WordWrap)
        self.page = ""
        self._width = 0
        theme().changed.connect(self._rebuild)

    def show_page(self, page: str, anchor: str = "", query: str = "") -> None:
        """At a heading, with the query marked: whole if it is there, or else word by word."""
        self.page = page
        self._build()
        heading = next((each for each in self._blocks() if _is_heading(each, anchor)), self.document().begin())
        marks = [*self._marks(query.strip())] or [mark for word in query.split() for mark in self._marks(word)]
        self.setExtraSelections(marks)
        self.verticalScrollBar().setValue(self._top_of(heading) - 12 if heading.position() else 0)
        if later := [mark.cursor for mark in marks if mark.cursor.position() >= heading.position()]:
            first = min(later, key=QTextCursor.position)
            if self.cursorRect(first).bottom() > self.viewport().height():
                self.verticalScrollBar().setValue(self._top_of(first.block()) - self.height() // 3)

    def _top_of(self, block: QTextBlock) -> int:
        self.document().size()  # Qt would lay the rest of a long page out later, and so not scroll that far.
        return round(self.document().documentLayout().blockBoundingRect(block).top())

    def _marks(self, word: str) -> Iterator[Any]:
        found = self.document().find(word)
        while not found.isNull():
            mark: Any = QTextEdit.ExtraSelection()
            mark.cursor, mark.format = found, QTextCharFormat()
            mark.format.setBackground(theme().colour("warning", 0.3))
            yield mark
            found = self.document().find(word, found)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Each line of code is a block of its own, and their backgrounds would leave gaps."""
        layout, side = self.document().documentLayout(), self.document().rootFrame().frameFormat().leftMargin()
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(0, -self.verticalScrollBar().value())
            painter.setPen(theme().colour("grid"))
            painter.setBrush(theme().colour("field"))
            for lines in (list(run) for is_code, run in groupby(self._blocks(), _is_code) if is_code):
                box = layout.blockBoundingRect(lines[0]) | layout.blockBoundingRect(lines[-1])
                box.setLeft(side)
                box.setRight(self.viewport().width() - side)
                painter.drawRoundedRect(box.adjusted(0, -9, 0, 9), 7, 7)
        super().paintEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.width() != self._width:
            self._rebuild()

    def _rebuild(self) -> None:
        if self.page:
            place = self.verticalScrollBar().value()
            self._build()
            self.verticalScrollBar().setValue(place)

    def _blocks(self) -> Iterator[QTextBlock]:
        block = self.document().begin()
        while block.isValid():
            yield block
            block = block.next()

    def _build(self) -> None:
        document, self._width = self.document(), self.width()
        document.setMarkdown(markdown_of(self.page), _MARKDOWN)
        editing = QTextCursor(document)
        editing.beginEditBlock()
        side, frame = max((self._width - _WIDEST * theme().scale) / 2, 24), document.rootFrame().frameFormat()
        frame.setMargin(18)
        frame.setLeftMargin(side)
        frame.setRightMargin(side)
        document.rootFrame().setFrameFormat(frame)
        for table in document.rootFrame().childFrames():
            if isinstance(table, QTextTable):
                _dress_table(table)
        for block in list(self._blocks()):
            self._dress(block, self._width - 2 * side - 20)
        editing.endEditBlock()

    def _dress(self, block: QTextBlock, width: float) -> None:
        cursor, shape = QTextCursor(block), block.blockFormat()
        level, is_code, table = shape.headingLevel(), _is_code(block), cursor.currentTable()
        is_head = bool(table and table.cellAt(cursor).row() == 0)
        size = _HEADINGS.get(level, 15) if level else _SMALL if table or is_code else _BODY
        shape.setLineHeight(100 if "\ufffc" in block.text() or table else 135, _PROPORTIONAL)
        above, below = (0, 0) if table else (22, 4) if level > 1 else (2, 2) if block.textList() else (6, 6)
        if is_code:
            above, below = (0 if _is_code(other) else 18 for other in (block.previous(), block.next()))
            shape.setNonBreakableLines(False)
            shape.setLeftMargin(12)
        shape.setTopMargin(above)
        shape.setBottomMargin(below)
        cursor.setBlockFormat(shape)
        for start, length, letters in [
            (run.start, run.length, QTextCharFormat(run.format)) for run in block.textFormats()
        ]:
            cursor.setPosition(block.position() + start)
            cursor.setPosition(block.position() + start + length, QTextCursor.MoveMode.KeepAnchor)
            if letters.isImageFormat():
                cursor.setCharFormat(self._fitted(letters, width))
            else:
                cursor.setCharFormat(_lettered(letters, size, is_code, bool(level) or is_head))

    def _fitted(self, letters: QTextCharFormat, width: float) -> QTextCharFormat:
        """Qt's own scaling is coarse."""
        image, density = letters.toImageFormat(), self.devicePixelRatioF()
        picture = QImage(str((FOLDER / self.page).parent / image.name()))
        if not picture.isNull():
            picture = picture.scaledToWidth(
                round(min(width, picture.width()) * density), Qt.TransformationMode.SmoothTransformation
            )
            self.document().addResource(QTextDocument.ResourceType.ImageResource, QUrl(image.name()), picture)
            image.setWidth(picture.width() / density)
            image.setHeight(picture.height() / density)
        return image


def _is_heading(block: QTextBlock, anchor: str) -> bool:
    return bool(block.blockFormat().headingLevel()) and anchor_of(block.text()) == anchor


def _is_code(block: QTextBlock) -> bool:
    return block.blockFormat().hasProperty(QTextFormat.Property.BlockCodeLanguage)


def _lettered(old: QTextCharFormat, size: int, is_code: bool, bold: bool) -> QTextCharFormat:
    look, new = theme(), QTextCharFormat()
    font = look.font(size, bold=bold or old.fontWeight() > QFont.Weight.Normal.value)
    font.setItalic(old.fontItalic())
    if is_code or old.fontFixedPitch():
        font.setFamily(fixed_family())
        font.setPixelSize(font.pixelSize() - (0 if is_code else 1))
        new.setBackground(look.colour("field"))
    new.setFont(font)
    new.setForeground(look.colour("accent" if old.isAnchor() else "ink"))
    if old.isAnchor():
        new.setAnchor(True)
        new.setAnchorHref(old.anchorHref())
    return new


def _dress_table(table: QTextTable) -> None:
    shape = table.format()
    shape.setBorder(0)
    shape.setBorderCollapse(True)
    shape.setCellSpacing(0)
    shape.setCellPadding(6)
    shape.setTopMargin(8)
    shape.setBottomMargin(12)
    shape.setWidth(QTextLength(QTextLength.Type.PercentageLength, 99.5))  # All of it can round to too much.
    table.setFormat(shape)
    for cell in (table.cellAt(row, column) for row in range(table.rows()) for column in range(table.columns())):
        edges = cell.format().toTableCellFormat()
        edges.setBottomBorder(1)
        edges.setBottomBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        edges.setBottomBorderBrush(theme().colour("border" if cell.row() else "muted"))
        cell.setFormat(edges)
