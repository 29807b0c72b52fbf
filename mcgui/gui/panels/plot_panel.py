"""The card that shows one Plot, with its legend, caption, readout and export menu."""

import html
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication, QImage, QShowEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QLabel, QMenu, QSizePolicy, QStackedLayout

from mcgui.gui.panels.colour_maps import ColourBar
from mcgui.gui.panels.maximising import Maximiser
from mcgui.gui.panels.plot_2d import Plot2D
from mcgui.gui.panels.sketches import MechanismView
from mcgui.gui.panels.surface import Surface
from mcgui.gui.shared.dialogs import PLOT_TYPES
from mcgui.gui.shared.figure_dialog import FigureDialog, PlotOption
from mcgui.gui.shared.paper import PaperContents
from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import Chooser, button, column, label, row, shrinkable, tooltip, with_menu
from mcgui.gui.shared.workspace import Shell
from mcgui.learners.parts.derivation import number
from mcgui.plots.model import DEFAULT_ANGLES, Angles, Band, Image, LegendLayer, Level, Line, Plot, Points
from mcgui.plots.scales import can_switch, rescaled
from mcgui.plots.views import as_surface, can_be_surface
from mcgui.storage.exports import write_plot
from mcgui.storage.saved_runs import PanelChoice, Zoom

_SWATCHES = {Line: "━", Band: "■", Points: "●", Level: "╍"}


