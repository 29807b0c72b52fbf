"""A card that shows one Plot, with its legend, caption, readout and export menu."""

import html
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QFrame, QLabel, QMenu, QSizePolicy, QStackedLayout

from mcgui.core.working import number
from mcgui.gui.dialogs import PLOT_TYPES
from mcgui.gui.panels.flat_plot import FlatPlot
from mcgui.gui.panels.shading import ColourBar
from mcgui.gui.panels.surface import Surface
from mcgui.gui.theme import theme
from mcgui.gui.widgets import Chooser, button, column, label, row, shrinkable, tooltip, with_menu
from mcgui.gui.workspace import Shell
from mcgui.plots.model import Angles, Band, Bars, Image, Level, Line, Listed, Plot, Points
from mcgui.plots.views import as_surface, can_be_surface
from mcgui.storage.exports import write_plot

_SWATCHES = {Line: "━", Band: "■", Bars: "■", Points: "●", Level: "╍"}


class PlotPanel(QFrame):
    """Fill `chooser` with the views on offer; `show_plot` draws one."""

    pointed = Signal(object)
    picked = Signal(float, float)

    def __init__(self, shell: Shell, name: str) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName(name)
        self.setMinimumSize(250, 190)
        self._shell, self._presenting = shell, False
        self.plot: Plot | None = None
        self._pointer: tuple[float, float] | None = None
        self.chooser = Chooser(f"{name}: choose the view", "chooser")
        self.chooser.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self.chooser.setMinimumWidth(60)
        self.chooser.setSizeAdjustPolicy(Chooser.SizeAdjustPolicy.AdjustToContents)
        self.in_3d = button("3D", self._redraw, style="quiet", name="Show as a surface that can be turned")
        self.in_3d.setCheckable(True)
        self.export_button = button("", style="quiet", picture="export", name=f"{name}: export or copy")
        with_menu(self.export_button, menu := QMenu(self))
        self.fill_export_menu(menu)
        self._legend = shrinkable(QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True))
        self._legend.setObjectName("note")
        self.caption, self._empty = shrinkable(label(style="note", wrap=True)), label(style="muted", wrap=True)
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._empty.setMargin(20)
        self.flat, self.surface, self._bar = FlatPlot(), Surface(), ColourBar()
        self.flat.setAccessibleName(name)
        self.surface.setAccessibleName(f"{name} as a surface")
        self._pages = QStackedLayout()
        self.header = row(self.chooser, None, self.in_3d, self.export_button, gap=2)
        body, indent = row(self._pages, self._bar, gap=0), (5, 0, 0, 0)
        body.setStretch(0, 1)
        layout = column(
            self.header,
            row(self._legend, margins=indent),
            body,
            row(self.caption, margins=indent),
            gap=0,
            margins=(7, 5, 5, 5),
        )
        layout.setStretch(2, 1)
        self.setLayout(layout)
        # Only now: the first page is shown at once, and without a parent it would flash up as a window.
        for page in (self._empty, self.flat, self.surface):
            page.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            self._pages.addWidget(page)
        self.flat.pointed.connect(self._point)
        self.flat.picked.connect(self.picked)
        self.flat.legend_changed.connect(self._write_legend)
        theme().changed.connect(self._restyle)
        self.show_message("")

    @property
    def shown(self) -> Plot | None:
        """The plot as it is on screen: flat or as a surface."""
        in_3d = self.plot and self.in_3d.isChecked() and can_be_surface(self.plot)
        return as_surface(self.plot) if self.plot and in_3d else self.plot

    def show_plot(self, plot: Plot) -> None:
        self.plot = plot
        self._redraw()

    def show_message(self, text: str) -> None:
        self.plot = None
        self._show_empty(text)

    def set_presenting(self, presenting: bool) -> None:
        self._presenting = presenting
        self.export_button.setVisible(not presenting)
        self._redraw()

    def fill_export_menu(self, menu: QMenu) -> None:
        for form, description in PLOT_TYPES.items():
            menu.addAction(f"{description}…", partial(self.export, form))
        menu.addAction("Copy to the clipboard", self.copy)

    def export(self, form: str) -> None:
        types, angles = {form: PLOT_TYPES[form]} | PLOT_TYPES, self.surface.angles
        if (plot := self._exportable()) and (
            path := self._shell.dialogs.save_path("Export the plot", plot.file_stem, types)
        ):
            self._shell.export(path, lambda: write_plot(path, plot, angles=angles))

    def copy(self) -> None:
        def draw(plot: Plot, angles: Angles) -> bytes:
            from mcgui.plots.figure import render

            return render(plot, "png", angles=angles)

        if plot := self._exportable():
            self._shell.tasks.start(partial(draw, plot, self.surface.angles), self._to_clipboard)

    def _to_clipboard(self, picture: bytes) -> None:
        QGuiApplication.clipboard().setImage(QImage.fromData(picture))
        self._shell.notice.tell("Copied the plot.")

    def _exportable(self) -> Plot | None:
        if (plot := self.shown) and plot.has_data:
            return plot
        self._shell.notice.tell("This plot has nothing in it yet.")
        return None

    def _show_empty(self, text: str) -> None:
        self._empty.setText(text)
        self._pages.setCurrentWidget(self._empty)
        for part in (self._legend, self.caption, self._bar, self.in_3d):
            part.hide()
        self._fit_chooser()

    def _fit_chooser(self) -> None:
        """As wide as its present title, so that its arrow stays beside the words."""
        self.chooser.ensurePolished()
        self.chooser.setMaximumWidth(self.chooser.fontMetrics().horizontalAdvance(self.chooser.currentText()) + 34)

    def _redraw(self) -> None:
        plot = self.shown
        if plot is None:
            return
        if not plot.layers:
            self._show_empty(plot.note)
            return
        page: Any = self.surface if plot.surface else self.flat
        with np.errstate(all="ignore"):
            page.show_plot(plot)
            self._bar.show_scale(next(iter(plot.of_type(Image)), None))
        self._pages.setCurrentWidget(page)
        self.in_3d.setVisible(can_be_surface(plot) and not self._presenting)
        self._write_legend()
        self._fit_chooser()
        self._write_caption()

    def _write_legend(self) -> None:
        listed = self.flat.legend() if self._pages.currentWidget() is self.flat else []
        self._legend.setText(" &nbsp; ".join(map(_legend_entry, listed)))
        self._legend.setVisible(bool(listed))

    def _point(self, pointer: tuple[float, float] | None) -> None:
        """On a map the pointer stands for its cell's centre, so that all the numbers shown are of one state."""
        if pointer and self.plot and (images := self.plot.of_type(Image)):
            pointer = _cell_at(self.plot, images[0], *pointer)[1]
        self._pointer = pointer
        self._write_caption()
        self.pointed.emit(pointer)

    def _write_caption(self) -> None:
        """Its height is fixed, or the plot would move under the pointer as the words change."""
        if not (self.plot and self.plot.layers):
            return
        lines = [_readout(self.plot, *self._pointer)] if self._pointer else []
        overflow = self.caption.fontMetrics().horizontalAdvance(self.plot.note) // max(self.width() - 40, 1)
        tall = min(max(overflow, bool(self.plot.of_type(Image))), 2)
        if not lines or self.plot.of_type(Image):
            lines.append(self.plot.note)
        self.caption.setText("\n".join(filter(None, lines)))
        self.caption.setToolTip(tooltip(self.plot.note))
        self.caption.setFixedHeight(self.caption.fontMetrics().lineSpacing() * (1 + tall) + 2)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.caption.show()

    def _restyle(self) -> None:
        self.flat.restyle()
        self._redraw()
        self._fit_chooser()


