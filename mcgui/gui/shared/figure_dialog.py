"""The dialog that exports a figure or a table for a paper, with a preview and a caption."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from string import ascii_lowercase
from typing import Any, NamedTuple

from PySide6.QtCore import QRectF, QSizeF, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QGridLayout,
    QLineEdit,
    QListWidget,
    QPlainTextEdit,
    QStackedWidget,
    QWidget,
)
from shiboken6 import isValid

from mcgui.gui.shared.dialogs import PLOT_TYPES
from mcgui.gui.shared.jobs import Job, Result, explain_failure
from mcgui.gui.shared.theme import fixed_family, theme
from mcgui.gui.shared.widgets import Chooser, ScrollingPage, button, column, holder, label, menu_text, row, shrinkable
from mcgui.gui.shared.workspace import Shell
from mcgui.plots.captions import caption
from mcgui.plots.labels import wrapped
from mcgui.plots.model import DEFAULT_ANGLES, Angles, Plot
from mcgui.plots.page import SIZES, Page
from mcgui.storage.files import write_bytes
from mcgui.storage.tables import TABLE_TYPES, PaperTable, latex_text, table_text, write_table
from mcgui.sweeps.plan import TABLE_COLUMNS
from mcgui.sweeps.wording import numbered

MOST_PANELS, _PANELS_ON_A_PAGE = 9, 6
_FIGURE_TYPES = {form: PLOT_TYPES[form] for form in ("pdf", "svg", "png")}
_INCLUDED = {"titles": "Titles", "notes": "Notes", "earlier_runs": "Earlier runs"}
_PRINT_DPI = 300
_SIDE_WIDTH = 280
_BESIDE_A_NAME = 62  # Pixels for margins, the box and the scroll bar.


class TableOption(NamedTuple):
    """A table that the user can choose. `make` gives it with some of TABLE_COLUMNS."""

    make: Callable[[tuple[str, ...]], PaperTable]
    columns: Sequence[str] = ()  # Those that start ticked. With none, there is no choice.


Tables = Mapping[str, TableOption]  # By name.


class PlotOption(NamedTuple):
    """A plot that the user can tick to put it in the figure."""

    plot: Plot
    angles: Angles = DEFAULT_ANGLES
    chosen: bool = False
    settings: str = ""  # In words. The parts of a study each have their own.
    part: str = ""  # The heading of the part that it is from.


def with_distinct_titles(options: Sequence[PlotOption]) -> list[PlotOption]:
    """The plots of one figure, with any equal titles made distinct by their study part, by 3D, or by a number."""
    titles = []
    for option in options:
        namesakes = [each for each in options if each.plot.title == option.plot.title]
        part = option.part if any(each.part != option.part for each in namesakes) else ""
        in_3d = "3D" if option.plot.surface and not all(each.plot.surface for each in namesakes) else ""
        titles.append(", ".join(filter(None, [option.plot.title, part, in_3d])))
    return [
        option._replace(plot=replace(option.plot, title=title))
        for option, title in zip(options, numbered(titles), strict=True)
    ]


class PlotList(ScrollingPage):
    """A check box for each plot that can go in the figure, under its study part's heading if there are several."""

    def __init__(self, options: Sequence[PlotOption]) -> None:
        super().__init__("Plots")
        self.boxes = [_check_box(option.plot) for option in options]
        parts: dict[str, list[QWidget]] = {}
        for option, box in zip(options, self.boxes, strict=True):
            parts.setdefault(option.part, []).append(box)
        if len(parts) > 1:
            parts = {part: [label(part, "note", wrap=True), *boxes] for part, boxes in parts.items()}
        self.setWidget(holder(column(*(column(*each, gap=6) for each in parts.values()), None, gap=12)))


class TitleFields(QWidget):
    """A text field for each ticked plot's title. What is typed stays while the plot is unticked."""

    edited = Signal()

    def __init__(self, options: Sequence[PlotOption]) -> None:
        super().__init__()
        self._options, self._grid = options, QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self.fields = [QLineEdit(self) for _ in options]
        for field in self.fields:
            field.textEdited.connect(self.edited)

    def show_fields(self, order: Sequence[int]) -> None:
        """Show the fields of the plots with these indices, in this order."""
        for field in self.fields:
            self._grid.removeWidget(field)
            field.hide()
        for place, index in enumerate(order):
            field, name = self.fields[index], f"Title of ({ascii_lowercase[place]})"
            field.setAccessibleName(name)
            field.setPlaceholderText(f"{name}: {self._options[index].plot.title}")
            self._grid.addWidget(field, *divmod(place, 3))
            field.show()

    def titled(self, index: int) -> PlotOption:
        """The plot with this index, under the title that the user typed for it, if any."""
        option, title = self._options[index], self.fields[index].text().strip()
        return option._replace(plot=replace(option.plot, title=title)) if title else option


