"""One page of the manual. Qt reads the Markdown, and its result is restyled in the theme."""

from collections.abc import Iterator
from itertools import groupby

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
    """Shows one page of the manual, in the theme's fonts and colours."""

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.setAccessibleName("The page")
        self.setWordWrapMode(QTextOption.WrapMode.WordWrap)
        self.page = ""
        self._width = 0
        theme().changed.connect(self._rebuild)

    def show_page(self, page: str, anchor: str = "", query: str = "") -> None:
        """Show a page at a heading, with the search query highlighted: whole if it is there, or else word by word."""
        self.page = page
        self._build()
        heading = next((each for each in self._blocks() if _is_heading(each, anchor)), self.document().begin())
        found = [*self._highlights(query.strip())] or [
            each for word in query.split() for each in self._highlights(word)
        ]
        self.setExtraSelections(found)
        self.verticalScrollBar().setValue(self._top_of(heading) - 12 if heading.position() else 0)
        if later := [each.cursor for each in found if each.cursor.position() >= heading.position()]:
            first = min(later, key=QTextCursor.position)
            if self.cursorRect(first).bottom() > self.viewport().height():
                self.verticalScrollBar().setValue(self._top_of(first.block()) - self.height() // 3)

    def _top_of(self, block: QTextBlock) -> int:
        """How far down the page a paragraph begins, in pixels."""
        self.document().size()  # Qt would lay the rest of a long page out later, and so not scroll that far.
        return round(self.document().documentLayout().blockBoundingRect(block).top())

    def _highlights(self, word: str) -> Iterator[QTextEdit.ExtraSelection]:
        """A highlight for each place on the page that has this word."""
        found = self.document().find(word)
        while not found.isNull():
            highlight = QTextEdit.ExtraSelection()
            highlight.cursor, highlight.format = found, QTextCharFormat()
            highlight.format.setBackground(theme().colour("warning", 0.3))
            yield highlight
            found = self.document().find(word, found)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint one box behind each run of code lines. Each line's own background would leave gaps."""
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
        """Lay the page out again for a new width or theme, without scrolling it."""
        if self.page:
            place = self.verticalScrollBar().value()
            self._build()
            self.verticalScrollBar().setValue(place)

    def _blocks(self) -> Iterator[QTextBlock]:
        """The page's paragraphs, in order."""
        block = self.document().begin()
        while block.isValid():
            yield block
            block = block.next()

    def _build(self) -> None:
        """Read the page's Markdown, and give it the theme's margins, fonts and tables."""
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
                _style_table(table)
        for block in list(self._blocks()):
            self._style(block, self._width - 2 * side - 20)
        editing.endEditBlock()

    def _style(self, block: QTextBlock, width: float) -> None:
        """Set one paragraph's spacing and fonts, and fit its pictures to this width."""
        cursor, layout = QTextCursor(block), block.blockFormat()
        level, is_code, table = layout.headingLevel(), _is_code(block), cursor.currentTable()
        is_head = bool(table and table.cellAt(cursor).row() == 0)
        size = _HEADINGS.get(level, 15) if level else _SMALL if table or is_code else _BODY
        layout.setLineHeight(100 if "\ufffc" in block.text() or table else 135, _PROPORTIONAL)
        above, below = (0, 0) if table else (22, 4) if level > 1 else (2, 2) if block.textList() else (6, 6)
        if is_code:
            above, below = (0 if _is_code(other) else 18 for other in (block.previous(), block.next()))
            layout.setNonBreakableLines(False)
            layout.setLeftMargin(12)
        layout.setTopMargin(above)
        layout.setBottomMargin(below)
        cursor.setBlockFormat(layout)
        for start, length, text_format in [
            (run.start, run.length, QTextCharFormat(run.format)) for run in block.textFormats()
        ]:
            cursor.setPosition(block.position() + start)
            cursor.setPosition(block.position() + start + length, QTextCursor.MoveMode.KeepAnchor)
            if text_format.isImageFormat():
                cursor.setCharFormat(self._fitted_picture(text_format, width))
            else:
                cursor.setCharFormat(_styled_text(text_format, size, is_code, bool(level) or is_head))

    def _fitted_picture(self, text_format: QTextCharFormat, width: float) -> QTextCharFormat:
        """A picture's format, with the picture scaled smoothly to fit this width. Qt's own scaling is coarse."""
        image, density = text_format.toImageFormat(), self.devicePixelRatioF()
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


def _styled_text(old: QTextCharFormat, size: int, is_code: bool, bold: bool) -> QTextCharFormat:
    """The theme's font and colours for a run of text, keeping its emphasis and its link."""
    current, new = theme(), QTextCharFormat()
    font = current.font(size, bold=bold or old.fontWeight() > QFont.Weight.Normal.value)
    font.setItalic(old.fontItalic())
    if is_code or old.fontFixedPitch():
        font.setFamily(fixed_family())
        font.setPixelSize(font.pixelSize() - (0 if is_code else 1))
        new.setBackground(current.colour("field"))
    new.setFont(font)
    new.setForeground(current.colour("accent" if old.isAnchor() else "ink"))
    if old.isAnchor():
        new.setAnchor(True)
        new.setAnchorHref(old.anchorHref())
    return new


def _style_table(table: QTextTable) -> None:
    """Give a table of the manual padding, and a line under each row."""
    layout = table.format()
    layout.setBorder(0)
    layout.setBorderCollapse(True)
    layout.setCellSpacing(0)
    layout.setCellPadding(6)
    layout.setTopMargin(8)
    layout.setBottomMargin(12)
    layout.setWidth(QTextLength(QTextLength.Type.PercentageLength, 99.5))  # All of it can round to too much.
    table.setFormat(layout)
    for cell in (table.cellAt(row, column) for row in range(table.rows()) for column in range(table.columns())):
        edges = cell.format().toTableCellFormat()
        edges.setBottomBorder(1)
        edges.setBottomBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        edges.setBottomBorderBrush(theme().colour("border" if cell.row() else "muted"))
        cell.setFormat(edges)
