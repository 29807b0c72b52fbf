"""Plots as PNG, SVG and PDF. Importing this loads matplotlib, so do it only when exporting.

Margins are worked out here, in points: a layout engine would draw everything twice.
"""

import io
import math
import threading
from collections.abc import Sequence
from functools import partial
from string import ascii_lowercase
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from mcgui.core.errors import InputError
from mcgui.plots import drawing
from mcgui.plots.drawing import LEADING, SMALL, label_width
from mcgui.plots.labels import LEADER_ROOM, end_labels, wrapped
from mcgui.plots.lettering import fonts_for, text_width
from mcgui.plots.model import DEFAULT_ANGLES, Angles, Image, Listed, Plot
from mcgui.plots.page import Page
from mcgui.plots.palette import LIGHT
from mcgui.plots.series import with_shared_colours
from mcgui.plots.sketching import draw_sketch

_USUAL_PAGE = Page()
_lock = threading.Lock()  # matplotlib's settings belong to the whole process.


def render(plot: Plot, form: str, *, dpi: int = 200, angles: Angles = DEFAULT_ANGLES) -> bytes:
    """The bytes of a png, svg or pdf file."""
    return render_figure([plot], form, dpi=dpi, angles=[angles])


def render_figure(
    plots: Sequence[Plot], form: str, page: Page = _USUAL_PAGE, *, dpi: int = 200, angles: Sequence[Angles] = ()
) -> bytes:
    """Several plots become lettered panels. `angles` has an entry for each, which only surfaces use."""
    plots = with_shared_colours(plots)
    if not page.earlier_runs:
        plots = [plot.without_earlier_runs() for plot in plots]
    with _lock, mpl.rc_context(_style(plots, page, form)), np.errstate(all="ignore"):
        file = io.BytesIO()
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(form)
        _figure(plots, page, angles or [DEFAULT_ANGLES] * len(plots)).savefig(
            file, format=form, dpi=dpi, metadata=undated
        )
        return file.getvalue()


def _style(plots: Sequence[Plot], page: Page, form: str) -> Any:
    words = [text for plot in plots for text in (plot.title, plot.note, plot.method, plot.moment)]
    words += [layer.name for plot in plots for layer in plot.layers]
    for axis in (axis for plot in plots for axis in (plot.x, plot.y, *(each.scale() for each in plot.of_type(Image)))):
        words += [axis.label, *(axis.ticks or {}).values()]
    families = fonts_for("".join(words), embedded=form == "pdf")
    if form == "svg":  # Its text stays text, and the reader may have none of these fonts.
        families.append("sans-serif")
    em, small, muted = page.font_size, SMALL * page.font_size, LIGHT["muted"]
    return {
        "font.family": families, "font.size": em, "text.parse_math": False, "text.color": LIGHT["ink"],
        "text.hinting": "none",  # Hinted letters are wider than they measure, and would run off the page.
        "pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "mcgui",
        "axes.edgecolor": muted, "axes.labelcolor": LIGHT["ink"], "axes.linewidth": 0.07 * em, "axes.axisbelow": True,
        "axes.labelpad": 0.4 * em, "axes.spines.top": False, "axes.spines.right": False, "axes.xmargin": 0.02,
        "grid.color": LIGHT["grid"], "grid.linewidth": 0.08 * em, "legend.frameon": False, "legend.fontsize": small,
    } | {
        f"{axis}tick.{name}": value
        for axis in "xy"
        for name, value in (
            ("color", muted), ("labelsize", small), ("major.size", 0.3 * em), ("major.pad", 0.3 * em),
            ("major.width", 0.07 * em),
        )
    }  # fmt: skip


def _figure(plots: Sequence[Plot], page: Page, angles: Sequence[Angles]) -> Figure:
    width, count = 72 * page.width, len(plots)
    rows = page.rows_for(count)
    columns = math.ceil(count / rows)
    letters = [f"({letter})" for letter in ascii_lowercase] if count > 1 else [""]
    panels = [_Panel(plot, letter, page, width / columns, rows) for plot, letter in zip(plots, letters, strict=False)]
    lines = [panels[first : first + columns] for first in range(0, count, columns)]
    heads, feet = (
        [max(each.head for each in line) for line in lines],
        [max(each.foot for each in line) for line in lines],
    )
    words, body = sum(heads) + sum(feet), max(panel.body for panel in panels)
    if page.height:
        body = (72 * page.height - words) / rows
    floor = words + rows * body
    figure, turns = Figure(figsize=(page.width, page.height or floor / 72)), iter(angles)
    for line, head, foot in zip(lines, heads, feet, strict=True):
        floor -= head + body
        for column, panel in enumerate(line):
            panel.draw(figure, column * width / columns, floor, body, head, next(turns))
        floor -= foot
    return figure


