"""A card that shows one Plot, with its legend, caption, readout and export menu."""

import html
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QFrame, QGridLayout, QLabel, QMenu, QSizePolicy, QStackedLayout

from mcgui.gui.panels.closeup import Closeup
from mcgui.gui.panels.flat_plot import FlatPlot
from mcgui.gui.panels.mechanism_view import MechanismView
from mcgui.gui.panels.readout import cell_at, readout
from mcgui.gui.panels.shading import ColourBar
from mcgui.gui.panels.surface import Surface
from mcgui.gui.shared.dialogs import PLOT_TYPES
from mcgui.gui.shared.figure_dialog import FigureDialog, PlotOption
from mcgui.gui.shared.paper import PaperContents
from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import Chooser, button, column, label, row, shrinkable, tooltip, with_menu
from mcgui.gui.shared.workspace import Shell
from mcgui.plots.model import DEFAULT_ANGLES, Angles, Band, Image, LegendLayer, Level, Line, Plot, Points
from mcgui.plots.scales import can_switch, rescaled
from mcgui.plots.views import as_surface, can_be_surface
from mcgui.storage.exports import write_plot
from mcgui.storage.saved_runs import PanelChoice

_SWATCHES = {Line: "━", Band: "■", Points: "●", Level: "╍"}


class PlotPanel(QFrame):
    """Fill `chooser` with the views on offer; `show_plot` draws one."""

    pointed = Signal(object)
    picked = Signal(float, float)
    choice_changed = Signal()  # The user has chosen a view, 3D or a scale.

    def __init__(self, shell: Shell, name: str) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName(name)
        self.setMinimumSize(250, 190)
        self._shell, self._presenting, self._note = shell, False, ""
        self.plot: Plot | None = None
        self._pointer: tuple[float, float] | None = None
        self._logs: dict[str, dict[str, bool]] = {}  # The user's choices of scale, by view and side.
        # Whoever fills the panel says what lies behind its plot or, if that takes a while, opens the dialog itself.
        self.paper_contents: Callable[[], PaperContents] = PaperContents
        self.to_paper: Callable[[], Any] = lambda: export_for_paper(shell, self._neighbours(), self)
        self.chooser = Chooser(f"{name}: choose the view", "chooser")
        self.chooser.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self.chooser.setMinimumWidth(60)
        self.chooser.setSizeAdjustPolicy(Chooser.SizeAdjustPolicy.AdjustToContents)
        self.in_3d = button("3D", self._redraw, style="quiet", name="Show as a surface that can be turned")
        self.in_3d.setCheckable(True)
        self.in_3d.clicked.connect(self.choice_changed)
        self.chooser.activated.connect(self.choice_changed)
        self.export_button = button("", style="quiet", picture="export", name=f"{name}: export or copy")
        with_menu(self.export_button, menu := QMenu(self))
        self.fill_export_menu(menu)
        self._legend = shrinkable(QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True))
        self._legend.setObjectName("note")
        self.caption, self._empty = shrinkable(label(style="caption", wrap=True)), label(style="muted", wrap=True)
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._empty.setMargin(20)
        self.flat, self.surface, self._bar = FlatPlot(), Surface(), ColourBar()
        self.flat.setAccessibleName(name)
        self.surface.setAccessibleName(f"{name} as a surface")
        self.mechanism = MechanismView()
        self.mechanism.setAccessibleName(f"{name} as a sketch")
        self._pages = QStackedLayout()
        self._make_view_controls()
        controls = (
            self.mechanism.value_chooser,
            self.reset_button,
            self.log_button,
            self.in_3d,
            self.closeup.button,
            self.export_button,
        )
        self.header = row(self.chooser, None, *controls, gap=2)
        self._body, indent = row(self._pages, self._bar, gap=0), (5, 0, 0, 0)
        self._body.setStretch(0, 1)
        self.caption.setIndent(0)
        self.caption.setContentsMargins(*indent)
        overlaid = QGridLayout()
        overlaid.addLayout(self._body, 0, 0)
        overlaid.addWidget(self.caption, 0, 0, Qt.AlignmentFlag.AlignBottom)
        layout = column(self.header, row(self._legend, margins=indent), overlaid, gap=0, margins=(7, 5, 5, 5))
        layout.setStretch(2, 1)
        self.setLayout(layout)
        # Only now: the first page is shown at once, and without a parent it would flash up as a window.
        for page in (self._empty, self.flat, self.surface, self.mechanism):
            page.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            self._pages.addWidget(page)
        self.flat.pointed.connect(self._point)
        self.mechanism.value_chooser.activated.connect(self.choice_changed)
        self.mechanism.pointed.connect(self._write_caption)
        self.flat.picked.connect(self.picked)
        self.flat.legend_changed.connect(self._write_legend)
        theme().changed.connect(self._restyle)
        self.show_message("")

    def _make_view_controls(self) -> None:
        closer = partial(self._zoom, 1.5)
        keys: dict[str, Any] = {"+": closer, "=": closer, "-": partial(self._zoom, 1 / 1.5), "0": self.reset_view}
        keys |= {"L": partial(self.switch_scale, "y"), "Shift+L": partial(self.switch_scale, "x")}
        self.closeup = Closeup(self, keys)
        self.gate = self.closeup.watch(self.flat.viewport())
        self.gate.pressed.connect(self.flat.note_click)
        self.closeup.watch(self.surface).waits = False
        self.closeup.watch(self.mechanism)
        self.reset_button = button("Fit", self.reset_view, style="quiet", name="Show the whole plot again (0)")
        self.log_button = button("Log", keys["L"], style="quiet", name="Log scale (L; Shift+L for the other axis)")
        self.log_button.setCheckable(True)
        self.flat.zoom_changed.connect(self._offer_reset)
        self.surface.turned.connect(self._offer_reset)

    @property
    def title(self) -> str:
        return self.chooser.currentText()

    @property
    def shown(self) -> Plot | None:
        """The plot as it is on screen: flat or as a surface, and on the scales chosen."""
        if self.plot is None:
            return None
        if self.in_3d.isChecked() and can_be_surface(self.plot):
            return as_surface(self.plot)
        return rescaled(self.plot, self._logs.get(self.chooser.currentData(), {}))

    @property
    def choice(self) -> PanelChoice:
        """What the user has chosen to see here, as a saved run keeps it."""
        view, value = self.chooser.currentData(), self.mechanism.chosen_value
        return PanelChoice(view=view, in_3d=self.in_3d.isChecked(), log_scales=self._logs, sketch_value=value)

    def show_as(self, choice: PanelChoice) -> None:
        """Show the plot as a saved choice says. The choice's view is for the panel's owner to select."""
        shown = self.in_3d.isChecked(), self._logs, self.mechanism.chosen_value
        if (choice.in_3d, choice.log_scales, choice.sketch_value) != shown:
            self.mechanism.chosen_value = choice.sketch_value
            self.in_3d.setChecked(choice.in_3d)
            self._logs = {view: dict(scales) for view, scales in choice.log_scales.items()}
            self._redraw()

    def switch_scale(self, side: str) -> None:
        if (plot := self.shown) and can_switch(plot, side):
            self._logs.setdefault(self.chooser.currentData(), {})[side] = not getattr(plot, side).log
            self._point(None)  # Other numbers now lie under the pointer.
            self._redraw()
            self.choice_changed.emit()

    def reset_view(self) -> None:
        self.surface.reset() if self._pages.currentWidget() is self.surface else self.flat.reset_zoom()

    def _zoom(self, factor: float) -> None:
        if self._pages.currentWidget() is self.flat:
            self.flat.zoom_by(factor)

    def _offer_reset(self) -> None:
        page, turned = self._pages.currentWidget(), self.surface.angles != DEFAULT_ANGLES
        self.reset_button.setVisible(turned if page is self.surface else page is self.flat and self.flat.zoomed)

    def show_plot(self, plot: Plot) -> None:
        self.plot = plot
        self._redraw()

    def show_message(self, text: str) -> None:
        self.plot = None
        self._show_empty(text)

    def set_presenting(self, presenting: bool) -> None:
        self._presenting = presenting
        self.export_button.setVisible(not presenting)
        self.closeup.button.setVisible(not presenting)
        self._redraw()

    def fill_export_menu(self, menu: QMenu) -> None:
        menu.addAction("For a paper…", lambda: self.to_paper())
        menu.addSeparator()
        for form, description in PLOT_TYPES.items():
            menu.addAction(f"{description}…", partial(self.export, form))
        menu.addAction("Copy to the clipboard", self.copy)

    def export(self, form: str) -> None:
        types, angles = {form: PLOT_TYPES[form]} | PLOT_TYPES, self.surface.angles
        if (plot := self._plot_or_notice()) and (
            path := self._shell.dialogs.save_path("Export the plot", plot.file_stem, types)
        ):
            self._shell.export(path, lambda: write_plot(path, plot, angles=angles))

    def copy(self) -> None:
        def draw(plot: Plot, angles: Angles) -> bytes:
            from mcgui.plots.figure import render

            return render(plot, "png", angles=angles)

        if plot := self._plot_or_notice():
            self._shell.jobs.files.start(partial(draw, plot, self.surface.angles), self._to_clipboard)

    def _to_clipboard(self, picture: bytes) -> None:
        QGuiApplication.clipboard().setImage(QImage.fromData(picture))
        self._shell.notice.tell("Copied the plot.")

    def exportable(self) -> Plot | None:
        """The plot as it is on screen, zoom and all, unless it is empty."""
        if (plot := self.shown) and plot.has_data:
            if plot.sketch and (followed := self.mechanism.sketch):
                return replace(plot, sketch=followed, table=followed.numbers())
            return plot if plot.surface else self.flat.with_zoom(plot)
        return None

    def _neighbours(self) -> list["PlotPanel"]:
        return [panel for panel in self.window().findChildren(PlotPanel) if panel.isVisible() or panel is self]

    def _plot_or_notice(self) -> Plot | None:
        if (plot := self.exportable()) is None:
            self._shell.notice.tell("This plot has nothing in it yet.")
        return plot

    def _show_empty(self, text: str) -> None:
        self._empty.setText(text)
        self._pages.setCurrentWidget(self._empty)
        controls = self.in_3d, self.log_button, self.reset_button, self.mechanism.value_chooser
        for part in (self._legend, self.caption, self._bar, *controls):
            part.hide()
        self._fit_chooser()

    def _fit_chooser(self) -> None:
        """As wide as its present title, so that its arrow stays beside the words."""
        self.chooser.ensurePolished()
        self.chooser.setToolTip(tooltip(self.chooser.currentText()))
        self.chooser.setMaximumWidth(self.chooser.fontMetrics().horizontalAdvance(self.chooser.currentText()) + 34)

    def _redraw(self) -> None:
        plot = self.shown
        if plot is None:
            return
        if not (plot.layers or plot.sketch):
            self._show_empty(plot.note)
            return
        page: Any = self.surface if plot.surface else self.mechanism if plot.sketch else self.flat
        with np.errstate(all="ignore"):
            page.show_plot(plot)
            self._bar.show_scale(next(iter(plot.of_type(Image)), None))
        self._pages.setCurrentWidget(page)
        self.in_3d.setVisible(can_be_surface(plot) and not self._presenting)
        self.log_button.setVisible(can_switch(plot, "y") and not self._presenting)
        self.log_button.setChecked(plot.y.log)
        self._offer_reset()
        sketch = self.mechanism.sketch if plot.sketch else None
        self.mechanism.value_chooser.setVisible(bool(sketch and sketch.choices))
        hint = sketch.hint if sketch else ""
        self._note = f"{plot.note} {hint}".strip()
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
            pointer = cell_at(self.plot, images[0], *pointer)[1]
        self._pointer = pointer
        self._write_caption()
        self.pointed.emit(pointer)

    def _write_caption(self) -> None:
        """Its height is fixed, or the plot would move under the pointer as the words change.

        A plot without a note gives it no room: there the readout lies over the axis's name, which it repeats.
        """
        if not (self.plot and (self.plot.layers or self.plot.sketch)):
            return
        lines = [readout(self.plot, *self._pointer)] if self._pointer else []
        if self.plot.sketch and self.mechanism.readout:
            lines = [self.mechanism.readout]
        metrics = self.caption.fontMetrics()
        overflow = metrics.horizontalAdvance(self._note) // max(self.width() - 40, 1)
        shows_both = bool(self.plot.of_type(Image)) and not self._presenting
        tall = min(max(overflow, shows_both), 2)
        if not lines or shows_both:
            lines.append(self._note)
        self.caption.setText("\n".join(filter(None, lines)))
        self.caption.setToolTip(tooltip(self._note))
        self.caption.setFixedHeight(height := metrics.lineSpacing() * (1 + tall) + 2)
        has_room = bool(self._note or self.plot.sketch or self.plot.of_type(Image))
        self._body.setContentsMargins(0, 0, 0, height if has_room else 0)
        self.caption.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents, not has_room)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.caption.setVisible(has_room or any(lines))
        self.caption.raise_()

    def _restyle(self) -> None:
        self.flat.restyle()
        self._redraw()
        self._fit_chooser()


