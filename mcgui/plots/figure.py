"""Plots as PNG, SVG and PDF. Importing this loads matplotlib, so do it only when exporting."""

import io
import textwrap
import threading
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.colors import LinearSegmentedColormap, ListedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from mcgui.core.space import ACTION_NAMES
from mcgui.plots.model import (
    DEFAULT_ANGLES,
    Angles,
    Axis,
    Band,
    Image,
    Layer,
    Level,
    Line,
    Outlines,
    Plot,
    Points,
    coarsened,
)
from mcgui.plots.palette import FONT_FAMILY, FONT_FILES, LIGHT

_STYLE: Any = {
    "font.family": [FONT_FAMILY, "DejaVu Sans"], "font.size": 10, "text.parse_math": False, "text.color": LIGHT["ink"],
    "axes.edgecolor": LIGHT["muted"], "axes.labelcolor": LIGHT["ink"], "axes.linewidth": 0.7, "axes.axisbelow": True,
    "axes.spines.top": False, "axes.spines.right": False, "axes.xmargin": 0.02, "grid.color": LIGHT["grid"],
    "xtick.color": LIGHT["muted"], "ytick.color": LIGHT["muted"], "xtick.labelsize": 9, "ytick.labelsize": 9,
    "legend.frameon": False, "legend.fontsize": 9, "svg.hashsalt": "mcgui",
}  # fmt: skip
_COLOUR_MAPS = {
    "ordered": mpl.colormaps["viridis"],
    "signed": mpl.colormaps["coolwarm"],
    "actions": ListedColormap([LIGHT[name] for name in ACTION_NAMES]),
    "glow": LinearSegmentedColormap.from_list("glow", [to_rgba(LIGHT["glow"], 0), to_rgba("white", 1)], gamma=0.5),
}
_lock = threading.Lock()  # matplotlib's settings belong to the whole process.

for _file in FONT_FILES:
    font_manager.fontManager.addfont(_file)