class PlotPanel(QFrame):
    """A card that shows one plot, with a list of views, a legend, a caption and an export menu.

    Its owner fills `chooser` with the views on offer, and calls `show_plot` with the chosen one.
    """

    pointed = Signal(object)
    picked = Signal(float, float)
    choice_changed = Signal()  # The user has chosen a view, 3D or a scale.
    offers_3d = True  # A surface over a handful of named cells would say nothing.

    def __init__(self, shell: Shell, name: str) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName(name)
        self.setMinimumSize(250, 190)
        self._shell, self._presenting, self._note = shell, False, ""
        self._needs_restyling = False
        self._next_zoom: Zoom | None = None  # A saved one, which waits for its plot.
        self.plot: Plot | None = None
        self._pointer: tuple[float, float] | None = None
        self._logs: dict[str, dict[str, bool]] = {}  # The user's choices of scale, by view and side.
        # Whoever fills the panel says what lies behind its plot or, if that takes a while, opens the dialog itself.
        self.paper_contents: Callable[[], PaperContents] = PaperContents
        self.to_paper: Callable[[], object] = lambda: export_for_paper(shell, self._visible_panels(), self)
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
        self.plot_2d, self.surface, self._bar = Plot2D(), Surface(), ColourBar()
        self.plot_2d.setAccessibleName(name)
        self.surface.setAccessibleName(f"{name} as a surface")
        self.mechanism = MechanismView()
        self.mechanism.setAccessibleName(f"{name} as a sketch")
        self._pages = QStackedLayout()
        self._make_view_controls()
        buttons = self.reset_button, self.log_button, self.in_3d, self.maximiser.button, self.export_button
        self.header = row(self.chooser, None, self.mechanism.value_chooser, *buttons, gap=2)
        self._body, indent = row(self._pages, self._bar, gap=0, stretch=(1,)), (5, 0, 0, 0)
        self.caption.setIndent(0)
        self.caption.setContentsMargins(*indent)
        overlaid = QGridLayout()
        overlaid.addLayout(self._body, 0, 0)
        overlaid.addWidget(self.caption, 0, 0, Qt.AlignmentFlag.AlignBottom)
        legend = row(self._legend, margins=indent)
        self.setLayout(column(self.header, legend, overlaid, gap=0, margins=(7, 5, 5, 5), stretch=(0, 0, 1)))
        # Only now: the first page is shown at once, and without a parent it would flash up as a window.
        for page in (self._empty, self.plot_2d, self.surface, self.mechanism):
            page.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            self._pages.addWidget(page)
        self.plot_2d.pointed.connect(self._point)
        self.mechanism.value_chooser.activated.connect(self.choice_changed)
        self.mechanism.pointed.connect(self._write_caption)
        self.plot_2d.picked.connect(self.picked)
        self.plot_2d.legend_changed.connect(self._write_legend)
        theme().changed.connect(self._restyle)
        self.show_message("")

    def _make_view_controls(self) -> None:
        """Make the buttons and keys that maximise, zoom and rescale the plot."""
        closer = partial(self._zoom, 1.5)
        keys: dict[str, Callable[[], None]] = {
            "+": closer,
            "=": closer,
            "-": partial(self._zoom, 1 / 1.5),
            "0": self.reset_view,
        }
        keys |= {"L": partial(self.switch_scale, "y"), "Shift+L": partial(self.switch_scale, "x")}
        self.maximiser = Maximiser(self, keys)
        self.click_filter = self.maximiser.filter_clicks(self.plot_2d.viewport())
        self.click_filter.pressed.connect(self.plot_2d.note_click)
        self.maximiser.filter_clicks(self.surface).delays_clicks = False
        self.maximiser.filter_clicks(self.mechanism)
        self.reset_button = button("Fit", self.reset_view, style="quiet", name="Show the whole plot again (0)")
        self.log_button = button("Log", keys["L"], style="quiet", name="Log scale (L; Shift+L for the other axis)")
        self.log_button.setCheckable(True)
        self.plot_2d.zoom_changed.connect(self._update_reset_button)
        self.surface.turned.connect(self._update_reset_button)

    @property
    def title(self) -> str:
        return self.chooser.currentText()

    @property
    def shown(self) -> Plot | None:
        """The plot as it is on screen: on two axes or as a surface, and on the scales chosen."""
        if self.plot is None:
            return None
        if self.in_3d.isChecked() and can_be_surface(self.plot):
            return as_surface(self.plot)
        return rescaled(self.plot, self._logs.get(self.chooser.currentData(), {}))

    @property
    def choice(self) -> PanelChoice:
        """The panel's view and display options, such as 3D and log scales, in the form that a saved run stores."""
        view, value = self.chooser.currentData(), self.mechanism.chosen_value
        return PanelChoice(view=view, in_3d=self.in_3d.isChecked(), log_scales=self._logs, sketch_value=value)

    def show_as(self, choice: PanelChoice) -> None:
        """Apply saved display options to the panel: 3D, log scales, and the action that a sketch shows."""
        shown = self.in_3d.isChecked(), self._logs, self.mechanism.chosen_value
        if (choice.in_3d, choice.log_scales, choice.sketch_value) != shown:
            self.mechanism.chosen_value = choice.sketch_value
            self.in_3d.setChecked(choice.in_3d)
            self._logs = {view: dict(scales) for view, scales in choice.log_scales.items()}
            self._redraw()

    def switch_scale(self, side: str) -> None:
        """Switch the "x" or "y" axis between linear and logarithmic, if it can be switched."""
        if (plot := self.shown) and can_switch(plot, side):
            self._logs.setdefault(self.chooser.currentData(), {})[side] = not (plot.x if side == "x" else plot.y).log
            self._point(None)  # Other numbers now lie under the pointer.
            self._redraw()
            self.choice_changed.emit()

    @property
    def viewpoint(self) -> tuple[Angles, Zoom | None]:
        """How the surface is turned, and how the flat plot is zoomed."""
        zoom = self.plot_2d.zoom
        return self.surface.angles, self._next_zoom if zoom is None else zoom.tolist()

    def set_viewpoint(self, angles: Angles, zoom: Zoom | None) -> None:
        """Turn the surface, and zoom the next plot that is shown."""
        self.surface.angles, self._next_zoom = angles, zoom
        self.surface.turn(0, 0)
        self.plot_2d.set_zoom(None)

    def reset_view(self) -> None:
        self._next_zoom = None
        self.surface.reset() if self._pages.currentWidget() is self.surface else self.plot_2d.set_zoom(None)

    def _zoom(self, factor: float) -> None:
        if self._pages.currentWidget() is self.plot_2d:
            self.plot_2d.zoom_by(factor)

    def _update_reset_button(self) -> None:
        page, turned = self._pages.currentWidget(), self.surface.angles != DEFAULT_ANGLES
        self.reset_button.setVisible(turned if page is self.surface else page is self.plot_2d and self.plot_2d.zoomed)

    def show_plot(self, plot: Plot) -> None:
        self.plot = plot
        self._redraw()
        if zoom := self._next_zoom:
            self._next_zoom = None
            self.plot_2d.set_zoom(np.array(zoom))

    def show_message(self, text: str) -> None:
        self.plot = None
        self._show_empty(text)

    def set_presenting(self, presenting: bool) -> None:
        """Hide the panel's buttons, or show them again. The change of type that follows redraws the plot."""
        self._presenting = presenting
        for control in (self.export_button, self.maximiser.button):
            control.setVisible(not presenting)
        self._show_scale_buttons()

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
        """The plot as an export should show it, zoom and all, or None if it is empty."""
        if (plot := self.shown) and plot.has_data:
            if plot.sketch and (followed := self.mechanism.sketch):
                return replace(plot, sketch=followed, table=followed.numbers())
            return plot if plot.surface else self.plot_2d.with_zoom(plot)
        return None

    def _visible_panels(self) -> list["PlotPanel"]:
        return [panel for panel in self.window().findChildren(PlotPanel) if panel.isVisible() or panel is self]

    def _plot_or_notice(self) -> Plot | None:
        """The plot to export, or None after telling the user that it is empty."""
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
        """Make the list of views as wide as its present title, so that its arrow stays beside the words."""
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
        page: Surface | MechanismView | Plot2D = (
            self.surface if plot.surface else self.mechanism if plot.sketch else self.plot_2d
        )
        with np.errstate(all="ignore"):
            page.show_plot(plot)
            self._bar.show_scale(next(iter(plot.of_type(Image)), None))
        self._pages.setCurrentWidget(page)
        self._show_scale_buttons()
        self.log_button.setChecked(plot.y.log)
        self._update_reset_button()
        sketch = self.mechanism.sketch if plot.sketch else None
        self.mechanism.value_chooser.setVisible(bool(sketch and sketch.choices))
        hint = sketch.hint if sketch and not self._presenting else ""
        self._note = f"{plot.note} {hint}".strip()
        self._write_legend()
        self._fit_chooser()
        self._write_caption()

    def _show_scale_buttons(self) -> None:
        if (plot := self.shown) and (plot.layers or plot.sketch):
            self.in_3d.setVisible(self.offers_3d and can_be_surface(plot) and not self._presenting)
            self.log_button.setVisible(can_switch(plot, "y") and not self._presenting)

    def _write_legend(self) -> None:
        listed = self.plot_2d.legend() if self._pages.currentWidget() is self.plot_2d else []
        self._legend.setText(" &nbsp; ".join(map(_legend_entry, listed)))
        self._legend.setVisible(bool(listed))

    def _point(self, pointer: tuple[float, float] | None) -> None:
        """Note the pointer's position, snapped on a heat map to its cell's centre so that all readouts agree."""
        if pointer and self.plot and (images := self.plot.of_type(Image)):
            pointer = _cell_at(self.plot, images[0], *pointer)[1]
        self._pointer = pointer
        self._write_caption()
        self.pointed.emit(pointer)

    def _write_caption(self) -> None:
        """Write the readout and the plot's note under the plot, at a fixed height so that the plot stays still.

        A plot without a note gives them no room: there the readout lies over the axis's name, which it repeats.
        """
        if not (self.plot and (self.plot.layers or self.plot.sketch)):
            return
        lines = [_readout(self.plot, *self._pointer)] if self._pointer else []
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

    def showEvent(self, event: QShowEvent) -> None:
        if self._needs_restyling:
            self._restyle()

    def _restyle(self) -> None:
        """Draw the plot in the theme's new colours and type. A hidden panel waits until it is shown."""
        self._needs_restyling = not self.isVisible()
        if self.isVisible():
            self.plot_2d.restyle()
            self._redraw()
            self._fit_chooser()