def _check_box(plot: Plot) -> QCheckBox:
    box, name = QCheckBox(), f"{plot.title}, 3D" if plot.surface else plot.title
    box.setText(menu_text(_wrapped_name(name, box)))
    return box


def _table_list(names: Iterable[str]) -> QListWidget:
    """The list from which a table is chosen."""
    listed = QListWidget()
    listed.setAccessibleName("Tables")
    listed.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    listed.setSpacing(1)
    listed.addItems([_wrapped_name(name, listed) for name in names])
    listed.setCurrentRow(0)
    return listed


def _wrapped_name(name: str, widget: QWidget) -> str:
    """A name, broken into lines that fit the dialog's side bar in the widget's font."""
    widget.ensurePolished()
    width = _SIDE_WIDTH * theme().scale - _BESIDE_A_NAME
    return "\n".join(wrapped(name, width, widget.fontMetrics().horizontalAdvance))


class Preview(QWidget):
    """Shows the figure as a sheet of paper, or a message that says why there is none."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Preview")
        self.picture, self.message = QImage(), "Drawing…"

    def show_picture(self, picture: QImage, message: str = "") -> None:
        self.picture, self.message = picture, message
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.picture.isNull():
                painter.setPen(theme().colour("muted"))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.message)
                return
            density, fitting = self.devicePixelRatioF(), Qt.AspectRatioMode.KeepAspectRatio
            room = self.rect().adjusted(2, 2, -2, -2).size() * density
            fitted = self.picture.scaled(room, fitting, Qt.TransformationMode.SmoothTransformation)
            sheet = QRectF(self.rect().topLeft(), QSizeF(fitted.size()) / density)
            sheet.translate((self.width() - sheet.width()) // 2, (self.height() - sheet.height()) // 2)
            painter.fillRect(sheet.adjusted(-1, -1, 1, 1), theme().colour("border"))
            painter.drawImage(sheet, fitted)


def _render(options: Sequence[PlotOption], form: str, page: Page, dpi: int) -> bytes:
    """The file's bytes for a figure of these plots. matplotlib is imported only here, since that is slow."""
    from mcgui.plots.figure import render_figure

    return render_figure([each.plot for each in options], form, page, dpi=dpi, angles=[each.angles for each in options])


def _first_choice(options: Sequence[PlotOption]) -> list[int]:
    """The indices of the plots that are ticked when the export dialog opens: at most a page, of one study part."""
    chosen = [index for index, option in enumerate(options) if option.chosen]
    return [index for index in chosen if options[index].part == options[chosen[0]].part][:_PANELS_ON_A_PAGE]