def render(plot: Plot, form: str, *, dpi: int = 200, angles: Angles = DEFAULT_ANGLES) -> bytes:
    """The bytes of a png, svg or pdf file."""
    with _lock, mpl.rc_context(_STYLE), np.errstate(all="ignore"):
        subtitle = " · ".join(filter(None, (plot.method, plot.moment)))
        caption = textwrap.fill(plot.note, 105)
        legend_rows = -(-len(plot.legend()) // _legend_columns(plot))
        foot = 0.15 * len(caption.splitlines()) + 0.1 * bool(caption)
        height = 4.1 + foot + 0.2 * legend_rows + 0.6 * plot.surface
        figure = Figure(figsize=(6.4, height))
        figure.text(
            0.025,
            1 - 0.14 / height,
            textwrap.shorten(plot.title, 70),
            va="top",
            size=12,
            weight="semibold",
            family=FONT_FAMILY,
        )
        figure.text(0.025, 1 - 0.36 / height, subtitle, va="top", size=8, color=LIGHT["muted"])
        figure.text(0.025, 0.1 / height, caption, size=8, color=LIGHT["muted"])
        # Margins are fixed, in inches: a layout engine would draw everything twice.
        bottom, top = (foot + 0.58) / height, 1 - (0.5 + 0.14 * bool(subtitle) + 0.2 * legend_rows) / height
        if plot.surface:
            _draw_surface(
                figure.add_axes((0.0, bottom - 0.06, 0.96, top - bottom + 0.12), projection="3d"), plot, angles
            )
        else:
            width = 0.70 if plot.of_type(Image) else 0.84
            _draw_flat(figure.add_axes((0.125, bottom, width, top - bottom)), plot)
        file = io.BytesIO()
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(form)
        figure.savefig(file, format=form, dpi=dpi, metadata=undated)
        return file.getvalue()


def _legend_columns(plot: Plot) -> int:
    """The most that fit side by side, each as wide as its longest entry."""
    widths = np.array([len(layer.name) + 6 for layer in plot.legend()])
    counts = range(len(widths), 1, -1)
    return next((count for count in counts if sum(map(max, np.array_split(widths, count))) <= 84), 1)


def _draw_flat(axes: Any, plot: Plot) -> None:
    axes.set(xscale="log" if plot.x.log else "linear", yscale="log" if plot.y.log else "linear")
    handles = {id(layer): _draw_layer(axes, plot, layer) for layer in plot.layers}
    axes.set(xlim=plot.x.limits, ylim=plot.y.limits)
    _label(axes.xaxis, plot.x, axes.get_xlim())
    _label(axes.yaxis, plot.y, axes.get_ylim())
    axes.grid(not plot.of_type(Image))
    if legend := plot.legend():
        axes.legend(
            [handles[id(layer)] for layer in legend], [layer.name for layer in legend], loc="lower left",
            bbox_to_anchor=(0, 1.01), ncols=_legend_columns(plot), borderaxespad=0, borderpad=0, handlelength=1.5,
            columnspacing=1.4, handletextpad=0.5,
        )  # fmt: skip


def _label(drawn: Any, axis: Axis, limits: tuple[float, float], most: int = 8) -> None:
    labels = axis.labels(*limits, most)
    drawn.set_ticks(list(labels), labels=list(labels.values()))
    drawn.set_minor_locator(NullLocator())
    drawn.set_label_text(axis.label)


def _draw_layer(axes: Any, plot: Plot, layer: Layer) -> Any:
    if isinstance(layer, Image):
        return _draw_image(axes, plot, layer)
    colour = LIGHT[layer.colour]
    if isinstance(layer, Line):
        width, alpha = {"faint": (0.7, 0.35), "thin": (1.1, 1), "bold": (1.9, 1)}[layer.weight]
        y = np.where(layer.y > 0, layer.y, np.nan) if plot.y.log else layer.y
        return axes.plot(layer.x, y, color=colour, lw=width, alpha=alpha, ls="--" if layer.dashed else "-")[0]
    if isinstance(layer, Band):
        return axes.fill_between(layer.x, layer.low, layer.high, color=colour, alpha=0.2, lw=0)
    if isinstance(layer, Points):
        return axes.plot(
            layer.x, layer.y, "o", color=colour, ms=0.8 * layer.size, mec="white", mew=0.6 * (layer.size > 4)
        )[0]
    if isinstance(layer, Level):
        return (axes.axvline if layer.upright else axes.axhline)(layer.value, color=colour, lw=1.1, ls=(0, (4, 3)))
    assert isinstance(layer, Outlines)
    return axes.plot(*layer.polyline(), color=colour, lw=0.6, alpha=0.7)[0]


def _draw_image(axes: Any, plot: Plot, image: Image) -> Any:
    assert plot.x.limits and plot.y.limits
    shades, low, high = image.shades()
    drawn = axes.imshow(
        shades.T, origin="lower", extent=(*plot.x.limits, *plot.y.limits), aspect="auto", interpolation="none",
        cmap=_COLOUR_MAPS[image.shading], vmin=low, vmax=high,
    )  # fmt: skip
    if image.shading != "glow":
        bar = axes.figure.colorbar(drawn, cax=axes.inset_axes((1.03, 0, 0.035, 1)))
        bar.outline.set_visible(False)
        ticks = image.scale_ticks(low, high, 6)
        bar.set_ticks(list(ticks), labels=list(ticks.values()))
        bar.set_label("" if image.shading == "actions" else image.name)
    return drawn


def _draw_surface(axes: Any, plot: Plot, angles: Angles) -> None:
    assert plot.x.limits and plot.y.limits
    image = plot.of_type(Image)[0]
    _, low, high = image.shades()
    heights = coarsened(image.values)
    across, up = np.meshgrid(*plot.cell_centres(Image("", heights)), indexing="ij")
    axes.plot_surface(
        across, up, heights, cmap=_COLOUR_MAPS[image.shading], vmin=low, vmax=high, rstride=1, cstride=1, lw=0.15,
        edgecolor=(0, 0, 0, 0.3),
    )  # fmt: skip
    axes.set(xlim=plot.x.limits, ylim=plot.y.limits, zlim=(low, high))
    axes.view_init(elev=angles[1], azim=angles[0])
    axes.set_box_aspect((1.25, 1.25, 0.8))
    for drawn, axis, limits in (
        (axes.xaxis, plot.x, plot.x.limits),
        (axes.yaxis, plot.y, plot.y.limits),
        (axes.zaxis, Axis(image.name), (low, high)),
    ):
        _label(drawn, axis, limits, 5)
        drawn.set_pane_color((1, 1, 1, 0))
