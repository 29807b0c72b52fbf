"""Export for a paper: a figure or a table, with a preview and a caption."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QPlainTextEdit,
    QPushButton,
    QStackedWidget,
    QWidget,
)
from shiboken6 import isValid

from mcgui.gui.shared.dialogs import PLOT_TYPES
from mcgui.gui.shared.figure_choices import SIDE_WIDTH, Offer, PlotList, TitleFields, table_list, told_apart
from mcgui.gui.shared.figure_preview import Preview
from mcgui.gui.shared.jobs import explain_failure
from mcgui.gui.shared.theme import fixed_family, theme
from mcgui.gui.shared.widgets import Chooser, button, column, holder, label, row, shrinkable
from mcgui.gui.shared.workspace import Shell
from mcgui.plots.captions import caption
from mcgui.plots.page import SIZES, Page
from mcgui.storage.files import write_bytes
from mcgui.storage.paper_tables import TABLE_TYPES, Table, latex_text, table_text, write_table

MOST_PANELS, _PANELS_ON_A_PAGE = 9, 6
_FIGURE_TYPES = {form: PLOT_TYPES[form] for form in ("pdf", "svg", "png")}
_INCLUDED = {"titles": "Titles", "notes": "Notes", "earlier_runs": "Earlier runs"}
_PRINT_DPI = 300
Tables = Mapping[str, tuple[Table, str]]  # By name, each with its caption.


def _drawn(offers: Sequence[Offer], form: str, page: Page, dpi: int) -> bytes:
    from mcgui.plots.figure import render_figure

    return render_figure([each.plot for each in offers], form, page, dpi=dpi, angles=[each.angles for each in offers])


def _first_choice(offers: Sequence[Offer]) -> list[int]:
    """No more than fit a page, and all from one part of a study."""
    chosen = [index for index, offer in enumerate(offers) if offer.chosen]
    return [index for index in chosen if offers[index].part == offers[chosen[0]].part][:_PANELS_ON_A_PAGE]


class FigureDialog(QDialog):
    def __init__(self, parent: QWidget, shell: Shell, offers: Sequence[Offer], tables: Tables) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export for a paper")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._shell, self._offers, self._tables = shell, offers, tables
        self._order, self._usual_font = _first_choice(offers), ""
        self._drawing = False
        self._timer = QTimer(self, singleShot=True, interval=80)
        self._timer.timeout.connect(self._draw)
        self._make_controls()
        self._lay_out()
        self._size_chosen()
        self._subject_chosen()

    def _make_controls(self) -> None:
        self.subject, self.form = Chooser("What to export"), Chooser("Format")
        self.subject.offer({"figure": "A figure"} | ({"table": "A table"} if self._tables else {}))
        self._plot_list, self.tables = PlotList(self._offers), table_list(self._tables)
        self.plots = self._plot_list.boxes
        for index, box in enumerate(self.plots):
            box.setChecked(index in self._order)
            box.clicked.connect(lambda checked, index=index: self._ticked(index, checked))
        self.page_size, self.font_size = Chooser("Size"), Chooser("Font size")
        self.page_size.offer({name: name for name in SIZES}, list(SIZES)[len(self._order) > 1])
        self.font_size.offer({str(points): f"{points} pt" for points in (6, 7, 8, 9, 10, 11, 12, 14, 16, 18, 20, 24)})
        self.included = {name: QCheckBox(text) for name, text in _INCLUDED.items()}
        self.titles = TitleFields(self._offers)
        self.titles.show_fields(self._order)
        self.titles.edited.connect(self._plots_changed)
        self.preview, self.source = Preview(), QPlainTextEdit(readOnly=True)
        self.source.setAccessibleName("The table's text")
        self.source.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.caption = QPlainTextEdit(tabChangesFocus=True)
        self.caption.setAccessibleName("Caption")
        self.status = shrinkable(label(style="muted", wrap=True))
        self.subject.activated.connect(self._subject_chosen)
        self.tables.currentRowChanged.connect(self._refresh)
        self.form.activated.connect(self._write_table)
        self.caption.textChanged.connect(self._write_table)
        self.page_size.activated.connect(self._size_chosen)
        for changed in (self.font_size.activated, *(box.toggled for box in self.included.values())):
            changed.connect(lambda: self._timer.start())

    def _lay_out(self) -> None:
        heading = partial(label, style="section")
        sizes = row(self.page_size, self.font_size, gap=6)
        sizes.setStretch(0, 1)
        parts = heading("PLOTS, IN THE ORDER TICKED"), self._plot_list, heading("SIZE"), sizes, heading("INCLUDE")
        self._figure_controls = holder(column(*parts, *self.included.values(), gap=6))
        top = column(self.subject, self._figure_controls, self.tables, heading("FORMAT"), self.form, margins=(11,) * 4)
        side = holder(top, "card")
        side.setFixedWidth(round(SIDE_WIDTH * theme().scale))
        self._pages = QStackedWidget()
        figure = column(self.preview, self.titles)
        figure.setStretch(0, 1)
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
        foot = row(self.status, button("Close", self.close), self.copy_button, self.save_button)
        foot.setStretch(0, 1)
        self.setLayout(column(row(side, column(self._pages, words)), foot, margins=(10, 10, 10, 10)))
        for each in self.findChildren(QPushButton):
            each.setAutoDefault(each is self.save_button)
        self.setStyleSheet("QPlainTextEdit { background: transparent; border: none; }")
        self.source.setStyleSheet(f"font-family: '{fixed_family()}'; font-size: {round(12 * theme().scale)}px;")
        self.resize(1060, 640)

    @property
    def page(self) -> Page:
        included: dict[str, Any] = {name: box.isChecked() for name, box in self.included.items()}
        return replace(SIZES[self.page_size.currentData()], font_size=int(self.font_size.currentData()), **included)

    @property
    def _chosen(self) -> list[Offer]:
        return told_apart([self.titles.titled(index) for index in self._order])

    @property
    def _table_name(self) -> str:
        return list(self._tables)[self.tables.currentRow()] if self.subject.currentData() == "table" else ""

    @property
    def _table(self) -> Table | None:
        return self._tables[name][0] if (name := self._table_name) else None

    def _subject_chosen(self) -> None:
        is_table = self._table is not None
        self.form.offer(TABLE_TYPES if is_table else _FIGURE_TYPES)
        self._figure_controls.setVisible(not is_table)
        self.tables.setVisible(is_table)
        self._pages.setCurrentIndex(int(is_table))
        self.status.clear()
        self._refresh()

    def _size_chosen(self) -> None:
        self._usual_font = f"{SIZES[self.page_size.currentData()].font_for(len(self._order)):g}"
        self.font_size.choose(self._usual_font)
        self._timer.start()

    def _ticked(self, index: int, checked: bool) -> None:
        if checked and len(self._order) == MOST_PANELS:
            self.plots[index].setChecked(False)
            self.status.setText(f"A figure holds {MOST_PANELS} plots at most.")
            return
        self._order.append(index) if checked else self._order.remove(index)
        if self.font_size.currentData() == self._usual_font:
            self._size_chosen()
        self.titles.show_fields(self._order)
        self._plots_changed()

    def _plots_changed(self) -> None:
        if not self.caption.document().isModified():  # Words that the user wrote are kept.
            self._refresh()
        self._timer.start()

    def _refresh(self) -> None:
        if name := self._table_name:
            self.caption.setPlainText(self._tables[name][1])
        else:
            self.caption.setPlainText(caption([(each.plot, each.settings) for each in self._chosen]))
        self._timer.start()

    def _write_table(self) -> None:
        if table := self._table:
            self.source.setPlainText(table_text(table, self.form.currentData(), self.caption.toPlainText()))

    def _draw(self) -> None:
        """One preview at a time, so that quick changes do not queue up."""
        for each in (self.save_button, self.copy_button):
            each.setEnabled(bool(self._table or self._order))
        if self._table:
            return
        if self._drawing:
            self._timer.start()
        elif not self._order:
            self.preview.present(
                QImage(), "Tick one or more plots." if self._offers else "No plot has anything in it yet."
            )
        else:
            self._drawing, dpi = True, round(1300 * self.devicePixelRatioF() / self.page.width)
            job = partial(_drawn, self._chosen, "png", self.page, dpi)
            self._start(job, partial(self._show_preview, dpi), self._show_failure)

    def _show_preview(self, dpi: int, png: bytes) -> None:
        self._drawing, picture = False, QImage.fromData(png)
        self.preview.present(picture)
        width, height = picture.width() / dpi, picture.height() / dpi
        self.status.setText(f"{width:.2f} × {height:.2f} in ({25.4 * width:.0f} × {25.4 * height:.0f} mm)")

    def _show_failure(self, message: str) -> None:
        self._drawing = False
        self.preview.present(QImage(), message)
        self.status.clear()

    def save(self) -> None:
        table, form, chosen, page = self._table, self.form.currentData(), self._chosen, self.page
        types, words = TABLE_TYPES if table else _FIGURE_TYPES, self.caption.toPlainText()
        stem = "table" if table else chosen[0].plot.file_stem if len(chosen) == 1 else "figure"

        def write(path: Path) -> str:
            if table:
                write_table(path, table, words)
            else:
                write_bytes(path, _drawn(chosen, path.suffix.lower()[1:], page, _PRINT_DPI))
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
            self._start(partial(_drawn, self._chosen, "png", self.page, _PRINT_DPI), to_clipboard, self.status.setText)

    def _copy_text(self, text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        self.status.setText("Copied.")

    def _start(self, job: Callable[[], Any], then: Callable[[Any], Any], failed: Callable[[str], Any]) -> None:
        """The window's notices lie behind this dialog, so it tells of failures itself for as long as it is open."""

        def is_open() -> bool:
            return isValid(self) and self.isVisible()

        def report(error: BaseException) -> None:
            (failed if is_open() else self._shell.jobs.failed.emit)(explain_failure(error))

        self._shell.jobs.files.start(job, lambda result: is_open() and then(result), report)