class FigureDialog(QDialog):
    """The "For a paper…" dialog: it saves or copies a figure of chosen plots, or a table, with its caption."""

    def __init__(self, parent: QWidget, shell: Shell, options: Sequence[PlotOption], tables: Tables) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export for a paper")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._shell, self._options, self._tables = shell, options, tables
        self._order, self._default_font = _first_choice(options), ""
        self._table: PaperTable | None = None
        self._preview_job: Job[bytes] | None = None
        self._timer = QTimer(self, singleShot=True, interval=80)
        self._timer.timeout.connect(self._draw_preview)
        self._make_controls()
        self._lay_out()
        self._size_chosen()
        self._subject_chosen()

    def _make_controls(self) -> None:
        self.subject, self.form = Chooser("What to export"), Chooser("Format")
        self.subject.offer({"figure": "A figure"} | ({"table": "A table"} if self._tables else {}))
        self._plot_list, self.tables = PlotList(self._options), _table_list(self._tables)
        self.plots = self._plot_list.boxes
        for index, box in enumerate(self.plots):
            box.setChecked(index in self._order)
            box.clicked.connect(lambda checked, index=index: self._plot_ticked(index, checked))
        self.page_size, self.font_size = Chooser("Size"), Chooser("Font size")
        self.page_size.offer({name: name for name in SIZES}, list(SIZES)[len(self._order) > 1])
        self.font_size.offer({str(points): f"{points} pt" for points in (6, 7, 8, 9, 10, 11, 12, 14, 16, 18, 20, 24)})
        self.included = {name: QCheckBox(text) for name, text in _INCLUDED.items()}
        self.columns = {name: QCheckBox(heading) for name, heading in TABLE_COLUMNS.items()}
        for box in self.columns.values():
            box.clicked.connect(self._columns_changed)
        self.titles = TitleFields(self._options)
        self.titles.show_fields(self._order)
        self.titles.edited.connect(self._contents_changed)
        self.preview, self.source = Preview(), QPlainTextEdit(readOnly=True)
        self.source.setAccessibleName("The table's text")
        self.source.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.caption = QPlainTextEdit(tabChangesFocus=True)
        self.caption.setAccessibleName("Caption")
        self.status = shrinkable(label(style="muted", wrap=True))
        self.subject.activated.connect(self._subject_chosen)
        self.tables.currentRowChanged.connect(self._table_chosen)
        self.form.activated.connect(self._write_table)
        self.caption.textChanged.connect(self._write_table)
        self.page_size.activated.connect(self._size_chosen)
        for changed in (self.font_size.activated, *(box.toggled for box in self.included.values())):
            changed.connect(lambda: self._timer.start())

    def _lay_out(self) -> None:
        heading = partial(label, style="section")
        sizes = row(self.page_size, self.font_size, gap=6, stretch=(1,))
        parts = heading("PLOTS, IN THE ORDER TICKED"), self._plot_list, heading("SIZE"), sizes, heading("INCLUDE")
        self._figure_controls = holder(column(*parts, *self.included.values(), gap=6))
        self._column_controls = holder(column(heading("COLUMNS"), *self.columns.values(), gap=4))
        controls = self._figure_controls, self.tables, self._column_controls
        top = column(self.subject, *controls, heading("FORMAT"), self.form, margins=(11,) * 4, stretch=(0, 1, 1))
        side = holder(top, "card")
        side.setFixedWidth(round(_SIDE_WIDTH * theme().scale))
        self._pages = QStackedWidget()
        figure = column(self.preview, self.titles, stretch=(1,))
        self._pages.addWidget(holder(figure))
        self.titles.hide()
        self.included["titles"].toggled.connect(self.titles.setVisible)
        self._pages.addWidget(holder(column(self.source, margins=(8, 8, 8, 8)), "card"))
        copies = (
            button("Copy", lambda: self._copy_text(self.caption.toPlainText()), style="quiet", name="Copy the caption"),
            button("Copy as LaTeX", lambda: self._copy_text(latex_text(self.caption.toPlainText())), style="quiet"),
        )
        words = holder(
            column(row(heading("CAPTION"), None, *copies), self.caption, gap=0, margins=(11, 6, 6, 6)), "card"
        )
        words.setFixedHeight(round(122 * theme().scale))
        self.save_button, self.copy_button = button("Save…", self.save, style="primary"), button("Copy", self.copy)
        foot = row(self.status, button("Close", self.close), self.copy_button, self.save_button, stretch=(1,))
        self.setLayout(column(row(side, column(self._pages, words)), foot, margins=(10, 10, 10, 10)))
        self.save_button.setAutoDefault(True)
        self.setStyleSheet("QPlainTextEdit { background: transparent; border: none; }")
        self.source.setStyleSheet(f"font-family: '{fixed_family()}'; font-size: {round(12 * theme().scale)}px;")
        self.resize(1060, 640)

    @property
    def page(self) -> Page:
        """The size, font and contents that are chosen for the figure."""
        included: dict[str, Any] = {name: box.isChecked() for name, box in self.included.items()}
        return replace(SIZES[self.page_size.currentData()], font_size=int(self.font_size.currentData()), **included)

    @property
    def _chosen(self) -> list[PlotOption]:
        return with_distinct_titles([self.titles.titled(index) for index in self._order])

    @property
    def _table_option(self) -> TableOption | None:
        """The chosen table. None while a figure is being exported."""
        return list(self._tables.values())[self.tables.currentRow()] if self.subject.currentData() == "table" else None

    def _subject_chosen(self) -> None:
        """Show the controls for a figure or for a table, whichever is now chosen."""
        is_table = self._table_option is not None
        self._table = None
        self.form.offer(TABLE_TYPES if is_table else _FIGURE_TYPES)
        self._figure_controls.setVisible(not is_table)
        self.tables.setVisible(is_table)
        self._pages.setCurrentIndex(int(is_table))
        self.status.clear()
        self._table_chosen()

    def _table_chosen(self) -> None:
        ticked = self._table_option.columns if self._table_option else ()
        self._column_controls.setVisible(bool(ticked))
        for name, box in self.columns.items():
            box.setChecked(name in ticked)
        self.caption.document().setModified(False)
        self._columns_changed()

    def _columns_changed(self) -> None:
        """Make the chosen table with the ticked columns. With none ticked, it has the mean."""
        if option := self._table_option:
            if not any(box.isChecked() for box in self.columns.values()):
                self.columns["mean"].setChecked(True)
            self._table = option.make(tuple(name for name, box in self.columns.items() if box.isChecked()))
        self._contents_changed()
        self._write_table()

    def _size_chosen(self) -> None:
        """Choose the font size that suits the page and the number of plots."""
        self._default_font = f"{SIZES[self.page_size.currentData()].font_for(len(self._order)):g}"
        self.font_size.choose(self._default_font)
        self._timer.start()

    def _plot_ticked(self, index: int, checked: bool) -> None:
        """Add a plot to the figure, or remove it."""
        if checked and len(self._order) == MOST_PANELS:
            self.plots[index].setChecked(False)
            self.status.setText(f"A figure holds {MOST_PANELS} plots at most.")
            return
        self._order.append(index) if checked else self._order.remove(index)
        if self.font_size.currentData() == self._default_font:
            self._size_chosen()
        self.titles.show_fields(self._order)
        self._contents_changed()

    def _contents_changed(self) -> None:
        if not self.caption.document().isModified():  # Words that the user wrote are kept.
            self._write_caption()
        self._timer.start()

    def _write_caption(self) -> None:
        if self._table:
            self.caption.setPlainText(self._table.caption)
        else:
            self.caption.setPlainText(caption([(each.plot, each.settings) for each in self._chosen]))
        self._timer.start()

    def _write_table(self) -> None:
        if self._table:
            self._table = self._table._replace(caption=self.caption.toPlainText())
            self.source.setPlainText(table_text(self._table, self.form.currentData()))

    def _draw_preview(self) -> None:
        """Start a job that draws the preview. It replaces the last one, so that quick changes do not queue up."""
        if self._preview_job:
            self._preview_job.cancel()
        for each in (self.save_button, self.copy_button):
            each.setEnabled(bool(self._table or self._order))
        if self._table:
            return
        if not self._order:
            self.preview.show_picture(
                QImage(), "Tick one or more plots." if self._options else "No plot has anything in it yet."
            )
        else:
            dpi = round(1300 * self.devicePixelRatioF() / self.page.width)
            job = partial(_render, self._chosen, "png", self.page, dpi)
            self._preview_job = self._start(job, partial(self._show_preview, dpi), self._show_failure)

    def _show_preview(self, dpi: int, png: bytes) -> None:
        picture = QImage.fromData(png)
        self.preview.show_picture(picture)
        width, height = picture.width() / dpi, picture.height() / dpi
        self.status.setText(f"{width:.2f} × {height:.2f} in ({25.4 * width:.0f} × {25.4 * height:.0f} mm)")

    def _show_failure(self, message: str) -> None:
        self.preview.show_picture(QImage(), message)
        self.status.clear()

    def save(self) -> None:
        table, form, chosen, page = self._table, self.form.currentData(), self._chosen, self.page
        types = TABLE_TYPES if table else _FIGURE_TYPES
        stem = "table" if table else chosen[0].plot.file_stem if len(chosen) == 1 else "figure"

        def write(path: Path) -> str:
            if table:
                write_table(path, table)
            else:
                write_bytes(path, _render(chosen, path.suffix.lower()[1:], page, _PRINT_DPI))
            return f"Exported {path.name}."

        if path := self._shell.dialogs.save_path("Export for a paper", stem, {form: types[form]} | types):
            self.status.setText(f"Exporting {path.name}…")
            self._start(partial(write, path), self.status.setText, self.status.setText)

    def copy(self) -> None:
        def to_clipboard(png: bytes) -> None:
            QGuiApplication.clipboard().setImage(QImage.fromData(png))
            self.status.setText("Copied the figure.")

        if self._table:
            self._copy_text(self.source.toPlainText())
        else:
            self._start(partial(_render, self._chosen, "png", self.page, _PRINT_DPI), to_clipboard, self.status.setText)

    def _copy_text(self, text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        self.status.setText("Copied.")

    def _start(
        self, job: Callable[[], Result], then: Callable[[Result], object], failed: Callable[[str], object]
    ) -> Job[Result]:
        """Start a job whose failure the dialog shows while it is open, since it hides the window's notice."""

        def is_open() -> bool:
            return isValid(self) and self.isVisible()

        def report(error: BaseException) -> None:
            (failed if is_open() else self._shell.jobs.failed.emit)(explain_failure(error))

        return self._shell.jobs.files.start(job, lambda result: is_open() and then(result), report)
