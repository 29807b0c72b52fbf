"""Plots as PNG, SVG and PDF. Importing this loads matplotlib, so do it only when exporting.

Margins are worked out here, in points: a layout engine would draw everything twice.
"""

import io
import math
import threading
from collections.abc import Callable, Sequence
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
from mcgui.plots.model import DEFAULT_ANGLES, Angles, Image, LegendLayer, Plot
from mcgui.plots.page import Page
from mcgui.plots.palette import LIGHT
from mcgui.plots.series import with_shared_colours

Rect = tuple[float, float, float, float]  # Left, bottom, width and height, as shares of the figure.
_USUAL_PAGE = Page()
_lock = threading.Lock()  # matplotlib's settings belong to the whole process.


def render(plot: Plot, form: str, *, dpi: int = 200, angles: Angles = DEFAULT_ANGLES) -> bytes:
    """One plot as the bytes of a png, svg or pdf file."""
    return render_figure([plot], form, dpi=dpi, angles=[angles])


def render_figure(
    plots: Sequence[Plot], form: str, page: Page = _USUAL_PAGE, *, dpi: int = 200, angles: Sequence[Angles] = ()
) -> bytes:
    """Several plots as the lettered parts of one figure. Only surfaces use their entry in `angles`."""
    plots = with_shared_colours(plots)
    if not page.earlier_runs:
        plots = [plot.without_earlier_runs() for plot in plots]
    with _lock, mpl.rc_context(_matplotlib_settings(plots, page, form)), np.errstate(all="ignore"):
        file = io.BytesIO()
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(form)
        figure = _figure(plots, page, angles or [DEFAULT_ANGLES] * len(plots))
        figure.savefig(file, format=form, dpi=dpi, metadata=undated)
        return file.getvalue()


def _matplotlib_settings(plots: Sequence[Plot], page: Page, form: str) -> Any:
    """matplotlib's rcParams for a figure, with fonts that have all its letters."""
    words = [text for plot in plots for text in (plot.title, plot.note, plot.method, str(plot.moment or ""))]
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
    """The plots laid out in rows on a page, and drawn."""
    width, count = 72 * page.width, len(plots)
    rows = page.rows_for(count)
    columns = math.ceil(count / rows)
    letters = [f"({letter})" for letter in ascii_lowercase] if count > 1 else [""]
    parts = [_Part(plot, letter, page, width / columns, rows) for plot, letter in zip(plots, letters, strict=False)]
    lines = [parts[first : first + columns] for first in range(0, count, columns)]
    heads = [max(each.head for each in line) for line in lines]
    feet = [max(each.foot for each in line) for line in lines]
    words, body = sum(heads) + sum(feet), max(part.body for part in parts)
    if page.height:
        body = (72 * page.height - words) / rows
    floor = words + rows * body
    figure, each_angles = Figure(figsize=(page.width, page.height or floor / 72)), iter(angles)
    for line, head, foot in zip(lines, heads, feet, strict=True):
        floor -= head + body
        for column, part in enumerate(line):
            part.draw(figure, column * width / columns, floor, body, head, next(each_angles))
        floor -= foot
    return figure


class _Part:
    """One subplot of an exported figure, with the space for its title and legend, its axes, and its notes."""

    def __init__(self, plot: Plot, letter: str, page: Page, width: float, stacked: int) -> None:
        """Lay out one plot's title, legend and notes. `stacked` is the number of rows of plots in the figure."""
        self._plot, self._width, self._em = plot, width, page.font_size
        em, inside = self._em, width - 2 * self._em
        title = f"{letter} {plot.title}".strip() if page.titles else letter
        subtitle = " · ".join(filter(None, (plot.method, str(plot.moment or "")))) if page.titles else ""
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
        """Draw the subplot, with the lower left corner of its axes at `left` and `floor`, in points."""
        em, size = self._em, 72 * figure.get_size_inches()

        def write(
            lines: list[str], top: float, scale: float = 0.8, colour: str = "muted", weight: str = "normal"
        ) -> None:
            if lines:
                place = (left + em) / size[0], top / size[1]
                figure.text(*place, "\n".join(lines), va="top", size=scale * em, color=LIGHT[colour], weight=weight)

        def box(x: float, y: float, width: float, height: float) -> Rect:
            return (left + x) / size[0], (floor + y) / size[1], width / size[0], height / size[1]

        top = floor + body + head - 0.7 * em
        write(self._title, top, 1.15, "ink", "semibold")
        write(self._subtitle, top - 1.5 * em * len(self._title))
        write(self._note, floor - 0.1 * em)
        _check_room(body - 3 * em, em)
        if sketch := self._plot.sketch:
            inside = self._width - 2 * em, body - em
            drawing.draw_sketch(figure.add_axes(box(em, em / 2, *inside)), sketch, *inside, em)
        elif self._plot.surface:
            _check_room(self._width - 5 * em, em)
            axes = figure.add_axes(box(em, 2 * em, self._width - 5 * em, body - em), projection="3d", facecolor="none")
            drawing.draw_surface(axes, self._plot, angles, min(self._width, body))
        else:
            self._draw_flat(figure, box, body)

    def _draw_flat(self, figure: Figure, box: Callable[[float, float, float, float], Rect], body: float) -> None:
        plot, em = self._plot, self._em
        tick_rows = max((text.count("\n") + 1 for text in (plot.x.ticks or {}).values()), default=1)
        bottom = em * (1.2 + 1.1 * tick_rows + (1.5 if plot.x.label else 0))
        height = body - bottom
        _check_room(height, em)
        axes = figure.add_axes(box(0, bottom, self._width, height))
        handles = drawing.draw_layers(axes, plot)
        left = 2.8 * em + max([2.4 * em, *map(label_width, drawing.set_ticks(axes.yaxis, plot.y, height, 2.2))])
        left = min(left + drawing.wrap_axis_label(axes.yaxis, height), self._width / 2)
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
        drawing.fit_named_ticks(axes.xaxis, plot.x, width)
        drawing.write_words(axes, plot, self._ends, width, height)
        if self._legend:
            axes.legend(
                [handles[id(layer)] for layer in self._legend], [layer.name for layer in self._legend],
                loc="lower left", bbox_to_anchor=(0, 1 + 0.3 * em / height), ncols=self._columns, borderaxespad=0,
                borderpad=0, handlelength=1.5, columnspacing=1.4, handletextpad=0.5, labelspacing=0.35,
            )  # fmt: skip


def _check_room(length: float, em: float) -> None:
    """Refuses a figure in which a plot would be too small to read."""
    if length < 4 * em:
        raise InputError("The text leaves no room for the plots. Choose a smaller font, or fewer plots.")


def _legend_columns(legend: Sequence[LegendLayer], width: float, em: float) -> int:
    """How many columns of legend entries fit side by side, each as wide as its longest entry."""
    widths = np.array([label_width(layer.name) + 3.1 * em for layer in legend])
    counts = range(len(widths), 1, -1)
    return next((count for count in counts if sum(map(max, np.array_split(widths, count))) <= width + em), 1)