def export_for_paper(
    shell: Shell, panels: Sequence[PlotPanel], first: PlotPanel | None = None, given: PaperContents | None = None
) -> None:
    """Open the dialog that exports plots as a paper's figure, with the plot of the panel `first` ticked, or all."""
    contents = {source: given or source() for source in dict.fromkeys(panel.paper_contents for panel in panels)}
    offers = []
    for panel in panels:
        if plot := panel.exportable():
            its = contents[panel.paper_contents]
            offers.append(PlotOption(plot, panel.surface.angles, first in (panel, None), its.settings, its.heading))
    for each in contents.values():
        offered = {offer.plot.key for offer in offers}
        others = [plot for plot in each.plots if plot.key not in offered]
        offers += [PlotOption(plot, settings=each.settings, part=each.heading) for plot in others]
    tables = {
        f"{name}: {each.heading}" if len(contents) > 1 else name: table
        for each in contents.values()
        for name, table in each.tables.items()
    }
    FigureDialog(panels[0].window(), shell, offers, tables).open()


def _legend_entry(layer: LegendLayer) -> str:
    """A layer's coloured swatch and name, as HTML that never breaks across lines."""
    pale = isinstance(layer, Band) or (isinstance(layer, Line) and layer.weight == "faint")
    colour = theme().colour(layer.colour, 0.4 if pale else 1)
    swatch = "╍" if isinstance(layer, Line) and layer.dashed else _SWATCHES[type(layer)]
    name = html.escape(layer.name).replace(" ", "&nbsp;").replace("-", "&#8209;")
    return f"<span style='color: {colour.name(colour.NameFormat.HexArgb)}'>{swatch}</span>&nbsp;{name}"