def _legend_entry(layer: Listed) -> str:
    pale = isinstance(layer, Band) or (isinstance(layer, Line) and layer.weight == "faint")
    colour = theme().colour(layer.colour, 0.4 if pale else 1)
    swatch = "╍" if isinstance(layer, Line) and layer.dashed else _SWATCHES[type(layer)]
    name = html.escape(layer.name).replace(" ", "&nbsp;").replace("-", "&#8209;")
    return f"<span style='color: {colour.name(colour.NameFormat.HexArgb)}'>{swatch}</span>&nbsp;{name}"


def _cell_at(plot: Plot, image: Image, x: float, y: float) -> tuple[tuple[int, int], tuple[float, float]]:
    """The index and the centre of the cell that holds a point."""
    across, up = plot.cell_centres(image)
    column, row = int(np.abs(across - x).argmin()), int(np.abs(up - y).argmin())
    return (column, row), (float(across[column]), float(up[row]))


def _readout(plot: Plot, x: float, y: float) -> str:
    """The numbers under the pointer: a cell's value, or the nearest line's."""
    if images := plot.of_type(Image):
        cell_index, centre = _cell_at(plot, images[0], x, y)
        value = images[0].values[cell_index]
        text = (
            "none"
            if np.isnan(value)
            else list(images[0].actions)[int(value)]
            if images[0].shading == "actions"
            else number(value, 4)
        )
        place = (
            axis.ticks.get(cell, "") if axis.ticks else number(at, 3)
            for axis, cell, at in zip((plot.x, plot.y), centre, (x, y), strict=True)
        )
        return f"{images[0].name} at ({', '.join(place)}): {text}"
    nearest = []
    for layer in plot.layers:
        if isinstance(layer, Line | Points | Bars) and len(layer.x):
            gaps = np.abs(layer.x - x)
            index = np.where(gaps == gaps.min(), np.abs(layer.y - y), np.inf).argmin()
            distance = gaps[index], np.nan_to_num(abs(layer.y[index] - y), nan=np.inf)
            nearest.append((distance, layer.name, layer.x[index], layer.y[index]))
    if not nearest:
        return ""
    _, name, x, y = min(nearest)
    return f"{plot.x.label} {(plot.x.ticks or {}).get(x) or number(x, 9 if x % 1 == 0 else 4)} · {name}: {number(y)}"