def export_for_paper(
    shell: Shell, panels: Sequence[PlotPanel], first: PlotPanel | None = None, given: PaperContents | None = None
) -> None:
    """Open the dialog for a paper, with the plot of `first` or else of all panels. `given` replaces their contents."""
    contents = {source: given or source() for source in dict.fromkeys(panel.paper_contents for panel in panels)}
    offers = []
    for panel in panels:
        if plot := panel.exportable():
            its = contents[panel.paper_contents]
            offers.append(PlotOption(plot, panel.surface.angles, first in (panel, None), its.settings, its.heading))
    for each in contents.values():
        offered = {offer.plot.key for offer in offers}
        offers += [
            PlotOption(plot, settings=each.settings, part=each.heading)
            for plot in each.plots
            if plot.key not in offered
        ]
    tables = {name: table for each in contents.values() for name, table in each.tables.items()}
    FigureDialog(panels[0].window(), shell, offers, tables).open()


def _legend_entry(layer: LegendLayer) -> str:
    pale = isinstance(layer, Band) or (isinstance(layer, Line) and layer.weight == "faint")
    colour = theme().colour(layer.colour, 0.4 if pale else 1)
    swatch = "╍" if isinstance(layer, Line) and layer.dashed else _SWATCHES[type(layer)]
    name = html.escape(layer.name).replace(" ", "&nbsp;").replace("-", "&#8209;")
    return f"<span style='color: {colour.name(colour.NameFormat.HexArgb)}'>{swatch}</span>&nbsp;{name}"