def _cell_at(plot: Plot, image: Image, x: float, y: float) -> tuple[tuple[int, int], tuple[float, float]]:
    """The index and the centre of the image's cell that holds a point."""
    across, up = plot.cell_centres(image)
    column, row = int(np.abs(across - x).argmin()), int(np.abs(up - y).argmin())
    return (column, row), (float(across[column]), float(up[row]))


def _readout(plot: Plot, x: float, y: float) -> str:
    """The numbers under the pointer as text: a cell's value, or the nearest point of a line."""
    if images := plot.of_type(Image):
        cell_index, centre = _cell_at(plot, images[0], x, y)
        value = images[0].values[cell_index]
        text = "none" if np.isnan(value) else number(value, 4)
        if images[0].shading == "actions" and not np.isnan(value):
            text = list(images[0].actions)[int(value)]
        place = (
            axis.ticks.get(cell, "") if axis.ticks else number(at, 3)
            for axis, cell, at in zip((plot.x, plot.y), centre, (x, y), strict=True)
        )
        return f"{images[0].name} at ({', '.join(place)}): {text}"
    nearest = []
    for layer in plot.layers:
        if isinstance(layer, Line | Points) and len(layer.x):
            gaps = np.abs(layer.x - x)
            index = np.where(gaps == gaps.min(), np.abs(layer.y - y), np.inf).argmin()
            distance = gaps[index], np.nan_to_num(abs(layer.y[index] - y), nan=np.inf)
            nearest.append((distance, layer.name, layer.x[index], layer.y[index]))
    if not nearest:
        return ""
    _, name, x, y = min(nearest)
    return f"{plot.x.label} {(plot.x.ticks or {}).get(x) or number(x, 9 if x % 1 == 0 else 4)} · {name}: {number(y)}"