class _Panel:
    """From the top: the head (title and legend), the body (axes and their labels) and the foot (notes)."""

    def __init__(self, plot: Plot, letter: str, page: Page, width: float, stacked: int) -> None:
        """`stacked` is the number of rows of panels."""
        self._plot, self._width, self._em = plot, width, page.font_size
        em, inside = self._em, width - 2 * self._em
        title = f"{letter} {plot.title}".strip() if page.titles else letter
        subtitle = " · ".join(filter(None, (plot.method, plot.moment))) if page.titles else ""
        self._title = wrapped(title, inside, partial(text_width, size=1.15 * em, weight="semibold"))[:3]
        self._subtitle = wrapped(subtitle, inside, partial(text_width, size=0.8 * em))
        self._note = wrapped(plot.note if page.notes else "", inside, partial(text_width, size=0.8 * em))
        self.body = (0.7 if plot.surface else 0.48) * width + (0 if plot.surface or plot.sketch else 5 * em)
        self.head = em * (0.9 + 1.5 * len(self._title) + 1.1 * len(self._subtitle) + (0.5 if self._title else 0))
        self.foot = em * (len(self._note) + 0.7) if self._note else 0
        if page.height:  # Less a row of legend, which a neighbour may need.
            self.body = 72 * page.height / stacked - self.head - self.foot - 1.35 * em
        rows = (self.body - 4 * em) / (SMALL * LEADING * em)
        self._ends, self._legend = end_labels(plot, 0.28 * width, rows, label_width)
        self._columns = _legend_columns(self._legend, width - 6 * em, em)
        self.head += 1.35 * em * math.ceil(len(self._legend) / self._columns)

    def draw(self, figure: Figure, left: float, floor: float, body: float, head: float, angles: Angles) -> None:
        em, size = self._em, 72 * figure.get_size_inches()

        def write(lines: list[str], top: float, **style: Any) -> None:
            if lines:
                figure.text((left + em) / size[0], top / size[1], "\n".join(lines), va="top", **style)

        def box(x: float, y: float, width: float, height: float) -> Any:
            return tuple(np.array([left + x, floor + y, width, height]) / np.tile(size, 2))

        top = floor + body + head - 0.7 * em
        write(self._title, top, size=1.15 * em, weight="semibold")
        write(self._subtitle, top - 1.5 * em * len(self._title), size=0.8 * em, color=LIGHT["muted"])
        write(self._note, floor - 0.1 * em, size=0.8 * em, color=LIGHT["muted"])
        _check_room(body - 3 * em, em)
        if sketch := self._plot.sketch:
            inside = self._width - 2 * em, body - em
            draw_sketch(figure.add_axes(box(em, em / 2, *inside)), sketch, *inside, em)
        elif self._plot.surface:
            _check_room(self._width - 5 * em, em)
            axes = figure.add_axes(box(em, 2 * em, self._width - 5 * em, body - em), projection="3d", facecolor="none")
            drawing.draw_surface(axes, self._plot, angles, min(self._width, body))
        else:
            self._draw_flat(figure, box, body)

    def _draw_flat(self, figure: Figure, box: Any, body: float) -> None:
        plot, em = self._plot, self._em
        tick_rows = max((text.count("\n") + 1 for text in (plot.x.ticks or {}).values()), default=1)
        bottom = em * (1.2 + 1.1 * tick_rows + (1.5 if plot.x.label else 0))
        height = body - bottom
        _check_room(height, em)
        axes = figure.add_axes(box(0, bottom, self._width, height))
        handles = drawing.draw_layers(axes, plot)
        left = 2.8 * em + max([2.4 * em, *map(label_width, drawing.set_ticks(axes.yaxis, plot.y, height, 2.2))])
        left = min(left + drawing.fit_label(axes.yaxis, height), self._width / 2)
        names = [(LEADER_ROOM - 0.5) * em + label_width(line) for end in self._ends for line in end.lines]
        right = 1.4 * em + max(names, default=0)
        if images := [image for image in plot.of_type(Image) if image.shading != "glow"]:
            bar = figure.add_axes((0, 0, 1, 1))
            right += drawing.draw_colour_bar(bar, images[0], height) + 0.8 * em
            bar.set_position(box(self._width - right + 0.8 * em, bottom, 0.9 * em, height))
        width = self._width - left - right
        _check_room(width, em)
        axes.set_position(box(left, bottom, width, height))
        drawing.set_ticks(axes.xaxis, plot.x, width, 3.6)
        drawing.fit_names(axes.xaxis, plot.x, width)
        drawing.write_words(axes, plot, self._ends, width, height)
        if self._legend:
            axes.legend(
                [handles[id(layer)] for layer in self._legend], [layer.name for layer in self._legend],
                loc="lower left", bbox_to_anchor=(0, 1 + 0.3 * em / height), ncols=self._columns, borderaxespad=0,
                borderpad=0, handlelength=1.5, columnspacing=1.4, handletextpad=0.5, labelspacing=0.35,
            )  # fmt: skip


def _check_room(length: float, em: float) -> None:
    if length < 4 * em:
        raise InputError("The words leave no room for the plots. Choose a smaller font, or fewer plots.")


def _legend_columns(legend: Sequence[Listed], width: float, em: float) -> int:
    """The most that fit side by side, each as wide as its longest entry."""
    widths = np.array([label_width(layer.name) + 3.1 * em for layer in legend])
    counts = range(len(widths), 1, -1)
    return next((count for count in counts if sum(map(max, np.array_split(widths, count))) <= width + em), 1)
